"""Prediction on images of any size, by overlapping windows that are blended before the argmax."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgseg.learners.hardware import inferring, place
from kgseg.learners.network import Segmenter
from kgseg.learners.tiles import Array, Encoding, Tile, Window, round_up

# Pixels per batch: a processor wants its cache to hold them, and a GPU wants to be kept busy.
CPU_BATCH, GPU_BATCH = 2**18, 2**21


class _Piece(NamedTuple):
    tile: Tile
    window: Window
    weight: Array | None  # None if the window is the whole tile
    is_last: bool

    def size(self) -> tuple[int, int]:
        rows, columns = self.window
        return round_up(rows.stop - rows.start), round_up(columns.stop - columns.start)


def predict_probabilities(network: Segmenter, tiles: Iterable[Tile], encoding: Encoding, side: int) -> Iterator[Array]:
    """Each tile's class probabilities, as C x H x W, one tile at a time."""
    device = place(network.eval())

    def probabilities(inputs: Tensor) -> Tensor:
        with inferring(device):
            logits: Tensor = network(inputs)
        return logits.softmax(dim=1)

    return blend_windows(probabilities, tiles, encoding, side, device)


def blend_windows(
    function: Callable[[Tensor], Tensor], tiles: Iterable[Tile], encoding: Encoding, side: int, device: torch.device
) -> Iterator[Array]:
    """Apply a function of batches to every tile, in windows of at most `side` pixels."""
    pieces = (piece for tile in tiles for piece in _pieces(tile, side))
    blended = None
    for size, alike in groupby(pieces, _Piece.size):
        count = max((CPU_BATCH if device.type == "cpu" else GPU_BATCH) // math.prod(size), 1)
        while batch := list(islice(alike, count)):
            inputs = torch.from_numpy(np.stack([encoding(piece.tile, piece.window, size) for piece in batch]))
            outputs = function(inputs.to(device, memory_format=torch.channels_last)).cpu().numpy()
            for (tile, (rows, columns), weight, is_last), padded in zip(batch, outputs, strict=True):
                output = padded[:, : rows.stop - rows.start, : columns.stop - columns.start]
                if weight is None:
                    yield output
                    continue
                if blended is None:
                    blended = np.zeros((len(output), *tile.shape), np.float32)
                blended[:, rows, columns] += output * weight
                if is_last:
                    yield blended
                    blended = None


def _pieces(tile: Tile, side: int) -> Iterator[_Piece]:
    spans = list(product(*(_spans(length, side) for length in tile.shape)))
    for number, ((rows, down), (columns, across)) in enumerate(spans, 1):
        yield _Piece(tile, (rows, columns), np.outer(down, across) if len(spans) > 1 else None, number == len(spans))


def _spans(length: int, side: int) -> list[tuple[slice, Array]]:
    """Overlapping stretches of one axis, with weights that fade towards their ends and everywhere sum to one."""
    if length <= side:
        return [(slice(0, length), np.ones(length, np.float32))]
    overlap = min(64, side // 2)
    count = math.ceil((length - overlap) / (side - overlap))
    side = min(side, round_up(math.ceil((length - overlap) / count) + overlap))
    stretches = [slice(start, start + side) for start in np.linspace(0, length - side, count).round().astype(int)]
    fade = np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1)).astype(np.float32) ** 2
    total = np.zeros(length, np.float32)
    for stretch in stretches:
        total[stretch] += fade
    return [(stretch, fade / total[stretch]) for stretch in stretches]
