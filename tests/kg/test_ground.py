import numpy as np
import pytest
import shapely
from pyproj import Geod

from kgseg.kg.geometry import ground
from kgseg.kg.grid import Grid
from kgseg.ontology.errors import InputError

WGS84 = Geod(ellps="WGS84")
EARTH = 510_065_621_724_088


def pixel_areas(grid):
    rows, columns = np.indices((grid.height, grid.width)).reshape(2, -1) + 0.5
    across, _, down = ground.scale_of(grid).at(rows, columns)
    return across * down


def test_the_pixels_of_a_world_map_add_up_to_the_earth():
    assert pixel_areas(Grid("", 180, 360, (1, 0, -180, 0, -1, 90), "EPSG:4326")).sum() == pytest.approx(EARTH, 2e-4)


def test_a_world_map_whose_corners_are_off_the_earth_has_a_scale_everywhere():
    mollweide = Grid("", 90, 180, (2e5, 0, -1.8e7, 0, -2e5, 9e6), "ESRI:54009")
    assert np.isfinite(pixel_areas(mollweide)).all()
    assert np.median(pixel_areas(mollweide)) == pytest.approx(4e10, 0.01)


@pytest.mark.parametrize(
    ("crs", "x", "y"),
    [
        ("EPSG:32633", 700_000, 6e6),
        ("EPSG:3006", 670_000, 6_585_000),
        ("EPSG:3035", 4_025_500, 3_111_100),
        ("EPSG:27572", 600_000, 2_400_000),
        ("+proj=utm +zone=32 +ellps=intl +towgs84=-87,-98,-121", 500_000, 5e6),
        ('LOCAL_CS["site",UNIT["metre",1]]', 0, 0),
    ],
)
def test_a_survey_grid_is_taken_at_its_word(crs, x, y):
    assert pixel_areas(Grid("", 9, 9, (0.5, 0, x, 0, -0.5, y), crs)) == 0.25


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:3413", "EPSG:32634"])
def test_areas_and_lengths_of_geometries_are_geodesic(crs):
    holed = shapely.box(20, 60, 20.02, 60.01).difference(shapely.box(20.005, 60.002, 20.01, 60.004))
    degrees = np.array([shapely.orient_polygons(holed), shapely.LineString([(20, 60), (20.01, 60.01)])])
    placed = ground.reprojected(degrees, ground.CRS84, crs)
    left, _, _, top = placed[0].bounds
    step = 1e-4 if crs == "EPSG:4326" else 10
    grid = Grid("", 50, 50, (step, 0, left, 0, -step, top), crs)
    tolerance = 1e-3 if crs == "EPSG:32634" else 1e-5

    assert ground.areas(placed, grid) == pytest.approx([WGS84.geometry_area_perimeter(degrees[0])[0], 0], tolerance)
    expected = [WGS84.geometry_length(holed.boundary), WGS84.geometry_length(degrees[1])]
    assert ground.lengths(placed, grid) == pytest.approx(expected, tolerance)
    assert shapely.equals_exact(ground.to_crs84(placed, grid), degrees, 1e-8).all()


def test_metres_mislabelled_as_degrees_are_refused():
    with pytest.raises(InputError, match=r"map\.tif lies off the earth in its CRS, WGS 84"):
        ground.scale_of(Grid("map.tif", 9, 9, (1, 0, 500_000, 0, -1, 6e6), "EPSG:4326"))


def test_without_a_georeference_only_a_pixel_size_gives_metres():
    square = np.array([shapely.box(0, 0, 2, 2)])
    assert np.isnan([ground.areas(square, Grid("", 4, 4)), ground.lengths(square, Grid("", 4, 4))]).all()
    sized = Grid("", 4, 4, pixel_size=0.3)
    assert (ground.areas(square, sized), ground.lengths(square, sized)) == (0.36, 2.4)
    assert not ground.is_on_earth(sized)
