"""Telling a stray piece of a larger region from the only trace of an object."""

from collections.abc import Set

import numpy as np
from scipy.ndimage import label as label_blobs

from kgseg.kg.mending.costs import PLAUSIBLE
from kgseg.kg.scene import Array, Scene
from kgseg.ontology import vocabulary as v

# How far beyond a region's bounds the larger one is looked for, in pixels.
_REACH = 12


def is_stray(probabilities: Array, region_ids: Array, scene: Scene, row: int, breakers: Set[int]) -> bool:
    """Whether pixels on which its class is plausible join a row to a larger region of that class.

    The network then saw one thing there, which stays on the map if the piece goes. The larger region must be none of
    `breakers`, the ids that break the same rule.
    """
    top, left, bottom, right = scene.bounds[row].tolist()
    window = slice(max(top - _REACH, 0), bottom + _REACH), slice(max(left - _REACH, 0), right + _REACH)
    ids, label, pixels = region_ids[window], scene.label[row], scene.values[v.PIXEL_COUNT]
    is_own = ids == row + 1
    blobs = label_blobs(is_own | ((ids > 0) & (probabilities[label][window] >= PLAUSIBLE)))[0]
    joined = np.unique(ids[blobs == blobs[is_own][0]]) - 1
    larger = joined[(scene.label[joined] == label) & (pixels[joined] > pixels[row])]
    return not breakers >= set((larger + 1).tolist())
