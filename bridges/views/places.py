"""Where regions, shadows and features lie on the sheet."""

import numpy as np
import shapely

from kgseg.bridges.scenes.topology import in_pixels
from kgseg.bridges.views.sheet import Sheet
from kgseg.kg.geometry.ground import is_on_earth, reprojected
from kgseg.kg.scene import Array


def places(sheet: Sheet, rows: Array) -> Array:
    """For each row, y and x of a point inside, then top, left, bottom and right. NaN for what has no place."""
    scene, found = sheet.run.scene, np.full((len(rows), 6), np.nan)
    is_region = rows < scene.region_count
    regions = rows[is_region]
    corners = np.tile(sheet.boxes[scene.map_index[regions], :2], 3)
    found[is_region] = np.hstack([scene.anchor[regions] + 0.5, scene.bounds[regions]]) + corners
    others = np.flatnonzero(~is_region)
    shapes = shapes_on_sheet(sheet, rows[others])
    others, shapes = others[~shapely.is_empty(shapes)], shapes[~shapely.is_empty(shapes)]
    inside = shapely.get_coordinates(shapely.point_on_surface(shapes))
    found[others] = np.hstack([inside, shapely.bounds(shapes)])[:, [1, 0, 3, 2, 5, 4]]
    return found


def shapes_on_sheet(sheet: Sheet, rows: Array) -> Array:
    """The geometries of shadows and features, cut to the maps that they lie on. Any other row's is empty."""
    run, scene = sheet.run, sheet.run.scene
    shapes = np.full(len(rows), shapely.Polygon(), object)
    natives = np.array([scene.geometries.get(row) for row in rows.tolist()], object)
    positions, indices = _on_maps(sheet, rows)
    for index in np.unique(indices).tolist():
        here, grid, first = positions[indices == index], run.maps[index], run.maps[0]
        pieces = natives[here]
        if is_on_earth(first) and is_on_earth(grid):
            # A layer's features are kept in the coordinates of the first map.
            of_layer = scene.map_index[rows[here]] < 0
            pieces[of_layer] = reprojected(pieces[of_layer], str(first.crs), str(grid.crs))
        pieces = shapely.intersection(in_pixels(pieces, grid), shapely.box(0, 0, grid.width, grid.height))
        pieces = shapely.transform(pieces, sheet.boxes[index, 1::-1].__add__)
        shapes[here] = np.where(shapely.is_empty(shapes[here]), pieces, shapely.union(shapes[here], pieces))
    return shapes


def _on_maps(sheet: Sheet, rows: Array) -> Array:
    """Pairs of a position in `rows` and a map, 2 x n. A layer's feature is on the maps of the regions that it meets."""
    scene = sheet.run.scene
    position = np.full(len(scene), -1)
    position[rows] = np.arange(len(rows))
    position[: scene.region_count] = -1
    pairs = [np.stack([position[rows], scene.map_index[rows]])]
    if (scene.map_index[rows] < 0).any():
        for links in scene.links.values():
            of_layer = scene.map_index[links.target] < 0
            pairs.append(np.stack([position[links.target[of_layer]], scene.map_index[links.source[of_layer]]]))
    joined = np.hstack(pairs)
    return np.unique(joined[:, (joined >= 0).all(axis=0)], axis=1)
