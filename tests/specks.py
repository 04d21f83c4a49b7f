"""Small random maps that are hard to survey."""

import numpy as np


def random_labels(seed):
    """Specks on a dominant class, sometimes in nested frames, so that holes, pinches and nodata abound."""
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 17, 2)
    labels = np.zeros((height, width), np.int16)
    for inset in range(1, rng.integers(1, 6)):
        labels[inset:-inset, inset:-inset] = rng.integers(-1, 4)
    specks = rng.random(labels.shape) < rng.choice([0.05, 0.15, 0.4, 0.9])
    labels[specks] = rng.integers(rng.choice([-1, 0]), rng.integers(2, 5), specks.sum())
    return labels
