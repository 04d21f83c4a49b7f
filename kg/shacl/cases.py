"""Checking a shape once per distinct case. A shape that reads only a region's own values cannot tell equals apart."""

from dataclasses import dataclass

import numpy as np
from pyoxigraph import NamedNode

from kgseg.kg.distinct import distinct
from kgseg.kg.geometry.geometries import GEOMETRY_TERMS
from kgseg.kg.graph import FINDING, Graph
from kgseg.kg.scene import Array
from kgseg.kg.shacl.graph import Statement, sh
from kgseg.kg.triples import TYPE, with_predicates
from kgseg.ontology import vocabulary as v

_READING = sh("path equals disjoint lessThan lessThanOrEquals")
# With these, a result can depend on which individual the focus is, or on others.
_BEYOND_VALUES = sh("targetNode targetSubjectsOf targetObjectsOf target sparql parameter expression closed")
_ON_THE_IRI = sh("pattern minLength maxLength")


@dataclass(frozen=True)
class Cases:
    """The targeted rows in groups of equals, each under the row that stands for it."""

    rows: Array
    groups: dict[int, Array]
    # The measurements that the shape reads.
    measurements: list[str]


def distinct_cases(statements: list[Statement], graph: Graph) -> Cases | None:
    """The cases of the shape with these statements, or None if it looks beyond a row's classes and values."""
    if not _is_local(statements, graph):
        return None
    targets = [graph.members(x.value) for _, name, x in statements if name == v.SH + "targetClass"]
    rows = distinct(*targets)
    columns = sorted({column for _, name, x in statements if name in _READING for column in graph.columns(x.value)})
    traits = [graph.values[column][rows] for column in columns]
    traits += [np.isin(rows, graph.members(x.value)) for _, name, x in statements if name == v.SH + "class"]
    case = np.zeros(len(rows), int)
    for trait in traits:
        values, codes = np.unique(trait, return_inverse=True)
        case = np.unique(case * len(values) + codes, return_inverse=True)[1]
    order = np.argsort(case, kind="stable")
    groups = np.split(rows[order], np.flatnonzero(np.diff(case[order])) + 1) if len(rows) else []
    return Cases(rows, {int(group[0]): group for group in groups}, [name for name in columns if name in v.MEASUREMENTS])


def _is_local(statements: list[Statement], graph: Graph) -> bool:
    with_path = {node for node, name, _ in statements if name == v.SH + "path"}
    read = {x.value for _, name, x in statements if name in _READING}
    named = {x.value for *_, x in statements if isinstance(x, NamedNode)}
    return not (
        any(name in _BEYOND_VALUES or (name in _ON_THE_IRI and node not in with_path) for node, name, _ in statements)
        or any(name == v.SH + "message" and "this}" in x.value for _, name, x in statements)
        or not read.issubset(graph.data_properties)
        or any(column in v.CONTACT_VALUES for iri in read for column in graph.columns(iri))
        or any(iri.startswith(v.RUN) or iri in (FINDING, v.CONTACT, *GEOMETRY_TERMS) for iri in named)
        or any(v.RUN in with_predicates(text, (TYPE, *read)) for text in graph.documents.values())
    )
