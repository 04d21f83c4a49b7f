"""The geometry of a graph's individuals. A region's polygon is traced from the raster when first asked for."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from kgseg.kg.footprint import Footprint
from kgseg.kg.geometry.ground import is_on_earth, to_crs84, to_map
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Scene
from kgseg.kg.triples import TYPE, row_nodes, statements
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Ontology
from kgseg.ontology.roles import data_subproperties
from kgseg.ontology.vocabulary import GEO, RUN, SF

AS_WKT, WKT_LITERAL = GEO + "asWKT", GEO + "wktLiteral"
# The datatype of a literal that holds a row's number in the place of its WKT.
DEFERRED_WKT = RUN + "deferredWKT"
# Decimal places of a written coordinate: a tenth of a millimetre in degrees.
PRECISION = 9
# What setting up one window costs, in pixels of a whole map traced in the same time.
_WINDOW_COST = 20_000

_LINKS = (GEO + "hasGeometry", GEO + "hasDefaultGeometry")
_CLASSES = (GEO + "Geometry", GEO + "SpatialObject", SF + "Geometry")
_FORMS = ("Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection")
GEOMETRY_TERMS = (*_LINKS, *_CLASSES, *(SF + form for form in _FORMS), AS_WKT, WKT_LITERAL)


class Geometries:
    def __init__(self, maps: Sequence[Grid], scene: Scene, region_ids: Callable[[int], Array]) -> None:
        self.maps, self._scene, self._region_ids = maps, scene, lru_cache(maxsize=4)(region_ids)
        self._shapes = np.full(len(scene), None, object)
        for row, shape in scene.geometries.items():
            self._shapes[row] = shape
        self.exists = np.arange(len(scene)) < scene.region_count
        self.exists[list(scene.geometries)] = True
        # A layer's features are in the coordinates of the first map.
        self.map_index = np.maximum(scene.map_index, 0)
        self._is_traced = np.zeros(scene.region_count, bool)
        self._spent: Counter[int] = Counter()
        # Where each written literal came from, so that functions can go back to the exact coordinates.
        self.rows_by_wkt: dict[str, int] = {}

    def own_crs(self, map_index: int) -> str:
        """The IRI for the coordinates of a map that is not georeferenced."""
        return f"{RUN}pixels{map_index + 1 if len(self.maps) > 1 else ''}"

    def native(self, rows: Array) -> Array:
        """Shapely geometries, each in the coordinates of its map."""
        regions = rows[rows < self._scene.region_count]
        missing = regions[~self._is_traced[regions]]
        for index, here in self._by_map(missing) if len(missing) else ():
            self._trace(index, missing[here])
        return np.asarray(self._shapes[rows])

    def published(self, rows: Array) -> Array:
        """The same in longitude and latitude, where their map is on the earth."""
        shapes = self.native(rows)
        for index, here in self._by_map(rows):
            if is_on_earth(self.maps[index]):
                shapes[here] = to_crs84(shapes[here], self.maps[index])
        return shapes

    def wkt(self, rows: Array) -> Array:
        """The text of each row's geo:wktLiteral."""
        import shapely

        texts: Array = shapely.to_wkt(self.published(rows), rounding_precision=PRECISION, output_dimension=2)
        for index, here in self._by_map(rows):
            if not is_on_earth(self.maps[index]):
                texts[here] = f"<{self.own_crs(index)}> " + texts[here]
        self.rows_by_wkt.update(zip(texts, rows.tolist(), strict=True))
        return texts

    def triples(self, footprint: Footprint, rows: Array, ontology: Ontology, are_described: bool) -> Iterator[str]:
        """The links from these rows to their geometries, and with `are_described`, the geometries' own triples."""
        rows = rows[self.exists[rows]]
        for predicate in filter(footprint.has, _LINKS):
            yield statements(row_nodes(rows), predicate, row_nodes(rows, "g"))
        if not are_described:
            return
        for iri in filter(footprint.has_class, _CLASSES):
            yield statements(row_nodes(rows, "g"), TYPE, f"<{iri}>")
        if wanted := [form for form in _FORMS if footprint.has_class(SF + form)]:
            forms = np.full(len(self._scene), "Polygon", object)
            forms[list(self._scene.geometries)] = [shape.geom_type for shape in self._scene.geometries.values()]
            yield from (statements(row_nodes(rows[forms[rows] == f], "g"), TYPE, f"<{SF}{f}>") for f in wanted)
        for predicate in filter(footprint.has, dict.fromkeys((AS_WKT, *ontology.terms.get("DataProperty", ())))):
            if predicate == AS_WKT and footprint.defers_wkt:
                yield statements(row_nodes(rows, "g"), AS_WKT, (f'"{r}"^^<{DEFERRED_WKT}>' for r in rows.tolist()))
            elif AS_WKT in (predicate, *data_subproperties(ontology, predicate)):
                yield statements(row_nodes(rows, "g"), predicate, (f'"{t}"^^<{WKT_LITERAL}>' for t in self.wkt(rows)))

    def _trace(self, index: int, rows: Array) -> None:
        """Trace a few regions in their own windows, and the whole map once that would have cost less."""
        from kgseg.kg.geometry.outlines import outlines

        grid, (top, left, bottom, right) = self.maps[index], self._scene.bounds[rows].T.astype(int)
        self._spent[index] += int(((bottom - top) * (right - left) + _WINDOW_COST).sum())
        if self._spent[index] > grid.height * grid.width / 4:
            rows = np.flatnonzero(self.map_index[: self._scene.region_count] == index)
            self._shapes[rows] = outlines(self._region_ids(index), grid)
        else:
            self._shapes[rows] = [_outline(self._region_ids(index), r + 1, self._scene.bounds[r], grid) for r in rows]
        self._is_traced[rows] = True

    def _by_map(self, rows: Array) -> Iterator[tuple[int, Array]]:
        indices = self.map_index[rows]
        return ((index, np.flatnonzero(indices == index)) for index in np.unique(indices).tolist())


def _outline(region_ids: Array, region: int, bounds: Array, grid: Grid) -> Any:
    """One region's polygon, vertex for vertex as in the whole map: a margin of one pixel shows every junction."""
    import shapely

    from kgseg.kg.geometry.outlines import outlines

    top, left = np.maximum(bounds[:2].astype(int) - 1, 0)
    window = region_ids[top : bounds[2] + 1, left : bounds[3] + 1]
    a, b, _, d, e, _ = grid.transform
    flip = np.sign(a * e - b * d)  # Rings turn with the handedness of the grid.
    polygons = outlines(window, replace(grid, transform=(1, 0, left, 0, flip, flip * top)))
    polygon = polygons[np.searchsorted(np.unique(window[window > 0]), region)]
    return shapely.transform(polygon, lambda columns, rows: to_map(grid, columns, rows * flip), interleaved=False)


def read_region_ids(path: Path) -> Array:
    import rasterio

    try:
        quietly = warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning)
        with quietly, rasterio.open(path) as raster:
            return np.asarray(raster.read(1))
    except rasterio.errors.RasterioIOError:
        raise InputError(f"{path} is missing or damaged, and geometry comes from it. Run kgseg reason again.") from None
