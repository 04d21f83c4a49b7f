"""Prediction on images of any size, by overlapping windows that are blended before the argmax."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby, islice, product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgseg.learners.folding import folded
from kgseg.learners.hardware import half_precision, inferring, place
from kgseg.learners.lanes import in_lanes
from kgseg.learners.network import Segmenter
from kgseg.learners.tiles import Array, Encoding, Tile, Window, round_up

# Pixels per batch: a processor wants its cache to hold them, and a GPU wants to be kept busy.
CPU_BATCH, GPU_BATCH = 2**18, 2**20


class _Piece(NamedTuple):
    tile: Tile
    window: Window
    weight: Array | None  # None if the window is the whole tile
    is_last: bool

    def size(self) -> tuple[int, int]:
        rows, columns = self.window
        return round_up(rows.stop - rows.start), round_up(columns.stop - columns.start)

    def weighted(self, padded: Array) -> Array:
        rows, columns = self.window
        output = padded[:, : rows.stop - rows.start, : columns.stop - columns.start]
        return output if self.weight is None else output * self.weight


def predict_probabilities(network: Segmenter, tiles: Iterable[Tile], encoding: Encoding, side: int) -> Iterator[Array]:
    """Each tile's class probabilities, as C x H x W, one tile at a time. A few batches are computed ahead."""
    device = place(network.eval())
    predictor = folded(network, half_precision(device))

    def probabilities(inputs: Tensor) -> Tensor:
        with inferring(device):
            logits: Tensor = predictor(inputs)
        return logits.softmax(dim=1)

    return blend_windows(probabilities, tiles, encoding, side, device, partial(in_lanes, device=device))


def blend_windows(
    function: Callable[[Tensor], Tensor],
    tiles: Iterable[Tile],
    encoding: Encoding,
    side: int,
    device: torch.device,
    mapping: Callable[..., Iterator[Any]] = map,
) -> Iterator[Array]:
    """Apply a function of batches to every tile, in windows of at most `side` pixels."""

    def compute(batch: list[_Piece]) -> list[tuple[_Piece, Array]]:
        inputs = torch.from_numpy(np.stack([encoding(piece.tile, piece.window, piece.size()) for piece in batch]))
        outputs = function(inputs.to(device, memory_format=torch.channels_last)).cpu().numpy()
        return [(piece, piece.weighted(output)) for piece, output in zip(batch, outputs, strict=True)]

    batches = _batches(tiles, side, CPU_BATCH if device.type == "cpu" else GPU_BATCH)
    blended = None
    for piece, output in chain.from_iterable(mapping(compute, batches)):
        if piece.weight is None:
            yield output
            continue
        if blended is None:
            blended = np.zeros((len(output), *piece.tile.shape), np.float32)
        blended[:, *piece.window] += output
        if piece.is_last:
            yield blended
            blended = None


def _batches(tiles: Iterable[Tile], side: int, pixels: int) -> Iterator[list[_Piece]]:
    for size, alike in groupby((piece for tile in tiles for piece in _pieces(tile, side)), _Piece.size):
        while batch := list(islice(alike, max(pixels // math.prod(size), 1))):
            yield batch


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
