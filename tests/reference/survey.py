"""Regions, their relations and their measurements, by flood fill and shapely."""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import shapely

PIXEL = 1.5


@dataclass
class Region:
    label: int
    pixel: tuple[int, int]
    shape: shapely.Polygon
    is_cut: bool
    # By the local name of the data property. A value is exact, and a bound is what the whole has at least.
    values: dict
    bounds: dict


@dataclass
class Survey:
    regions: list[Region]
    touching: set[tuple[int, int]]
    enclosed: set[tuple[int, int]]

    def shared_length(self, one, other):
        return self.regions[one].shape.intersection(self.regions[other].shape).length * PIXEL


def survey(labels, heights=None):
    pieces = list(_flood_fill(labels))
    shapes = [shapely.union_all([shapely.box(c, r, c + 1, r + 1) for r, c in piece]) for piece in pieces]
    rim = shapely.union_all(shapes).boundary
    regions = []
    for piece, shape in zip(pieces, shapes, strict=True):
        sizes = {"hasPixelCount": len(piece), "hasArea": shape.area * PIXEL**2, "hasPerimeter": shape.length * PIXEL}
        is_cut = bool(shape.intersects(rim))
        values = {} if is_cut else sizes | {"hasCompactness": round(4 * math.pi * shape.area / shape.length**2, 4)}
        bounds = sizes | {"hasCompactness": 0} if is_cut else {}
        measured = [] if heights is None else [float(heights[at]) for at in piece if not np.isnan(heights[at])]
        if measured:
            values["hasMeanHeight"] = round(sum(measured) / len(measured), 3)
        regions.append(Region(int(labels[piece[0]]), piece[0], shape, is_cut, values, bounds))
    touching = {(a, b) for a, b in permutations(range(len(shapes)), 2) if shapes[a].intersects(shapes[b])}
    holes = [[shapely.Polygon(ring) for ring in shape.interiors] for shape in shapes]
    enclosed = {(a, b) for a, b in touching if any(hole.covers(shapes[a]) for hole in holes[b])}
    return Survey(regions, touching, enclosed)


def _flood_fill(labels):
    left = {at for at, label in np.ndenumerate(labels) if label >= 0}
    while left:
        piece = [min(left)]
        left.remove(piece[0])
        for row, column in piece:
            for at in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if at in left and labels[at] == labels[piece[0]]:
                    left.remove(at)
                    piece.append(at)
        yield piece
