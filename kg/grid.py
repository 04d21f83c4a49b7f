"""Where a map lies on the ground."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """The pixel grid of one map."""

    # The map's file, relative to the folder that was given; also names its rasters in a run over a folder.
    name: str
    height: int
    width: int
    # GDAL's affine a, b, c, d, e, f from (column, row) to map coordinates. With no georeference it is the identity.
    transform: tuple[float, float, float, float, float, float] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
    # WKT, or None with no georeference.
    crs: str | None = None
    # Metres, given by the user for a map with no georeference.
    pixel_size: float | None = None
