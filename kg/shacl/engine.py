"""Running shapes on plain N-Triples: on the compiled `shacl` engine, or on pySHACL where that one falls short."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import shacl

from kgseg.kg.geometry.geometries import Geometries
from kgseg.kg.shacl.graph import TARGETS, ShapeGraph, Term, shape_footprint
from kgseg.kg.shacl.queries import FocusStore, runs_at_once
from kgseg.kg.shapes import Shape, Shapes
from kgseg.kg.triples import description, with_predicates
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import RDF, RUN, SH

PROBE = "urn:kgseg:probe:"
_BY_QUERY = SH + "SPARQLConstraintComponent"
REJECT_ALL = (SH + "in", f"<{RDF}nil>")
# The focus nodes of each root, in N-Triples syntax.
Focus: TypeAlias = dict[Term, list[str]]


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
    # So that no results can be told from nothing checked.
    checked: Focus


def check(
    triples: str,
    shapes: Shapes,
    roots: Sequence[Term] | None = None,
    geometries: Geometries | None = None,
    known: Focus | None = None,
) -> Outcome:
    """Validate a graph against all the shapes, or those with these roots. Rules are not applied.

    `known` gives the focus nodes of some roots, which the engine takes ten times as long to list as to check.
    """
    roots = shapes.roots if roots is None else roots
    at_once = [root for root in roots if runs_at_once(shapes.graph, root)]
    reported, checked = _run(triples, shapes, roots, at_once, geometries, known or {})
    # Each engine has its own labels for blank nodes, so they cannot be handed from one to another.
    if any(node.startswith("_:") for root in at_once for node in checked[root]):
        reported, checked = _run(triples, shapes, roots, at_once := [], geometries, checked)
    if at_once:
        store = FocusStore(triples, geometries)
        for root in at_once:
            found = store.results(shapes.graph, root, checked[root])
            reported += [
                RawResult(str(root), focus, path, value, _BY_QUERY, text) for focus, path, value, text in found
            ]
    return Outcome([_worded(raw, shapes) for raw in reported], checked)


def focus_nodes(triples: str, shapes: Shapes, root: Term) -> list[str]:
    """What a root targets in a graph."""
    targets = ShapeGraph({root: {name: shapes.graph.objects(root, name) for name in TARGETS}})
    targetable = with_predicates(triples, shape_footprint(targets.whole(root)).terms)
    return check(targetable, replace(shapes, graph=targets), [root]).checked[root]


def _run(
    triples: str,
    shapes: Shapes,
    roots: Sequence[Term],
    at_once: list[Term],
    geometries: Geometries | None,
    known: Focus,
) -> tuple[list[RawResult], Focus]:
    """The engines' results and each root's focus nodes, leaving out the SPARQL constraints of `at_once`."""
    graph = shapes.graph.without(at_once, SH + "sparql")
    slow = [root for root in roots if graph.needs_pyshacl(graph.whole(root))]
    # A shape that rejects every node reports the focus nodes of its targets.
    probes = {f"<{PROBE}{number}>": root for number, root in enumerate(roots) if root not in known}
    reported, checked = list[RawResult](), {root: list(known.get(root, ())) for root in roots}
    for group in filter(None, ([root for root in roots if root not in slow], slow)):
        text = targeting(graph.without(graph.nodes, SH + "rule"), group)
        for probe, root in probes.items():
            targets = [(name, str(x)) for name in TARGETS for x in graph.objects(root, name)]
            text += description(probe, [*targets, REJECT_ALL]) if root in group else ""
        if group is slow:
            from kgseg.kg.shacl.fallback import validate_slowly

            reported += [RawResult(*result) for result in validate_slowly(triples, text, geometries)]
        else:
            reported += run_compiled(triples, text, shapes)
    for raw in reported:
        if raw.shape in probes:
            checked[probes[raw.shape]].append(raw.focus)
    return [raw for raw in reported if raw.shape not in probes], checked


def targeting(graph: ShapeGraph, roots: Sequence[Term]) -> str:
    """The shapes graph in which only these shapes have targets."""
    return graph.without(graph.nodes.keys() - roots, *TARGETS).triples()


def run_compiled(triples: str, text: str, shapes: Shapes, inference: str = "none") -> list[RawResult]:
    """The compiled engine's results for the shapes graph `text`."""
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
    if raw.component.startswith(SH) and raw.component != _BY_QUERY:
        stated = own
    else:
        # Only the engine knows the bindings of a query's message. pySHACL makes one up where none is stated.
        is_stated = not raw.component.startswith(SH) or any(shapes.graph.text(h, SH + "message") for h in holders)
        stated = (raw.message or own).replace(RUN, "") if is_stated else ""
    stated = re.sub(r"\{[?$]this\}", lambda _: wording.plain(raw.focus), stated)
    value = None if raw.value == raw.focus else raw.value
    return Result(shape, *raw[1:-1], wording.message(shape.node, raw.component, raw.path, value, stated))
