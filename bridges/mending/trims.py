"""Ending a slight contact between two large regions with a strip of a third class, so that both can stay."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation

from kgseg.bridges.files.maps import LabelMap
from kgseg.kg.mending.costs import cost_of
from kgseg.kg.scene import Array, Mask, Scene
from kgseg.ontology import vocabulary as v

# A contact is slight if the strip is at most this share of the smaller region, and of the outline of its bounds.
_SHARE_OF_AREA, _SHARE_OF_OUTLINE = 0.04, 0.25
_AROUND = np.ones((3, 3), bool)
# How far from the strip a map of labels alone is searched for a third class.
_REACH = 3


@dataclass(frozen=True)
class Trim:
    window: tuple[slice, slice]
    strip: Mask
    label: int
    cost: float


def cheapest_trim(label_map: LabelMap, region_ids: Array, scene: Scene, pair: tuple[int, int]) -> Trim | None:
    """The better of the two strips along the contact of two rows, if they touch and only slightly."""
    rows = list(pair)
    bounds, pixels = scene.bounds[rows], scene.values[v.PIXEL_COUNT][rows]
    outline = 2 * (bounds[:, 2:] - bounds[:, :2]).sum(axis=1)
    longest = min(_SHARE_OF_AREA * pixels.min(), _SHARE_OF_OUTLINE * outline.min())
    if longest < 1:
        return None
    start, stop = np.maximum(bounds[:, :2].max(axis=0) - _REACH - 1, 0), bounds[:, 2:].min(axis=0) + _REACH + 1
    window = slice(start[0], stop[0]), slice(start[1], stop[1])
    ids, trims = region_ids[window], []
    for own, other in (pair, pair[::-1]) if ids.size else ():
        strip = (ids == own + 1) & binary_dilation(ids == other + 1, _AROUND)
        if 0 < strip.sum() <= longest:
            chances = _chances(label_map, window, strip, scene.legend_size)
            before, chances[scene.label[rows]] = chances[scene.label[own]], 0
            if chances.any():
                trims.append(
                    Trim(window, strip, int(chances.argmax()), float(cost_of(strip.sum(), before, chances.max())))
                )
    return min(trims, key=lambda trim: trim.cost, default=None)


def _chances(label_map: LabelMap, window: tuple[slice, slice], strip: Mask, classes: int) -> Array:
    """How likely each class is on the strip: as the network says, else by how much of it lies nearby."""
    nearby = label_map.labels[window][binary_dilation(strip, _AROUND, _REACH)]
    shares = np.bincount(nearby[nearby >= 0], minlength=classes) / len(nearby)
    if label_map.probabilities is None:
        return shares
    return np.asarray(label_map.probabilities[:, *window][:, strip].mean(axis=1) + 1e-3 * shares)
