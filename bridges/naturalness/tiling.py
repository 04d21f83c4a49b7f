"""Maps cut into tiles, and tiles gathered into blocks of ground."""

from collections.abc import Sequence

import numpy as np
import shapely

from kgseg.bridges.files.alignment import is_placed
from kgseg.kg.geometry.ground import to_map
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array


class Tiling:
    """Squares of `side` pixels from the top left corner of each map, row by row. With no side, a map is one tile."""

    def __init__(self, grids: Sequence[Grid], side: int | None) -> None:
        self.grids, self.side = grids, side
        windows = [self._windows(grid) for grid in grids]
        self.map_index = np.repeat(np.arange(len(grids)), [len(some) for some in windows])
        self._first = np.searchsorted(self.map_index, np.arange(len(grids) + 1))
        # Top, left, bottom and right (exclusive), within the tile's map.
        self.windows = np.concatenate(windows)
        self.pixels = (self.windows[:, 2:] - self.windows[:, :2]).prod(axis=1)
        # What each tile would have if its map's edge did not cut it.
        self.whole_pixels = np.full(len(self.pixels), side**2) if side else self.pixels

    def __len__(self) -> int:
        return len(self.pixels)

    def sums(self, planes: Array) -> Array:
        """The sum over each tile of one map, of a plane or of each of several (tiles x planes). NaN counts as 0."""
        if planes.ndim == 3:
            return np.stack([self.sums(plane) for plane in planes], axis=1)
        for axis, length in enumerate(planes.shape):
            planes = np.add.reduceat(np.nan_to_num(planes), self._starts(length), axis=axis, dtype=np.float64)
        return planes.ravel()

    def counts(self, labels: Array, classes: int) -> Array:
        """The pixels of each class in each tile of one map."""
        rows, columns = (np.arange(length) // (self.side or length) for length in labels.shape)
        tiles = rows[:, None] * (columns[-1] + 1) + columns
        cells = (tiles * classes + labels)[labels >= 0]
        return np.bincount(cells, minlength=(tiles[-1, -1] + 1) * classes).reshape(-1, classes)

    def outlines(self) -> Array:
        """Each tile as a polygon in the coordinates of its map."""
        return np.asarray(shapely.polygons(self._on_maps(self.windows[:, [1, 1, 3, 3]], self.windows[:, [0, 2, 2, 0]])))

    def blocks(self, tiles_across: int) -> Array:
        """A number for each tile, shared by those in one square of ground that is so many tiles wide."""
        sizes = np.sqrt(self.whole_pixels)[:, None]
        top_left = self._on_maps(self.windows[:, [1]] + sizes * [0, 1], self.windows[:, [0, 0]].astype(float))
        corners, widths = top_left[:, 0], np.linalg.norm(top_left[:, 1] - top_left[:, 0], axis=1)
        # Maps share ground if they share coordinates. One without a georeference is a world of its own.
        worlds: dict[object, int] = {}
        by_map = [worlds.setdefault(grid.crs if is_placed(grid) else grid, len(worlds)) for grid in self.grids]
        world, cells = np.array(by_map)[self.map_index], np.zeros((len(self), 2))
        for here in np.split(np.argsort(world, kind="stable"), np.cumsum(np.bincount(world))[:-1]):
            steps = (corners[here] - corners[here[0]]) / np.median(widths[here])
            cells[here] = (steps - steps.min(axis=0) + 0.5) // tiles_across
        return np.unique(np.column_stack([world, cells]), axis=0, return_inverse=True)[1].ravel()

    def _on_maps(self, columns: Array, rows: Array) -> Array:
        """Points of each tile, as tiles x points x 2 in map coordinates."""
        spans = map(slice, self._first[:-1], self._first[1:])
        return np.concatenate(
            [np.stack(to_map(grid, columns[s], rows[s]), axis=-1) for grid, s in zip(self.grids, spans, strict=True)]
        )

    def _starts(self, length: int) -> Array:
        return np.arange(0, length, self.side or length)

    def _windows(self, grid: Grid) -> Array:
        size = np.array([grid.height, grid.width])
        starts = np.stack(np.meshgrid(*map(self._starts, size), indexing="ij"), axis=-1).reshape(-1, 2)
        return np.hstack([starts, np.minimum(starts + (self.side or size), size)])
