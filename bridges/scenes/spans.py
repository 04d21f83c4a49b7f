"""A map as spans: stretches of one class within a row. They are far fewer than pixels, and enough to measure by."""

from dataclasses import dataclass

import cc3d
import numpy as np

from kgseg.kg.scene import Array, Mask


@dataclass(frozen=True)
class Spans:
    """The spans of some rows, in reading order. Each belongs to a 4-connected piece of one class or of nodata.

    Pieces count from 1 in the order in which they begin. Piece 0 is all that lies outside the map; its span is empty.
    """

    row: Array
    left: Array
    length: Array
    piece: Array
    # The first span of each piece.
    first: Array

    @property
    def count(self) -> int:
        """The number of pieces."""
        return len(self.first)

    def total(self, values: Array) -> Array:
        """The sum over each piece of one value per span."""
        return np.bincount(self.piece, values, self.count).astype(np.float64, copy=False)

    def highest(self, values: Array) -> Array:
        """The maximum over each piece of one value per span."""
        result: Array = values[self.first]
        np.maximum.at(result, self.piece, values)
        return result

    def summed(self, band: Array, dtype: type[np.generic]) -> Array:
        """The sum over each piece of a band of the same rows."""
        return self.total(np.add.reduceat(band.ravel(), np.cumsum(self.length) - self.length, dtype=dtype))

    def label_of(self, labels: Array, outside: int) -> Array:
        """The value of each piece in the raster that was cut up."""
        result: Array = labels[self.row[self.first] - self.row[0], self.left[self.first]]
        result[0] = outside
        return result

    def bounds(self) -> Array:
        """The top, left, bottom and right of each piece."""
        top, bottom = self.row[self.first], self.highest(self.row) + 1
        return np.stack([top, -self.highest(-self.left), bottom, self.highest(self.left + self.length)], axis=1)

    def painted(self, by_piece: Array) -> Array:
        """The raster in which each piece has its value."""
        return np.repeat(by_piece[self.piece], self.length).reshape(self.row[-1] - self.row[0] + 1, -1)

    def reach(self, chosen: Mask) -> Array:
        """For each chosen piece and each of its rows: the piece, the row, and where it begins and ends there."""
        spans = np.flatnonzero(chosen[self.piece])
        spans = spans[np.argsort(self.piece[spans], kind="stable")]
        piece, row, left = self.piece[spans], self.row[spans], self.left[spans]
        begins = (np.diff(piece, prepend=-1) != 0) | (np.diff(row, prepend=-1) != 0)
        return np.stack([piece[begins], row[begins], left[begins], (left + self.length[spans])[np.roll(begins, -1)]])


def cut_up(labels: Array, top: int, height: int) -> tuple[Array, Spans]:
    """The pieces in rows of class indices that begin at row `top` of a map: as a raster, and as spans.

    The raster has a frame of 0 along the map's edges, so it is open where the map goes on.
    """
    rows, width = labels.shape
    lid, floor = int(top == 0), int(top + rows == height)
    framed = np.zeros((lid + rows + floor, width + 2), np.uint8 if labels.max() < 254 else np.uint16)
    np.add(labels, 2, out=framed[lid : lid + rows, 1:-1], casting="unsafe")
    raster = cc3d.connected_components(framed, connectivity=4, out_dtype=np.uint32).view(np.int32)

    codes: Array = framed.ravel()
    cuts = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    inside = np.flatnonzero(codes[cuts])
    start, end = (np.append(lid * (width + 2) + 1, cuts[at]) for at in (inside, inside + 1))
    piece = raster.ravel()[start].astype(np.intp)
    piece[0] = 0
    row = start // (width + 2)
    left = (start - row * (width + 2) - 1).astype(np.int32)
    first = np.flatnonzero(np.diff(np.maximum.accumulate(piece), prepend=-1))
    return raster, Spans(row.astype(np.int32) + (top - lid), left, (end - start).astype(np.int32), piece, first)
