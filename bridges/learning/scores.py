"""How good one round's predictions are: as pixels, as objects, and in the referee's eyes."""

import math
from dataclasses import dataclass

import numpy as np
from skimage.measure import label

from kgseg.bridges.learning.calibration import Calibrator
from kgseg.kg.scene import Array
from kgseg.kg.verdict import Verdict
from kgseg.learners.metrics import Confusion, ratio
from kgseg.learners.tiles import UNLABELLED


@dataclass(frozen=True)
class ClassScore:
    """A share is None where there is nothing to take it of."""

    name: str
    pixels: int
    accuracy: float | None
    iou: float | None
    object_precision: float | None
    object_recall: float | None


@dataclass(frozen=True)
class Score:
    accuracy: float
    mean_iou: float
    regions: int
    violations: int
    violations_per_1000: float
    classes: list[ClassScore]
    # Pixels, with true classes as rows and predicted ones as columns.
    confusion: list[list[int]]


class Scorer:
    """Accumulates a `Score` one image at a time."""

    def __init__(self, names: tuple[str, ...], calibrator: Calibrator | None = None) -> None:
        self.names, self.calibrator = names, calibrator
        self.confusion = Confusion(len(names))
        self.predicted_objects, self.true_objects = np.zeros((2, 2, len(names)), np.int64)
        self.regions = self.violations = 0

    def add_map(self, truth: Array, predicted: Array) -> None:
        self.confusion.add(truth, predicted)
        self.predicted_objects += matched_objects(predicted, truth, len(self.names))
        self.true_objects += matched_objects(truth, predicted, len(self.names))

    def add_verdict(self, verdict: Verdict, regions: int) -> None:
        self.regions += regions
        self.violations += sum(finding.severity == "violation" for finding in verdict.findings)

    def score(self) -> Score:
        pixels = self.confusion
        shares = np.array(
            [pixels.class_accuracy, pixels.iou, ratio(*self.predicted_objects), ratio(*self.true_objects)]
        )
        classes = [
            ClassScore(name, int(count), *(None if math.isnan(share) else share for share in row))
            for name, count, row in zip(self.names, pixels.matrix.sum(axis=1), shares.T.tolist(), strict=True)
        ]
        rate = 1000 * self.violations / max(self.regions, 1)
        return Score(
            pixels.accuracy, pixels.mean_iou, self.regions, self.violations, rate, classes, pixels.matrix.tolist()
        )


def matched_objects(labels: Array, other: Array, classes: int) -> Array:
    """For each class: how many of its regions overlap that class in the other map, and how many regions it has.

    A region that lies wholly where the other map has no label counts in neither.
    """
    ids, count = label(labels, background=UNLABELLED, connectivity=1, return_num=True)
    region_class = np.zeros(count + 1, np.intp)
    region_class[ids] = labels
    touched = (np.bincount(ids[where], minlength=count + 1)[1:] > 0 for where in (labels == other, other != UNLABELLED))
    return np.array([np.bincount(region_class[1:][chosen], minlength=classes) for chosen in touched])
