"""Vector files: their geometries, made valid and reprojected, and their fields."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from kgseg.bridges.alignment import is_placed
from kgseg.bridges.topology import made_valid
from kgseg.kg.grid import Grid
from kgseg.kg.ground import is_on_earth, reprojected
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError


@dataclass(frozen=True)
class Features:
    """The features of one layer. One with no usable geometry has an empty one."""

    path: Path
    geometries: Array
    fields: dict[str, Array]
    # The feature ids that QGIS and ogrinfo show.
    ids: Array
    crs: str | None

    def placed(self, onto: Grid) -> "Features":
        """These features in a grid's coordinates. If either has no CRS, it is taken to have the other's."""
        if self.crs and not is_placed(onto):
            raise InputError(
                f"{self.path} has map coordinates, but {onto.name} has no georeference to align them by. "
                "Georeference the raster, or give pixel coordinates in a file with no CRS."
            )
        if not self.crs or not onto.crs or not is_on_earth(onto):
            return self
        moved = reprojected(self.geometries, self.crs, onto.crs)
        return replace(self, geometries=moved if moved is self.geometries else made_valid(moved), crs=onto.crs)

    def field(self, name: str | None) -> Array:
        """The values of a field, whatever the letter case of its name."""
        for candidate in sorted(self.fields, key=lambda candidate: candidate != name):
            if name and candidate.casefold() == name.casefold():
                return self.fields[candidate]
        problem = f"has no field {name}" if name else "holds features, not pixels"
        choice = ", ".join(self.fields) or "it has none yet"
        raise InputError(f"{self.path} {problem}. Name the field that holds the class with --field: {choice}.")


def read_vectors(path: Path) -> Features:
    """Read a GeoPackage, Shapefile, GeoJSON or the like. `file.gpkg:name` picks one of several layers."""
    from pyogrio import raw
    from pyogrio.errors import DataLayerError, DataSourceError

    file, layer = split_layer(Path(path))
    if not file.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        # GDAL warns of what is mended below, such as unclosed rings, and of details that do not matter here.
        with warnings.catch_warnings(action="ignore"):
            layer = _chosen_layer(file, layer)
            meta, ids, wkb, columns = raw.read(
                file.absolute(), layer=layer, force_2d=True, return_fids=True, datetime_as_string=True
            )
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        raise InputError(
            f"{file} cannot be read as a vector file: it is truncated, incomplete or of another format. "
            f"Copy or export it again. GDAL says: {error}"
        ) from None
    geometries = _without_collections(made_valid(shapely.from_wkb(wkb, on_invalid="fix")))
    if shapely.is_empty(geometries).all():
        raise InputError(f"{path} has no feature with a geometry. Give a layer that has some.")
    crs = meta["crs"]
    # GDAL reports longitude and latitude for any GeoJSON that names no CRS, whatever its numbers are.
    if crs == "EPSG:4326" and (abs(shapely.total_bounds(geometries)) > (361, 91, 361, 91)).any():
        crs = None
    return Features(Path(path), geometries, dict(zip(meta["fields"], columns, strict=True)), ids, crs)


def read_features(path: Path, onto: Grid | None) -> tuple[Array, dict[str, Array]]:
    """The geometries of a file, in a grid's coordinates if one is given, and its fields."""
    features = read_vectors(path)
    return (features.placed(onto) if onto else features).geometries, features.fields


def split_layer(path: Path) -> tuple[Path, str | None]:
    """The file and the layer that `file.gpkg:layer` names."""
    name, colon, layer = path.name.rpartition(":")
    return (path.with_name(name), layer) if colon and name and not path.exists() else (path, None)


def _chosen_layer(file: Path, wanted: str | None) -> str:
    from pyogrio import list_layers

    names: list[str] = [name for name, geometry_type in list_layers(file.absolute()) if geometry_type]
    if wanted in names or (wanted is None and len(names) == 1):
        return wanted or names[0]
    if not names:
        raise InputError(f"{file} has no layer with geometries. Give a file that has one.")
    raise InputError(f"{file} has the layers {', '.join(names)}. Name one of them, as in {file}:{names[0]}")


def _without_collections(geometries: Array) -> Array:
    """Of a mixed collection, as clipping leaves them, only the parts of the highest dimension."""
    for position in np.flatnonzero(shapely.get_type_id(geometries) == shapely.GeometryType.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(geometries[position])
        dimensions = shapely.get_dimensions(parts)
        geometries[position] = shapely.union_all(parts[dimensions == dimensions.max()])
    return geometries
