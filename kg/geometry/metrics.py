"""Metres and square metres of geometries in any CRS, on the WGS 84 ellipsoid."""

from functools import lru_cache, partial
from math import inf
from typing import Any

import numpy as np
import shapely
from pyproj import Geod, Proj

from kgseg.kg.geometry import ground
from kgseg.kg.geometry.literals import Located, densified
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError

_ELLIPSOID = Geod(ellps="WGS84")


def area(located: Located) -> float:
    if isinstance(located.frame, Grid):
        return float(located.shape.area * _unit(located.frame) ** 2)
    return float(shapely.area(shapely.transform(_degrees(located), _equal_area(), interleaved=False)))


def length(located: Located) -> float:
    """Along a line, or around a polygon and its holes."""
    if isinstance(located.frame, Grid):
        return float(located.shape.length * _unit(located.frame))
    parts = shapely.get_parts(shapely.get_parts(_degrees(located)))
    lines = [*shapely.get_rings(parts), *parts[shapely.get_dimensions(parts) == 1]]
    return float(sum(_ELLIPSOID.line_length(*shapely.get_coordinates(line).T) for line in lines))


def distance(one: Located, other: Located) -> float:
    """Between the nearest points. Two maps with no georeference are infinitely far apart."""
    if are_worlds_apart(one, other):
        return inf
    if one.shape.is_empty or other.shape.is_empty:
        raise InputError("an empty geometry has no distance. Filter with !geof:isEmpty first")
    if isinstance(one.frame, Grid):
        return float(shapely.distance(one.shape, other.within(one.frame)) * _unit(one.frame))
    centre = _centre(one)
    # Unlike `distance`, this uses the index of a prepared first geometry, so the larger one goes first.
    pair = sorted((_flat(one, centre), _flat(other, centre)), key=shapely.get_num_coordinates, reverse=True)
    shapely.prepare(pair[0])
    start, end = shapely.get_coordinates(shapely.shortest_line(*pair)).tolist()
    to_degrees = partial(_plane(centre), inverse=True)
    return float(_ELLIPSOID.inv(*to_degrees(*start), *to_degrees(*end))[2])


def buffer(located: Located, metres: float) -> Located:
    if located.shape.is_empty:
        return located
    if isinstance(located.frame, Grid):
        return Located(located.shape.buffer(metres / _unit(located.frame)), located.frame, located.srs)
    centre = _centre(located)

    def to_degrees(x: Array, y: Array) -> Any:
        return _plane(centre)(x, y, inverse=True)

    grown = shapely.segmentize(_flat(located, centre).buffer(metres), 1000)
    return Located(shapely.transform(grown, to_degrees, interleaved=False), ground.CRS84, located.srs)


def are_worlds_apart(one: Located, other: Located) -> bool:
    return isinstance(one.frame, Grid) and isinstance(other.frame, Grid) and one.frame != other.frame


def _unit(grid: Grid) -> float:
    """Metres in one unit of the coordinates of a map that is not on the earth."""
    if not ground.scale_of(grid).is_known:
        raise InputError(f"{grid.name} has no scale, so nothing in it has a size in metres. Reason with --pixel-size")
    return float(ground.scale_of(grid).samples.flat[0] / np.hypot(grid.transform[0], grid.transform[3]))


def _degrees(located: Located) -> Any:
    is_coarse = located.frame == ground.CRS84 and not located.is_traced
    return densified(located) if is_coarse else located.within(ground.CRS84)


def _centre(located: Located) -> tuple[float, float]:
    """In whole degrees, so that neighbours share a plane. That costs 3 parts in 100,000 of a buffer's radius."""
    if "centre" not in located.copies:
        west, south, east, north = located.within(ground.CRS84).bounds
        longitude = (west + east) / 2 if east - west < 180 else 180
        located.copies["centre"] = round(longitude), round((south + north) / 2)
    longitude, latitude = located.copies["centre"]
    return longitude, latitude


def _flat(located: Located, centre: tuple[float, float]) -> Any:
    if centre not in located.copies:
        located.copies[centre] = shapely.transform(_degrees(located), _plane(centre), interleaved=False)
    return located.copies[centre]


@lru_cache(maxsize=256)
def _plane(centre: tuple[float, float]) -> Proj:
    return Proj(proj="aeqd", lon_0=centre[0], lat_0=centre[1], ellps="WGS84")


@lru_cache(maxsize=1)
def _equal_area() -> Proj:
    return Proj(proj="cea", ellps="WGS84")
