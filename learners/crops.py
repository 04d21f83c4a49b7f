"""An endless, seeded stream of training batches."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from kgseg.learners import ranks
from kgseg.learners.recipe import Recipe
from kgseg.learners.tiles import UNLABELLED, Array, Encoding, Tile, Window, class_counts, round_up

# The share of crops that are placed on a class drawn evenly, however rare it is.
BALANCED_SHARE = 0.25
JITTER = 0.15
# For each GPU: the most processes that cut its crops, and how many batches each keeps ready.
WORKERS, READY = 4, 2

Batch: TypeAlias = tuple[Tensor, Tensor]


class Crops(IterableDataset[Batch]):
    def __init__(self, tiles: Sequence[Tile], encoding: Encoding, classes: int, recipe: Recipe, seed: int) -> None:
        self.tiles, self.encoding, self.recipe = tiles, encoding, recipe
        self.counts = np.array([class_counts(tile.labels, classes) for tile in tiles])
        if not self.counts.any():
            raise ValueError("No training pixel has a label.")
        self.side = min(recipe.crop, round_up(max(max(tile.shape) for tile in tiles)))
        self.seed, self.random = seed, np.random.default_rng(seed)

    def __iter__(self) -> Iterator[Batch]:
        if worker := get_worker_info():
            self.random = np.random.default_rng([self.seed, worker.id])
        areas = self.counts.sum(axis=1)
        # Shuffled passes, in which a tile appears as often as its labelled area warrants.
        visits = areas / np.median(areas[areas > 0])
        inputs, labels = [], []
        while True:
            order = np.repeat(np.arange(len(areas)), (visits + self.random.random(len(areas))).astype(int))
            for index in self.random.permutation(order):
                crop = self._crop(*self._place(index))
                inputs.append(crop[0])
                labels.append(crop[1])
                if len(inputs) == self.recipe.batch:
                    batch = torch.from_numpy(np.stack(inputs)).contiguous(memory_format=torch.channels_last)
                    yield batch, torch.from_numpy(np.stack(labels)).long()
                    inputs, labels = [], []

    def _place(self, index: int) -> tuple[Tile, Window]:
        """A window that holds a labelled pixel: of this tile, or now and then of a class drawn evenly."""
        wanted = None
        if self.recipe.augment and self.random.random() < BALANCED_SHARE:
            wanted = self.random.choice(np.flatnonzero(self.counts.any(axis=0)))
            index = self.random.choice(len(self.tiles), p=self.counts[:, wanted] / self.counts[:, wanted].sum())
        tile = self.tiles[index]
        assert tile.labels is not None
        centre = self.random.integers(tile.shape)
        if wanted is not None or tile.labels[*centre] == UNLABELLED:
            fitting = np.flatnonzero(tile.labels != UNLABELLED if wanted is None else tile.labels == wanted)
            centre = np.array(np.unravel_index(self.random.choice(fitting), tile.shape))
        corner = centre - self.random.integers(self.side, size=2)
        top, left = corner.clip(0, np.maximum(np.subtract(tile.shape, self.side), 0))
        return tile, (slice(top, top + self.side), slice(left, left + self.side))

    def _crop(self, tile: Tile, window: Window) -> tuple[Array, Array]:
        assert tile.labels is not None
        inputs, labels = self.encoding(tile, window, (self.side, self.side)), tile.labels[window]
        labels = np.pad(labels, [(0, self.side - length) for length in labels.shape], constant_values=UNLABELLED)
        if not self.recipe.augment:
            return inputs, labels
        bands = inputs[: len(tile.pixels)]
        bands *= 1 + self.random.uniform(-JITTER, JITTER)
        bands += self.random.uniform(-JITTER, JITTER)
        if self.random.random() < 0.5:
            inputs, labels = inputs[..., ::-1], labels[..., ::-1]
        turns = int(self.random.integers(4))
        return np.rot90(inputs, turns, (1, 2)), np.rot90(labels, turns)


def loader(crops: Crops, device: torch.device) -> DataLoader[Batch]:
    """For a GPU, workers cut the crops ahead of time, and they wait in pinned memory to be copied while it computes."""
    workers = 0 if device.type == "cpu" else affordable_workers(crops)
    return DataLoader(
        crops,
        batch_size=None,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        prefetch_factor=READY if workers else None,
        multiprocessing_context="fork" if workers else None,
        # Or it would draw from the generator that dropout uses.
        generator=torch.Generator(),
    )


def affordable_workers(crops: Crops) -> int:
    """As many as there are spare cores, and room for in shared memory, which is small in a container."""
    if sys.platform != "linux":  # Without a safe fork, each would need its own copy of the tiles.
        return 0
    planes = len(crops.tiles[0].pixels) + crops.encoding.extra_channels
    batch_bytes = crops.recipe.batch * crops.side**2 * (4 * planes + 8)
    room = shutil.disk_usage("/dev/shm").free // (2 * READY * batch_bytes)
    return min(WORKERS, max(len(os.sched_getaffinity(0)) // ranks.COUNT - 1, 0), room // ranks.COUNT)
