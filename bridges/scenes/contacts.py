"""Which regions touch, along how many metres, and which lie in the holes of others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgseg.kg.components import first_connected
from kgseg.kg.geometry.ground import Scale
from kgseg.kg.scene import Array, Mask

# Rows of so many pixels stay in the processor's cache, and bound the memory that a noisy map takes.
CACHED_PIXELS = 2**18


@dataclass(frozen=True)
class Borders:
    """What lies between pieces."""

    # Each pair that shares an edge or a corner as one number, the lower piece in its high half. Sorted.
    pairs: Array
    lengths: Array
    # 4 x n: the pixels a b and, below them, c d around each corner at which three or four pieces meet.
    junctions: Array

    def renumbered(self, numbers: Array) -> "Borders":
        """With the pieces under other numbers, which some may share. `merged` puts the result in order."""
        pairs = _packed(numbers[self.pairs >> 32], numbers[self.pairs & 0xFFFFFFFF])
        a, b, c, d = junctions = numbers[self.junctions]
        return Borders(pairs, self.lengths, junctions[:, (a != d) & (b != c)])


@dataclass(frozen=True)
class Contacts:
    """The pairs of regions that share an edge or a corner, sorted. `source` is the one that begins first."""

    source: Array
    target: Array
    length: Array
    # Whether the target lies in a hole of the source. The reverse cannot be, as a host begins before its islands.
    encloses: Mask
    # For each region.
    perimeter: Array
    is_cut: Mask


def find_borders(pieces: Array, top: int, scale: Scale) -> Borders:
    """The borders in a framed raster of pieces, from below its first row on. Its second row is the map's row `top`."""
    step = max(CACHED_PIXELS // pieces.shape[1], 1)
    starts = range(0, max(len(pieces) - 1, 1), step)
    parts = [_borders(pieces[start : start + step + 1], top + start, scale) for start in starts]
    return parts[0] if len(parts) == 1 else merged(parts)


def merged(parts: Sequence[Borders]) -> Borders:
    pairs, lengths = np.concatenate([part.pairs for part in parts]), np.concatenate([part.lengths for part in parts])
    return Borders(*_summed(pairs, lengths), np.concatenate([part.junctions for part in parts], axis=1))


def find_contacts(borders: Borders, is_region: Mask, above: Array) -> Contacts:
    """From the borders of a whole map, and for each piece the one above its first pixel."""
    first, second, lengths, count = borders.pairs >> 32, borders.pairs & 0xFFFFFFFF, borders.lengths, len(is_region)
    perimeter = np.bincount(first, lengths, count) + np.bincount(second, lengths, count)
    is_cut = np.zeros(count, bool)
    is_cut[first[~is_region[second]]] = is_cut[second[~is_region[first]]] = True

    kept = is_region[first] & is_region[second]
    first, second, lengths = first[kept], second[kept], lengths[kept]
    host = above[first_connected(count, *_siblings(borders.junctions))]
    # An island can also reach its host's host, through a corner at which the host's outline pinches.
    encloses = (host[second] == first) | (host[host[second]] == first)
    region = np.cumsum(is_region) - 1
    return Contacts(
        region[first], region[second], lengths, encloses, perimeter[is_region].astype(float), is_cut[is_region]
    )


def _borders(rows: Array, top: int, scale: Scale) -> Borders:
    """Only the corners at which the upper or the lower row changes are visited.

    Around each lie the pixels a b and, below them, c d. The frame lets the rows run on into each other.
    """
    width, flat = rows.shape[1], rows.ravel()
    changes = flat[1:] != flat[:-1]
    at = np.flatnonzero(changes[:-width] | changes[width:])
    a, b, c, d = flat[at], flat[1:][at], flat[width:][at], flat[width + 1 :][at]
    upright, level = np.flatnonzero(c != d), np.flatnonzero(b != d)
    crossing = np.flatnonzero((a != b) & (c != d) & (a != c) & (b != d))

    # An edge between b and d runs up to the next corner.
    extent = at[level + 1] - at[level]
    if scale.is_uniform:
        across, skew, down = scale.samples.ravel()
    else:
        row, column = np.divmod(at, width)
        _, skew, down = scale.at(top + row[upright] + 0.5, column[upright])
        across, _, _ = scale.at(top + row[level], column[level] + extent / 2)
    one = np.concatenate([c[upright], b[level], a[crossing], b[crossing]])
    other = np.concatenate([d[upright], d[level], d[crossing], c[crossing]])
    lengths = np.zeros(len(one))
    lengths[: len(upright)] = np.hypot(skew, down)
    lengths[len(upright) : len(upright) + len(level)] = extent * across

    junction = np.flatnonzero((a != d) & (b != c) & ((a != b) | (c != d)) & ((a != c) | (b != d)))
    return Borders(*_summed(_packed(one, other), lengths), np.stack([pixel[junction] for pixel in (a, b, c, d)]))


def _siblings(junctions: Array) -> Array:
    """Pairs of pieces with one host: the innermost piece that separates them from the outside.

    Where three or four pieces meet they lie on a cycle of edge contacts, so all but the one that begins first have
    the same host. In the plane these pairs connect everything in one hole that no other piece encloses, and the
    host lies right above the first of them.
    """
    last = junctions.max(axis=0)
    rest = (junctions != junctions.min(axis=0)) & (junctions != last)
    return np.stack([junctions[rest], np.broadcast_to(last, junctions.shape)[rest]])


def _packed(one: Array, other: Array) -> Array:
    return np.asarray(np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other))


def _summed(pairs: Array, lengths: Array) -> tuple[Array, Array]:
    """The distinct pairs of two different pieces, sorted, and the total length of each."""
    order = np.argsort(pairs)
    pairs = pairs[order]
    starts = np.flatnonzero(np.diff(pairs, prepend=-1))
    pairs, lengths = pairs[starts], np.add.reduceat(lengths[order], starts)
    distinct = pairs >> 32 != pairs & 0xFFFFFFFF
    return pairs[distinct], lengths[distinct]
