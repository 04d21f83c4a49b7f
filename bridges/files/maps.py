"""Maps from any tool: label rasters, colour masks, probabilities, polygons, and folders of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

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


@dataclass(frozen=True)
class Coding:
    """How the bands of a raster stand for classes: as probabilities, as colours, or else by the first one's values."""

    path: Path
    # None is all but alpha.
    bands: Sequence[int] | None = None
    # What stands for certainty, if they are probabilities.
    scale: int | None = None
    is_color: bool = False
    palette: Array | None = None
    nodata: float | None = None
    warnings: tuple[str, ...] = ()

    def decode(self, image: Image, legend: Legend, name: str) -> LabelMap:
        """The raster, or a window of it, as a map. A refusal calls it by `name`."""
        if self.scale:
            return LabelMap(image.grid, *labels_and_probabilities(image.pixels, image.valid, self.scale))
        if self.is_color:
            return LabelMap(image.grid, classes_by_color(image.pixels, image.valid, legend, name))
        labels = classes_by_value(image.pixels[0], image.valid, self.palette, legend, name)
        if image.valid is None or (hidden := legend.values.get(self.nodata, IGNORE)) == IGNORE:  # type: ignore[call-overload]
            return LabelMap(image.grid, labels, warnings=self.warnings)
        conflict = (
            f"{self.path} declares {self.nodata:g} as nodata, so those pixels are left out, though {legend.source} "
            f"calls them {legend.names[hidden]}. To keep them, run: gdal_edit -unsetnodata {self.path}"
        )
        return LabelMap(image.grid, labels, warnings=(conflict,))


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
    if is_polygons(path, field):
        return _read_polygons(path, legend, pixel_size, field, onto, background)
    with open_raster(path) as source:
        return recognise(source, lambda bands: read_bands(source, bands, pixel_size, onto), legend, path, str(path))[1]


def is_polygons(path: Path, field: str | None) -> bool:
    suffix = split_layer(path)[0].suffix.lower()
    return suffix in (*VECTOR_SUFFIXES, ".json") or bool(field and suffix not in RASTER_SUFFIXES)


def recognise(
    source: DatasetReader, read: Callable[[Sequence[int] | None], Image], legend: Legend, path: Path, name: str
) -> tuple[Coding, LabelMap]:
    """What kind of map a raster is, told from the pixels that `read` gives; and those pixels as a map."""

    def decoded(coding: Coding) -> tuple[Coding, LabelMap]:
        return coding, coding.decode(image, legend, name)

    # GDAL takes the last of four bands of bytes for alpha, though it may be the fourth class.
    if source.count == len(legend.classes) and source.colorinterp[-1] == ColorInterp.alpha:
        image = read(source.indexes)
        if image.pixels[:-1].any() and (scale := full_scale(image.pixels, image.valid)):
            return decoded(Coding(path, source.indexes, scale))
    image = read(None)
    bands, valid = image.pixels, image.valid
    if valid is not None and not valid.any():
        return decoded(Coding(path))
    if len(bands) == 1:
        return decoded(Coding(path, palette=read_palette(source), nodata=source.nodata))
    scale = full_scale(bands, valid) if len(bands) == len(legend.classes) else None
    if len(bands) == 3 and bands.dtype == np.uint8:
        try:
            return decoded(Coding(path, is_color=True))
        except UnlistedValues:
            if (bands == bands[0]).all():
                return decoded(Coding(path))
            if full_scale(bands, valid) is None or ((bands == 0) | (bands == 255)).all():
                # Pure red, green and blue add up like probabilities, but nothing says which class each one is.
                raise
    elif scale is None and full_scale(bands, valid) is None:
        with suppress(InputError):
            return decoded(Coding(path, warnings=(f"{path} has {len(bands)} bands; the first is read as labels.",)))
    if scale is None:
        raise not_probabilities(bands, valid, legend, path)
    return decoded(Coding(path, scale=scale))


def read_maps(
    path: Path,
    legend: Legend,
    *,
    pixel_size: float | None = None,
    field: str | None = None,
    background: int | str | None = None,
) -> list[LabelMap]:
    """Read a map, or every map in a folder, each named by its path within the folder."""
    maps = []
    for name, file in named_maps(Path(path), field).items():
        found = read_map(file, legend, pixel_size=pixel_size, field=field, background=background)
        maps.append(replace(found, grid=replace(found.grid, name=name)))
    if all(found.labels.max() == IGNORE for found in maps):
        raise only_nodata(path, legend)
    return maps


def named_maps(path: Path, field: str | None) -> dict[str, Path]:
    """One map by its file's name, or those in a folder by their paths within it."""
    if not path.is_dir():
        return {path.name: path}
    return {file.relative_to(path).as_posix(): file for file in find_maps(path, field)}


def only_nodata(path: Path, legend: Legend) -> InputError:
    return InputError(f"{path} holds only nodata and values that {legend.source} ignores. Check the legend.")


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
