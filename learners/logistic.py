"""The logistic model that tells protected tiles from others by their pixel counts, and how steady it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kgseg.learners.tiles import Array

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

RESAMPLES = 200
FOLDS = 5


@dataclass(frozen=True)
class Regression:
    """Row 0 of `coefficients` comes from all labelled tiles, and each further row from a resample of their blocks."""

    coefficients: Array
    # In the same rows, the mean over tiles of each column that was given as `averaged`.
    means: Array
    # The probability of being protected, for every tile, labelled or not.
    probabilities: Array
    # Whether each labelled tile was right when its block was held out; empty with too few blocks to try.
    is_right: Array


def regress(
    counts: Array, labels: Array, blocks: Array, averaged: Array, inverse_penalty: float, resamples: int, seed: int
) -> Regression:
    """Fit on the tiles whose label is 0 or 1, of which both must occur. `counts` is tiles x classes."""
    (used,) = np.nonzero(labels >= 0)
    draws = [used, *(used[drawn] for drawn in resample_blocks(blocks[used], labels[used], resamples, seed))]
    models = [fit(counts[tiles], labels[tiles], inverse_penalty) for tiles in draws]
    return Regression(
        coefficients=np.array([model[-1].coef_[0] for model in models]),
        means=np.array([averaged[tiles].mean(axis=0) for tiles in draws]),
        probabilities=models[0].predict_proba(counts)[:, 1],
        is_right=cross_validate(counts[used], labels[used], blocks[used], inverse_penalty),
    )


def fit(counts: Array, labels: Array, inverse_penalty: float) -> "Pipeline":
    """Counts are standardised first: raw ones have a constant sum, so the solver would decide their signs."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = LogisticRegression(C=inverse_penalty, solver="newton-cholesky", tol=1e-8)
    return make_pipeline(StandardScaler(), model).fit(counts, labels)


def resample_blocks(blocks: Array, labels: Array, count: int, seed: int) -> Iterator[Array]:
    """The tiles of as many blocks as there are, drawn with replacement. A draw that lacks a label is made again."""
    random = np.random.default_rng(seed)
    distinct, block_of = np.unique(blocks, return_inverse=True)
    while count:
        times = np.bincount(random.integers(len(distinct), size=len(distinct)), minlength=len(distinct))
        tiles = np.repeat(np.arange(len(blocks)), times[block_of])
        if np.ptp(labels[tiles]):
            count -= 1
            yield tiles


def cross_validate(counts: Array, labels: Array, blocks: Array, inverse_penalty: float) -> Array:
    """Whether a model that saw nothing of its block labels each tile rightly."""
    from sklearn.model_selection import StratifiedGroupKFold

    folds = min(FOLDS, fewest_blocks(blocks, labels))
    splits = list(StratifiedGroupKFold(folds).split(counts, labels, blocks)) if folds > 1 else []
    splits = [(seen, held_out) for seen, held_out in splits if len(held_out)]
    if not splits or any(len(np.unique(labels[seen])) < 2 for seen, _ in splits):
        return np.zeros(0, bool)
    is_right = np.zeros(len(labels), bool)
    for seen, held_out in splits:
        model = fit(counts[seen], labels[seen], inverse_penalty)
        is_right[held_out] = model.predict(counts[held_out]) == labels[held_out]
    return is_right


def fewest_blocks(blocks: Array, labels: Array) -> int:
    """The number of blocks in which the rarer label occurs."""
    return min(len(np.unique(blocks[labels == label])) for label in (0, 1))
