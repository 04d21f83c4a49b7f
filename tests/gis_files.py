"""Small rasters, vector files, legends and ontologies for the tests of reading."""

import warnings

import numpy as np
import rasterio
import shapely
from affine import Affine
from pyogrio import raw

from kgseg.ontology import vocabulary as v
from kgseg.ontology.legend import Legend
from kgseg.ontology.model import Ontology

SITE = "https://example.org/site#"
UTM = rasterio.CRS.from_epsg(32633).to_wkt()
METRE = Affine(1, 0, 500_000, 0, -1, 6_000_000)


def ontology_of(*classes, properties=(), annotations=None):
    terms = {
        "Class": tuple(SITE + name for name in classes),
        "DataProperty": (v.AREA, *(SITE + name for name in properties)),
    }
    return Ontology("site.ttl", (), terms, annotations or {}, {"site": SITE}, "")


def legend_of(*values, ignored=()):
    """The classes C0, C1, ..., one for each value."""
    names = tuple(f"C{index}" for index in range(len(values)))
    colors = tuple(f"#1020{index % 256:02X}" for index in range(len(values)))
    table = {value: index for index, value in enumerate(values)} | dict.fromkeys(ignored, -1)
    return Legend("legend.csv", tuple(SITE + name for name in names), names, colors, table)


def write_bands(path, pixels, dtype="uint8", crs=UTM, transform=METRE, palette=None, **profile):
    """A raster in the format that the suffix names. Only a TIFF is georeferenced."""
    bands = np.array(pixels, dtype, ndmin=3)
    if path.suffix.lower() == ".tif":
        profile |= {"crs": crs, "transform": transform}
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = bands.shape
    with rasterio.open(path, "w", width=width, height=height, count=count, dtype=dtype, **profile) as target:
        if palette:
            target.write_colormap(1, palette)
        target.write(bands)
    return path


def write_vectors(path, geometries, crs=UTM, layer=None, **fields):
    columns = [
        np.array(values, object if any(isinstance(x, str) for x in values) else None) for values in fields.values()
    ]
    with warnings.catch_warnings(action="ignore"):
        raw.write(
            path, shapely.to_wkb(geometries), columns, list(fields), crs=crs, geometry_type="Unknown", layer=layer
        )
    return path
