"""Passes over rasters that give the same result on arrays and, a strip at a time, on lazy rasters."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cc3d
import numpy as np

from kgseg.bridges.large.workers import Result, in_threads
from kgseg.bridges.scenes.seams import connected
from kgseg.bridges.scenes.spans import cut_up
from kgseg.kg.raster import LazyRaster, Raster, derived, strips_of
from kgseg.kg.scene import Array, Mask


def by_strip(function: Callable[[slice], Result], raster: Raster) -> Iterator[Result]:
    """The function of the rows of each strip in turn."""
    tasks = [partial(function, rows) for rows in strips_of(raster)]
    return iter([tasks[0]()]) if len(tasks) == 1 else in_threads(tasks)


def masks(
    function: Callable[..., Sequence[Mask]], first: Raster, *others: Raster | None, margin: int = 0
) -> Sequence[Raster]:
    """Like `derived`, for masks that are used more than once: lazy ones are worked out now, and kept as bits."""
    if not isinstance(first, LazyRaster):
        return function(first, *others)
    stack = derived(lambda *windows: np.stack(function(*windows)), first, *others, margin=margin)
    bits = np.concatenate(list(by_strip(lambda rows: np.packbits(stack[rows, :], axis=-1), stack)), axis=1)

    def read(band: Array, rows: slice, columns: slice) -> Mask:
        return np.unpackbits(band[rows], axis=1, count=columns.stop)[:, columns].view(bool)

    return [LazyRaster(first.shape, partial(read, band)) for band in bits]


def sampled(raster: Raster, stride: int) -> Array:
    """`raster[::stride, ::stride]`."""
    parts = by_strip(lambda rows: raster[rows, :][-rows.start % stride :: stride, ::stride].copy(), raster)
    return np.concatenate(list(parts))


def selected(raster: Raster, mask: Raster) -> Array:
    """`raster[mask]`."""
    return np.concatenate(list(by_strip(lambda rows: raster[rows, :][mask[rows, :]], mask)))


def positions(mask: Raster) -> Array:
    """`np.flatnonzero(mask)`."""
    parts = by_strip(lambda rows: np.flatnonzero(mask[rows, :]) + rows.start * mask.shape[1], mask)
    return np.concatenate(list(parts))


def components(mask: Raster) -> Raster:
    """The 4-connected pieces of a mask, numbered from 1 in the order in which they begin."""
    if not isinstance(mask, LazyRaster):
        return np.asarray(cc3d.connected_components(mask, connectivity=4, out_dtype=np.uint32))

    def cut(rows: slice) -> tuple[Array, Array, Array, Array]:
        window = mask[rows, :]
        pieces, spans = cut_up(window, rows.start, mask.shape[0])
        return spans.label_of(window, 0), pieces[[0, -1]], spans.piece.astype(np.int32), spans.length

    is_set, outer_rows, pieces, lengths = zip(*by_strip(cut, mask), strict=True)
    numbers, first = connected(is_set, outer_rows)
    kept = np.concatenate(is_set)[first]
    ids = np.cumsum(kept, dtype=np.int32) * kept
    return from_spans(mask.shape, [ids[own][piece] for own, piece in zip(numbers, pieces, strict=True)], lengths)


def compacted(raster: LazyRaster) -> LazyRaster:
    """The raster read once, and kept as spans."""

    def spans(rows: slice) -> tuple[Array, Array]:
        window = raster[rows, :]
        begins = np.ones(window.shape, bool)
        np.not_equal(window[:, 1:], window[:, :-1], out=begins[:, 1:])
        starts = np.flatnonzero(begins)
        return window.ravel()[starts], np.diff(starts, append=window.size).astype(np.int32)

    return from_spans(raster.shape, *zip(*by_strip(spans, raster), strict=True))


def from_spans(shape: tuple[int, int], values: Sequence[Array], lengths: Sequence[Array]) -> LazyRaster:
    """The raster of these spans, given strip by strip. It takes memory by its outlines, not by its pixels."""
    value, length = np.concatenate(values), np.concatenate(lengths)
    first = np.searchsorted(np.cumsum(length, dtype=np.int64), np.arange(shape[0] + 1) * shape[1], side="right")

    def read(rows: slice, columns: slice) -> Array:
        spans = slice(first[rows.start], first[rows.stop])
        return np.repeat(value[spans], length[spans]).reshape(-1, shape[1])[:, columns]

    return LazyRaster(shape, read)
