"""Learning from validation maps how likely a region is to be wrong."""

from collections.abc import Callable, Sequence

import numpy as np

from kgseg.bridges.referee import Review
from kgseg.kg.ranking import CONSTANT, LABELS_ALONE, WITH_CERTAINTY, Calibration, Signs, Weights, needs_certainty, signs
from kgseg.kg.scene import Array, Mask

# With fewer right or wrong regions than this, a chance would be a guess.
FEWEST_EXAMPLES = 20
# More would add time and nothing else.
MOST_EXAMPLES = 50_000


def against_truth(review: Review, truths: Sequence[Array]) -> tuple[Mask, Mask]:
    """Which regions have any labelled pixel, and which are wrong: most of their labelled pixels are."""
    class_by_id = np.r_[-1, review.scene.label[: review.scene.region_count]]
    labelled, right = np.zeros((2, len(class_by_id)), np.int64)
    for ids, truth in zip(review.region_ids, truths, strict=True):
        for total, chosen in ((labelled, ids[truth >= 0]), (right, ids[truth == class_by_id[ids]])):
            total += np.bincount(chosen, minlength=len(total))
    return labelled[1:] > 0, (2 * right < labelled)[1:]


class Calibrator:
    """Gathers predicted regions with their truth."""

    def __init__(self) -> None:
        # For each batch: the signs, which regions have any labelled pixel, and which are wrong.
        self.batches: list[tuple[Signs, Mask, Mask]] = []

    def add(self, review: Review, truths: Sequence[Array]) -> None:
        self.batches.append((signs(review.scene, review.verdict.findings), *against_truth(review, truths)))

    @property
    def is_wrong(self) -> Mask:
        return np.concatenate([np.zeros(0, bool), *(is_wrong[is_known] for _, is_known, is_wrong in self.batches)])

    def calibration(self) -> Calibration:
        """Empty if there are too few examples."""
        if np.bincount(self.is_wrong, minlength=2).min() < FEWEST_EXAMPLES:
            return {}
        return {WITH_CERTAINTY: self.weights(), LABELS_ALONE: self.weights(lambda name: not needs_certainty(name))}

    def weights(self, is_used: Callable[[str], bool] = lambda _: True) -> Weights:
        """A logistic regression, whose penalty keeps a rule that was seldom broken close to its severity's weight."""
        from sklearn.linear_model import LogisticRegression

        names = sorted({name for found, _, _ in self.batches for name in found if is_used(name)} - {CONSTANT})
        step = len(self.is_wrong) // MOST_EXAMPLES + 1
        fitted = LogisticRegression(solver="newton-cholesky").fit(self._table(names)[::step], self.is_wrong[::step])
        weights = zip([CONSTANT, *names], [*fitted.intercept_, *fitted.coef_[0]], strict=True)
        return {name: round(float(weight), 4) for name, weight in weights}

    def _table(self, names: Sequence[str]) -> Array:
        """A row for each labelled region, and a column for each of these signs."""
        tables = []
        for found, is_known, _ in self.batches:
            table = np.zeros((len(is_known), len(names)), np.float32)
            for column, name in enumerate(names):
                if name in found:
                    table[found[name][0], column] = found[name][1]
            tables.append(table[is_known])
        return np.concatenate(tables)
