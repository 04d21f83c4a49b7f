"""SPARQL constraints and rules, run for all focus nodes at once.

A SHACL engine runs the query once per focus node, and each run builds its joins anew, so the time grows with the
square of the map. Joining the focus nodes into every group that mentions `$this` gives the same results in one run.
"""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad, QueryBoolean, RdfFormat, Store

from kgseg.kg.geometry.geometries import Geometries
from kgseg.kg.querying.syntax import CASTS
from kgseg.kg.querying.tokens import Token, called, tokenize
from kgseg.kg.shacl.graph import ShapeGraph, Term, sh
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import PREFIXES, RDF, SH

_FOCUS = "<urn:kgseg:focus>"


def runs_at_once(graph: ShapeGraph, root: Term) -> bool:
    """Whether the shape has SPARQL constraints, and they can all be taken out of it and run this way."""
    referring = graph.subjects(*sh("node property not qualifiedValueShape"), RDF + "first")
    if graph.objects(root, SH + "path") or any(root in graph.objects(n, *graph.nodes[n]) for n in referring):
        return False
    queries = [tokenize(graph.text(node, SH + "select"), {}) for node in graph.objects(root, SH + "sparql")]
    return bool(queries) and all(_is_plain(tokens) and _selects_this(tokens) for tokens in queries)


def is_plain_rule(graph: ShapeGraph, rule: Term) -> bool:
    """Whether a rule can run this way: it is an unconditional CONSTRUCT that makes no blank node."""
    tokens = tokenize(graph.text(rule, SH + "construct"), {})
    if graph.objects(rule, SH + "condition") or not (tokens[2].is_a("CONSTRUCT") and tokens[3].is_a("{")):
        return False
    template = list(takewhile(lambda token: not token.is_a("}"), tokens))
    is_grouped_or_blank = any(token.is_a("GROUP", "BNODE") for token in tokens)
    return (
        _is_plain(tokens)
        and not is_grouped_or_blank
        and not any(t.kind == "blank" or t.is_a("[", "(") for t in template)
    )


class FocusStore:
    """A graph on which such queries run. No focus node may be blank."""

    def __init__(self, triples: str, geometries: Geometries | None) -> None:
        self._store, self._geometries = Store(), geometries
        self._store.load(triples, RdfFormat.N_TRIPLES, lenient=True)

    def results(self, graph: ShapeGraph, root: Term, nodes: list[str]) -> Iterator[tuple[str, str | None, str, str]]:
        """Focus, path, value and message of each result of the shape's SPARQL constraints."""
        for constraint in graph.objects(root, SH + "sparql"):
            if graph.is_true(constraint, SH + "deactivated"):
                continue
            message = graph.text(constraint, SH + "message") or graph.text(root, SH + "message")
            for found in self._run(graph.text(constraint, SH + "select"), nodes):
                if found["failure"] == Literal(True):
                    raise InputError(f"The query of the shape {root} reports a failure at {found['this']}.")
                path = str(found["path"]) if isinstance(found["path"], NamedNode) else None
                value = found["this"] if found["value"] is None else found["value"]
                yield str(found["this"]), path, str(value), _filled(message, found)

    def infer(self, construct: str, nodes: list[str]) -> list[str]:
        """Add what a rule constructs to the graph, and return the new lines of N-Triples."""
        quads = {Quad(*triple) for triple in self._run(construct, nodes)}
        new = [quad for quad in quads if quad not in self._store]
        self._store.extend(new)
        return [f"{quad} ." for quad in new]

    def _run(self, query: str, nodes: list[str]) -> list[Any]:
        self._store.remove_graph(NamedNode(_FOCUS[1:-1]))
        self._store.load("".join(f"{_FOCUS} {_FOCUS} {node} {_FOCUS} .\n" for node in nodes), RdfFormat.N_QUADS)
        tokens, geo = tokenize(query, {}), None
        if not CASTS.issuperset(called(tokens)):
            from kgseg.kg.querying.geosparql import GeoFunctions

            geo = GeoFunctions(self._geometries)
        templates = int(tokens[2].is_a("CONSTRUCT"))
        for group in reversed(_groups_with_this(tokens)[templates:]):
            query = f"{query[: group.end]} GRAPH {_FOCUS} {{ {_FOCUS} {_FOCUS} $this }} {query[group.end :]}"
        result = self._store.query(query, **geo.for_oxigraph if geo else {})
        assert not isinstance(result, QueryBoolean)
        found = list(result)
        if geo:
            geo.raise_failure()
        return found


def _is_plain(tokens: list[Token]) -> bool:
    """It has nothing whose meaning depends on seeing one focus node at a time."""
    variables = {token.value[1:] for token in tokens if token.kind == "variable"}
    return (
        not any(token.is_a("SELECT", "LIMIT", "OFFSET", "MINUS", "VALUES", "GRAPH", "LATERAL") for token in tokens[3:])
        and not any(before.is_a("AS") and _is_this(token) for before, token in pairwise(tokens))
        and variables.isdisjoint(("shapesGraph", "currentShape", "PATH"))
        and all(iri in CASTS or iri.startswith(PREFIXES["geof"]) for iri in called(tokens))
    )


def _selects_this(tokens: list[Token]) -> bool:
    return any(_is_this(token) and token.place == "clause" for token in takewhile(lambda t: not t.is_a("{"), tokens))


def _groups_with_this(tokens: list[Token]) -> list[Token]:
    """The opening brace of each outermost group and of each that mentions `$this`. EXISTS inherits its bindings."""
    open_groups, found = list[int](), set[int]()
    for at, token in enumerate(tokens):
        if token.is_a("{"):
            open_groups.append(at)
        elif token.is_a("}"):
            open_groups.pop()
        found.update(open_groups if _is_this(token) else open_groups[:1])
    return [tokens[at] for at in sorted(found) if not tokens[at - 1].is_a("EXISTS")]


def _is_this(token: Token) -> bool:
    return token.kind == "variable" and token.value[1:] == "this"


def _filled(message: str, solution: Any) -> str:
    return re.sub(r"\{[?$](\w+)\}", lambda name: getattr(solution[name[1]], "value", name[0]), message)
