"""True metres on the ground, and longitude and latitude, for a grid in any CRS."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from pyproj import CRS, Transformer

CRS84 = "OGC:CRS84"
# Naming no datum spares the search for a shift, which no length depends on.
GEOCENTRIC = "+proj=geocent +ellps=WGS84"
# A projection that errs by less is taken at its word, as a surveyor would: 40 pixels of 0.5 m are 10 m².
NOMINAL_TOLERANCE = 0.01
LATTICE = 129


@dataclass(frozen=True)
class Scale:
    """The size of pixels on the ground, sampled on a lattice over the grid. One sample means that all are alike."""

    # 3 x rows x columns. One step to the right is (across, 0) metres, and one step down is (skew, down).
    samples: Array
    height: int
    width: int
    # False with no georeference and no pixel size: proportions hold, but the unit is not the metre.
    is_known: bool = True

    @property
    def is_uniform(self) -> bool:
        return self.samples.size == 3

    def at(self, rows: Array, columns: Array) -> Array:
        """Across, skew and down at these pixel coordinates; three plain numbers if the scale is uniform."""
        if self.is_uniform:
            return self.samples.ravel()
        y, x = _lattice_position(rows, self.height), _lattice_position(columns, self.width)
        top, left = y.astype(np.intp), x.astype(np.intp)
        y, x, flat, corner = y - top, x - left, self.samples.reshape(3, -1), top * LATTICE + left
        upper, lower = (
            flat.take(at, axis=1) * (1 - x) + flat.take(at + 1, axis=1) * x for at in (corner, corner + LATTICE)
        )
        return np.asarray(upper * (1 - y) + lower * y)

    def rounded(self, values: Array) -> Array:
        """Measurements without their float noise, and with no more digits than an interpolated scale supports."""
        return np.round(values, 6) if self.is_uniform else _significant(values, 6)


@lru_cache(maxsize=64)
def scale_of(grid: Grid) -> Scale:
    """How large the pixels of a grid are."""
    a, b, _, d, e, _ = grid.transform
    nominal = _steps(np.array([[[a, d, 0]]]), np.array([[[b, e, 0]]]))
    if grid.crs is None:
        factor = grid.pixel_size / np.sqrt(abs(a * e - b * d)) if grid.pixel_size else 1
        return Scale(_significant(nominal * factor, 9), grid.height, grid.width, grid.pixel_size is not None)
    crs = _crs(grid.crs)
    nominal = _significant(nominal * crs.axis_info[0].unit_conversion_factor, 9)
    if crs.geodetic_crs is None or (_is_survey_grid(grid.crs) and _agrees(nominal, _sampled(grid, 3))):
        return Scale(nominal, grid.height, grid.width)
    return Scale(_sampled(grid, LATTICE), grid.height, grid.width)


def is_on_earth(grid: Grid) -> bool:
    """Whether the grid's coordinates can be turned into longitude and latitude."""
    return grid.crs is not None and _crs(grid.crs).geodetic_crs is not None


def to_map(grid: Grid, columns: Array, rows: Array) -> tuple[Array, Array]:
    """The map coordinates of pixel coordinates, in which (0, 0) is the outer corner of the first pixel."""
    a, b, c, d, e, f = grid.transform
    return a * columns + b * rows + c, d * columns + e * rows + f


def to_pixels(grid: Grid, x: Array, y: Array) -> tuple[Array, Array]:
    """The column and row of map coordinates, with their fractions."""
    a, b, c, d, e, f = grid.transform
    determinant = a * e - b * d
    return (e * (x - c) - b * (y - f)) / determinant, (a * (y - f) - d * (x - c)) / determinant


def reprojected(geometries: Array, source: str, target: str) -> Array:
    """Shapely geometries in another CRS. Easting or longitude comes first in both."""
    import shapely

    if _crs(source).equals(_crs(target), ignore_axis_order=True):
        return geometries
    moved: Array = shapely.transform(geometries, _transformer(source, target).transform, interleaved=False)
    return moved


def to_crs84(geometries: Array, grid: Grid) -> Array:
    """Geometries in map coordinates as longitude and latitude. The grid must be on the earth."""
    return reprojected(geometries, str(grid.crs), CRS84)


def areas(geometries: Array, grid: Grid) -> Array:
    """Square metres of geometries in map coordinates; NaN if the scale is unknown."""
    import shapely

    scale = scale_of(grid)
    if not scale.is_known:
        return np.full(len(geometries), np.nan)
    if scale.is_uniform:
        return scale.rounded(shapely.area(_flattened(geometries, grid)))
    # EPSG:6933 is an equal-area projection of the whole ellipsoid.
    return scale.rounded(shapely.area(reprojected(_densified(geometries, grid), str(grid.crs), "EPSG:6933")))


