"""Applying SHACL rules to plain N-Triples."""

import re

from kgseg.kg.footprint import query_footprint
from kgseg.kg.geometry.geometries import Geometries
from kgseg.kg.querying.tokens import Token
from kgseg.kg.shacl.engine import PROBE, REJECT_ALL, focus_nodes, run_compiled, targeting
from kgseg.kg.shacl.graph import ShapeGraph, Term, queries
from kgseg.kg.shacl.queries import FocusStore, is_plain_rule
from kgseg.kg.shapes import Shapes
from kgseg.kg.triples import description
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import SH

_BLANK = "urn:kgseg:blank:"


def apply_rules(triples: str, shapes: Shapes, geometries: Geometries | None = None) -> str:
    """The triples that SHACL rules add to a graph: one pass, in `sh:order`, each rule seeing those before it."""
    graph = shapes.graph
    rules = [(root, rule) for root in shapes.roots for rule in graph.objects(root, SH + "rule")]
    rules = [(root, rule) for root, rule in rules if not graph.is_true(rule, SH + "deactivated")]
    if not rules:
        return ""
    text = targeting(graph, [root for root, _ in rules])
    # Engines relabel blank nodes, which would cut an inferred triple off from its subject.
    triples = re.sub(r"(?m)^_:(\S+)", rf"<{_BLANK}\1>", triples)
    triples = re.sub(r'(?m) _:([^\s"]+) \.$', rf" <{_BLANK}\1> .", triples)
    if all(is_plain_rule(graph, rule) and not graph.objects(root, SH + "target") for root, rule in rules):
        found = _at_once(triples, shapes, rules, geometries)
    elif graph.needs_pyshacl(shapes.rule_statements) or _writes_any_predicate(shapes):
        from kgseg.kg.shacl.fallback import infer_slowly

        found = infer_slowly(triples, text, geometries)
    else:
        found = _compiled(triples, text, shapes)
    inferred = "".join(f"{line}\n" for line in sorted(set(found)))
    inferred = re.sub(r'(?m)^_:| _:(?=[^\s"]+ \.$)', r"\g<0>rule", inferred)
    return re.sub(rf"<{_BLANK}([^>]+)>", r"_:\1", inferred)


def _at_once(triples: str, shapes: Shapes, rules: list[tuple[Term, Term]], geometries: Geometries | None) -> list[str]:
    graph, store, found = shapes.graph, FocusStore(triples, geometries), list[str]()
    for root, rule in sorted(rules, key=lambda pair: [_order(graph, node) for node in pair]):
        nodes = focus_nodes("\n".join([triples, *found]), shapes, root)
        found += store.infer(graph.text(rule, SH + "construct"), nodes)
    return found


def _order(graph: ShapeGraph, node: Term) -> float:
    try:
        return float(graph.text(node, SH + "order") or 0)
    except ValueError:
        raise InputError(
            f"The sh:order '{graph.text(node, SH + 'order')}' of a rule is no number. Make it one."
        ) from None


def _compiled(triples: str, text: str, shapes: Shapes) -> list[str]:
    """The engine keeps what it infers to itself, but a shape that rejects every value reports it all."""
    for number, iri in enumerate(sorted(shapes.written)):
        parts = [(SH + "targetSubjectsOf", f"<{iri}>"), (SH + "path", f"<{iri}>"), REJECT_ALL]
        text += description(f"<{PROBE}{number}>", parts)
    reported = (raw for raw in run_compiled(triples, text, shapes, "rules") if raw.shape.startswith(f"<{PROBE}"))
    return list({f"{raw.focus} {raw.path} {raw.value} ." for raw in reported}.difference(triples.split("\n")))


def _writes_any_predicate(shapes: Shapes) -> bool:
    """Whether a rule computes the predicate of what it infers."""
    if any(name == SH + "predicate" and x in shapes.graph.nodes for _, name, x in shapes.rule_statements):
        return True
    constructs = queries([statement for statement in shapes.rule_statements if statement[1] == SH + "construct"])
    footprints = (query_footprint(_template(tokens)) for tokens in constructs)
    return any(footprint.has_any_predicate for footprint in footprints)


def _template(tokens: list[Token]) -> list[Token]:
    end = next(at for at, token in enumerate(tokens) if token.is_a("}"))
    return [*tokens[: end + 1], *tokens[-2:]]
