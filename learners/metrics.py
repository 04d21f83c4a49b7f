"""Accuracy, IoU and calibration, accumulated one image at a time."""

import numpy as np

from kgseg.learners import ranks
from kgseg.learners.tiles import UNLABELLED, Array


class Confusion:
    """Pixel counts, with true classes as rows and predicted ones as columns. A figure with no pixels is NaN."""

    def __init__(self, classes: int) -> None:
        self.matrix = np.zeros((classes, classes), np.int64)

    def add(self, truth: Array, predicted: Array) -> None:
        known = (truth != UNLABELLED) & (predicted != UNLABELLED)
        cells = truth[known].astype(np.intp) * len(self.matrix) + predicted[known]
        self.matrix += np.bincount(cells, minlength=self.matrix.size).reshape(self.matrix.shape)

    def pool(self) -> None:
        """Add the other ranks' counts."""
        self.matrix = np.sum(ranks.gathered(self.matrix), axis=0)

    @property
    def accuracy(self) -> float:
        return float(ratio(self.matrix.trace(), self.matrix.sum()))

    @property
    def class_accuracy(self) -> Array:
        return ratio(self.matrix.diagonal(), self.matrix.sum(axis=1))

    @property
    def iou(self) -> Array:
        return ratio(self.matrix.diagonal(), self.matrix.sum(axis=0) + self.matrix.sum(axis=1) - self.matrix.diagonal())

    @property
    def mean_iou(self) -> float:
        """Over the classes that are true or predicted somewhere."""
        return float(ratio(np.nansum(self.iou), np.isfinite(self.iou).sum()))


class Calibration:
    """A reliability diagram: pixels in equal bins of confidence, and how often each bin is right."""

    def __init__(self, bins: int = 15) -> None:
        self.edges = np.linspace(0, 1, bins + 1)
        self.counts = np.zeros(bins, np.int64)
        self._confidence, self._right = np.zeros(bins), np.zeros(bins)

    def add(self, truth: Array, probabilities: Array) -> None:
        known = (truth != UNLABELLED) & np.isfinite(probabilities[0])
        confidence, right = probabilities.max(axis=0)[known], (probabilities.argmax(axis=0) == truth)[known]
        bins = np.digitize(confidence, self.edges[1:-1], right=True)
        self.counts += np.bincount(bins, minlength=len(self.counts))
        self._confidence += np.bincount(bins, confidence, len(self.counts))
        self._right += np.bincount(bins, right, len(self.counts))

    @property
    def confidence(self) -> Array:
        return ratio(self._confidence, self.counts)

    @property
    def accuracy(self) -> Array:
        return ratio(self._right, self.counts)

    @property
    def expected_error(self) -> float:
        """ECE: the gap between confidence and accuracy, averaged over pixels."""
        return float(ratio(np.abs(self._confidence - self._right).sum(), self.counts.sum()))


def ratio(part: Array, whole: Array) -> Array:
    """NaN where the whole is nothing."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole))
