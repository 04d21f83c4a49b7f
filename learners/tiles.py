"""What a network is given: pixels as they were stored, scaled one window at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Window: TypeAlias = tuple[slice, slice]

UNLABELLED = -1
# Standard deviations. A saturated or faulty pixel must not swamp its surroundings.
CLIP = 10.0
# Every trunk accepts heights and widths that are multiples of this.
STRIDE = 32


@dataclass(frozen=True)
class Tile:
    """One image of any size and type."""

    pixels: Array  # bands x H x W
    valid: Array | None = None  # False at nodata
    labels: Array | None = None  # class indices, or UNLABELLED
    channels: Array | None = None  # the extra input channels; None is all zeros

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[2]

    def sample(self) -> Array:
        """Some thousands of evenly spread valid pixels, as bands x N."""
        step = max(int(np.sqrt(self.pixels[0].size / 4096)), 1)
        pixels = self.pixels[:, ::step, ::step]
        usable = np.isfinite(pixels).all(axis=0)
        if self.valid is not None:
            usable &= self.valid[::step, ::step]
        return np.asarray(pixels[:, usable], np.float64)


@dataclass(frozen=True)
class Scaling:
    """The mean and standard deviation of each band in the training data."""

    mean: Sequence[float]
    deviation: Sequence[float]

    @staticmethod
    def learn(tiles: Sequence[Tile]) -> "Scaling":
        pixels = np.concatenate([tile.sample() for tile in tiles[:: len(tiles) // 500 + 1]], axis=1)
        if not pixels.size:
            raise ValueError("The training images hold nothing but nodata.")
        # Without the extremes, so that a few undeclared fill values do not flatten everything else.
        pixels = pixels.clip(*np.quantile(pixels, [0.001, 0.999], axis=1, keepdims=True))
        deviation = pixels.std(axis=1)
        return Scaling(pixels.mean(axis=1).tolist(), np.where(deviation > 0, deviation, 1).tolist())

    def apply(self, pixels: Array) -> Array:
        """Bands in the first axis, as float32 in standard deviations."""
        mean, deviation = (np.asarray(values, np.float32) for values in (self.mean, self.deviation))
        shape = (-1,) + (1,) * (pixels.ndim - 1)
        with np.errstate(over="ignore"):
            scaled: Array = (pixels.astype(np.float32) - mean.reshape(shape)) / deviation.reshape(shape)
        return scaled


@dataclass(frozen=True)
class Encoding:
    """Turns a window of a tile into the network's input: the scaled bands, then the extra channels."""

    scaling: Scaling
    extra_channels: int

    def __call__(self, tile: Tile, window: Window, size: tuple[int, int]) -> Array:
        """Nodata becomes the mean colour; a window smaller than `size` is mirrored to fill it."""
        bands = self.scaling.apply(tile.pixels[:, *window]).clip(-CLIP, CLIP)
        inputs = np.zeros((len(bands) + self.extra_channels, *bands.shape[1:]), np.float32)
        np.copyto(inputs[: len(bands)], bands, where=~np.isnan(bands))
        if tile.channels is not None:
            inputs[len(bands) :] = tile.channels[:, *window]
        if tile.valid is not None:
            inputs[:, ~tile.valid[window]] = 0
        return np.pad(inputs, ((0, 0), (0, size[0] - inputs.shape[1]), (0, size[1] - inputs.shape[2])), "reflect")


def round_up(length: int) -> int:
    """The nearest size that a trunk accepts."""
    return length + -length % STRIDE


def class_counts(labels: Array | None, classes: int) -> Array:
    """The number of pixels of each class."""
    if labels is None:
        return np.zeros(classes, np.int64)
    return np.bincount(labels[labels != UNLABELLED], minlength=classes)


def most_probable(probabilities: Array) -> Array:
    """The class of each pixel; the first of equals. By whole planes, which is many times as fast as `argmax`."""
    labels, best = np.zeros(probabilities.shape[1:], np.int16), probabilities[0].copy()
    for index, plane in enumerate(probabilities[1:], 1):
        np.maximum(labels, (plane > best) * np.int16(index), out=labels)
        np.maximum(best, plane, out=best)
    return labels
