"""The rasters of a run folder, read whole or a window at a time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kgseg.kg.raster import LazyRaster
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError


def stored_band(path: Path) -> LazyRaster:
    """The first band of a raster that kgseg wrote. The file is opened anew for each window."""
    with _opened(path) as source:
        return LazyRaster(source.shape, partial(read_window, path))


def read_window(path: Path, rows: slice, columns: slice) -> Array:
    with _opened(path) as source:
        return np.asarray(source.read(1, window=((rows.start, rows.stop), (columns.start, columns.stop))))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import rasterio

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    try:
        with rasterio.open(path, num_threads="all_cpus") as source:
            yield source
    except rasterio.errors.RasterioIOError:
        raise InputError(f"{path} is missing or damaged, and geometry comes from it. Run kgseg reason again.") from None
