"""A scene that is too large for memory, as overlapping blocks whose probabilities are blended."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from rasterio.windows import Window

from kgseg.kg.scene import Array

# A block has at most so many probabilities, counting no fewer classes than this: the referee needs memory too.
PROBABILITIES, FEWEST_CLASSES = 2**26, 8
# Blocks start on the tiles of the GeoTIFF, so that none of those is written twice.
TILE, OVERLAP = 256, 128


@dataclass(frozen=True)
class _Stretch:
    """Along one axis: a block reaches from `start` to `stop`, and the next one begins at `handover`."""

    start: int
    handover: int
    stop: int

    def weights(self) -> Array:
        """Falling towards a cut edge, where the network and the referee see less. Two blocks' weights sum to one."""
        rising = np.sin(np.pi / 2 * (np.arange(OVERLAP) + 0.5) / OVERLAP) ** 2
        weights = np.ones(self.stop - self.start, np.float32)
        if self.start:
            weights[:OVERLAP] = rising
        if self.handover < self.stop:
            weights[-OVERLAP:] = 1 - rising
        return weights


class Mosaic:
    """Blocks that begin every `side` pixels, row by row."""

    def __init__(self, height: int, width: int, side: int) -> None:
        self._blocks = list(product(_stretches(height, side), _stretches(width, side)))
        self.windows = [Window.from_slices((r.start, r.stop), (c.start, c.stop)) for r, c in self._blocks]

    def blended(self, blocks: Iterable[Array]) -> Iterator[tuple[Window, Array]]:
        """From each block's planes (which are changed), the part that is then final. Only overlaps are remembered."""
        from_above: dict[int, Array] = {}
        from_left: Array = np.empty(0)
        # Not strict: the blocks of the next scene may follow.
        for (rows, columns), planes in zip(self._blocks, blocks, strict=False):
            height, width = rows.handover - rows.start, columns.handover - columns.start
            if len(self._blocks) > 1:
                planes *= np.outer(rows.weights(), columns.weights())
            if columns.start:
                planes[:, :, :OVERLAP] += from_left
            planes, from_left = planes[:, :, :width], planes[:, :, width:].copy()
            if rows.start:
                planes[:, :OVERLAP] += from_above[columns.start]
            from_above[columns.start] = planes[:, height:].copy()
            yield Window(columns.start, rows.start, width, height), planes[:, :height]


def block_side(classes: int) -> int:
    return max(math.isqrt(PROBABILITIES // max(classes, FEWEST_CLASSES)) // TILE, 1) * TILE


def _stretches(length: int, side: int) -> list[_Stretch]:
    *inner, last = range(0, max(length - OVERLAP, 1), side)
    return [_Stretch(start, start + side, start + side + OVERLAP) for start in inner] + [_Stretch(last, length, length)]
