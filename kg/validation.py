"""SHACL's verdict on a graph: findings, an account of every shape, and the standard report."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgseg.kg.graph import Graph
from kgseg.kg.known_terms import misspellings
from kgseg.kg.scene import Array, Kind
from kgseg.kg.shape_accounts import account_for
from kgseg.kg.shape_cases import Cases, distinct_cases
from kgseg.kg.shape_engine import Outcome, Result, apply_rules, check
from kgseg.kg.shape_graph import Term, shape_footprint
from kgseg.kg.shape_report import report_triples
from kgseg.kg.shapes import Shape, Shapes
from kgseg.kg.triples import row_nodes, row_of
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


class _Checked(NamedTuple):
    results: list[Result]
    # The row of each focus node of each root, or a negative number that stands for a node which is no row.
    rows: dict[Term, Array]


def validate(graph: Graph, shapes: Shapes) -> Validation:
    """Apply the SHACL rules, then check every shape. Each finding blames its own region."""
    documents = {}
    rules = shapes.rule_statements
    if rules and (inferred := apply_rules(graph.triples(shape_footprint(rules)), shapes, graph.geometries)):
        documents["rules"], graph = inferred, graph.including("rules", inferred)
    results, checked = _check_all(graph, shapes)
    by_shape: dict[Term, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        by_shape[result.shape.node][result.focus].append(result)
    findings, accounts, warnings = [], [], list(shapes.remarks)
    for shape in shapes.shapes.values():
        by_focus = by_shape[shape.node]
        focus_rows = np.unique(np.concatenate([np.zeros(0, int), *(checked.get(root, ()) for root in shape.roots)]))
        account = account_for(shape, shapes, graph, focus_rows.astype(int), _rows(list(by_focus)))
        accounts.append(account)
        findings += _findings(shape, by_focus, graph)
        warnings += _warnings(shape, by_focus, shapes, graph)
    if results or any(account.checked for account in accounts if account.is_check):
        documents["report"] = report_triples(results, shapes)
    return Validation(sorted(findings), accounts, warnings, documents)


def _check_all(graph: Graph, shapes: Shapes) -> _Checked:
    """Shapes that read a row's own values run case by case; the rest share one slice of the graph."""
    checked, rest = _Checked([], {}), {}
    for root in shapes.roots:
        statements = shapes.graph.whole(root)
        if (cases := distinct_cases(statements, graph)) is None:
            rest[root] = statements
            continue
        triples = graph.triples(shape_footprint(statements), np.array(list(cases.groups), int))
        outcome = check(triples, shapes, [root])
        checked.results.extend(_spread(outcome, cases, shapes, graph))
        rows = _rows(outcome.checked[root])
        checked.rows[root] = np.concatenate([rows, *cases.groups.values()])
    if rest:
        footprint = shape_footprint([statement for statements in rest.values() for statement in statements])
        outcome = check(graph.triples(footprint), shapes, list(rest), graph.geometries)
        checked.results.extend(outcome.results)
        checked.rows.update({root: _rows(nodes) for root, nodes in outcome.checked.items()})
    return checked


def _spread(outcome: Outcome, cases: Cases, shapes: Shapes, graph: Graph) -> list[Result]:
    """The results of each case, for every row that it stands for."""
    results = []
    for result in outcome.results:
        shape, focus, path, value, component, message = result
        if (row := row_of(focus[1:-1])) not in cases.groups:
            results.append(result)
            continue
        if value == focus:
            values = ((graph.ontology.name(iri), graph.values[iri][row]) for iri in cases.measurements)
            observed = ", ".join(f"{name} {number:.12g}" for name, number in values if np.isfinite(number))
            message += f" ({observed})" if observed else ""
        nodes = row_nodes(cases.groups[row])
        results += [Result(shape, node, path, node if value == focus else value, component, message) for node in nodes]
    return results


def _rows(nodes: list[str]) -> Array:
    """The row of each node, or for one that is no row, a negative number of its own."""
    rows = (row_of(node[1:-1]) for node in nodes)
    return np.array(
        [-1 - abs(hash(node) >> 2) if row is None else row for node, row in zip(nodes, rows, strict=True)], int
    )


def _findings(shape: Shape, by_focus: dict[str, list[Result]], graph: Graph) -> list[Finding]:
    merged: dict[int, tuple[set[int], list[str]]] = {}
    for focus, results in by_focus.items():
        if ids := _ids(focus, graph):
            others, messages = merged.setdefault(ids[0], (set(), []))
            others.update(ids[1:], *(_ids(r.value, graph) for r in results if r.value and r.value != focus))
            messages += [result.message for result in results]
    return [
        Finding(
            region, "shacl", shape.severity, shape.name, tuple(sorted(others - {region})), region, _joined(messages)
        )
        for region, (others, messages) in merged.items()
    ]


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
    distinct = sorted(set(messages))
    return " ".join(distinct[:3]) + (f" And {len(distinct) - 3:,} more." if len(distinct) > 3 else "")


def _warnings(shape: Shape, by_focus: dict[str, list[Result]], shapes: Shapes, graph: Graph) -> list[str]:
    if not by_focus:
        return []
    sentences = list(misspellings(shapes.terms(shape), graph.ontology, graph).values())
    strays = sorted(focus for focus in by_focus if not _ids(focus, graph))
    for focus in strays[:5]:
        message = _joined([result.message for result in by_focus[focus]])
        sentences.append(f"{shape.severity} at {shapes.wording.plain(focus)}, which is no region: {message}")
    if len(strays) > 5:
        sentences.append(f"{len(strays) - 5:,} more results at nodes that are no regions are in the SHACL report.")
    return [f"{shape.file}: {shape.name}: {sentence}" for sentence in sentences]
