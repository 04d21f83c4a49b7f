"""SHACL's verdict on a graph: findings, an account of every shape, and the standard report."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from kgseg.kg.distinct import distinct
from kgseg.kg.geometry.geometries import GEOMETRY_TERMS
from kgseg.kg.graph import FINDING, Graph
from kgseg.kg.querying.known_terms import misspellings
from kgseg.kg.scene import Array, Kind
from kgseg.kg.shacl.accounts import account_for
from kgseg.kg.shacl.cases import Cases, distinct_cases
from kgseg.kg.shacl.engine import Result, check, focus_nodes
from kgseg.kg.shacl.graph import TARGETS, Term, shape_footprint
from kgseg.kg.shacl.report import report_triples
from kgseg.kg.shacl.rules import apply_rules
from kgseg.kg.shapes import Shape, Shapes
from kgseg.kg.triples import TYPE, row_nodes, row_of, with_predicates
from kgseg.kg.verdict import Account, Finding
from kgseg.ontology import vocabulary as v

__all__ = ["Validation", "apply_rules", "check", "validate"]


@dataclass(frozen=True)
class Validation:
    findings: list[Finding]
    accounts: list[Account]
    warnings: list[str]
    # N-Triples: "rules" if SHACL rules inferred any, and "report" if anything was checked.
    documents: dict[str, str]


def validate(graph: Graph, shapes: Shapes) -> Validation:
    """Apply the SHACL rules, then check every shape. Each finding blames its own region."""
    documents = {}
    rules = shapes.rule_statements
    if rules and (inferred := apply_rules(graph.triples(shape_footprint(rules)), shapes, graph.geometries)):
        documents["rules"], graph = inferred, graph.including("rules", inferred)
    results, checked = _check_all(graph, shapes)
    by_shape = defaultdict(list)
    for result in results:
        by_shape[result.shape.node].append(result)
    findings, accounts, warnings = [], [], list(shapes.remarks)
    for shape in shapes.shapes.values():
        own = by_shape[shape.node]
        broken = distinct(_rows([result.focus for result in own]), *(result.alike for result in own))
        targeted = distinct(*(checked[root] for root in shape.roots if root in checked))
        accounts.append(account_for(shape, shapes, graph, targeted, broken))
        findings += _findings(shape, own, graph)
        warnings += _warnings(shape, own, shapes, graph)
    if results or any(account.checked for account in accounts if account.is_check):
        documents["report"] = report_triples(results, shapes)
    return Validation(sorted(findings), accounts, warnings, documents)


def _check_all(graph: Graph, shapes: Shapes) -> tuple[list[Result], dict[Term, Array]]:
    """The results, and the rows that each root checked.

    Shapes that read only a row's own values run case by case; the rest share one slice of the graph.
    """
    results, checked, known, rest = list[Result](), {}, {}, {}
    # Beside the rows, a class may have the ontology's individuals, and members by a SHACL rule.
    stated = with_predicates("\n".join(graph.texts.values()), (TYPE, v.RDFS + "subClassOf"))
    for root in shapes.roots:
        statements = shapes.graph.whole(root)
        footprint = shape_footprint(statements)
        if (cases := distinct_cases(statements, graph)) is not None:
            triples = graph.triples(footprint, np.array(list(cases.groups), int))
            outcome = check(triples, shapes, [root], known={root: []})
            results += [_for_its_case(result, cases, graph) for result in outcome.results]
            checked[root] = np.append(_rows(focus_nodes(stated, shapes, root)), cases.rows)
            continue
        rest[root] = footprint
        if (rows := _targeted_rows(root, shapes, graph)) is not None:
            known[root] = list(dict.fromkeys(row_nodes(rows) + focus_nodes(stated, shapes, root)))
    if rest:
        outcome = check(graph.triples(reduce(or_, rest.values())), shapes, list(rest), graph.geometries, known)
        results += outcome.results
        checked |= {root: _rows(nodes) for root, nodes in outcome.checked.items()}
    return results, checked


def _targeted_rows(root: Term, shapes: Shapes, graph: Graph) -> Array | None:
    """None unless the root targets only classes whose members are rows."""
    classes = [target.value for target in shapes.graph.objects(root, v.SH + "targetClass")]
    if len(classes) < len(shapes.graph.objects(root, *TARGETS)) or {FINDING, *GEOMETRY_TERMS}.intersection(classes):
        return None
    return distinct(*map(graph.members, classes))


def _for_its_case(result: Result, cases: Cases, graph: Graph) -> Result:
    """The result with the rows that share it, and with their measurements if it names no value."""
    if (row := row_of(result.focus[1:-1])) not in cases.groups:
        return result
    values = ((graph.ontology.name(iri), graph.values[iri][row]) for iri in cases.measurements)
    observed = ", ".join(f"{name} {number:.12g}" for name, number in values if np.isfinite(number))
    message = f"{result.message} ({observed})" if observed and result.value == result.focus else result.message
    return result._replace(message=message, alike=cases.groups[row][1:].tolist())


def _rows(nodes: list[str]) -> Array:
    """The row of each node, or for one that is no row, a negative number of its own."""
    rows = ((node, row_of(node[1:-1])) for node in nodes)
    return np.array([-1 - abs(hash(node) >> 2) if row is None else row for node, row in rows], int)


def _findings(shape: Shape, results: list[Result], graph: Graph) -> list[Finding]:
    merged: dict[int, tuple[set[int], list[str], set[int]]] = {}
    for result in results:
        if ids := _ids(result.focus, graph):
            others, messages, alike = merged.setdefault(ids[0], (set(), [], set()))
            others.update(ids[1:], _ids(result.value or "", graph))
            messages.append(result.message)
            alike.update(result.alike)
    findings = {}
    for region, (others, messages, alike) in merged.items():
        involved, message = tuple(sorted(others - {region})), _joined(messages)
        for id_ in (region, *(row + 1 for row in alike)):
            findings[id_] = Finding(id_, "shacl", shape.severity, shape.name, involved, id_, message)
    return list(findings.values())


def _ids(node: str, graph: Graph) -> list[int]:
    """The id of the individual that a term names, if any. A contact stands for its two sides, its owner first."""
    row = row_of(node[1:-1])
    if row is None:
        return []
    if row < graph.scene.region_count or (row < len(graph.scene) and graph.scene.kind[row] != Kind.CONTACT):
        return [row + 1]
    if row >= len(graph.with_contacts):
        return []
    owners, sides = graph.with_contacts.links[v.HAS_CONTACT], graph.with_contacts.links[v.CONTACT_WITH]
    position = np.searchsorted(owners.target, row)
    return [int(owners.source[position]) + 1, int(sides.target[position]) + 1]


def _joined(messages: list[str]) -> str:
    ordered = sorted(set(messages))
    return " ".join(ordered[:3]) + (f" And {len(ordered) - 3:,} more." if len(ordered) > 3 else "")


def _warnings(shape: Shape, results: list[Result], shapes: Shapes, graph: Graph) -> list[str]:
    """A shape that fires has no `never_fires` to carry its misspellings, and a node that is no row has no finding."""
    if not results:
        return []
    sentences = list(misspellings(shapes.terms(shape), graph.ontology, graph).values())
    strays = sorted((result.focus, result.message) for result in results if not _ids(result.focus, graph))
    for focus, message in strays[:5]:
        sentences.append(f"{shape.severity} at {shapes.wording.plain(focus)}, which is no region: {message}")
    if len(strays) > 5:
        sentences.append(f"{len(strays) - 5:,} more results at nodes that are no regions are in the SHACL report.")
    return [f"{shape.file}: {shape.name}: {sentence}" for sentence in sentences]
