"""A map as spans: stretches of one class within a row. They are far fewer than pixels, and enough to measure by."""

from dataclasses import dataclass

import cc3d
import numpy as np

from kgseg.kg.scene import Array

STRIP_PIXELS = 2**18


@dataclass(frozen=True)
class Spans:
    """The spans of all regions, in reading order. Regions count from 0, in the order in which they begin."""

    row: Array
    left: Array
    length: Array
    region: Array
    # The first span of each region.
    first: Array

    @property
    def count(self) -> int:
        """The number of regions."""
        return len(self.first)

    def total(self, values: Array) -> Array:
        """The sum over each region of one value per span."""
        return np.bincount(self.region, values, self.count).astype(np.float64, copy=False)

    def highest(self, values: Array) -> Array:
        """The maximum over each region of one value per span."""
        result: Array = values[self.first]
        np.maximum.at(result, self.region, values)
        return result


@dataclass(frozen=True)
class Pieces:
    """A map in a frame of nodata, cut into 4-connected pieces: the regions, and the stretches of nodata.

    Pieces count from 1 in the order in which they begin, so the outside is piece 1.
    """

    raster: Array
    # For each piece (and an unused 0): its region or -1, and the piece above its first pixel.
    region: Array
    above: Array

    @property
    def strips(self) -> list[slice]:
        """Stretches of rows that stay in the processor's cache, and bound the memory that a noisy map takes."""
        step = max(STRIP_PIXELS // self.raster.shape[1], 1)
        return [slice(top, top + step) for top in range(0, len(self.raster) - 1, step)]

    def into_region_ids(self, first_id: int) -> Array:
        """The raster of region ids, 0 for nodata. It overwrites `raster`, as fresh memory costs more than the work."""
        ids, inner = np.where(self.region < 0, 0, self.region + first_id).astype(np.int32), self.raster[1:-1, 1:-1]
        result = self.raster.ravel()[: inner.size].reshape(inner.shape)
        for rows in self.strips:
            result[rows] = ids.take(inner[rows])
        return result


def cut_up(labels: Array) -> tuple[Pieces, Spans]:
    """The pieces and spans of a raster of class indices."""
    height, width = labels.shape
    # cc3d leaves 0 unlabelled, so nodata becomes 1.
    framed = np.ones((height + 2, width + 2), np.uint8 if labels.max() < 254 else np.uint16)
    np.add(labels, 2, out=framed[1:-1, 1:-1], casting="unsafe")
    raster = cc3d.connected_components(framed, connectivity=4, out_dtype=np.uint32).view(np.int32)

    codes: Array = framed.ravel()
    starts = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    piece, has_data = raster.ravel()[starts], codes[starts] > 1
    begins = np.diff(np.maximum.accumulate(piece), prepend=1) > 0
    is_region = np.concatenate([[False, False], has_data[begins]])
    region = np.where(is_region, np.cumsum(is_region) - 1, -1)
    above = np.concatenate([[0, 1], raster.ravel()[starts[begins] - (width + 2)]])

    kept = np.flatnonzero(has_data)
    start = starts[kept]
    row = start // (width + 2)
    left = (start - row * (width + 2) - 1).astype(np.int32)
    length = (starts[kept + 1] - start).astype(np.int32)
    spans = Spans(row.astype(np.int32) - 1, left, length, region[piece[kept]], np.flatnonzero(begins[kept]))
    return Pieces(raster, region, above), spans
