"""GeoSPARQL's functions. Oxigraph's own work in CRS84 alone, and answer anything else with an unbound value."""

import inspect
import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import shapely
from pyoxigraph import Literal, NamedNode

from kgseg.kg.geometry import ground, metrics
from kgseg.kg.geometry.geometries import Geometries
from kgseg.kg.geometry.literals import CRS84_IRI, GEOJSON_LITERAL, Literals, Located
from kgseg.kg.geometry.topology import MATRICES, OVERLAYS, holds, overlay, relates
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import local_name
from kgseg.ontology.vocabulary import PREFIXES, XSD

GEOF = PREFIXES["geof"]

_DERIVED = {"boundary": shapely.boundary, "centroid": shapely.centroid, "convexHull": shapely.convex_hull}
_PROPERTIES = {
    "dimension": shapely.get_dimensions,
    "coordinateDimension": shapely.get_coordinate_dimension,
    "isEmpty": shapely.is_empty,
    "isSimple": shapely.is_simple,
    "numGeometries": shapely.get_num_geometries,
}
_AGGREGATES = {
    "aggUnion": lambda shape: shape,
    "aggConvexHull": shapely.convex_hull,
    "aggCentroid": shapely.centroid,
    "aggBoundingBox": shapely.envelope,
}
# By the last part of a unit's IRI, in OGC's, QUDT's and EPSG's vocabularies.
_METRES = {"metre": 1, "meter": 1, "M": 1, "9001": 1, "kilometre": 1e3, "kilometer": 1e3, "KiloM": 1e3, "9036": 1e3}
_SQUARE_METRES = {"squareMetre": 1, "square_metre": 1, "M2": 1, "hectare": 1e4, "HA": 1e4, "KiloM2": 1e6}
_DEGREES = {"degree": 1, "DEG": 1, "9102": 1, "radian": math.degrees(1), "RAD": math.degrees(1)}


class GeoFunctions:
    """The functions for one query. An engine swallows what they raise, so call `raise_failure` when it is done."""

    def __init__(self, geometries: Geometries | None = None) -> None:
        self.literals = Literals(geometries)
        self._failure: BaseException | None = None
        self.functions = {GEOF + name: self._guarded(name, _signed(body)) for name, body in self._bodies().items()}
        self.aggregates = {GEOF + name: partial(_Collector, self, name) for name in _AGGREGATES}

    @property
    def for_oxigraph(self) -> dict[str, Any]:
        """Keyword arguments for `Store.query`."""
        return {
            "custom_functions": {NamedNode(iri): function for iri, function in self.functions.items()},
            "custom_aggregate_functions": {NamedNode(iri): start for iri, start in self.aggregates.items()},
        }

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    def _guarded(self, name: str, body: Callable[..., Any]) -> Callable[..., Literal | None]:
        # A call with constant arguments is made again for every row.
        @lru_cache(maxsize=256)
        def call(*terms: Any) -> Literal | None:
            if self._failure:
                return None
            try:
                return self._literal(body(*terms))
            except (InputError, shapely.errors.ShapelyError) as error:
                self._failure = InputError(f"geof:{name} failed: {error}.")
            except BaseException as error:
                self._failure = error
            return None

        return call

    def _literal(self, value: Any) -> Literal:
        if isinstance(value, Located):
            return self.literals.write(value)
        value = value.item() if isinstance(value, np.generic) else value
        return value if isinstance(value, Literal) else Literal(value)

    def _bodies(self) -> dict[str, Callable[..., Any]]:
        read, written = self.literals.read, self.literals.as_written
        bodies: dict[str, Callable[..., Any]] = {
            "relate": lambda a, b, matrix: relates(read(a), read(b), matrix.value),
            "sfOverlaps": lambda a, b: holds(shapely.overlaps, read(a), read(b)),
            "sfCrosses": lambda a, b: holds(shapely.crosses, read(a), read(b)),
            "metricArea": lambda a: _rounded(metrics.area(read(a))),
            "area": lambda a, unit: metrics.area(read(a)) / _factor(unit, _SQUARE_METRES | _squared(_METRES)),
            "metricLength": lambda a: _rounded(metrics.length(read(a))),
            "length": lambda a, unit: metrics.length(read(a)) / _factor(unit, _METRES),
            "metricDistance": lambda a, b: _rounded(metrics.distance(read(a), read(b))),
            "distance": lambda a, b, unit: _distance(read(a), read(b), unit),
            "metricBuffer": lambda a, radius: metrics.buffer(read(a), _number(radius)),
            "buffer": lambda a, radius, unit: _buffer(read(a), _number(radius), unit),
            "envelope": lambda a: self._in_own_crs(shapely.envelope, read(a)),
            "geometryN": lambda a, n: _derived(partial(_part, int(_number(n))), read(a)),
            "getSRID": lambda a: Literal(read(a).srs, datatype=NamedNode(XSD + "anyURI")),
            "transform": lambda a, srs: Located(read(a).shape, read(a).frame, srs.value, read(a).is_traced),
            "asWKT": lambda a: read(a),
            "asGeoJSON": lambda a: _geojson(read(a)),
        }
        bodies |= {"perimeter": bodies["length"], "metricPerimeter": bodies["metricLength"]}
        families: list[tuple[dict[str, Any], Callable[..., Any]]] = [
            (MATRICES, lambda matrix, a, b: relates(read(a), read(b), matrix)),
            (OVERLAYS, lambda operation, a, b: overlay(operation, read(a), read(b))),
            (_DERIVED, lambda operation, a: _derived(operation, read(a))),
            (_PROPERTIES, lambda operation, a: operation(read(a).shape)),
            ({"minX": 0, "minY": 1, "maxX": 2, "maxY": 3}, lambda side, a: written(read(a)).bounds[side]),
        ]
        return bodies | {name: partial(body, entry) for table, body in families for name, entry in table.items()}

    def _in_own_crs(self, operation: Callable[[Any], Any], located: Located) -> Located:
        """For what depends on the direction of the axes."""
        frame = self.literals.frame_of(located.srs)
        return Located(operation(located.within(frame)), frame, located.srs)

    def aggregate(self, name: str, terms: list[Any]) -> Literal | None:
        def merged() -> Located:
            members = [self.literals.read(term) for term in terms] or [
                Located(shapely.Point(), ground.CRS84, CRS84_IRI)
            ]
            whole = shapely.union_all([member.within(members[0].frame) for member in members])
            return self._in_own_crs(_AGGREGATES[name], _derived(lambda _: whole, members[0]))

        return self._guarded(name, merged)()


