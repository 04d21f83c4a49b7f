"""Polygons with a class field, drawn as a label raster."""

import math
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS
from rasterio.features import rasterize

from kgseg.bridges.files.alignment import bounds_of, no_overlap
from kgseg.bridges.files.rasters import MAX_PIXELS, check_pixel_size
from kgseg.bridges.files.vectors import Features
from kgseg.kg.geometry.ground import scale_of
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import IGNORE, Legend, legend_value
from kgseg.ontology.model import local_name

# With no pixel size given, the longer side of the layer gets at most this many pixels.
DEFAULT_SIDE = 4000


def grid_around(features: Features, pixel_size: float | None) -> tuple[Grid, list[str]]:
    """A grid that covers the features, and a remark on its pixel size if the user chose none."""
    check_pixel_size(pixel_size)
    west, south, east, north = map(float, shapely.total_bounds(features.geometries))
    crs = CRS.from_user_input(features.crs).to_wkt() if features.crs else None
    # The metres per map unit at the centre, from a pixel small enough to be flat in degrees too.
    unit = 2**-10
    probe = Grid(features.path.name, 1, 1, (unit, 0, (west + east) / 2, 0, -unit, (south + north) / 2), crs)
    across, _, down = (float(step) / unit for step in scale_of(probe).samples[:, 0, 0])
    across, down = float(f"{across:.8g}"), float(f"{down:.8g}")
    size = pixel_size or _round_up(max((east - west) * across, (north - south) * down) / DEFAULT_SIDE)
    step_x, step_y = size / across, size / down
    width, height = (max(math.ceil(extent - 1e-6), 1) for extent in ((east - west) / step_x, (north - south) / step_y))
    if width * height > MAX_PIXELS:
        raise InputError(f"{features.path} would take {width:,} x {height:,} pixels. Give a larger --pixel-size.")
    grid = Grid(
        features.path.name, height, width, (step_x, 0, west, 0, -step_y, north), crs, None if crs else pixel_size
    )
    chosen = f"{features.path} is drawn with pixels of {size:g} {'m' if crs else 'units'}; --pixel-size sets another."
    return grid, [] if pixel_size else [chosen]


def draw_polygons(
    features: Features, field: str | None, grid: Grid, legend: Legend, background: int | str | None
) -> tuple[Array, Array, list[str]]:
    """The class index and the feature id (else -1) of each pixel, and warnings. Smaller polygons lie on top."""
    path, geometries = features.path, features.geometries
    values = features.field(field)
    is_polygon = shapely.area(geometries) > 0
    if not is_polygon.any():
        raise InputError(f"{path} has no polygons. Buffer its points or lines, or give it with --layer.")
    frame = shapely.box(*bounds_of(grid))
    drawn = np.flatnonzero(is_polygon & shapely.intersects(geometries, frame))
    if not drawn.size:
        raise no_overlap(path, grid)
    drawn = drawn[np.argsort(-shapely.area(geometries[drawn]), kind="stable")]
    keys = ["" if value is None or value != value else legend_value(str(value)) for value in values[drawn].tolist()]
    classes = np.array([*_classes(keys, legend, path), _background(background, legend)], np.int16)
    shapes = [(polygon.__geo_interface__, position) for position, polygon in enumerate(geometries[drawn])]
    top, bottom = _burn(shapes, grid), _burn(shapes[::-1], grid)
    labels, ids = classes[top], features.ids[drawn]

    covers = labels != classes[bottom]
    is_lost = np.bincount(top[top >= 0], minlength=len(drawn)) == 0
    problems = {
        "are not polygons, and are left out": features.ids[~is_polygon],
        f"have no {field}, and are ignored": ids[[key == "" for key in keys]],
        f"overlap a polygon of another class on {covers.sum():,} pixels, where the smaller one counts": ids[
            np.union1d(top[covers], bottom[covers])
        ],
        "are lost, being covered by others or too small for a pixel": ids[
            is_lost & shapely.covered_by(geometries[drawn], frame)
        ],
    }
    warnings = [
        f"{path} has features that {problem}. Their ids: {_listed(which)}."
        for problem, which in problems.items()
        if which.size
    ]
    return labels, np.append(ids, -1)[top], warnings


def _burn(shapes: list[tuple[object, int]], grid: Grid) -> Array:
    size, transform = (grid.height, grid.width), Affine(*grid.transform)
    return np.asarray(rasterize(shapes, size, fill=-1, transform=transform, dtype="int32"))


def _class_table(legend: Legend) -> dict[int | str, int]:
    """A field may hold the legend's values, or spell out its classes."""
    spellings = (map(local_name, legend.classes), legend.classes, legend.names)
    named = {legend_value(name): index for names in spellings for index, name in enumerate(names)}
    return named | legend.values | {"": IGNORE}


def _classes(keys: list[int | str], legend: Legend, path: Path) -> list[int]:
    table = _class_table(legend)
    if unlisted := [key for key in dict.fromkeys(keys) if key not in table]:
        others = f" Nor does it list {', '.join(map(repr, unlisted[1:9]))}." if unlisted[1:] else ""
        raise InputError(
            f"{path} has value {unlisted[0]!r} ({keys.count(unlisted[0]):,} features), which {legend.source} does not "
            f"list.{others}\nAdd a row for {unlisted[0]!r}, or leave its class empty to ignore it."
        )
    return [table[key] for key in keys]


def _background(background: int | str | None, legend: Legend) -> int:
    table, text = _class_table(legend), "" if background is None else str(background)
    for key in (legend_value(text), legend_value(local_name(text))):
        if key in table:
            return table[key]
    raise InputError(f"The background {background} is not in {legend.source}. Name one of: {', '.join(legend.names)}.")


def _listed(ids: Array) -> str:
    more = f" and {len(ids) - 8:,} more" if len(ids) > 8 else ""
    return ", ".join(map(str, np.sort(ids)[:8])) + more


def _round_up(size: float) -> float:
    """The next of ..., 0.5, 1, 2, 5, 10, ..."""
    power = 10.0 ** math.floor(math.log10(size or 1))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= size)
