"""Arrays in the place of files. Each becomes a temporary GeoTIFF, and so is read and checked as any file is."""

import inspect
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, runtime_checkable

import numpy as np
import rasterio
from affine import Affine
from rasterio.errors import CRSError

from kgseg.bridges.files.rasters import open_raster
from kgseg.ontology.errors import InputError


@runtime_checkable
class Pixels(Protocol):
    """Height x width, or bands x height x width: a NumPy array, a tensor on the processor, or the like."""

    def __array__(self) -> np.ndarray[Any, Any]: ...


Rasters: TypeAlias = Path | str | Pixels | Sequence[Pixels]
Options = ParamSpec("Options")
First = TypeVar("First")
Result = TypeVar("Result")

# The options that name files, which a script may give as text.
_FILES = ("accept", "baseline", "dsm", "image", "labels", "output")
_COLOR_BANDS = 4


def to_raster(pixels: Pixels, transform: Affine | None = None, crs: object = None, nodata: float | None = None) -> Path:
    """A file of these pixels with their place on the ground, as rasterio gives it. It lasts until Python ends."""
    if crs is not None and transform is None:
        raise InputError("A crs places nothing without a transform. Give both, or neither and a pixel_size.")
    return _write(pixels, _new_folder() / "array.tif", transform=transform, crs=crs, nodata=nodata)


def to_dataset(images: Sequence[Pixels], masks: Sequence[Pixels]) -> Path:
    """A data set for `train` and `evaluate`, which lasts until Python ends."""
    if len(images) != len(masks):
        raise InputError(f"There are {len(images):,} images and {len(masks):,} masks. Give a mask for each image.")
    folder = _new_folder()
    _write_all(images, folder / "images")
    _write_all(masks, folder / "masks")
    return folder


def to_array(path: Path | str) -> np.ma.MaskedArray[Any, Any]:
    """The values of a raster, masked at nodata: height x width for one band, else bands x height x width."""
    with open_raster(Path(path)) as source:
        return np.ma.asarray(source.read(1 if source.count == 1 else None, masked=True))


def taking_arrays(command: Callable[Options, Result]) -> Callable[Options, Result]:
    """The command, with an array allowed for any file, and a list of arrays for any folder."""
    names = list(inspect.signature(command).parameters)

    @wraps(command)
    def with_files(*arguments: Any, **options: Any) -> Result:
        with tempfile.TemporaryDirectory(prefix="kgseg-") as name:
            folder = Path(name)
            try:
                # What is beyond the names is left for the command to refuse.
                files = [_as_file(value, folder / key) for key, value in zip(names, arguments, strict=False)]
                named = {key: _as_file(value, folder / key) for key, value in options.items()}
                return command(*files, *arguments[len(names) :], **named)
            except InputError as error:
                error.args = (str(error).replace(str(folder), "<arrays>"),)
                raise

    return with_files


def first_takes_arrays(
    command: Callable[Concatenate[Any, Options], Result],
) -> Callable[Concatenate[Rasters, Options], Result]:
    """`taking_arrays`, as a type checker is to see it."""
    return taking_arrays(command)


def second_takes_arrays(
    command: Callable[Concatenate[First, Any, Options], Result],
) -> Callable[Concatenate[First, Rasters | Sequence[Path], Options], Result]:
    """The same for a command whose images follow a model."""
    return taking_arrays(command)


def _as_file(value: Any, place: Path) -> Any:
    """`place` is named after the parameter."""
    if _is_pixels(value):
        return _write(value, place / "array.tif")
    if isinstance(value, list | tuple) and value and all(map(_is_pixels, value)):
        return _write_all(value, place)
    if place.name == "legend" and not isinstance(value, Path | str | None):
        raise InputError("A legend is a built-in name, or a CSV file with the columns `value` and `class`. Write one.")
    if place.name == "layers":
        from kgseg.bridges.scenes.layers import Layer

        return [Layer.parsed(one) if isinstance(one, str) else one for one in value]
    if place.name == "shapes":
        return [Path(file) for file in ([value] if isinstance(value, Path | str) else value)]
    return Path(value) if place.name in _FILES and isinstance(value, str) else value


def _is_pixels(value: object) -> bool:
    # NumPy's numbers, such as a pixel size that was computed, and its lists of bands have `__array__` too.
    return isinstance(value, Pixels) and np.ndim(cast(Any, value)) > 1


def _write_all(arrays: Sequence[Pixels], folder: Path) -> Path:
    for number, pixels in enumerate(arrays):
        _write(pixels, folder / f"{number:0{len(str(len(arrays) - 1))}}.tif")
    return folder


def _write(pixels: Pixels, path: Path, **place: object) -> Path:
    bands = _bands(np.asanyarray(pixels))
    size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    # Without `photometric`, GDAL takes three or four bands of bytes for colours.
    layout = {"driver": "GTiff", "dtype": bands.dtype, "photometric": "minisblack", "bigtiff": "if_needed"}
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.MemoryFile() as memory:
        try:
            with memory.open(**size, **layout, **place) as target:
                target.write(np.ma.getdata(bands))
                if (is_missing := np.ma.getmaskarray(bands).all(axis=0)).any():
                    target.write_mask(~is_missing)
        except CRSError as error:
            raise InputError(f"{place['crs']!r} is no CRS: {error}. Give one such as 'EPSG:3006'.") from None
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(memory.getbuffer())
    return path


def _bands(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Bands x height x width, in a type that a GeoTIFF has."""
    described = f"The array has the shape {array.shape} and the type {array.dtype}."
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "buif":
        raise InputError(f"{described} Give numbers as height x width, or bands x height x width; or a list of those.")
    if array.ndim == 3 and array.shape[2] <= _COLOR_BANDS < min(array.shape[:2]):
        raise InputError(f"{described} Its bands seem to come last. Put them first: numpy.moveaxis(array, -1, 0).")
    stored = {"bool": "uint8", "float16": "float32"}.get(array.dtype.name, array.dtype.name)
    return array.astype(stored, copy=False).reshape(-1, *array.shape[-2:])


def _new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_kept().name))


@cache
def _kept() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="kgseg-")
