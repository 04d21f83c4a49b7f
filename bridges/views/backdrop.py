"""The image behind a run's maps, as a screen shows it."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from kgseg.bridges.files.anthroprotect import images_in
from kgseg.bridges.files.companions import Companions
from kgseg.bridges.files.rasters import read_image
from kgseg.bridges.recorded_options import recall_options
from kgseg.bridges.views.sheet import Sheet, View
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Mask
from kgseg.kg.storage.outputs import sha256
from kgseg.ontology.errors import InputError

# The darkest and brightest percent of an image that is not in bytes are let go black and white.
_STRETCH = (2, 98)
_SAMPLED_SIDE = 500
_CLEAR = np.zeros(4, np.uint8)


class Backdrop:
    """An image that has gone, or is no longer the one that was refereed, is left out, and `problem` says so."""

    def __init__(self, sheet: Sheet, bands: Sequence[int] | None = None) -> None:
        self._sheet, self._bands, run = sheet, bands, sheet.run
        recorded = recall_options(run).get("image") or []
        # A file or a folder; or from `cne`, a file for each band or for each map.
        self._paths: list[Path] = [recorded] if isinstance(recorded, Path) else recorded
        self._hashes = {used.get("sha256") for used in run.provenance.get("inputs", ()) if used["role"] == "image"}
        self._companions = cache(Companions)
        self._shrunk: dict[int, Callable[[int], Array | None]] = {1: sheet.remembering(self._read)}
        gone = [path for path in self._paths if not path.exists()]
        self.exists = len(gone) < len(self._paths)
        self.problem = f"The image is no longer at {gone[0]}." if gone else ""

    def paint(self, view: View) -> Array:
        """Red, green, blue and alpha. Seen from afar, pixels are averaged, since picking some would shimmer."""
        factor = 2 ** max(math.floor(-math.log2(view.scale)), 0)
        read = self._shrunk.setdefault(factor, self._sheet.remembering(partial(self._reduced, factor)))
        return self._sheet.sample(view, read, _CLEAR, factor)

    def _reduced(self, factor: int, index: int) -> Array | None:
        whole = self._shrunk[1](index)
        return None if whole is None else np.asarray(Image.fromarray(whole).reduce(factor))

    def _read(self, index: int) -> Array | None:
        if not self.exists:
            return None
        grid = self._sheet.run.maps[index]
        try:
            files = self._files_of(grid)
            if self._hashes and sha256(files[0]) not in self._hashes:
                raise InputError(f"{files[0]} has changed since the run was made.")
            image = read_image(files, self._bands, onto=grid)
        except (InputError, OSError) as error:
            self.problem = f"An image is not shown: {error}"
            return None
        return for_display(image.pixels, image.valid)

    def _files_of(self, grid: Grid) -> list[Path]:
        paths = [images_in(path) for path in self._paths]
        if len(paths) > 1 and self._sheet.run.is_folder:
            paths = [path for path in paths if path.name == grid.name] or paths
        return [self._companions(path).of(grid) for path in paths]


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