class _Collector:
    def __init__(self, functions: GeoFunctions, name: str) -> None:
        self._terms: list[Any] = []
        self.accumulate = self._terms.append
        self.finish = partial(functions.aggregate, name, self._terms)


def _signed(body: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with a message for the wrong number of arguments."""
    count = len(inspect.signature(body).parameters)

    def checked(*terms: Any) -> Any:
        if len(terms) != count:
            raise InputError(f"it takes {count} argument{'s' * (count > 1)}, not {len(terms)}")
        return body(*terms)

    return checked


def _derived(operation: Callable[[Any], Any], located: Located) -> Located:
    if (shape := operation(located.shape)) is None:
        raise InputError("the geometry has no such part")
    return Located(shape, located.frame, located.srs, located.is_traced)


def _part(number: int, shape: Any) -> Any:
    return shapely.get_geometry(shape, number - 1) if number > 0 else None


def _distance(one: Located, other: Located, unit: Any) -> float:
    if (name := local_name(unit.value)) in _DEGREES:
        return float(one.within(ground.CRS84).distance(other.within(ground.CRS84))) / _DEGREES[name]
    return _rounded(metrics.distance(one, other)) / _factor(unit, _METRES)


def _buffer(located: Located, radius: float, unit: Any) -> Located:
    if (name := local_name(unit.value)) in _DEGREES:
        return Located(located.within(ground.CRS84).buffer(radius * _DEGREES[name]), ground.CRS84, located.srs)
    return metrics.buffer(located, radius * _factor(unit, _METRES))


def _geojson(located: Located) -> Literal:
    text = shapely.to_geojson(shapely.orient_polygons(located.within(ground.CRS84)))
    return Literal(text, datatype=NamedNode(GEOJSON_LITERAL))


def _factor(unit: Any, factors: dict[str, Any]) -> float:
    if (name := local_name(unit.value)) not in factors:
        raise InputError(f"{unit} is not a unit for it. Use uom:{next(iter(factors))}, or the metric function")
    return float(factors[name])


def _squared(factors: dict[str, float]) -> dict[str, float]:
    return {name: factor**2 for name, factor in factors.items()}


def _number(term: Any) -> float:
    try:
        return float(term.value)
    except ValueError:
        raise InputError(f"{term} is not a number") from None


def _rounded(metres: float) -> float:
    """Without the noise of reprojection, so that what touches is at distance 0."""
    return round(metres, 6)
