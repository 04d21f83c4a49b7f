import numpy as np
import pytest
import shapely
from affine import Affine
from rasterio.features import shapes
from skimage.measure import label

from kgseg.kg import raster
from kgseg.kg.geometry.outlines import outlines
from kgseg.kg.grid import Grid

TRANSFORMS = [(1, 0, 0, 0, 1, 0), (0.5, 0, 670_000, 0, -0.5, 6_585_000), (3, 4, 10, 4, -3, 20)]


def random_ids(seed):
    rng = np.random.default_rng(seed)
    shape, transform = rng.integers(1, 25, 2), TRANSFORMS[seed % 3]
    classes = np.where(rng.random(shape) < rng.random(), 1, rng.integers(0, 4, shape))
    ids = label(classes, connectivity=1)
    ids = np.append(0, 3 * rng.permutation(ids.max()) + 1)[ids].astype(np.int32)
    return ids, Grid("map.tif", *shape, transform)


@pytest.mark.parametrize("seed", range(120))
def test_outlines_are_gdals_polygons_and_form_a_coverage(seed):
    ids, grid = random_ids(seed)
    expected = sorted(shapes(ids, ids > 0, transform=Affine(*grid.transform)), key=lambda item: item[1])

    polygons = outlines(ids, grid)

    assert len(polygons) == len(expected)
    assert shapely.is_valid(polygons).all()
    assert all(ours.equals(shapely.geometry.shape(gdals)) for ours, (gdals, _) in zip(polygons, expected, strict=True))
    assert shapely.coverage_is_valid(polygons)
    assert shapely.equals_exact(polygons, shapely.orient_polygons(polygons)).all()


@pytest.mark.parametrize("seed", range(30))
def test_some_regions_traced_in_strips_of_a_window_have_the_same_vertices(seed, monkeypatch):
    ids, grid = random_ids(seed)
    present = np.unique(ids[ids > 0])
    whole, chosen = outlines(ids, grid), slice(seed % 3, seed % 3 + 1 + seed, 2)
    rows, columns = np.nonzero(np.isin(ids, present[chosen]))
    window = [slice(min(x, default=0), max(x, default=0) + 1) for x in (rows, columns)]
    monkeypatch.setattr(raster, "BLOCK", 1 + seed % 4)
    monkeypatch.setattr(raster, "STRIP_PIXELS", 1)

    some = outlines(ids, grid, present[chosen], *window)

    assert shapely.to_wkb(some).tolist() == shapely.to_wkb(whole[chosen]).tolist()


def test_a_raster_of_nodata_has_no_outlines():
    assert len(outlines(np.zeros((2, 2), np.int32), Grid("map.tif", 2, 2))) == 0
