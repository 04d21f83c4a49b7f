"""A few validation tiles as each round saw them, kept with a model for its report."""

from collections.abc import Sequence

import numpy as np

from kgseg.bridges.learning.calibration import Calibrator
from kgseg.bridges.learning.datasets import Sample
from kgseg.bridges.learning.scores import Scorer
from kgseg.bridges.views.backdrop import for_display
from kgseg.kg.scene import Array

_COUNT, _SIDE = 3, 256


class ExampleScorer(Scorer):
    """Also keeps the predictions for the tiles whose middles hold the most classes."""

    def __init__(self, names: tuple[str, ...], calibrator: Calibrator, samples: Sequence[Sample]) -> None:
        super().__init__(names, calibrator)
        variety = [len(np.unique(_middle(np.asarray(sample.tile.labels)))) for sample in samples]
        self._chosen = np.argsort(np.negative(variety), kind="stable")[:_COUNT].tolist()
        self._predictions: dict[int, Array] = {}
        self._seen = 0

    def add_map(self, truth: Array, predicted: Array) -> None:
        super().add_map(truth, predicted)
        if self._seen in self._chosen:
            self._predictions[self._seen] = _middle(predicted)
        self._seen += 1

    def examples(self, number: int, reviewed: Sequence[Sample], channels: Sequence[str]) -> dict[str, Array]:
        """Arrays named like `0/image`, `0/truth`, and for round 2, `0/2/prediction` and `0/2/shadow`."""
        arrays = {}
        for example, index in enumerate(self._chosen):
            tile = reviewed[index].tile
            valid = None if tile.valid is None else _middle(tile.valid)
            arrays[f"{example}/image"] = for_display(_middle(tile.pixels), valid)
            arrays[f"{example}/truth"] = _middle(np.asarray(tile.labels))
            planes = {"prediction": self._predictions[index]}
            planes |= zip(channels, () if tile.channels is None else _middle(tile.channels), strict=False)
            arrays |= {f"{example}/{number}/{name}": plane for name, plane in planes.items()}
        return arrays


def _middle(planes: Array) -> Array:
    top, left = (max(length - _SIDE, 0) // 2 for length in planes.shape[-2:])
    return planes[..., top : top + _SIDE, left : left + _SIDE].copy()
