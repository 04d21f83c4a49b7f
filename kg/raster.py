"""Rasters of any size. A small one is an array; a large one is read or worked out a strip of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

from kgseg.kg.scene import Array

# Beyond so many pixels a raster is not held whole, and a strip of it has about so many.
WHOLE_PIXELS, STRIP_PIXELS = 2**25, 2**22
# Strips begin on the blocks of a GeoTIFF, so that none of those is decoded or written twice.
BLOCK = 256


@dataclass(frozen=True)
class LazyRaster:
    """Sliced by rows and columns, it gives what an array would. Any bands come first, and are not in `shape`."""

    shape: tuple[int, int]
    read: Callable[[slice, slice], Array]

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        bounded = (part.indices(size) for part, size in zip(key[-2:], self.shape, strict=True))
        return self.read(*(slice(start, max(start, stop)) for start, stop, _ in bounded))


Raster: TypeAlias = Array | LazyRaster
AnyRaster = TypeVar("AnyRaster", bound=Raster)


def strips_of(raster: Raster) -> list[slice]:
    """The rows to take at a time: all of an array's."""
    return cut_rows(*raster.shape) if isinstance(raster, LazyRaster) else [slice(0, raster.shape[-2])]


def cut_rows(height: int, width: int) -> list[slice]:
    # Only rows so wide that one row of blocks would make many strips are worth decoding a block twice.
    fewest = min(BLOCK, max(8 * STRIP_PIXELS // width, 1))
    step = max(STRIP_PIXELS // width // BLOCK * BLOCK, fewest)
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


def derived(
    function: Callable[..., Array], first: AnyRaster, *others: Raster | None, margin: int = 0, cell: int = 1
) -> AnyRaster:
    """A function of rasters that looks no further than `margin` from each pixel. It is lazy if they are.

    The windows that it is given begin at multiples of `cell`.
    """

    def read(rows: slice, columns: slice) -> Array:
        top, left = (max(part.start - margin, 0) // cell * cell for part in (rows, columns))
        window = ..., slice(top, rows.stop + margin), slice(left, columns.stop + margin)
        result = function(*(None if raster is None else raster[window] for raster in (first, *others)))
        return result[..., rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]

    return cast(AnyRaster, LazyRaster(first.shape, read) if isinstance(first, LazyRaster) else function(first, *others))
