"""The RCC8 relations between any geometries, with the area and boundary that each pair shares."""

from collections.abc import Callable

import numpy as np
import shapely

from kgseg.kg.geometry import ground
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Links, Mask
from kgseg.ontology import vocabulary as v

PO, EQ, TPP, TPPI, NTPP, NTPPI = v.OVERLAPS
# Vertices are rounded to this many decimals of a pixel, so that reprojection's noise does not part what touches.
DECIMALS = 4


def in_pixels(geometries: Array, grid: Grid) -> Array:
    """Geometries in map coordinates as valid ones in pixel coordinates."""
    moved = shapely.transform(geometries, lambda xy: np.stack(ground.to_pixels(grid, *xy.T), axis=1).round(DECIMALS))
    return made_valid(moved)


def made_valid(geometries: Array) -> Array:
    """A bow tie becomes its two triangles, and what is missing or lies beyond a projection's reach becomes empty."""
    geometries = np.where(np.isfinite(shapely.bounds(geometries)).all(axis=1), geometries, shapely.Polygon())
    invalid = ~shapely.is_valid(geometries)
    geometries[invalid] = shapely.make_valid(geometries[invalid], method="structure", keep_collapsed=False)
    return geometries


def rcc8(first: Array, second: Array, rows: tuple[Array, Array], grid: Grid, min_overlap: float) -> dict[str, Links]:
    """The links from each of `first` to the geometry beside it in `second`: pairs that meet, in pixel coordinates.

    Up to `min_overlap` square metres (pixels, if the scale is unknown) are a sliver: an overlap that small counts as
    touching, and a part that sticks out by so little counts as inside.
    """
    shapely.prepare([first, second])
    within, around = shapely.contains_properly(second, first), shapely.contains_properly(first, second)
    common, crossing = np.where(within, first, second), ~(within | around)
    common[crossing] = shapely.intersection(first[crossing], second[crossing])

    overlap, pixel_area = shapely.area(common), _pixel_areas(common, grid)
    sliver = min_overlap / pixel_area
    inside, covering = _is_inside(first, second, overlap, sliver), _is_inside(second, first, overlap, sliver)
    touching = (overlap <= np.maximum(sliver, _noise(common))) & ~inside & ~covering
    # Lines and points have no area to judge by, so their point sets decide.
    thin = (shapely.get_dimensions([first, second]) < 2).any(axis=0)
    inside[thin], covering[thin] = shapely.covers(second[thin], first[thin]), shapely.covers(first[thin], second[thin])
    touching[thin] = shapely.touches(first[thin], second[thin])

    values = {}
    if (scale := ground.scale_of(grid)).is_known:
        area = scale.rounded(overlap * pixel_area) if scale.is_uniform else ground.areas(_on_map(common, grid), grid)
        length = _shared_lengths(first, second, common, thin | touching, crossing, grid)
        values = {v.SHARED_LENGTH: scale.rounded(length), v.OVERLAP_AREA: np.where(touching, 0, area)}

    tests = {v.EC: touching, EQ: inside & covering, NTPP: within, NTPPI: around, TPP: inside, TPPI: covering, PO: True}
    relation = np.select(np.broadcast_arrays(*tests.values()), range(len(tests)))
    chosen = {name: np.flatnonzero(relation == index) for index, name in enumerate(tests)}
    return {
        name: Links(rows[0][pairs], rows[1][pairs], {key: column[pairs] for key, column in values.items()})
        for name, pairs in chosen.items()
        if pairs.size
    }


def meeting(first: Array, tree: shapely.STRtree) -> tuple[Array, Array]:
    """The positions of every pair of geometries, one of them in the tree, that share a point."""
    (i, j), second = tree.query(first), tree.geometries
    # GEOS indexes the edges of the left operand only, so the more intricate one goes there.
    is_intricate = shapely.get_num_coordinates(first)[i] > shapely.get_num_coordinates(second)[j]
    intricate, plain = np.where(is_intricate, first[i], second[j]), np.where(is_intricate, second[j], first[i])
    shapely.prepare(intricate)
    meet = shapely.intersects(intricate, plain)
    return i[meet], j[meet]


def _is_inside(inner: Array, outer: Array, overlap: Array, sliver: Array) -> Mask:
    """Whether all of each polygon lies in the other, but for a sliver or for noise."""
    beyond = _once(shapely.area, inner) - overlap
    inside: Mask = (beyond <= np.maximum(sliver, _once(_noise, inner))) & (overlap > beyond)
    # So little may yet be a real corner of a large polygon; noise is also thin.
    unsure = np.flatnonzero(inside & (beyond > sliver))
    rest = shapely.difference(inner[unsure], outer[unsure])
    inside[unsure] = shapely.area(rest) <= _noise(rest)
    return inside


def _noise(geometries: Array) -> Array:
    """The most area that rounding can add along the outline of each."""
    return np.asarray(shapely.length(geometries) * 10.0**-DECIMALS)


def _shared_lengths(first: Array, second: Array, common: Array, is_border: Mask, crossing: Mask, grid: Grid) -> Array:
    """Metres of boundary in common. Where `is_border`, what the two have in common is itself that boundary."""
    border = np.where(is_border, common, shapely.LineString())
    # A region's edges follow the grid, and most surveyed ones do not, which spares an overlay.
    (gridded, _), (_, partly_gridded) = (_once(_follows_grid, side).T for side in (first, second))
    along = crossing & ~is_border & (partly_gridded | ~gridded)
    border[along] = shapely.intersection(_once(shapely.boundary, first[along]), _once(shapely.boundary, second[along]))
    parts, pair = shapely.get_parts(border, return_index=True)
    # The two sides of a sliver stand for one border.
    lengths = ground.lengths(_on_map(parts, grid), grid) / np.where(shapely.get_dimensions(parts) == 2, 2, 1)
    return np.bincount(pair, lengths, len(border)).astype(float)


def _follows_grid(geometries: Array) -> Array:
    """For each geometry, whether all of its edges run along lines of the grid, and whether any does."""
    rings, owner = shapely.get_parts(shapely.boundary(geometries), return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    is_edge, owner = ring[1:] == ring[:-1], owner[ring[1:]]
    on_line = ((points[1:] == points[:-1]) & (points[1:] % 1 == 0)).any(axis=1)
    off, on = (np.bincount(owner[is_edge & which], minlength=len(geometries)) for which in (~on_line, on_line))
    return np.stack([off == 0, on > 0], axis=1)


def _once(function: Callable[[Array], Array], geometries: Array) -> Array:
    """A function of each geometry, worked out once, as one large region may be in thousands of pairs."""
    identities = np.fromiter(map(id, geometries), np.intp)
    _, first, position = np.unique(identities, return_index=True, return_inverse=True)
    return np.asarray(function(geometries[first])[position])


def _pixel_areas(geometries: Array, grid: Grid) -> Array:
    scale = ground.scale_of(grid)
    left, top, right, bottom = np.nan_to_num(shapely.bounds(geometries)).T
    across, _, down = scale.at((top + bottom) / 2, (left + right) / 2)
    return np.broadcast_to(across * down if scale.is_known else 1, len(geometries))


def _on_map(geometries: Array, grid: Grid) -> Array:
    return np.asarray(shapely.transform(geometries, lambda x, y: ground.to_map(grid, x, y), interleaved=False))
