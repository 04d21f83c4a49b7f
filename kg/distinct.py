"""The distinct numbers in columns."""

from collections.abc import Sequence

import numpy as np

from kgseg.kg.scene import Array


def distinct(*columns: Array | Sequence[int]) -> Array:
    """Each whole number once, in order. `np.unique` hashes, which takes many times as long on a million rows.

    >>> distinct([3, 1], [], np.array([3, -2]))
    array([-2,  1,  3])
    """
    ordered = np.sort(np.concatenate([np.zeros(0, np.int64), *(column for column in columns if len(column))]))
    return np.asarray(ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0])
