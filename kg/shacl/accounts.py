"""How each shape fared: what it checked, what it could not decide, and whether it could fire at all."""

import numpy as np

from kgseg.kg.geometry.geometries import GEOMETRY_TERMS
from kgseg.kg.graph import FINDING, Graph
from kgseg.kg.querying.known_terms import misspellings, why_unmeasured, why_unrelated
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Array
from kgseg.kg.shacl.graph import TARGETS
from kgseg.kg.shapes import Shape, Shapes
from kgseg.kg.verdict import Account
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Expression, signature


def account_for(shape: Shape, shapes: Shapes, graph: Graph, checked: Array, broken: Array) -> Account:
    """`checked` and `broken` hold the rows of distinct focus nodes, with a negative number for each that is no row."""
    is_off = [shapes.graph.is_true(node, v.SH + "deactivated") for node in (shape.node, *shape.roots)]
    if is_off[0] or (shape.roots and all(is_off[1:])):
        return Account(shape.name, "shacl", shape.severity, shape.file, is_check=False)
    passed = np.setdiff1d(checked[checked >= 0], broken[broken >= 0], assume_unique=True)
    why_undecided, undecided = {}, np.zeros(len(passed), bool)
    for iri in sorted(shapes.terms(shape).intersection(v.MEASUREMENTS)):
        reason, lacking = why_unmeasured(iri, graph), np.ones(len(passed), bool)
        if not reason:
            reason, lacking = Truth.NOT_MEASURED.reason, _lacking(iri, graph, passed)
        if count := int((lacking & ~undecided).sum()):
            why_undecided[reason] = count
        undecided |= lacking
    return Account(
        rule=shape.name,
        source="shacl",
        severity=shape.severity,
        file=shape.file,
        checked=max(len(checked), len(broken)),
        broken=len(broken),
        undecided=int(undecided.sum()),
        why_undecided=why_undecided,
        never_fires="" if len(broken) else _why_never(shape, shapes, graph, has_focus=bool(len(checked))),
        is_check=not _only_infers(shape, shapes),
    )


def _lacking(measurement: str, graph: Graph, rows: Array) -> Array:
    """Which of these rows are regions that lack a measurement which other regions have."""
    is_region = rows < graph.scene.region_count
    if measurement in v.CONTACT_VALUES or measurement not in graph.values or not is_region.any():
        return np.zeros(len(rows), bool)
    return np.asarray(is_region & np.isnan(graph.values[measurement][np.where(is_region, rows, 0)]))


def _only_infers(shape: Shape, shapes: Shapes) -> bool:
    return bool(shapes.graph.objects(shape.node, v.SH + "rule")) and not shapes.graph.constraints(shape.node)


def _why_never(shape: Shape, shapes: Shapes, graph: Graph, has_focus: bool) -> str:
    if not shape.roots:
        return "It has no target, and no other shape uses it. Add sh:targetClass."
    if not shapes.graph.constraints(shape.node) and not _only_infers(shape, shapes):
        return "It has no constraint. Add one, such as sh:minInclusive or sh:class."
    if misspelt := misspellings(shapes.terms(shape), graph.ontology, graph):
        return " ".join(misspelt.values())
    if reason := why_unrelated(shapes.graph.text(shape.node, v.SH + "path"), graph):
        return reason
    targets = [(name, x.value) for root in shape.roots for name in TARGETS for x in shapes.graph.objects(root, name)]
    if has_focus or any(name != v.SH + "targetClass" for name, _ in targets):
        return ""
    if _possible_classes(graph, shapes).isdisjoint(iri for _, iri in targets):
        names = " or ".join(dict.fromkeys(graph.ontology.prefixed(iri) for _, iri in targets))
        return (
            f"No class of the legend or of a layer is {names}. Add it to the legend, or target a class that is there."
        )
    return ""


def _possible_classes(graph: Graph, shapes: Shapes) -> set[str]:
    """The classes that some map with this legend could have members of. It errs towards possible."""
    found = {*graph.scene.classes, *graph.verdict.members, *shapes.written, *GEOMETRY_TERMS}
    found |= {v.SHADOW, v.CONTACT, FINDING}
    links = []
    for kind, *arguments in (axiom.expression for axiom in graph.ontology.axioms):
        if kind == "SubClassOf":
            links.append(arguments)
        elif kind in ("EquivalentClasses", "DisjointUnion"):
            links += [[one, other] for one in arguments for other in arguments if one != other]
        elif "Rule" in kind or kind.endswith(("Domain", "Range")):
            found |= signature((kind, *arguments))
    while (
        more := {iri for sub, sup in links if sub in found or not isinstance(sub, str) for iri in _implied(sup)} - found
    ):
        found |= more
    return found


def _implied(expression: Expression) -> set[str]:
    """The named classes that an expression can make something a member of."""
    if isinstance(expression, str):
        return {expression}
    if expression[0] in ("ObjectIntersectionOf", "ObjectUnionOf", "ObjectAllValuesFrom"):
        return {iri for part in expression[1:] for iri in _implied(part)}
    return set()
