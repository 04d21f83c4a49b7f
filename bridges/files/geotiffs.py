"""GeoTIFFs written a window at a time. Each takes its place only once it is whole.

GDAL merely logs a full disk, so it never touches the disk itself: Python, which raises, writes the bytes.
"""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from numpy.typing import DTypeLike
from rasterio.windows import Window

from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.kg.storage.outputs import written_whole
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

# Takes pixels and where they go; None is everywhere.
Writer: TypeAlias = Callable[[Array, Window | None], None]

# A raster of fewer values is put together in memory, which is quicker.
IN_MEMORY = 2**26
_COMPRESSED = {"compress": "deflate", "bigtiff": "if_safer"}
_TILED = _COMPRESSED | {"driver": "GTiff", "tiled": True, "zlevel": 1, "interleave": "band", "num_threads": "all_cpus"}
_COG = _COMPRESSED | {"driver": "COG", "resampling": "nearest"}


@contextmanager
def writing_raster(
    path: Path,
    grid: Grid,
    count: int,
    dtype: DTypeLike,
    nodata: float | None = None,
    band_names: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
) -> Iterator[Writer]:
    """A tiled GeoTIFF, to be given bands x height x width."""
    # Otherwise GDAL takes three or four bands of bytes for colours.
    profile = _profile(grid, count, dtype, nodata) | _TILED | {"photometric": "minisblack"}
    if np.dtype(dtype) == np.int8:
        # Channels are long runs of one byte, which this packs in half the time. Every TIFF reader has it.
        profile |= {"compress": "packbits"}
    opened = _in_memory if count * grid.height * grid.width < IN_MEMORY else _on_disk
    with _replacing(path) as partial, opened(partial, profile) as target:
        target.update_tags(**tags or {})
        for band, name in enumerate(band_names, 1):
            target.set_band_description(band, name)
        yield lambda bands, window: target.write(bands, window=window)


@contextmanager
def writing_labels(path: Path, grid: Grid, legend: Legend, tags: Mapping[str, str] | None = None) -> Iterator[Writer]:
    """A COG of the legend's values with its colours and names for QGIS, to be given class indices (-1 is nodata)."""
    dtype, nodata = _label_type(legend)
    values = np.array([*legend.first_values, nodata], dtype)
    names = dict(zip(legend.first_values, legend.names, strict=True))
    has_palette = values.dtype.kind == "u"
    opened = _in_memory if grid.height * grid.width < IN_MEMORY else _through_draft
    # A COG's blocks are 512 pixels wide, and all of one is compressed however little the map fills it.
    blocks = {"blocksize": 256} if max(grid.height, grid.width) <= 256 else {}
    with _replacing(path) as partial, opened(partial, _profile(grid, 1, dtype, nodata) | _COG | blocks) as target:
        target.update_tags(**tags or {})
        target.update_tags(1, **{f"CLASS_{value}": name for value, name in names.items()})
        if has_palette:
            colors = [tuple(bytes.fromhex(color[1:])) for color in legend.mask_colors]
            target.write_colormap(1, dict(zip(names, colors, strict=True)))
        yield lambda labels, window: target.write(values[labels], 1, window=window)
    if has_palette:
        _write_category_names(path, names)


def _profile(grid: Grid, count: int, dtype: DTypeLike, nodata: float | None) -> dict[str, Any]:
    transform = Affine(*grid.transform)
    size = {"count": count, "height": grid.height, "width": grid.width, "dtype": dtype, "nodata": nodata}
    place = {"crs": grid.crs, "transform": None if transform.is_identity else transform}
    return size | place


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    with written_whole(path) as partial:
        yield partial
        _sidecar(path).unlink(missing_ok=True)


@contextmanager
def _in_memory(path: Path, profile: dict[str, Any]) -> Iterator[Any]:
    with rasterio.MemoryFile() as memory:
        with memory.open(**profile) as target:
            yield target
        path.write_bytes(memory.getbuffer())


@contextmanager
def _through_draft(path: Path, profile: dict[str, Any]) -> Iterator[Any]:
    """A COG can only be copied from a finished raster. Compressed, the labels of any scene fit in memory."""
    with rasterio.MemoryFile() as draft, rasterio.MemoryFile() as cog:
        with draft.open(**{key: profile[key] for key in profile.keys() - _COG.keys()} | _TILED) as target:
            yield target
        rasterio.shutil.copy(draft.name, cog.name, **_COG)
        path.write_bytes(cog.getbuffer())


@contextmanager
def _on_disk(path: Path, profile: dict[str, Any]) -> Iterator[Any]:
    failures: list[OSError] = []

    class Watched(io.FileIO):
        """Keeps its errors, since none would get through GDAL."""

        def write(self, data: Any) -> int:
            rest = memoryview(data)
            try:
                while rest:
                    rest = rest[super().write(rest) :]
            except OSError as error:
                failures.append(error)
            return len(data) - len(rest)

    try:
        with rasterio.open(path, "w", opener=Watched, **profile) as target:
            yield target
    finally:
        if failures:
            raise failures[0]


def _label_type(legend: Legend) -> tuple[type[np.integer[Any]], int]:
    """The smallest type that holds the legend's values, and its highest value that is none of them."""
    values = legend.first_values
    for dtype in (np.uint8, np.uint16, np.int32, np.int64):
        limits = np.iinfo(dtype)
        # GDAL keeps nodata as a double, which is exact up to 2**53.
        downwards = range(min(limits.max, 2**53), -1, -1)
        free = next((value for value in downwards if value not in legend.values and value not in values), None)
        if limits.min <= min(values) and max(values) <= limits.max and free is not None:
            return dtype, free
    raise InputError(f"{legend.source} has values that no raster can hold. Use smaller numbers.")


def _sidecar(path: Path) -> Path:
    return path.with_name(path.name + ".aux.xml")


def _write_category_names(path: Path, names: dict[int, str]) -> None:
    """A GeoTIFF has no place for class names that QGIS reads; GDAL keeps them beside it."""
    dataset = ElementTree.Element("PAMDataset")
    categories = ElementTree.SubElement(ElementTree.SubElement(dataset, "PAMRasterBand", band="1"), "CategoryNames")
    for value in range(max(names) + 1):
        ElementTree.SubElement(categories, "Category").text = names.get(value)
    with written_whole(_sidecar(path)) as partial:
        ElementTree.ElementTree(dataset).write(partial, encoding="utf-8")
