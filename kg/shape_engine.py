"""Running shapes on plain N-Triples: on the compiled `shacl` engine, or on pySHACL where that one falls short."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import shacl

from kgseg.kg.footprint import query_footprint
from kgseg.kg.geometries import Geometries
from kgseg.kg.shape_graph import TARGETS, Term, queries
from kgseg.kg.shapes import Shape, Shapes
from kgseg.kg.sparql_tokens import Token
from kgseg.kg.triples import description
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import RDF, RUN, SH

_PROBE = "urn:kgseg:probe:"
_BLANK = "urn:kgseg:blank:"
_REJECT_ALL = (SH + "in", f"<{RDF}nil>")


class RawResult(NamedTuple):
    """What an engine reports, with terms in N-Triples syntax. `path` is None unless it is a single predicate."""

    shape: str
    focus: str
    path: str | None
    value: str | None
    component: str
    message: str


class Result(NamedTuple):
    """One validation result. Terms are in N-Triples syntax, and the message is a sentence."""

    shape: Shape
    focus: str
    path: str | None
    value: str | None
    component: str
    message: str
    # Rows that were not run, because they equal the focus in all that the shape reads.
    alike: Sequence[int] = ()


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    # The focus nodes of each root, so that no results can be told from nothing checked.
    checked: dict[Term, list[str]]


def check(
    triples: str, shapes: Shapes, roots: Sequence[Term] | None = None, geometries: Geometries | None = None
) -> Outcome:
    """Validate a graph against all the shapes, or those with these roots. Rules are not applied."""
    roots = shapes.roots if roots is None else roots
    slow = [root for root in roots if shapes.graph.needs_pyshacl(shapes.graph.whole(root))]
    probes = {f"<{_PROBE}{number}>": root for number, root in enumerate(roots)}
    outcome = Outcome([], {root: [] for root in roots})
    for group in filter(None, ([root for root in roots if root not in slow], slow)):
        text = _only(shapes, group, with_rules=False)
        for probe, root in probes.items():
            targets = [(name, str(x)) for name in TARGETS for x in shapes.graph.objects(root, name)]
            text += description(probe, [*targets, _REJECT_ALL]) if root in group else ""
        if group is slow:
            from kgseg.kg.shape_fallback import validate_slowly

            reported = [RawResult(*result) for result in validate_slowly(triples, text, geometries)]
        else:
            reported = _validate(triples, text, shapes)
        for raw in reported:
            if raw.shape in probes:
                outcome.checked[probes[raw.shape]].append(raw.focus)
            else:
                outcome.results.append(_worded(raw, shapes))
    return outcome


def apply_rules(triples: str, shapes: Shapes, geometries: Geometries | None = None) -> str:
    """The triples that SHACL rules add to a graph: one pass, in `sh:order`, each rule seeing those before it."""
    if not shapes.rule_statements:
        return ""
    text = _only(shapes, [root for root in shapes.roots if shapes.graph.objects(root, SH + "rule")], with_rules=True)
    # Engines relabel blank nodes, which would cut an inferred triple off from its subject.
    triples = re.sub(r"(?m)^_:(\S+)", rf"<{_BLANK}\1>", triples)
    triples = re.sub(r'(?m) _:([^\s"]+) \.$', rf" <{_BLANK}\1> .", triples)
    if shapes.graph.needs_pyshacl(shapes.rule_statements) or _writes_any_predicate(shapes):
        from kgseg.kg.shape_fallback import infer_slowly

        found = infer_slowly(triples, text, geometries)
    else:
        # The engine keeps what it infers to itself, but a shape that rejects every value reports it all.
        for number, iri in enumerate(sorted(shapes.written)):
            parts = [(SH + "targetSubjectsOf", f"<{iri}>"), (SH + "path", f"<{iri}>"), _REJECT_ALL]
            text += description(f"<{_PROBE}{number}>", parts)
        reported = (raw for raw in _validate(triples, text, shapes, "rules") if raw.shape.startswith(f"<{_PROBE}"))
        found = [f"{raw.focus} {raw.path} {raw.value} ." for raw in reported]
    inferred = "".join(f"{line}\n" for line in sorted(set(found).difference(triples.split("\n"))))
    inferred = re.sub(r'(?m)(^| )_:(?=[^\s"]+ (<[^>]*> .* )?\.$)', r"\1_:rule", inferred)
    return re.sub(rf"<{_BLANK}([^>]+)>", r"_:\1", inferred)


def _only(shapes: Shapes, roots: Sequence[Term], with_rules: bool) -> str:
    """The shapes graph in which only these shapes have targets."""
    return shapes.graph.triples(
        lambda node, name: node in roots if name in TARGETS else with_rules or name != SH + "rule"
    )


def _validate(triples: str, text: str, shapes: Shapes, inference: str = "none") -> list[RawResult]:
    try:
        report = shacl.Shapes.from_text(text, "ntriples").validate_text(triples, "ntriples", inference=inference)
    except ValueError as error:
        files = ", ".join(sorted({shape.file for shape in shapes.shapes.values()}))
        raise InputError(f"The shapes in {files} cannot be run. {error}") from None
    return [
        RawResult(r.source_shape or "", r.focus_node, _predicate(r.path), r.value, r.component_iri, r.message or "")
        for r in report.results
    ]


def _predicate(path: str | None) -> str | None:
    return path if path and path[0] == "<" and path.index(">") == len(path) - 1 else None


def _worded(raw: RawResult, shapes: Shapes) -> Result:
    shape, wording = shapes.shapes[raw.shape], shapes.wording
    holders = [shape.node, *shapes.graph.objects(shape.node, SH + "sparql")]
    own = shapes.graph.text(shape.node, SH + "message")
    if raw.component.startswith(SH) and raw.component != SH + "SPARQLConstraintComponent":
        stated = own
    else:
        # Only the engine knows the bindings of a query's message. pySHACL makes one up where none is stated.
        is_stated = not raw.component.startswith(SH) or any(shapes.graph.text(h, SH + "message") for h in holders)
        stated = (raw.message or own).replace(RUN, "") if is_stated else ""
    stated = re.sub(r"\{[?$]this\}", lambda _: wording.plain(raw.focus), stated)
    value = None if raw.value == raw.focus else raw.value
    return Result(shape, *raw[1:-1], wording.message(shape.node, raw.component, raw.path, value, stated))


def _writes_any_predicate(shapes: Shapes) -> bool:
    """Whether a rule computes the predicate of what it infers."""
    if any(name == SH + "predicate" and x in shapes.graph.nodes for _, name, x in shapes.rule_statements):
        return True
    constructs = queries([statement for statement in shapes.rule_statements if statement[1] == SH + "construct"])
    return any(query_footprint(_template(tokens)).everything for tokens in constructs)


def _template(tokens: list[Token]) -> list[Token]:
    end = next(at for at, token in enumerate(tokens) if token.is_a("}"))
    return [*tokens[: end + 1], *tokens[-2:]]
