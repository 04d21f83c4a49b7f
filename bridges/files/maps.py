"""Maps from any tool: label rasters, colour masks, probabilities, polygons, and folders of them."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rasterio.enums import ColorInterp

from kgseg.bridges.files.masks import UnlistedValues, classes_by_color, classes_by_value
from kgseg.bridges.files.paths import RASTER_SUFFIXES, VECTOR_SUFFIXES, find_files, split_layer
from kgseg.bridges.files.probabilities import full_scale, labels_and_probabilities, not_probabilities
from kgseg.bridges.files.rasters import Image, find_rasters, open_raster, read_bands, read_palette
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import IGNORE, Legend


@dataclass(frozen=True)
class LabelMap:
    grid: Grid
    # int16, height x width: an index into the legend's classes, or -1 for nodata.
    labels: Array
    # Classes x height x width, from 0 to 1.
    probabilities: Array | None = None
    warnings: tuple[str, ...] = ()
    # For a map drawn from polygons, the id of the feature at each pixel, or -1.
    feature_ids: Array | None = None


def read_map(
    path: Path,
    legend: Legend,
    *,
    pixel_size: float | None = None,
    field: str | None = None,
    onto: Grid | None = None,
    background: int | str | None = None,
) -> LabelMap:
    """Read one map, on its own grid or on another. `background` is the class of what no polygon covers."""
    path = Path(path)
    suffix = split_layer(path)[0].suffix.lower()
    if suffix in (*VECTOR_SUFFIXES, ".json") or (field and suffix not in RASTER_SUFFIXES):
        return _read_polygons(path, legend, pixel_size, field, onto, background)
    with open_raster(path) as source:
        # GDAL takes the last of four bands of bytes for alpha, though it may be the fourth class.
        if source.count == len(legend.classes) and source.colorinterp[-1] == ColorInterp.alpha:
            image = read_bands(source, source.indexes, pixel_size, onto)
            if image.pixels[:-1].any() and (scale := full_scale(image.pixels, image.valid)):
                return LabelMap(image.grid, *labels_and_probabilities(image.pixels, image.valid, scale))
        image, palette, nodata = read_bands(source, None, pixel_size, onto), read_palette(source), source.nodata
    if image.valid is not None and not image.valid.any():
        return LabelMap(image.grid, np.full(image.valid.shape, IGNORE, np.int16))
    if len(image.pixels) > 1:
        return _from_bands(image, legend, path)
    labels = classes_by_value(image.pixels[0], image.valid, palette, legend, path)
    if image.valid is None or legend.values.get(nodata, IGNORE) == IGNORE:
        return LabelMap(image.grid, labels)
    conflict = (
        f"{path} declares {nodata:g} as nodata, so those pixels are left out, though {legend.source} calls them "
        f"{legend.names[legend.values[nodata]]}. To keep them, run: gdal_edit -unsetnodata {path}"
    )
    return LabelMap(image.grid, labels, warnings=(conflict,))


def read_maps(
    path: Path,
    legend: Legend,
    *,
    pixel_size: float | None = None,
    field: str | None = None,
    onto: Grid | None = None,
    background: int | str | None = None,
) -> list[LabelMap]:
    """Read a map, or every map in a folder, each named by its path within the folder."""
    path, maps = Path(path), []
    for file in find_maps(path, field) if path.is_dir() else [path]:
        found = read_map(file, legend, pixel_size=pixel_size, field=field, onto=onto, background=background)
        name = file.relative_to(path).as_posix() if path.is_dir() else path.name
        maps.append(replace(found, grid=replace(found.grid, name=name)))
    if all(found.labels.max() == IGNORE for found in maps):
        raise InputError(f"{path} holds only nodata and values that {legend.source} ignores. Give a map with labels.")
    return maps


def find_maps(folder: Path, field: str | None = None) -> list[Path]:
    """The maps in a folder, without the probabilities beside predictions or the images beside masks."""
    found = (field and find_files(folder, VECTOR_SUFFIXES)) or find_rasters(folder)
    stems = {file.with_suffix("") for file in found}
    files = [file for file in found if not _is_companion(file.relative_to(folder), folder, stems)]
    if not files:
        raise InputError(f"{folder} holds no maps. Give a folder of rasters, or of polygons together with --field.")
    stem, count = Counter(file.with_suffix("") for file in files).most_common(1)[0]
    if count > 1:
        twins = " and ".join(str(file) for file in files if file.with_suffix("") == stem)
        raise InputError(f"{twins} have one name, so their results would too. Rename or remove one.")
    return files


def _is_companion(file: Path, folder: Path, stems: set[Path]) -> bool:
    parts = file.with_suffix("").parts
    return any(
        folder.joinpath(*parts[:depth], *parts[depth + 1 :]) in stems
        if name == "probabilities"
        else name == "images" and folder.joinpath(*parts[:depth], "masks").is_dir()
        for depth, name in enumerate(parts[:-1])
    )


def _from_bands(image: Image, legend: Legend, path: Path) -> LabelMap:
    """A raster of several bands: colours, probabilities, or labels in its first band."""
    grid, bands, valid = image.grid, image.pixels, image.valid
    scale = full_scale(bands, valid) if len(bands) == len(legend.classes) else None
    if len(bands) == 3 and bands.dtype == np.uint8:
        try:
            return LabelMap(grid, classes_by_color(bands, valid, legend, path))
        except UnlistedValues:
            if (bands == bands[0]).all():
                return LabelMap(grid, classes_by_value(bands[0], valid, None, legend, path))
            if full_scale(bands, valid) is None or ((bands == 0) | (bands == 255)).all():
                # Pure red, green and blue add up like probabilities, but nothing says which class each one is.
                raise
    elif scale is None and full_scale(bands, valid) is None:
        with suppress(InputError):
            labels = classes_by_value(bands[0], valid, None, legend, path)
            return LabelMap(grid, labels, warnings=(f"{path} has {len(bands)} bands; the first is read as labels.",))
    if scale is None:
        raise not_probabilities(bands, valid, legend, path)
    return LabelMap(grid, *labels_and_probabilities(bands, valid, scale))


def _read_polygons(
    path: Path,
    legend: Legend,
    pixel_size: float | None,
    field: str | None,
    onto: Grid | None,
    background: int | str | None,
) -> LabelMap:
    from kgseg.bridges.files.polygons import draw_polygons, grid_around
    from kgseg.bridges.files.vectors import read_vectors

    features = read_vectors(path)
    grid, remarks = (onto, []) if onto else grid_around(features, pixel_size)
    labels, ids, warnings = draw_polygons(features.placed(grid), field, grid, legend, background)
    return LabelMap(grid, labels, warnings=(*remarks, *warnings), feature_ids=ids)
