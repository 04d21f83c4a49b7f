"""The smallest rotated rectangle around every region at once: convex hulls, then rotating calipers."""

import numpy as np

from kgseg.bridges.scenes.spans import Spans
from kgseg.kg.geometry.ground import Scale
from kgseg.kg.scene import Array, Mask

# Rectangles whose areas differ by less than this share are equally small, and the narrowest of them is taken.
TIE = 1e-9


def rectangle_sides(spans: Spans, bounds: Array, pixel_count: Array, is_region: Mask, scale: Scale) -> Array:
    """The width and length of each piece that is a region, in the scale at the centre of its bounds."""
    top, left, bottom, right = bounds.T
    steps = np.broadcast_to(scale.at((top + bottom) / 2, (left + right) / 2).reshape(3, -1), (3, spans.count))
    across, skew, down = steps
    sides = np.stack([(right - left) * across, (bottom - top) * down])
    # Most specks fill their bounds, and need no hull.
    irregular = is_region & ((pixel_count < (right - left).astype(float) * (bottom - top)) | (abs(skew) > 1e-6 * down))
    if irregular.any():
        hull, x, y = _hulls(spans, top, bottom, irregular)
        across, skew, down = (step[irregular][hull] for step in steps)
        sides[:, irregular] = _calipers(hull, x * across + y * skew, y * down)
    return np.stack([sides.min(axis=0), sides.max(axis=0)], axis=1)


def _hulls(spans: Spans, top: Array, bottom: Array, chosen: Mask) -> tuple[Array, Array, Array]:
    """The corners of the chosen regions' convex hulls: down the right side, then up the left. y counts from the top."""
    levels = np.where(chosen, bottom - top + 1, 0)
    end = np.cumsum(levels)
    slot = (end - levels - top)[spans.piece] + spans.row
    # The spans of the other regions land in a spare slot.
    slot[~chosen[spans.piece]] = end[-1]
    end, levels = end[chosen], levels[chosen]
    is_tip = np.zeros(end[-1], bool)
    is_tip[end - 1] = is_tip[end - levels] = True
    hull = np.repeat(np.arange(len(levels), dtype=np.int32), levels)

    sides = []
    for sign, edge in ((1, spans.left + spans.length), (-1, -spans.left)):
        reach = np.full(end[-1] + 1, np.iinfo(np.int32).min, np.int32)
        np.maximum.at(reach, slot, edge)
        # A row of pixels has corners on its own level and on the next.
        reach[1:-1] = np.maximum(reach[1:-1], reach[:-2])
        corners = _convex(reach[:-1], is_tip, hull)[::sign]
        sides.append((corners, sign * reach[corners]))
    corners, x = (np.concatenate(column) for column in zip(*sides, strict=True))
    order = np.argsort(hull[corners], kind="stable")
    corners = corners[order]
    return hull[corners], x[order], corners - (end - levels)[hull[corners]]


def _convex(reach: Array, is_tip: Mask, chain: Array) -> Array:
    """The positions at which chains of values bulge outwards, found by dropping dents until none is left."""
    kept = is_tip.copy()
    kept[1:-1] |= np.diff(reach, 2) < 0
    active = np.flatnonzero(kept)
    while active.size:
        rise, run = np.diff(reach[active]), np.diff(active)
        dents = active[1:-1][rise[:-1] * run[1:] <= rise[1:] * run[:-1]]
        dents = dents[~is_tip[dents]]
        kept[dents] = False
        dented = np.zeros(chain[-1] + 1, bool)
        dented[chain[dents]] = True
        active = active[kept[active] & dented[chain[active]]]
    return np.flatnonzero(kept)


def _calipers(hull: Array, x: Array, y: Array) -> Array:
    """The sides of the smallest rectangle around each hull. One of its sides lies along an edge of the hull."""
    starts = np.flatnonzero(np.diff(hull, prepend=-1))
    following = np.arange(1, len(hull) + 1)
    following[np.append(starts[1:], len(hull)) - 1] = starts
    dx, dy = x[following] - x, y[following] - y
    # Each hull's edges turn steadily through (0, 2 pi], so a search by direction finds the farthest corner.
    direction = np.pi - np.arctan2(dy, -dx)
    direction[following == starts[hull]] = 2 * np.pi
    offset = hull * 8.0
    keys = offset + direction
    ahead, opposite, behind = (
        np.searchsorted(keys, offset + (direction + turn * np.pi / 2) % (2 * np.pi)) for turn in (1, 2, 3)
    )
    norm = np.hypot(dx, dy)
    along = ((x[ahead] - x[behind]) * dx + (y[ahead] - y[behind]) * dy) / norm
    aside = ((y[opposite] - y) * dx - (x[opposite] - x) * dy) / norm
    area = along * aside
    smallest = np.minimum.reduceat(area, starts)
    width = np.minimum.reduceat(np.where(area <= smallest[hull] * (1 + TIE), np.minimum(along, aside), np.inf), starts)
    return np.stack([width, smallest / width])