def lengths(geometries: Array, grid: Grid) -> Array:
    """Metres along lines, or around polygons and their holes, in map coordinates; NaN if the scale is unknown."""
    import shapely

    scale = scale_of(grid)
    if not scale.is_known:
        return np.full(len(geometries), np.nan)
    if scale.is_uniform:
        return scale.rounded(shapely.length(_flattened(geometries, grid)))
    parts, owner = shapely.get_parts(_densified(geometries, grid), return_index=True)
    lines = np.where(shapely.get_dimensions(parts) == 2, shapely.boundary(parts), parts)
    lines, part = shapely.get_parts(lines, return_index=True)
    points, line = shapely.get_coordinates(lines, return_index=True)
    steps = np.linalg.norm(np.diff(_geocentric(grid, *points.T), axis=0), axis=1) * (line[1:] == line[:-1])
    return scale.rounded(np.bincount(owner[part[line[1:]]], steps, len(geometries)).astype(float))


@lru_cache(maxsize=16)
def _crs(text: str) -> "CRS":
    from pyproj import CRS

    crs = CRS.from_user_input(text)
    return crs.sub_crs_list[0] if crs.is_compound else crs


@lru_cache(maxsize=16)
def _transformer(source: str, target: str) -> "Transformer":
    from pyproj import Transformer

    return Transformer.from_crs(_crs(source), _crs(target), always_xy=True)


@lru_cache(maxsize=16)
def _is_survey_grid(crs: str) -> bool:
    """Web Mercator is true nowhere, not even on the equator."""
    return _crs(crs).is_projected and "Pseudo Mercator" not in _crs(crs).to_wkt()


def _geocentric(grid: Grid, x: Array, y: Array) -> Array:
    return np.stack(_transformer(str(grid.crs), GEOCENTRIC).transform(x, y, np.zeros_like(x)), axis=-1)


def _sampled(grid: Grid, count: int) -> Array:
    """The true scale at count x count points, from corner to corner."""
    columns, rows = np.meshgrid(np.linspace(0, grid.width, count), np.linspace(0, grid.height, count))
    # Short steps to either side, which stay on the grid since it may end at a pole.
    sides = np.array([-0.125, 0.125])[:, None, None]
    x, y = np.clip(columns + sides, 0, grid.width), np.clip(rows + sides, 0, grid.height)
    left, right = _geocentric(grid, *to_map(grid, x, rows))
    above, below = _geocentric(grid, *to_map(grid, columns, y))
    with np.errstate(invalid="ignore", divide="ignore"):
        steps = _steps((right - left) / (x[1] - x[0])[..., None], (below - above) / (y[1] - y[0])[..., None])
    # The corners of a world map can lie off the earth; they borrow the scale of the nearest sample on it.
    off_earth = ~np.isfinite(steps).all(axis=0)
    if off_earth.all():
        raise InputError(
            f"{grid.name} lies off the earth in its CRS, {_crs(str(grid.crs)).name}. Assign the right CRS."
        )
    if off_earth.any():
        from scipy.ndimage import distance_transform_edt

        steps = steps[:, *distance_transform_edt(off_earth, return_distances=False, return_indices=True)]
    return steps


def _steps(right: Array, down: Array) -> Array:
    across = np.linalg.norm(right, axis=-1)
    return np.stack(
        [across, (right * down).sum(axis=-1) / across, np.linalg.norm(np.cross(right, down), axis=-1) / across]
    )


def _agrees(nominal: Array, true: Array) -> bool:
    errors = [*(abs(true - nominal) / nominal[[0, 2, 2]]), abs(true[0] * true[2] / (nominal[0] * nominal[2]) - 1)]
    return bool(np.max(errors) < NOMINAL_TOLERANCE)


def _lattice_position(coordinates: Array, size: int) -> Array:
    position: Array = np.clip(coordinates * ((LATTICE - 1) / size), 0, LATTICE - 1 - 1e-9)
    return position


def _significant(values: Array, digits: int) -> Array:
    magnitude = np.floor(np.log10(abs(values), where=values != 0, out=np.zeros_like(values)))
    power = 10.0 ** np.clip(digits - 1 - magnitude, 0, 12)
    return np.asarray(np.round(values * power) / power)


def _flattened(geometries: Array, grid: Grid) -> Array:
    """Geometries in metres from the corner of a grid whose scale is uniform."""
    import shapely

    across, skew, down = scale_of(grid).samples.ravel()

    def in_metres(x: Array, y: Array) -> tuple[Array, Array]:
        columns, rows = to_pixels(grid, x, y)
        return columns * across + rows * skew, rows * down

    flat: Array = shapely.transform(geometries, in_metres, interleaved=False)
    return flat


def _densified(geometries: Array, grid: Grid) -> Array:
    """Geometries with a vertex about every 10 km, since an edge that is straight on the map bends on the ground."""
    import shapely

    dense: Array = shapely.segmentize(geometries, 0.1 if _crs(str(grid.crs)).is_geographic else 10_000)
    return dense
