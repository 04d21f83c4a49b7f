import numpy as np
import pytest
import shapely
from affine import Affine
from rasterio.features import shapes
from skimage.measure import label

from kgseg.kg.geometry.outlines import outlines
from kgseg.kg.grid import Grid

TRANSFORMS = [(1, 0, 0, 0, 1, 0), (0.5, 0, 670_000, 0, -0.5, 6_585_000), (3, 4, 10, 4, -3, 20)]


@pytest.mark.parametrize("seed", range(120))
def test_outlines_are_gdals_polygons_and_form_a_coverage(seed):
    rng = np.random.default_rng(seed)
    shape, transform = rng.integers(1, 25, 2), TRANSFORMS[seed % 3]
    classes = np.where(rng.random(shape) < rng.random(), 1, rng.integers(0, 4, shape))
    ids = label(classes, connectivity=1)
    ids = np.append(0, 3 * rng.permutation(ids.max()) + 1)[ids].astype(np.int32)
    expected = sorted(shapes(ids, ids > 0, transform=Affine(*transform)), key=lambda item: item[1])

    polygons = outlines(ids, Grid("map.tif", *shape, transform))

    assert len(polygons) == len(expected)
    assert shapely.is_valid(polygons).all()
    assert all(ours.equals(shapely.geometry.shape(gdals)) for ours, (gdals, _) in zip(polygons, expected, strict=True))
    assert shapely.coverage_is_valid(polygons)
    assert shapely.equals_exact(polygons, shapely.orient_polygons(polygons)).all()


def test_a_raster_of_nodata_has_no_outlines():
    assert len(outlines(np.zeros((2, 2), np.int32), Grid("map.tif", 2, 2))) == 0
