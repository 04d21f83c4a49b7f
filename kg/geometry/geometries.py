"""The geometry of a graph's individuals. A region's polygon is traced from the raster when first asked for."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from kgseg.kg.distinct import distinct
from kgseg.kg.footprint import Footprint
from kgseg.kg.geometry.ground import is_on_earth, to_crs84
from kgseg.kg.grid import Grid
from kgseg.kg.raster import Raster
from kgseg.kg.scene import Array, Mask, Scene
from kgseg.kg.triples import TYPE, row_nodes, statements
from kgseg.ontology.model import Ontology
from kgseg.ontology.roles import data_subproperties
from kgseg.ontology.vocabulary import GEO, RUN, SF

AS_WKT, WKT_LITERAL = GEO + "asWKT", GEO + "wktLiteral"
# The datatype of a literal that holds a row's number in the place of its WKT.
DEFERRED_WKT = RUN + "deferredWKT"
# Decimal places of a written coordinate: a tenth of a millimetre in degrees.
PRECISION = 9
# What setting up one window costs, in pixels of a whole map traced in the same time.
_WINDOW_COST = 60_000

GEOMETRY_LINKS = (GEO + "hasGeometry", GEO + "hasDefaultGeometry")
_CLASSES = (GEO + "Geometry", GEO + "SpatialObject", SF + "Geometry")
_FORMS = ("Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection")
GEOMETRY_TERMS = (*GEOMETRY_LINKS, *_CLASSES, *(SF + form for form in _FORMS), AS_WKT, WKT_LITERAL)


class Geometries:
    def __init__(self, maps: Sequence[Grid], scene: Scene, region_ids: Callable[[int], Raster]) -> None:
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
        missing = distinct(regions[~self._is_traced[regions]])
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

    def triples(
        self, footprint: Footprint, rows: Array, is_owner: Mask, ontology: Ontology, are_described: bool
    ) -> Iterator[str]:
        """The links from these rows to their geometries, and with `are_described`, the geometries' own triples.

        Only owners get the links and geo:asWKT.
        """
        rows = rows[self.exists[rows]]
        owners = rows[is_owner[rows]]
        for predicate in filter(footprint.has, GEOMETRY_LINKS):
            yield statements(row_nodes(owners), predicate, row_nodes(owners, "g"))
        if not are_described:
            return
        for iri in filter(footprint.has_class, _CLASSES):
            yield statements(row_nodes(rows, "g"), TYPE, f"<{iri}>")
        if wanted := [form for form in _FORMS if footprint.has_class(SF + form)]:
            forms = np.full(len(self._scene), "Polygon", object)
            forms[list(self._scene.geometries)] = [shape.geom_type for shape in self._scene.geometries.values()]
            yield from (statements(row_nodes(rows[forms[rows] == f], "g"), TYPE, f"<{SF}{f}>") for f in wanted)
        for predicate in filter(footprint.has, dict.fromkeys((AS_WKT, *ontology.terms.get("DataProperty", ())))):
            some = owners if predicate == AS_WKT else rows
            if predicate == AS_WKT and footprint.defers_wkt:
                yield statements(row_nodes(some, "g"), AS_WKT, (f'"{r}"^^<{DEFERRED_WKT}>' for r in some.tolist()))
            elif AS_WKT in (predicate, *data_subproperties(ontology, predicate)):
                yield statements(row_nodes(some, "g"), predicate, (f'"{t}"^^<{WKT_LITERAL}>' for t in self.wkt(some)))

    def _trace(self, index: int, rows: Array) -> None:
        """Trace a few regions in their own windows, and many in one pass over the map."""
        from kgseg.kg.geometry.outlines import outlines

        grid, region_ids, bounds = self.maps[index], self._region_ids(index), self._scene.bounds[rows].astype(int)
        is_first = index not in self._spent
        self._spent[index] += int((np.prod(bounds[:, 2:] - bounds[:, :2], axis=1) + _WINDOW_COST).sum())
        if self._spent[index] <= grid.height * grid.width / 4:
            for row, (top, left, bottom, right) in zip(rows, bounds, strict=True):
                window = slice(top, bottom), slice(left, right)
                (self._shapes[row],) = outlines(region_ids, grid, np.array([row + 1]), *window)
        else:
            # Whoever comes back for more is likely to go on, so the rest is traced along.
            if not is_first:
                rows = np.flatnonzero((self.map_index[: self._scene.region_count] == index) & ~self._is_traced)
            self._shapes[rows] = outlines(region_ids, grid, rows + 1)
        self._is_traced[rows] = True

    def _by_map(self, rows: Array) -> Iterator[tuple[int, Array]]:
        indices = self.map_index[rows]
        return ((index, np.flatnonzero(indices == index)) for index in np.unique(indices).tolist())
