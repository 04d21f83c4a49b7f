"""Bringing a raster onto the grid of another."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from affine import Affine
from rasterio.warp import Resampling, reproject, transform_bounds
from rasterio.windows import Window

from kgseg.kg.geometry.ground import is_on_earth, reprojected, to_map, to_pixels
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError

# GDAL wants a CRS to warp in. Any one will do between two grids that have none.
_ANY_CRS = "EPSG:3857"


class NoOverlapError(InputError):
    """A file has nothing to say of a map, or of the window of it that was asked for."""


def is_placed(grid: Grid) -> bool:
    """Whether the grid has map coordinates, if only from a world file that names no CRS."""
    return grid.transform != (1, 0, 0, 0, 1, 0)


def bounds_of(grid: Grid) -> tuple[float, float, float, float]:
    """West, south, east and north, in map coordinates."""
    x, y = to_map(grid, np.array([0, 1, 1, 0]) * grid.width, np.array([0, 0, 1, 1]) * grid.height)
    return x.min(), y.min(), x.max(), y.max()


def coincide(grid: Grid, onto: Grid, path: Path) -> bool:
    """Whether two grids match pixel for pixel. Without a georeference on both, they have to."""
    same_size = (grid.height, grid.width) == (onto.height, onto.width)
    if is_placed(grid) and is_placed(onto):
        corners = np.array([[0, grid.width, 0], [0, 0, grid.height]])
        same_corners = np.allclose(to_pixels(onto, *to_map(grid, *corners)), corners, rtol=0, atol=1e-3)
        return same_size and same_corners and (grid.crs == onto.crs or len(set(_crs_pair(grid, onto))) == 1)
    if not same_size:
        raise InputError(
            f"{path} is {grid.width} x {grid.height} pixels and {onto.name} is {onto.width} x {onto.height}, "
            "with no georeference to align them by. Give both the same size, or georeference both."
        )
    return True


def check_overlap(grid: Grid, onto: Grid, path: Path) -> None:
    if not coincide(grid, onto, path):
        window_over(grid, onto, path)


def window_over(grid: Grid, onto: Grid, path: Path) -> tuple[Window, Grid]:
    """The part of a raster that is needed to fill another grid, so that a country is not read for one tile."""
    west, south, east, north = transform_bounds(*reversed(_crs_pair(grid, onto)), *bounds_of(onto))
    if west > east or not np.isfinite([west, south, east, north]).all():
        return Window(0, 0, grid.width, grid.height), grid
    columns, rows = to_pixels(grid, np.array([west, east, east, west]), np.array([south, south, north, north]))
    margin = 1 + math.ceil(max(_footprint(grid, onto)))
    left, top = max(int(columns.min()) - margin, 0), max(int(rows.min()) - margin, 0)
    width, height = (
        min(int(columns.max()) + margin, grid.width) - left,
        min(int(rows.max()) + margin, grid.height) - top,
    )
    if width <= 0 or height <= 0:
        raise no_overlap(path, onto)
    return (window := Window(left, top, width, height)), cropped(grid, window)


def cropped(grid: Grid, window: Window) -> Grid:
    (a, b, c, d, e, f), left, top = grid.transform, window.col_off, window.row_off
    shifted = (a, b, c + a * left + b * top, d, e, f + d * left + e * top)
    return replace(grid, height=window.height, width=window.width, transform=shifted)


def resampled(bands: Array, grid: Grid, onto: Grid, *, smooth: bool, nodata: float | None = None) -> Array:
    """Bands on another grid: bilinear if `smooth`, else from the nearest pixel. Outside them lies nodata, or 0."""
    source_crs, target_crs = _crs_pair(grid, onto)
    result = np.full((len(bands), onto.height, onto.width), nodata or 0, bands.dtype)
    # GDAL would guess these from the shapes of the two windows, and blur a narrow strip more than a whole map.
    scales = {name: 1 / side for name, side in zip(("XSCALE", "YSCALE"), _footprint(grid, onto), strict=True)}
    reproject(
        bands,
        result,
        src_transform=Affine(*grid.transform),
        src_crs=source_crs,
        src_nodata=nodata,
        dst_transform=Affine(*onto.transform),
        dst_crs=target_crs,
        resampling=Resampling.bilinear if smooth else Resampling.nearest,
        **scales,
    )
    return result


def no_overlap(path: Path, onto: Grid) -> InputError:
    return NoOverlapError(
        f"{path} does not overlap {onto.name}. Check that both show one place and state the right CRS."
    )


def _footprint(grid: Grid, onto: Grid) -> Array:
    """How many of the grid's columns and rows one pixel of the other covers: roughly, and at least one."""
    import shapely

    corners = to_map(onto, onto.width / 2 + np.array([0, 1, 0]), onto.height / 2 + np.array([0, 0, 1]))
    moved = shapely.get_coordinates(reprojected(shapely.points(*corners), *reversed(_crs_pair(grid, onto))))
    if not np.isfinite(moved).all():
        return np.ones(2)
    points = np.array(to_pixels(grid, *moved.T))
    return np.asarray(np.hypot(*(points[:, 1:] - points[:, :1]).T).round(1).clip(1))


def _crs_pair(grid: Grid, onto: Grid) -> tuple[str, str]:
    """A grid with no CRS, or only a local one, is taken to have the other's."""
    known = [str(side.crs) for side in (grid, onto) if is_on_earth(side)] or [_ANY_CRS]
    return known[0], known[-1]
