"""The image and the surface model of a large map, read a window at a time."""

from pathlib import Path

import numpy as np
from rasterio.windows import Window

from kgseg.bridges.files.alignment import NoOverlapError, check_overlap
from kgseg.bridges.files.rasters import read_grid, read_heights, read_image
from kgseg.kg.grid import Grid
from kgseg.kg.raster import LazyRaster
from kgseg.kg.scene import Array


def lazy_heights(path: Path, onto: Grid) -> LazyRaster:
    check_overlap(read_grid(path), onto, path)
    return LazyRaster((onto.height, onto.width), lambda *sides: read_heights(path, onto, Window.from_slices(*sides)))


def lazy_image(path: Path, onto: Grid) -> LazyRaster:
    """Black where the image does not reach."""

    def read(rows: slice, columns: slice) -> Array:
        window = Window.from_slices(rows, columns)
        try:
            return read_image(path, onto=onto, window=window).pixels
        except NoOverlapError:
            return np.zeros((1, window.height, window.width), np.uint8)

    check_overlap(read_grid(path), onto, path)
    return LazyRaster((onto.height, onto.width), read)
