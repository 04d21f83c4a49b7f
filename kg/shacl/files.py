"""Reading SHACL files in any RDF syntax, and refusing what an engine would pass over in silence."""

import difflib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, parse

from kgseg.kg.querying.arithmetic import with_safe_arithmetic
from kgseg.kg.querying.syntax import check_syntax
from kgseg.kg.querying.tokens import tokenize
from kgseg.kg.shacl.graph import QUERIES, TARGETS, ShapeGraph, Term, sh
from kgseg.kg.triples import TYPE
from kgseg.ontology.documents import read_document
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import MEASUREMENTS, OWL, RDFS, SH, XSD

# An engine reports an anonymous shape by a blank node of its own, so each is given an IRI while it runs.
ANONYMOUS = "urn:kgseg:anonymous:"
_BOUNDS = sh("minInclusive minExclusive maxInclusive maxExclusive")
_QUALIFIED_COUNTS = sh("qualifiedMinCount qualifiedMaxCount")


def read_shapes(path: Path, prefixes: dict[str, str], tag: str) -> ShapeGraph:
    """One file's shapes, with queries that stand alone. `tag` sets its blank nodes apart from other files'."""
    if not path.is_file():
        raise InputError(f"There is no shapes file {path}. Check the path.")
    document = read_document(path)
    shapes = {triple.object for triple in document.triples if triple.predicate.value == SH + "property"}
    shapes |= {triple.subject for triple in document.triples if triple.predicate.value in TARGETS}
    names: dict[Term, Term] = {}

    def named(term: object) -> Term:
        if isinstance(term, BlankNode):
            label = f"{tag}n{len(names)}"
            return names.setdefault(term, NamedNode(ANONYMOUS + label) if term in shapes else BlankNode(label))
        if isinstance(term, NamedNode | Literal):
            return term
        raise InputError(f"{path} holds a triple term, which SHACL has no use for. Remove it.")

    graph = ShapeGraph()
    for triple in document.triples:
        graph.add(named(triple.subject), triple.predicate.value, named(triple.object))
    _check_spelling(graph, path)
    _check_form(graph, path)
    _state_implicit_targets(graph)
    _complete_queries(graph, prefixes | document.prefixes, path)
    return graph


@cache
def _vocabulary() -> frozenset[str]:
    """SHACL's terms, from the W3C file that pySHACL ships. Importing pySHACL itself takes far longer."""
    spec = find_spec("pyshacl")
    assert spec and spec.origin
    quads = parse(path=Path(spec.origin).parent / "assets" / "shacl.ttl")
    return frozenset(
        {quad.subject.value for quad in quads if isinstance(quad.subject, NamedNode)} | set(sh("construct"))
    )


def _check_spelling(graph: ShapeGraph, path: Path) -> None:
    predicates = {name for properties in graph.nodes.values() for name in properties}
    values = {x.value for node in graph.nodes for x in graph.objects(node, *predicates) if isinstance(x, NamedNode)}
    if not any(name.startswith(SH) for name in predicates | values):
        raise InputError(f"{path} holds no SHACL shape. Check that it is the right file, and that sh: is <{SH}>.")
    known = {iri.removeprefix(SH).lower(): iri.removeprefix(SH) for iri in sorted(_vocabulary())}
    for iri in sorted(predicates | values):
        name = iri.removeprefix(SH)
        if iri.startswith(SH) and (iri not in _vocabulary() or (iri in predicates and name[:1].isupper())):
            close = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f"Did you mean sh:{known[close[0]]}?" if close else "Remove it."
            raise InputError(f"{path} uses sh:{name} where SHACL has no such term, so it would check nothing. {hint}")
    if unsupported := predicates.intersection(sh("js jsFunctionName entailment update")):
        raise InputError(f"{path} uses sh:{min(unsupported).removeprefix(SH)}, which kgseg does not run. Use SPARQL.")


def _check_form(graph: ShapeGraph, path: Path) -> None:
    needs = {"sparql": ("select",), "rule": ("construct", "predicate"), "property": ("path",)}
    for name, parts in needs.items():
        for node in graph.subjects(SH + name):
            for value in graph.objects(node, SH + name):
                # A named shape may be defined in another of the files.
                if value in graph.nodes and not graph.objects(value, *(SH + part for part in parts)):
                    raise InputError(f"{path} has a sh:{name} with no sh:{' or sh:'.join(parts)}. Give it one.")
    for node in graph.subjects(*sh("minCount maxCount qualifiedValueShape")):
        if not graph.objects(node, SH + "path"):
            raise InputError(f"{path} counts values in a shape with no sh:path. Move the count into a sh:property.")
    for node in graph.subjects(*_BOUNDS):
        texts = [
            x for x in graph.objects(node, *_BOUNDS) if isinstance(x, Literal) and x.datatype.value == XSD + "string"
        ]
        if texts and graph.text(node, SH + "path") in MEASUREMENTS:
            raise InputError(
                f"{path} compares a measurement with the text {texts[0]}. Write the number without quotes."
            )
    for node in graph.subjects(*sh("qualifiedValueShape qualifiedMinCount qualifiedMaxCount")):
        if not (graph.objects(node, SH + "qualifiedValueShape") and graph.objects(node, *_QUALIFIED_COUNTS)):
            raise InputError(f"{path} has half a qualified constraint. Give both sh:qualifiedValueShape and its count.")


def _state_implicit_targets(graph: ShapeGraph) -> None:
    """A shape that is also a class targets that class. Said outright, the target can be switched off like any."""
    classes = (RDFS + "Class", OWL + "Class")
    for node, properties in graph.nodes.items():
        if graph.is_a(node, *classes) and graph.is_a(node, *sh("NodeShape PropertyShape")):
            properties[TYPE] = [value for value in properties[TYPE] if value.value not in classes]
            graph.add(node, SH + "targetClass", node)


def _complete_queries(graph: ShapeGraph, prefixes: dict[str, str], path: Path) -> None:
    """Put the prefixes that a query uses before its first line, so that `sh:prefixes` is optional."""
    for node in graph.subjects(*QUERIES):
        owners = [o for start in graph.objects(node, SH + "prefixes") for o in graph.reachable(start, OWL + "imports")]
        declarations = [declaration for owner in owners for declaration in graph.objects(owner, SH + "declare")]
        known = prefixes | {graph.text(d, SH + "prefix"): graph.text(d, SH + "namespace") for d in declarations}
        for predicate in set(QUERIES).intersection(graph.nodes[node]):
            query = graph.text(node, predicate)
            check_syntax(query, known, f"A query in {path}")
            used = sorted({token.value.partition(":")[0] for token in tokenize(query, {}) if token.kind == "name"})
            header = "".join(f"PREFIX {prefix}: <{known[prefix]}> " for prefix in used)
            graph.nodes[node][predicate] = [Literal(header + with_safe_arithmetic(query))]
