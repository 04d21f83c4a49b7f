"""Which regions touch, along how many metres, and which lie in the holes of others."""

from dataclasses import dataclass

import numpy as np

from kgseg.bridges.scenes.spans import Pieces
from kgseg.kg.components import first_connected
from kgseg.kg.geometry.ground import Scale
from kgseg.kg.scene import Array, Mask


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


def find_contacts(pieces: Pieces, scale: Scale) -> Contacts:
    raster, count = pieces.raster, len(pieces.region)
    strips = [_survey(raster[rows.start : rows.stop + 1], rows.start, scale) for rows in pieces.strips]
    pairs, lengths, siblings = (np.concatenate(column, axis=-1) for column in zip(*strips, strict=True))
    if len(strips) > 1:
        pairs, lengths = _summed(pairs, lengths)
    first, second = pairs >> 32, pairs & 0xFFFFFFFF

    is_region = pieces.region >= 0
    perimeter = np.bincount(first, lengths, count) + np.bincount(second, lengths, count)
    is_cut = np.zeros(count, bool)
    is_cut[first[~is_region[second]]] = is_cut[second[~is_region[first]]] = True

    kept = is_region[first] & is_region[second]
    first, second, lengths = first[kept], second[kept], lengths[kept]
    host = pieces.above[first_connected(count, *siblings)]
    # An island can also reach its host's host, through a corner at which the host's outline pinches.
    encloses = (host[second] == first) | (host[host[second]] == first)
    region = pieces.region
    return Contacts(
        region[first], region[second], lengths, encloses, perimeter[is_region].astype(float), is_cut[is_region]
    )


def _survey(strip: Array, top: int, scale: Scale) -> tuple[Array, Array, Array]:
    """The touching pairs of pieces between the rows of a strip, their shared lengths, and pairs of siblings.

    Only the corners at which the upper or the lower row changes are visited. Around each lie the pixels a b
    and, below them, c d. The frame lets the rows run on into each other.
    """
    width, flat = strip.shape[1], strip.ravel()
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
        rows, columns = np.divmod(at, width)
        _, skew, down = scale.at(top + rows[upright] + 0.5, columns[upright])
        across, _, _ = scale.at(top + rows[level], columns[level] + extent / 2)
    one = np.concatenate([c[upright], b[level], a[crossing], b[crossing]])
    other = np.concatenate([d[upright], d[level], d[crossing], c[crossing]])
    lengths = np.zeros(len(one))
    lengths[: len(upright)] = np.hypot(skew, down)
    lengths[len(upright) : len(upright) + len(level)] = extent * across
    pairs, lengths = _summed(np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other), lengths)
    distinct = pairs >> 32 != pairs & 0xFFFFFFFF

    junction = np.flatnonzero((a != d) & (b != c) & ((a != b) | (c != d)) & ((a != c) | (b != d)))
    return pairs[distinct], lengths[distinct], _siblings(np.stack([pixel[junction] for pixel in (a, b, c, d)]))


def _siblings(junctions: Array) -> Array:
    """Pairs of pieces with one host: the innermost piece that separates them from the outside.

    Where three or four pieces meet they lie on a cycle of edge contacts, so all but the one that begins first have
    the same host. In the plane these pairs connect everything in one hole that no other piece encloses, and the
    host lies right above the first of them.
    """
    last = junctions.max(axis=0)
    rest = (junctions != junctions.min(axis=0)) & (junctions != last)
    return np.stack([junctions[rest], np.broadcast_to(last, junctions.shape)[rest]])


def _summed(keys: Array, weights: Array) -> tuple[Array, Array]:
    """The distinct keys, sorted, and the total weight of each."""
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts], np.add.reduceat(weights[order], starts)
