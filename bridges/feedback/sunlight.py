"""Shadows in one image: which pixels are dark, where the sun stands, and what lies behind something tall."""

from typing import NamedTuple

import numpy as np

from kgseg.bridges.large.passes import by_strip, masks, positions, sampled
from kgseg.kg.raster import Raster, derived
from kgseg.kg.scene import Array, Mask

# A pixel is dark below this share of the usual brightness of its class, or of all open ground.
DARK = 0.7
# Pixels by which a predicted outline may miss the true one.
SLACK = 2
SAMPLE_SIDE = 64
OUTLINE_SAMPLES = 128

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_DISTANCES = np.array([2, 3, 4, 6, 8, 11, 16, 23, 32])
_RAYS = np.rint(_DIRECTIONS[:, None] * _DISTANCES[:, None]).astype(np.intp)


class Fall(NamedTuple):
    """How shadows fall: a unit vector in rows and columns, and their usual length in pixels."""

    down: float
    right: float
    length: int


def find_shade(
    image: Raster, ids: Raster, labels: Array, suspect: Mask, tall: Raster, low: Raster
) -> tuple[Raster, Raster]:
    """The dark pixels, and those of them that are `low` and in the shadow of something `tall`.

    `labels` and `suspect` have an entry for each region id, and for 0, which is unlabelled.
    """
    brightness = derived(lambda image: image[:3].sum(axis=0, dtype=np.float32), image)
    # Unlabelled ground can lie in shadow too, but the black margin of an image cannot.
    (low,) = masks(lambda low, ids, brightness: [low | ((ids == 0) & (brightness > 0))], low, ids, brightness)
    nothing = derived(np.zeros_like, low)
    stride = max(1, int(np.sqrt(min(ids.shape) / SAMPLE_SIDE) * 2))
    sampled_ids, levels = sampled(ids, stride), sampled(brightness, stride)
    usable = sampled(low, stride) & np.isfinite(levels)
    if not usable.any():
        return nothing, nothing
    levels, sampled_labels = levels[usable], labels[sampled_ids[usable]]
    scene_limit = DARK * _sunlit(levels)
    class_limits = np.full(labels.max() + 1, scene_limit, np.float32)
    for label in np.flatnonzero(np.bincount(sampled_labels)):
        class_limits[label] = DARK * _sunlit(levels[sampled_labels == label])
    limits = np.maximum(class_limits[labels], scene_limit)
    (dark,) = masks(lambda brightness, ids: [brightness < limits.take(ids)], brightness, ids)

    fall = estimate_fall(tall, derived(np.logical_and, low, dark), derived(lambda low, dark: low & ~dark, low, dark))
    if fall is None:
        return dark, nothing
    # The steps that `behind` takes add up to less than four lengths.
    reach = 4 * fall.length + 2 * SLACK
    # A lake is dark by nature. It differs from a shadow that was taken for water in reaching out of every lee.
    lee = derived(lambda tall: grown(behind(tall, np.ones_like(tall), fall), SLACK), tall, margin=reach)
    exposed = np.bincount(sampled_ids[~sampled(lee, stride)], minlength=len(labels)).astype(bool) & ~suspect
    shade_limits = np.where(exposed, class_limits[labels], limits)
    (shaded,) = masks(lambda low, brightness, ids: [low & (brightness < shade_limits.take(ids))], low, brightness, ids)
    (shadow,) = masks(
        lambda shaded, tall: [shaded & grown(shaded & behind(tall, shaded, fall), SLACK)], shaded, tall, margin=reach
    )
    return dark, shadow


def estimate_fall(tall: Raster, dark: Raster, lit: Raster) -> Fall | None:
    """The direction in which rays from the outlines of tall things meet most dark and least lit ground, if any does."""
    outline, margin = positions(rim_of(tall)), int(_DISTANCES[-1])
    if not len(outline):
        return None
    picked = outline[np.linspace(0, len(outline) - 1, OUTLINE_SAMPLES * (1 + len(outline) // 8192), dtype=int)]
    rows, columns = np.divmod(picked, tall.shape[1])

    def met(strip: slice) -> Array:
        around = slice(max(strip.start - margin, 0), strip.stop + margin)
        # Dark counts double: outlines are loose and heights differ, so some of the right rays meet lit ground.
        evidence = np.pad(2 * dark[around, :].view(np.int8) - lit[around, :].view(np.int8), margin)
        here = slice(*np.searchsorted(rows, [strip.start, strip.stop]))
        starts = (rows[here] - around.start + margin) * evidence.shape[1] + columns[here] + margin
        rays = _RAYS[..., 0] * evidence.shape[1] + _RAYS[..., 1]
        return np.asarray(evidence.take(rays[..., None] + starts).sum(axis=2))

    scores = np.sum(list(by_strip(met, tall)), axis=0).cumsum(axis=1)
    direction, distance = np.unravel_index(scores.argmax(), scores.shape)
    if scores[direction, distance] <= 0:
        return None
    return Fall(float(_DIRECTIONS[direction, 0]), float(_DIRECTIONS[direction, 1]), int(_DISTANCES[distance]))


def rim_of(mask: Raster) -> Raster:
    """The pixels of a mask that touch one outside it."""
    return derived(lambda mask: mask & grown(~mask, 1), mask, margin=1)


def behind(tall: Mask, passable: Mask, fall: Fall) -> Mask:
    """What a ray from a tall pixel reaches over passable ones, up to about four times the usual length."""
    reached, step = tall, 1
    for _ in range(SLACK):
        reached = reached | shifted(reached, fall.down, fall.right)
    while step <= 2 * fall.length:
        reached = reached | (passable & shifted(reached, step * fall.down, step * fall.right))
        passable = passable & shifted(passable, step * fall.down, step * fall.right)
        step *= 2
    return reached


def shifted(raster: Array, down: float, right: float) -> Array:
    """The raster moved by the nearest whole number of pixels, with zeros moving in."""

    def window(offset: int) -> slice:
        return slice(offset, None) if offset >= 0 else slice(offset)

    rows, columns = round(down), round(right)
    moved = np.zeros_like(raster)
    moved[window(rows), window(columns)] = raster[window(-rows), window(-columns)]
    return moved


def grown(mask: Mask, pixels: int) -> Mask:
    """Dilation by a square. SciPy's takes twenty times as long."""
    mask = mask.copy()
    for view in (mask, mask.T) * pixels:
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
    return mask


def _sunlit(levels: Array) -> float:
    """The brightness of a surface in the sun, provided that less than 60% of it is shaded."""
    rank = int(0.6 * len(levels))
    return float(np.partition(levels, rank)[rank])
