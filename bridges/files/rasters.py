"""Raster files in and out: images, heights and labels, with their nodata and georeference."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from kgseg.bridges.files.alignment import NoOverlapError, coincide, cropped, no_overlap, resampled, window_over
from kgseg.bridges.files.geotiffs import writing_labels, writing_raster
from kgseg.bridges.files.paths import RASTER_SUFFIXES, find_files
from kgseg.kg.grid import Grid
from kgseg.kg.raster import Raster, strips_of
from kgseg.kg.scene import Array, Mask
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

MAX_PIXELS = 2**31 - 1
METRES_PER_UNIT = {"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 1200 / 3937, "cm": 0.01, "mm": 0.001}
# Height models mark gaps with -9999, -32768 or -3.4e38, and often fail to declare it.
LOWEST_HEIGHT = -9000
ALPHA_SAMPLE = 1024

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


@dataclass(frozen=True)
class Image:
    grid: Grid
    # Bands x height x width, in the file's own type.
    pixels: Array
    # None if every pixel is valid.
    valid: Mask | None = None


@contextmanager
def open_raster(path: Path) -> Iterator[DatasetReader]:
    """Open a raster. Whatever GDAL cannot read of it, now or within the block, is bad input."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if any("\ud800" <= letter <= "\udfff" for letter in str(path.absolute())):
        raise InputError(f"The name of {path} is not UTF-8, so GDAL cannot open it. Rename it.")
    try:
        # GDAL's shortcut for whole PNGs reads a truncated file without complaint.
        with rasterio.Env(GDAL_PNG_WHOLE_IMAGE_OPTIM="NO"), rasterio.open(path.absolute()) as source:
            if not source.count:
                raise InputError(f"{path} holds several rasters. Extract the one you mean with gdal_translate.")
            yield source
    except RasterioError as error:
        raise InputError(
            f"{path} cannot be read as a raster: it is truncated, damaged or of another format. "
            f"Copy or export it again. GDAL says: {error.__cause__ or error}"
        ) from None


def check_pixel_size(pixel_size: float | None) -> None:
    if pixel_size is not None and not 0 < pixel_size < math.inf:
        raise InputError(f"--pixel-size is {pixel_size}. Give the side of a pixel in metres, above 0.")


def grid_of(source: DatasetReader, pixel_size: float | None = None) -> Grid:
    """The grid of an open raster. A georeference outranks the pixel size."""
    check_pixel_size(pixel_size)
    transform = Affine.identity() if source.transform.is_degenerate else source.transform
    crs = source.crs
    if not crs or transform.is_identity or crs.units_factor[0] == "unknown":
        return Grid(Path(source.name).name, source.height, source.width, transform[:6], None, pixel_size)
    return Grid(Path(source.name).name, source.height, source.width, transform[:6], crs.to_wkt())


def read_grid(path: Path, name: str | None = None, pixel_size: float | None = None) -> Grid:
    """The grid of a file, under the file's own name unless another is given."""
    with open_raster(path) as source:
        grid = grid_of(source, pixel_size)
    return grid if name is None else replace(grid, name=name)


def read_bands(
    source: DatasetReader,
    bands: Sequence[int] | None = None,
    pixel_size: float | None = None,
    onto: Grid | None = None,
    *,
    smooth: bool = False,
    part: Window | None = None,
) -> Image:
    """Bands of an open raster (by default all but alpha), on its own grid or on another, or on a part of that."""
    path, grid = Path(source.name), grid_of(source, pixel_size)
    is_aligned, onto = onto is None or coincide(grid, onto, path), onto or grid
    onto = cropped(onto, part := part or Window(0, 0, onto.width, onto.height))
    if is_aligned:
        return Image(onto, *_read_window(source, bands, part))
    window, grid = window_over(grid, onto, path)
    pixels, valid = _read_window(source, bands, window)
    # 0 lies outside the raster, 1 is its nodata and 2 its data.
    cover = np.full(pixels.shape[1:], 2, np.uint8) if valid is None else valid + np.uint8(1)
    cover = resampled(cover[None], grid, onto, smooth=False)[0]
    if not cover.any():
        raise no_overlap(path, onto)
    if smooth and valid is not None:
        blended = resampled(np.where(valid, pixels, np.float32(np.nan)), grid, onto, smooth=True, nodata=np.nan)
        pixels = np.nan_to_num(blended if pixels.dtype.kind == "f" else blended.round()).astype(pixels.dtype)
    else:
        pixels = resampled(pixels, grid, onto, smooth=smooth)
    return Image(onto, pixels, _all_of([cover == 2]))


def read_palette(source: DatasetReader) -> Array | None:
    """The red, green, blue and alpha of each value of a paletted raster."""
    if source.colorinterp[0] != ColorInterp.palette:
        return None
    try:
        return np.array(list(source.colormap(1).values()), np.uint8)
    except ValueError:  # The band claims a palette that the file lacks.
        return None


