"""Geometry literals as shapely geometries with their CRS, and back."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from pyoxigraph import Literal, NamedNode
from pyproj import CRS
from pyproj.exceptions import CRSError

from kgseg.kg.geometry import ground
from kgseg.kg.geometry.geometries import DEFERRED_WKT, PRECISION, WKT_LITERAL, Geometries
from kgseg.kg.grid import Grid
from kgseg.kg.triples import row_of
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import GEO, RUN, XSD

CRS84_IRI = "http://www.opengis.net/def/crs/OGC/1.3/CRS84"
GEOJSON_LITERAL = GEO + "geoJSONLiteral"
_REMEMBERED = 200_000


@dataclass(eq=False)
class Located:
    """A geometry with easting or longitude first."""

    shape: Any
    # What its coordinates are in: text for pyproj, or for a map that is not on the earth, that map.
    frame: str | Grid
    # The CRS that its literal has. A region's is CRS84, although its coordinates stay the map's to remain exact.
    srs: str
    is_traced: bool = False
    # The same geometry in other frames, kept because a join asks again and again.
    copies: dict[object, Any] = field(default_factory=dict)

    def within(self, frame: str | Grid) -> Any:
        """The geometry in another frame."""
        if frame == self.frame:
            return self.shape
        if isinstance(self.frame, Grid) or isinstance(frame, Grid):
            raise InputError(
                "it relates a geometry in longitude and latitude, or another CRS, to one from a map with no "
                "georeference. Start your WKT with the IRI that the regions' geo:asWKT starts with"
            )
        if frame not in self.copies:
            moved = ground.reprojected(self.shape if self.is_traced else densified(self), self.frame, frame)
            if not np.isfinite(shapely.get_coordinates(moved)).all():
                raise InputError("a geometry lies outside the area of the other's CRS. Check its coordinates")
            self.copies[frame] = moved
        return self.copies[frame]


class Literals:
    """Reads and writes literals for one query. What it wrote, it reads back without the rounding."""

    def __init__(self, geometries: Geometries | None = None) -> None:
        self._geometries = geometries
        self._known: dict[str, Located] = {}
        self._frames: dict[str, Grid] = {}
        if geometries:
            self._frames = {geometries.own_crs(index): grid for index, grid in enumerate(geometries.maps)}
        self.warnings: list[str] = []

    def read(self, term: object) -> Located:
        """The geometry of a literal, or of a region, feature or shadow given by its IRI."""
        if not isinstance(term, Literal | NamedNode):
            raise InputError("it was given a blank node, not a geometry. Pass the value of geo:asWKT")
        text = term.value
        if (located := self._known.get(text)) is None:
            located = self._remember(text, self._stored(term) or self._parsed(term))
        return located

    def write(self, located: Located) -> Literal:
        shape = self.as_written(located)
        text = shapely.to_wkt(shape, rounding_precision=PRECISION)
        text = text if located.srs == CRS84_IRI else f"<{located.srs}> {text}"
        self._remember(text, located)
        return Literal(text, datatype=NamedNode(WKT_LITERAL))

    def as_written(self, located: Located) -> Any:
        """The geometry in the CRS of its literal, and in that CRS's order of axes."""
        frame = self.frame_of(located.srs)
        shape = located.within(frame)
        return _swapped(shape) if isinstance(frame, str) and _has_northing_first(frame) else shape

    def frame_of(self, srs: str) -> str | Grid:
        if srs in self._frames:
            return self._frames[srs]
        if srs.endswith(("/CRS84", "/CRS84h", ":CRS84")):
            return ground.CRS84
        if code := re.fullmatch(
            r"(?i)(?:https?://www.opengis.net/def/crs/|urn:ogc:def:crs:)?EPSG(?:[/:][\d.]*)?[/:](\d+)", srs
        ):
            return f"EPSG:{code[1]}"
        raise InputError(f"the CRS <{srs}> is unknown. Write <http://www.opengis.net/def/crs/EPSG/0/CODE>")

    def _remember(self, text: str, located: Located) -> Located:
        if len(self._known) >= _REMEMBERED:
            self._known.clear()
        return self._known.setdefault(text, located)

    def _stored(self, term: Literal | NamedNode) -> Located | None:
        geometries = self._geometries
        if isinstance(term, NamedNode):
            row = row_of(term.value.replace(RUN + "g", RUN + "r"))
            if geometries is None or row is None or row >= len(geometries.exists) or not geometries.exists[row]:
                raise InputError(f"it was given {term}, which has no geometry. Pass the value of geo:asWKT")
        elif term.datatype.value == DEFERRED_WKT:
            row = int(term.value)
        else:
            row = geometries.rows_by_wkt.get(term.value) if geometries else None
        if geometries is None or row is None:
            return None
        shape, index = geometries.native(np.array([row]))[0], geometries.map_index[row]
        if ground.is_on_earth(grid := geometries.maps[index]):
            return Located(shape, str(grid.crs), CRS84_IRI, is_traced=True)
        return Located(shape, grid, geometries.own_crs(index), is_traced=True)

    def _parsed(self, term: Any) -> Located:
        srs, text = re.fullmatch(r"\s*(?:<([^>]*)>)?\s*(.*)", term.value, re.DOTALL).groups()  # type: ignore[union-attr]
        srs, datatype, shown = srs or CRS84_IRI, term.datatype.value, f'"{term.value[:60]}"'
        if datatype not in (WKT_LITERAL, GEOJSON_LITERAL, XSD + "string"):
            raise InputError(f"it was given {shown}, which is no WKT or GeoJSON literal. Pass the value of geo:asWKT")
        try:
            read = shapely.from_geojson if datatype == GEOJSON_LITERAL else shapely.from_wkt
            shape, frame = read(text) if text else shapely.GeometryCollection(), self.frame_of(srs)
            if isinstance(frame, str):
                shape = _swapped(shape) if _has_northing_first(frame) else shape
                self._check_place(shape, frame, shown)
        except (shapely.errors.ShapelyError, CRSError, NotImplementedError) as error:
            raise InputError(f"{shown} cannot be read as a geometry ({error}). Correct it") from None
        if not shape.is_valid:
            raise InputError(f"{shown} is not a valid geometry ({shapely.is_valid_reason(shape)}). Correct it")
        return Located(shape, frame, srs)

    def _check_place(self, shape: Any, frame: str, shown: str) -> None:
        """The usual slips are metres with no CRS, and x y where the CRS has northing first."""
        west, south, east, north = shape.bounds
        if _crs(frame).is_geographic and (max(-south, north) > 90 or max(-west, east) > 360):
            raise InputError(
                f"{shown} is not in degrees. WKT is longitude and latitude, unless it starts with a CRS such as "
                "<http://www.opengis.net/def/crs/EPSG/0/3857>"
            )
        if self._geometries and _has_northing_first(frame) and ground.is_on_earth(grid := self._geometries.maps[0]):
            centre = shapely.Point(ground.to_map(grid, np.array(grid.width / 2), np.array(grid.height / 2)))
            centre = ground.reprojected(centre, str(grid.crs), frame)
            if 10 * shapely.distance(centre, _swapped(shape)) < shapely.distance(centre, shape):
                self.warnings.append(
                    f"{shown} lies far from the map. {frame} puts northing or latitude first: swap them."
                )


def densified(located: Located) -> Any:
    """A long edge that is straight in one CRS bends in another, so it gets a vertex about every kilometre."""
    if isinstance(located.frame, Grid):
        return located.shape
    return shapely.segmentize(located.shape, 0.01 if _crs(located.frame).is_geographic else 1000)


@lru_cache(maxsize=32)
def _crs(frame: str) -> CRS:
    return CRS.from_user_input(frame)


@lru_cache(maxsize=32)
def _has_northing_first(frame: str) -> bool:
    return bool(re.search("(?i)northing|latitude", _crs(frame).axis_info[0].name))


def _swapped(shape: Any) -> Any:
    return shapely.transform(shape, lambda points: points[:, ::-1])
