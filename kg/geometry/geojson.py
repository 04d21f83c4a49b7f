"""Writing GeoJSON."""

import json
import math
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np
import shapely

from kgseg.kg.geometry.geometries import PRECISION


def write_geojson(stream: TextIO, shapes: Iterable[Any], properties: Iterable[dict[str, Any]]) -> None:
    """A feature collection, a feature to a line. A shape may be None."""
    rounded = shapely.transform(np.array(list(shapes), object), lambda points: points.round(PRECISION))
    stream.write('{"type": "FeatureCollection", "features": [')
    for number, (geometry, values) in enumerate(
        zip(shapely.to_geojson(shapely.orient_polygons(rounded)), properties, strict=True)
    ):
        # JSON has no NaN or infinity.
        finite = {name: None if isinstance(x, float) and not math.isfinite(x) else x for name, x in values.items()}
        members = f'"geometry": {geometry or "null"}, "properties": {json.dumps(finite, ensure_ascii=False)}'
        stream.write(f'{"," if number else ""}\n{{"type": "Feature", {members}}}')
    stream.write("\n]}\n")
