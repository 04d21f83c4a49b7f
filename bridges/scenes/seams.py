"""The tallies of a map's tiles as one. Tiles span the map's width, so pieces keep the order in which they begin."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kgseg.bridges.scenes.contacts import find_borders, merged
from kgseg.bridges.scenes.rectangles import rectangle_sides
from kgseg.bridges.scenes.spans import Spans
from kgseg.bridges.scenes.tallies import Tally
from kgseg.kg.components import first_connected
from kgseg.kg.geometry.ground import Scale
from kgseg.kg.scene import Array


def seam_reach(tally: Tally, spans: Spans) -> Array:
    """The `Spans.reach` of the regions that may go on in another tile, which is enough to find their hulls."""
    is_open = np.zeros(spans.count, bool)
    is_open[tally.outer_rows] = True
    return spans.reach(is_open & tally.is_region).astype(np.int32)


def joined(
    tallies: Sequence[Tally], reaches: Sequence[Array], tiles: Sequence[slice], scale: Scale
) -> tuple[Tally, list[Array]]:
    """The tally that one pass over all the rows would give, and for each tile the new numbers of its pieces."""
    piece, first = _connected(tallies)
    numbers = np.split(piece, np.cumsum([len(tally.label) for tally in tallies[:-1]], dtype=np.intp))
    outer_rows = [own[tally.outer_rows] for own, tally in zip(numbers, tallies, strict=True)]
    above = [own[tally.above] for own, tally in zip(numbers, tallies, strict=True)]
    borders = [tally.borders.renumbered(own) for own, tally in zip(numbers, tallies, strict=True)]
    for index in range(1, len(tallies)):
        seam = np.stack([outer_rows[index - 1][1], outer_rows[index][0]])
        borders.append(find_borders(seam, tiles[index].start, scale))
        beginners, columns = np.unique(tallies[index].outer_rows[0], return_index=True)
        above[index][beginners] = seam[0, columns]

    def combined(operation: np.ufunc, columns: list[Array]) -> Array:
        values = np.concatenate(columns)
        result: Array = values[first]
        operation.at(result, np.delete(piece, first), np.delete(values, first, axis=0))
        return result

    sums = {name: combined(np.add, [tally.sums[name] for tally in tallies]) for name in tallies[0].sums}
    corners = combined(np.minimum, [tally.bounds[:, :2] for tally in tallies])
    bounds = np.hstack([corners, combined(np.maximum, [tally.bounds[:, 2:] for tally in tallies])])
    sides = np.concatenate([tally.sides for tally in tallies])[first]
    owner = np.concatenate([own[reach[0]] for own, reach in zip(numbers, reaches, strict=True)])
    _, row, left, right = np.concatenate(reaches, axis=1)
    crossing, begins, owner = np.unique(owner, return_index=True, return_inverse=True)
    outline, everyone = Spans(row, left, right - left, owner, begins), np.ones(len(crossing), bool)
    sides[crossing] = rectangle_sides(outline, bounds[crossing], sums["pixels"][crossing], everyone, scale)

    label = np.concatenate([tally.label for tally in tallies])[first]
    frame = np.stack([outer_rows[0][0], outer_rows[-1][1]])
    return Tally(label, np.concatenate(above)[first], bounds, sides, sums, merged(borders), frame), numbers


def _connected(tallies: Sequence[Tally]) -> tuple[Array, Array]:
    """Taking the pieces of all tiles end to end: which whole piece each is part of, and the first part of each."""
    offsets = np.cumsum([0, *(len(tally.label) for tally in tallies)])
    # The outside of every tile is one piece.
    links = [np.stack([np.zeros_like(offsets[:-1]), offsets[:-1]])]
    for index, (upper, lower) in enumerate(pairwise(tallies)):
        seam = np.stack([upper.outer_rows[1], lower.outer_rows[0]])[:, 1:-1]
        seam = seam[:, (upper.label[seam[0]] == lower.label[seam[1]]) & np.diff(seam, prepend=0).any(axis=0)]
        links.append(seam + offsets[index : index + 2, None])
    root = first_connected(offsets[-1], *np.concatenate(links, axis=1))
    is_first = root == np.arange(len(root))
    return (np.cumsum(is_first, dtype=np.int32) - 1)[root], np.flatnonzero(is_first)