def read_image(
    paths: Path | Sequence[Path],
    bands: Sequence[int] | None = None,
    pixel_size: float | None = None,
    onto: Grid | None = None,
    window: Window | None = None,
) -> Image:
    """An image from one file, or from a file per band on the grid of the first. Bands count from 1."""
    paths = [Path(paths)] if isinstance(paths, Path | str) else list(paths)
    parts: list[Image] = []
    for path in paths:
        with open_raster(path) as source:
            palette = read_palette(source)
            part = read_bands(source, None, pixel_size, onto, smooth=palette is None, part=window)
            onto = onto or grid_of(source, pixel_size)
        if palette is not None:
            part = Image(part.grid, palette[:, :3].T.take(part.pixels[0], axis=1, mode="clip"), part.valid)
        parts.append(part)
    pixels = parts[0].pixels if len(parts) == 1 else np.concatenate([part.pixels for part in parts])
    if missing := [band for band in bands or () if not 1 <= band <= len(pixels)]:
        raise InputError(
            f"{', '.join(map(str, paths))} has no band {missing[0]}. Choose among the bands 1 to {len(pixels)}."
        )
    chosen = pixels[np.subtract(bands, 1)] if bands else pixels
    return Image(parts[0].grid, chosen, _all_of([part.valid for part in parts]))


def read_heights(path: Path, onto: Grid, window: Window | None = None) -> Array:
    """A surface model in metres on a map's grid, with NaN where it has no data. Only a window may have none at all."""
    part = cropped(onto, window) if window else onto
    try:
        heights = _heights(Path(path), onto, part, window)
    except NoOverlapError:
        if not window:
            raise
        return np.full((part.height, part.width), np.nan, np.float32)
    if not window and np.isnan(heights).all():
        raise no_heights(path, onto)
    return heights


def no_heights(path: Path, onto: Grid) -> InputError:
    return InputError(f"{path} has no height anywhere on {onto.name}. Give a surface model that overlaps the map.")


def find_rasters(folder: Path) -> list[Path]:
    """The rasters in a folder and below it, sorted."""
    return find_files(folder, RASTER_SUFFIXES)


def write_raster(
    path: Path,
    raster: Raster,
    grid: Grid,
    nodata: float | None = None,
    band_names: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
) -> None:
    """Write one band, or bands x height x width, as a tiled GeoTIFF."""
    pixel = raster[..., :1, :1]
    with writing_raster(path, grid, pixel.size, pixel.dtype, nodata, band_names, tags) as write:
        for rows in strips_of(raster):
            write(raster[..., rows, :].reshape(pixel.size, -1, grid.width), Window.from_slices(rows, (0, grid.width)))


def write_labels(path: Path, labels: Array, grid: Grid, legend: Legend, tags: Mapping[str, str] | None = None) -> None:
    """Write class indices (-1 is nodata) as a COG of the legend's values, with its colours and names for QGIS."""
    with writing_labels(path, grid, legend, tags) as write:
        write(labels, None)


def _heights(path: Path, onto: Grid, part: Grid, window: Window | None) -> Array:
    with open_raster(path) as source:
        aligned = coincide(grid := grid_of(source), onto, path)
        if not aligned:
            window, grid = window_over(grid, part, path)
        image = read_bands(source, part=window)
        unit = METRES_PER_UNIT.get((source.units[0] or "").casefold(), 1)
        scale, offset = source.scales[0] * unit, source.offsets[0] * unit
    if len(image.pixels) > 1:
        raise InputError(f"{path} has {len(image.pixels)} bands, so it is no surface model. Give one band of heights.")
    measured = (image.pixels > LOWEST_HEIGHT) & (True if image.valid is None else image.valid)
    heights: Array = np.where(measured, image.pixels, np.float32(np.nan)).astype(np.float32) * scale + offset
    return np.asarray((heights if aligned else resampled(heights, grid, part, smooth=True, nodata=np.nan))[0])


def _read_window(source: DatasetReader, bands: Sequence[int] | None, window: Window) -> tuple[Array, Mask | None]:
    if window.width * window.height > MAX_PIXELS:
        raise InputError(
            f"{source.name} has more than {MAX_PIXELS:,} pixels. Cut it into tiles, and give their folder."
        )
    pixels = source.read(bands and list(bands), window=window)
    masks: list[Mask | None] = []
    claims_alpha = bands is None and source.count > 1 and source.colorinterp[-1] == ColorInterp.alpha
    if claims_alpha and _has_alpha(Path(source.name), Path(source.name).stat().st_mtime_ns):
        pixels, masks = pixels[:-1], [pixels[-1] > 0]
    if source.mask_flag_enums[0] == [MaskFlags.per_dataset]:
        masks.append(source.read_masks(1, window=window) > 0)
    if source.nodata is not None:
        has_data = pixels != source.nodata
        # One band at 0 or 255 is ordinary in a dark pixel or a sure prediction; only all bands together mean nodata.
        masks.append(has_data.any(axis=0) if source.nodata in (0, 255) else has_data.all(axis=0))
    if pixels.dtype.kind == "f":
        masks.append(np.asarray(np.isfinite(pixels).all(axis=0)))
    return pixels, _all_of(masks)


@lru_cache
def _has_alpha(path: Path, _modified: int) -> bool:
    """GDAL calls any fourth band of bytes alpha, near infrared too. True alpha is mostly either clear or opaque."""
    # Judged on the whole file, so that all its windows have the same bands.
    with open_raster(path) as source:
        band = source.read(source.count, out_shape=tuple(min(side, ALPHA_SAMPLE) for side in source.shape))
    return bool(2 * np.count_nonzero(band == band.max()) >= np.count_nonzero(band))


def _all_of(masks: Sequence[Mask | None]) -> Mask | None:
    partial = [mask for mask in masks if mask is not None and not mask.all()]
    return np.logical_and.reduce(partial) if partial else None
