"""Vector files: their geometries, made valid and reprojected, and their fields."""

import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from kgseg.bridges.files.alignment import is_placed
from kgseg.bridges.files.paths import split_layer
from kgseg.bridges.scenes.topology import made_valid
from kgseg.kg.geometry.ground import is_on_earth, reprojected
from kgseg.kg.grid import Grid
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
        if not (self.crs and onto.crs and is_on_earth(onto) and is_on_earth(replace(onto, crs=self.crs))):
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
    from pyogrio import raw, read_info
    from pyogrio.errors import DataLayerError, DataSourceError

    file, layer = split_layer(Path(path))
    if not file.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    _check_shapefile(file)
    try:
        # GDAL warns of what is mended below, such as unclosed rings, and of details that do not matter here.
        with warnings.catch_warnings(action="ignore"):
            layer = _chosen_layer(file, layer)
            # pyogrio takes a Shapefile with no declared encoding for Latin-1, which silently garbles UTF-8.
            encoding = "UTF-8" if read_info(file.absolute(), layer=layer)["encoding"] == "ISO-8859-1" else None
            meta, ids, wkb, columns = raw.read(
                file.absolute(),
                layer=layer,
                encoding=encoding,
                force_2d=True,
                return_fids=True,
                datetime_as_string=True,
            )
    except UnicodeDecodeError:
        raise InputError(
            f"{file} has text that is not UTF-8. Export it again as UTF-8, or name a Shapefile's encoding "
            f"(such as 1252) in a text file {file.stem}.cpg beside it."
        ) from None
    except (DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{file} cannot be read as a vector file: it is truncated, incomplete or of another format. "
            f"Copy or export it again. GDAL says: {error}"
        ) from None
    geometries = _without_collections(made_valid(shapely.from_wkb(wkb, on_invalid="fix")))
    if shapely.is_empty(geometries).all():
        raise InputError(f"{path} has no feature with a geometry. Give a layer that has some.")
    # A GeoPackage with no CRS names a placeholder.
    crs = None if re.match(r'\w+\["Undefined', meta["crs"] or "") else meta["crs"]
    # GDAL reports longitude and latitude for any GeoJSON that names no CRS, whatever its numbers are.
    if crs == "EPSG:4326" and (abs(shapely.total_bounds(geometries)) > (361, 91, 361, 91)).any():
        crs = None
    return Features(Path(path), geometries, dict(zip(meta["fields"], columns, strict=True)), ids, crs)


def read_features(path: Path, onto: Grid | None) -> tuple[Array, dict[str, Array]]:
    """The geometries of a file, in a grid's coordinates if one is given, and its fields."""
    features = read_vectors(path)
    return (features.placed(onto) if onto else features).geometries, features.fields


def _check_shapefile(file: Path) -> None:
    """GDAL reads what is missing from a Shapefile as features with no geometry. Its header states its length."""
    if file.suffix.lower() == ".shp":
        with file.open("rb") as stream:
            stated = 2 * int.from_bytes(stream.read(28)[24:], "big")
        if file.stat().st_size < stated:
            raise InputError(f"{file} is truncated: it should have {stated:,} bytes. Copy or export it again.")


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
