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
    numbers, first = connected([tally.label for tally in tallies], [tally.outer_rows for tally in tallies])
    piece = np.concatenate(numbers)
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


def connected(labels: Sequence[Array], outer_rows: Sequence[Array]) -> tuple[list[Array], Array]:
    """For each tile, the whole piece that each of its pieces is part of; and the first parts, counted end to end."""
    offsets = np.cumsum([0, *map(len, labels)])
    # The outside of every tile is one piece.
    links = [np.stack([np.zeros_like(offsets[:-1]), offsets[:-1]])]
    for upper, lower in pairwise(range(len(labels))):
        seam = np.stack([outer_rows[upper][1], outer_rows[lower][0]])[:, 1:-1]
        seam = seam[:, (labels[upper][seam[0]] == labels[lower][seam[1]]) & np.diff(seam, prepend=0).any(axis=0)]
        links.append(seam + offsets[[upper, lower], None])
    root = first_connected(offsets[-1], *np.concatenate(links, axis=1))
    is_first = root == np.arange(len(root))
    return np.split((np.cumsum(is_first, dtype=np.int32) - 1)[root], offsets[1:-1]), np.flatnonzero(is_first)
