"""The exact polygons of regions, traced for all of them at once."""

from collections.abc import Iterator

import numpy as np
import shapely

from kgseg.kg.geometry.ground import to_map
from kgseg.kg.grid import Grid
from kgseg.kg.raster import Raster, cut_rows
from kgseg.kg.scene import Array

# Around a corner, clockwise from the north-east, lie the pixels 0 to 3. An edge that leaves the corner with the
# heading h (east, south, west, north) has pixel h on its left and pixel h + 1 on its right.
EAST, SOUTH, WEST, NORTH = range(4)
_ALL = slice(None)


def outlines(
    region_ids: Raster, grid: Grid, wanted: Array | None = None, rows: slice = _ALL, columns: slice = _ALL
) -> Array:
    """A valid polygon in map coordinates for each id in the raster but 0, or each wanted one, in the order of the ids.

    Each id must be 4-connected, and the wanted ones lie within the rows and columns. Neighbours have the same vertices
    along the edges they share, so that they still fit together in another CRS. Shells run anticlockwise and holes
    clockwise.
    """
    found = [_corners(*strip, wanted) for strip in _framed_strips(region_ids, rows, columns)]
    y, x, around = map(np.concatenate, zip(*found, strict=True))
    if not y.size:
        return np.empty(0, object)
    corner, owner, following = _edges(x, around)
    ring, position = _rings(following)

    # A region's shell holds its first corner, so sorting rings by their first edge puts it before the holes.
    heads = np.flatnonzero(position == 0)
    heads = heads[np.argsort(owner[heads], kind="stable")]
    ring_offsets = np.append(0, np.cumsum(np.bincount(ring)[heads] + 1))
    polygon_offsets = np.append(np.flatnonzero(np.diff(owner[heads], prepend=0)), len(heads))
    start = np.empty(len(ring), np.intp)
    start[heads] = ring_offsets[:-1]
    path = np.empty(ring_offsets[-1], np.intp)
    path[start[ring] + position] = corner
    path[ring_offsets[1:] - 1] = corner[heads]

    points = np.stack(to_map(grid, x, y), axis=1, dtype=float).take(path, axis=0)
    polygons: Array = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, (ring_offsets, polygon_offsets))
    a, b, _, d, e, _ = grid.transform
    return polygons if a * e - b * d < 0 else shapely.reverse(polygons)


def _framed_strips(region_ids: Raster, rows: slice, columns: slice) -> Iterator[tuple[Array, int, int]]:
    """The window in a frame of 0, as strips that overlap by a row, each with its first corner's row and column."""
    height, width = region_ids.shape
    (top, bottom, _), (left, right, _) = rows.indices(height), columns.indices(width)
    # A margin of one pixel shows every junction on the wanted outlines.
    top, bottom, left, right = max(top - 1, 0), min(bottom + 1, height), max(left - 1, 0), min(right + 1, width)
    above: Array | int = 0
    for strip in cut_rows(height, right - left):
        if (start := max(strip.start, top)) < (stop := min(strip.stop, bottom)):
            framed = np.pad(region_ids[start:stop, left:right], ((1, int(stop == bottom)), (1, 1)))
            framed[0], above = above, framed[-1]
            yield framed, start, left


def _corners(framed: Array, top: int, left: int, wanted: Array | None) -> tuple[Array, Array, Array]:
    """The row, column and four pixels of each point at which a boundary turns or branches, in reading order."""
    flat, width = framed.ravel(), framed.shape[1]
    upright, level = flat[1:] != flat[:-1], flat[width:] != flat[:-width]
    at = np.flatnonzero((upright[:-width] | upright[width:]) & (level[:-1] | level[1:]))
    around = np.stack([flat[shift:][at] for shift in (1, width + 1, width, 0)], axis=1)
    if wanted is not None:
        is_wanted = np.isin(around, wanted)
        kept = np.flatnonzero(is_wanted.view(np.uint32))
        at, around = at[kept], (around * is_wanted).take(kept, axis=0)
    rows, columns = np.divmod(at, width)
    return rows + top, columns + left, around


def _edges(columns: Array, around: Array) -> tuple[Array, Array, Array]:
    """For each edge from corner to corner: where it starts, the region on its left, and that region's next edge."""
    exists = (around != np.roll(around, -1, axis=1)) & (around != 0)
    slots = np.flatnonzero(exists)
    corner, heading, owner = slots >> 2, slots.astype(np.uint8) & 3, around.ravel()[slots]
    number = np.empty(exists.size, np.int32)
    number[slots] = np.arange(len(slots))

    # An edge ends at the nearest corner in its row or column.
    by_column = np.argsort(columns.astype(np.min_scalar_type(columns.max())), kind="stable")
    ends = np.empty(around.shape, np.int32)
    ends[:, EAST], ends[:, WEST] = np.arange(1, len(around) + 1), np.arange(-1, len(around) - 1)
    ends[by_column[:-1], SOUTH], ends[by_column[1:], NORTH] = by_column[1:], by_column[:-1]
    end = ends.ravel()[slots].astype(np.intp) << 2

    # Turning right wherever the region allows keeps a ring along one hole, even where that touches the shell.
    pixels = around.ravel()
    turns_right, goes_on = pixels[end + ((heading + 1) & 3)] == owner, pixels[end + heading] == owner
    turn = (turns_right | goes_on).view(np.int8) + turns_right.view(np.int8) - 1
    return corner, owner, number[end + ((heading + turn) & 3)]


def _rings(following: Array) -> tuple[Array, Array]:
    """The first edge of the ring that each edge lies on, and the number of steps from there to it."""
    # Walk all rings at once in short legs, which begin at every dip in the numbering and at one edge in 16 by a hash.
    edges = np.arange(len(following), dtype=np.int32)
    is_start = edges.view(np.uint32) * np.uint32(2654435761) < 2**28
    is_start[following[(following < edges) & (following < following[following])]] = True
    starts = np.flatnonzero(is_start)
    leg, offset = np.empty_like(edges), np.empty_like(edges)
    walker, at, steps = np.arange(len(starts)), starts, 0
    while walker.size:
        leg[at], offset[at] = walker, steps
        at, steps = following[at].astype(np.intp), steps + 1
        going = np.flatnonzero(~is_start[at])
        walker, at = walker[going], at[going]
    last = np.flatnonzero(is_start[following])
    back, distance = np.empty_like(starts), np.empty_like(starts)
    back[leg[following[last]]], distance[leg[following[last]]] = leg[last], offset[last] + 1

    # Each leg looks back twice as far in every round, keeping the lowest edge seen and the way from it in one number.
    best = starts << 32
    while ((further := best[back] + distance) < best).any():
        np.minimum(best, further, out=best)
        back, distance = back[back], np.minimum(distance + distance[back], len(edges))
    best = best[leg]
    return best >> 32, (best & 0xFFFFFFFF) + offset
