"""Seeded splits into training, validation and test data that share no ground."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from affine import Affine
from rasterio.warp import reproject

from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.learners.tiles import UNLABELLED, Window, class_counts, round_up

SPLITS = ("train", "val", "test")
HELD_OUT_SHARE = 0.15
DRAWS = 100
# Scenes are cut into about this many blocks, of a side within these limits.
BLOCKS, SMALLEST_BLOCK, LARGEST_BLOCK = 25, 32, 512
UNUSED = -1


def draw_splits(counts: Array, seed: int, splits: int = len(SPLITS)) -> Array:
    """An index into SPLITS for each unit, given its pixel counts by class.

    Of many random splits this is the one that shares out the classes most evenly, so rare ones reach training.
    """
    held_out = np.repeat(np.arange(1, splits), max(round(HELD_OUT_SHARE * len(counts)), 1))
    quota = np.zeros(len(counts), np.int8)
    quota[: min(len(held_out), len(counts) - 1)] = held_out[: len(counts) - 1]
    shares = counts / np.maximum(counts.sum(axis=0), 1)

    def unevenness(draw: Array) -> float:
        return sum(float(np.square(shares[draw == split].sum(axis=0) - HELD_OUT_SHARE).sum()) for split in (1, 2))

    random = np.random.default_rng(seed)
    return min((random.permutation(quota) for _ in range(DRAWS)), key=unevenness)


def split_ground(
    grids: Sequence[Grid], labels: Sequence[Array], classes: int, seed: int
) -> list[list[tuple[Window, int, Array]]]:
    """Cut scenes into blocks: for each scene, every labelled block's window, split, and the pixels it may use.

    Where scenes overlap, the ground keeps the split that the earlier scene gave it.
    """
    side = round_up(math.isqrt(sum(grid.height * grid.width for grid in grids) // BLOCKS))
    side = min(max(side, SMALLEST_BLOCK), LARGEST_BLOCK)
    windows = [[w for w in _blocks(mask.shape, side) if (mask[w] != UNLABELLED).any()] for mask in labels]
    counts = [class_counts(mask[w], classes) for mask, blocks in zip(labels, windows, strict=True) for w in blocks]
    drawn = iter(draw_splits(np.array(counts), seed))
    owners: list[tuple[Grid, Array]] = []
    scenes = []
    for grid, blocks in zip(grids, windows, strict=True):
        owner = _claimed(grid, owners)
        scene = []
        for window in blocks:
            claims, split = owner[window], next(drawn)
            if (claims != UNUSED).mean() > 0.5:
                split = np.bincount(claims[claims != UNUSED]).argmax()
            claims[claims == UNUSED] = split
            scene.append((window, int(split), claims == split))
        owners.append((grid, owner))
        scenes.append(scene)
    return scenes


def _blocks(shape: tuple[int, ...], side: int) -> list[Window]:
    edges = (np.linspace(0, length, math.ceil(length / side) + 1).astype(int).tolist() for length in shape)
    rows, columns = ([slice(*ends) for ends in pairwise(cuts)] for cuts in edges)
    return list(product(rows, columns))


def _claimed(grid: Grid, owners: Sequence[tuple[Grid, Array]]) -> Array:
    """The split that earlier scenes gave each pixel of this one."""
    claimed = np.full((grid.height, grid.width), UNUSED, np.int8)
    for earlier, owner in reversed(owners):
        if grid.crs and earlier.crs:
            reproject(
                owner,
                claimed,
                src_transform=Affine(*earlier.transform),
                src_crs=earlier.crs,
                src_nodata=UNUSED,
                dst_transform=Affine(*grid.transform),
                dst_crs=grid.crs,
                init_dest_nodata=False,
            )
    return claimed
