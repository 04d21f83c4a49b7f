"""The image behind a run's maps, as a screen shows it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from kgseg.bridges.observation import companion
from kgseg.bridges.rasters import read_image
from kgseg.bridges.recorded_options import recall_options
from kgseg.bridges.sheet import Sheet, View
from kgseg.kg.outputs import sha256
from kgseg.kg.scene import Array, Mask
from kgseg.ontology.errors import InputError

# The darkest and brightest percent of an image that is not in bytes are let go black and white.
_STRETCH = (2, 98)
_SAMPLED_SIDE = 500
_CLEAR = np.zeros(4, np.uint8)


class Backdrop:
    """An image that has gone, or is no longer the one that was refereed, is left out, and `problem` says so."""

    def __init__(self, sheet: Sheet, bands: Sequence[int] | None = None) -> None:
        self._sheet, self._bands, run = sheet, bands, sheet.run
        self._path: Path | None = recall_options(run).get("image")
        self._hashes = {used.get("sha256") for used in run.provenance.get("inputs", ()) if used["role"] == "image"}
        self._shrunk: dict[int, Callable[[int], Array | None]] = {1: sheet.remembering(self._read)}
        self.exists = self._path is not None and self._path.exists()
        self.problem = f"The image is no longer at {self._path}." if self._path and not self.exists else ""

    def paint(self, view: View) -> Array:
        """Red, green, blue and alpha. Seen from afar, pixels are averaged, since picking some would shimmer."""
        factor = 2 ** max(math.floor(-math.log2(view.scale)), 0)
        read = self._shrunk.setdefault(factor, self._sheet.remembering(partial(self._reduced, factor)))
        return self._sheet.sample(view, read, _CLEAR, factor)

    def _reduced(self, factor: int, index: int) -> Array | None:
        whole = self._shrunk[1](index)
        return None if whole is None else np.asarray(Image.fromarray(whole).reduce(factor))

    def _read(self, index: int) -> Array | None:
        if not (self.exists and self._path):
            return None
        grid = self._sheet.run.maps[index]
        try:
            file = companion(self._path, grid)
            if self._hashes and sha256(file) not in self._hashes:
                raise InputError(f"{file} has changed since the run was made.")
            image = read_image(file, self._bands, onto=grid)
        except (InputError, OSError) as error:
            self.problem = f"An image is not shown: {error}"
            return None
        return for_display(image.pixels, image.valid)


def for_display(pixels: Array, valid: Mask | None = None) -> Array:
    """H x W x 4 bytes from the first three bands, or in grey from the first. Nodata is clear."""
    bands = pixels[:3] if len(pixels) >= 3 else pixels[[0, 0, 0]]
    valid = np.ones(bands.shape[1:], bool) if valid is None else valid
    if bands.dtype != np.uint8:
        step = max(max(valid.shape) // _SAMPLED_SIDE, 1)
        sample = bands[:, ::step, ::step][:, valid[::step, ::step]]
        low, high = np.percentile(sample, _STRETCH).tolist() if sample.size else (0, 1)
        stretched = (bands.astype(np.float32) - low) * (255 / (high - low or 1))
        bands = np.nan_to_num(stretched, copy=False).clip(0, 255).astype(np.uint8)
    return np.dstack([*bands, valid * np.uint8(255)])
