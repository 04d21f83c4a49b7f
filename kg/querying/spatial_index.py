"""A spatial index for joins. Oxigraph would try a function on every pair, so those in reach are given as triples."""

from functools import partial, reduce

import numpy as np
import shapely

from kgseg.kg.geometry.geometries import GEOMETRY_TERMS
from kgseg.kg.geometry.ground import scale_of
from kgseg.kg.graph import Graph
from kgseg.kg.querying.spatial_filters import Operand, SpatialFilter, spatial_filters
from kgseg.kg.querying.tokens import Token
from kgseg.kg.scene import Array
from kgseg.kg.triples import row_nodes, statements

_IN_REACH = "urn:kgseg:inReach"
_MOST_PAIRS, _AT_A_TIME = 2_000_000, 256
# A uniform scale is true to 1%, and a distance is rounded before it is compared.
_SLACK, _SLACK_METRES = 1.05, 1e-3


def indexed(query: str, tokens: list[Token], graph: Graph) -> tuple[str, str]:
    """The query with a pattern before each spatial filter that drops only what the filter would, and its triples."""
    has_several_crs = len({grid.crs for grid in graph.maps}) > 1
    # VALUES leaves so few pairs that the index would take longer than trying them.
    if graph.has_other_geometries or has_several_crs or any(t.is_a("VALUES") for t in tokens):
        return query, ""
    triples, insertions = [], list[tuple[int, str]]()
    for number, found in enumerate(spatial_filters(tokens)):
        if (pairs := _pairs(found, graph)) is None:
            continue
        triples.append(statements(row_nodes(pairs[0]), f"{_IN_REACH}{number}", row_nodes(pairs[1])))
        pattern = f" {{ {found.one.variable} <{_IN_REACH}{number}> {found.other.variable} }} "
        if found.existence:
            # Within EXISTS, Oxigraph orders a join as if nothing were bound yet.
            insertions += zip(found.existence, (pattern + "FILTER EXISTS {", "}"), strict=True)
        else:
            insertions.append((found.position, pattern))
    for position, text in sorted(insertions, reverse=True):
        query = query[:position] + text + query[position:]
    return query, "".join(triples)


def _pairs(found: SpatialFilter, graph: Graph) -> tuple[Array, Array] | None:
    """The rows that may pass the filter; None if they cannot be told, or are too many to list."""
    ones, others, reach = _rows(found.one, graph), _rows(found.other, graph), _in_map_units(found.metres, graph)
    if ones is None or others is None or reach is None:
        return None
    shapes = graph.geometries.native(np.append(ones, others))
    tree, count, pairs = shapely.STRtree(shapes[len(ones) :]), 0, [np.empty((2, 0), int)]
    for start in range(0, len(ones), _AT_A_TIME):
        some = shapes[start : min(start + _AT_A_TIME, len(ones))]
        one, other = tree.query(some, "dwithin", reach) if reach else tree.query(some, "intersects")
        pairs.append(np.stack([ones[start + one], others[other]]))
        if (count := count + len(one)) > _MOST_PAIRS:
            return None
    source, target = np.concatenate(pairs, axis=1)
    return source, target


def _rows(operand: Operand, graph: Graph) -> Array | None:
    """Those with a geometry that the operand can be. None if its classes may have other members, by a SHACL rule."""
    classes = [
        iri
        for iri in operand.classes
        if iri in graph.verdict.members and iri not in GEOMETRY_TERMS and not graph.has_other_members(iri)
    ]
    if operand.classes and not classes:
        return None
    return reduce(
        partial(np.intersect1d, assume_unique=True),
        map(graph.members, classes),
        np.flatnonzero(graph.geometries.exists),
    )


def _in_map_units(metres: float | None, graph: Graph) -> float | None:
    if metres is None:
        return 0
    scales = [(grid, scale_of(grid)) for grid in graph.maps]
    if not all(scale.is_known and scale.is_uniform for _, scale in scales):
        return None
    per_metre = max(np.hypot(grid.transform[0], grid.transform[3]) / scale.samples.flat[0] for grid, scale in scales)
    return float(per_metre * (metres * _SLACK + _SLACK_METRES))
