"""The least that any referee must do: floor.py MAP.tif REGIONS.tif reads a map, labels its regions and writes them."""

import sys

import cc3d
import rasterio

if __name__ == "__main__":
    with rasterio.open(sys.argv[1]) as source:
        regions = cc3d.connected_components(source.read(1), connectivity=4, out_dtype="uint32")
        profile = {"height": source.height, "width": source.width, "crs": source.crs, "transform": source.transform}
    with rasterio.open(
        sys.argv[2], "w", count=1, dtype="uint32", tiled=True, compress="deflate", zlevel=1, **profile
    ) as target:
        target.write(regions, 1)
