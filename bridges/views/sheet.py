"""All the maps of a run side by side in one plane of pixels, so that no georeference is needed to show them."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from kgseg.bridges.files.rasters import open_raster
from kgseg.kg.grid import Grid
from kgseg.kg.run import Run
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError

# The shape of a screen, and the gap between maps as a share of the largest.
_ASPECT, _GUTTER = 1.4, 0.04
# How many pixels of one kind of raster stay in memory.
_PIXELS_KEPT = 2**25


@dataclass(frozen=True)
class View:
    """A picture of `width` x `height` pixels, whose corner is at `left`, `top` on the sheet."""

    left: float
    top: float
    width: int
    height: int
    # Pixels of the picture for each pixel of the sheet.
    scale: float = 1.0


class Sheet:
    def __init__(self, run: Run) -> None:
        self.run = run
        # Top, left, bottom and right of each map.
        self.boxes = _shelved(run.maps)
        self.height, self.width = self.boxes[:, 2:].max(axis=0).tolist()
        self._bands: dict[tuple[str, int], Callable[[int], Array | None]] = {}

    def region_ids(self, view: View) -> Array:
        return self.band(view, "regions", blank=np.int32(0))

    def band(self, view: View, kind: str, blank: np.generic, number: int = 1) -> Array:
        """One band of the run's rasters of a kind, with `blank` where there is no map."""

        def read(index: int) -> Array:
            path = self.run.raster_path(kind, index)
            if not path.resolve().is_relative_to(self.run.folder.resolve()):
                raise InputError(f"{path} leads out of the run, so it is not shown. Run kgseg reason again.")
            with self.run.unreplaced(), open_raster(path) as source:
                return np.asarray(source.read(number))

        return self.sample(view, self._bands.setdefault((kind, number), self.remembering(read)), np.asarray(blank))

    def sample(self, view: View, raster_of: Callable[[int], Array | None], blank: Array, shrunk: int = 1) -> Array:
        """The nearest pixels of the maps' rasters, which are `shrunk` times smaller than the maps."""
        rows = np.floor(view.top + (np.arange(view.height) + 0.5) / view.scale).astype(int)
        columns = np.floor(view.left + (np.arange(view.width) + 0.5) / view.scale).astype(int)
        first_row, last_row = np.searchsorted(rows, self.boxes[:, [0, 2]]).T
        first_column, last_column = np.searchsorted(columns, self.boxes[:, [1, 3]]).T
        picture = np.full((view.height, view.width, *blank.shape), blank)
        for index in np.flatnonzero((first_row < last_row) & (first_column < last_column)).tolist():
            if (raster := raster_of(index)) is not None:
                down, across = slice(first_row[index], last_row[index]), slice(first_column[index], last_column[index])
                top, left = self.boxes[index, :2]
                picture[down, across] = raster[np.ix_((rows[down] - top) // shrunk, (columns[across] - left) // shrunk)]
        return picture

    def remembering(self, read: Callable[[int], Array | None]) -> Callable[[int], Array | None]:
        """`read` with a memory of the latest maps. Threads that want one map at once read it once."""
        largest = max(grid.height * grid.width for grid in self.run.maps)
        cached, lock = lru_cache(max(_PIXELS_KEPT // largest, 4))(read), threading.Lock()

        def recall(index: int) -> Array | None:
            with lock:
                return cached(index)

        return recall


def _shelved(maps: Sequence[Grid]) -> Array:
    """The maps in reading order, in rows."""
    gutter = math.ceil(_GUTTER * max(max(grid.height, grid.width) for grid in maps))
    row_width = math.sqrt(_ASPECT * sum((grid.height + gutter) * (grid.width + gutter) for grid in maps))
    boxes, top, left, bottom = [], 0, 0, 0
    for grid in maps:
        if left and left + grid.width / 2 > row_width:
            top, left = bottom + gutter, 0
        boxes.append((top, left, top + grid.height, left + grid.width))
        left, bottom = left + grid.width + gutter, max(bottom, top + grid.height)
    return np.array(boxes)
