"""Blocks of an image: reading them for a model, and replaying its rounds on them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.learning.datasets import Sample, read_sample
from kgseg.bridges.learning.evidence import Evidence
from kgseg.bridges.learning.inputs import Inputs
from kgseg.bridges.learning.mosaics import Mosaic
from kgseg.bridges.learning.rounds import Rounds
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array


@dataclass(frozen=True)
class Reading:
    """How images are read for a model: with its own bands and pixel size, unless others are given."""

    inputs: Inputs
    bands: Sequence[int] | None
    pixel_size: float | None

    def read(self, files: Sequence[Path], window: Window | None = None, *, is_checked: bool = True) -> Sample:
        pixel_size = self.inputs.pixel_size if self.pixel_size is None else self.pixel_size
        sample = read_sample(files, self.bands or self.inputs.bands, pixel_size, window)
        if is_checked:
            self.inputs.check(sample, str(files[0]), are_chosen=bool(self.bands))
        return sample


@dataclass(frozen=True)
class Blocks:
    """The blocks of one image. It holds no pixels, so it can be sent to a worker."""

    name: str
    files: Sequence[Path]
    grid: Grid
    mosaic: Mosaic
    reading: Reading
    evidence: Evidence

    def __len__(self) -> int:
        return len(self.mosaic.windows)

    def __iter__(self) -> Iterator[Sample]:
        """Each in turn, or the image's refusal before the first."""
        middle = self.read(at := len(self) // 2)
        return (middle if number == at else self.read(number) for number in range(len(self)))

    def read(self, number: int) -> Sample:
        """The middle of a scene is likelier to be typical of it than a corner, so that block is the one checked."""
        window = self.mosaic.windows[number]
        sample = self.reading.read(self.files, window, is_checked=number == len(self) // 2)
        return replace(sample, heights=self.evidence.heights(self.name, self.grid, window))


def replayed(rounds: Rounds, samples: Iterable[Sample]) -> Iterator[tuple[Sample, LabelMap]]:
    """What the last round makes of each sample."""
    return rounds.predict(rounds.model.networks[-1], rounds.before_last(samples))


def block_probabilities(rounds: Rounds, samples: Iterable[Sample]) -> Iterator[Array]:
    """The last round's probabilities, with NaN at nodata."""
    for sample, found in replayed(rounds, samples):
        assert found.probabilities is not None
        yield blanked(found.probabilities, sample)


def blanked(planes: Array, sample: Sample) -> Array:
    if sample.tile.valid is not None:
        planes[:, ~sample.tile.valid] = np.nan
    return planes
