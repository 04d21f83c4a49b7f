import numpy as np
import pytest
import shapely
from affine import Affine
from pyproj import CRS, Geod, Transformer
from rasterio.features import shapes
from scipy import ndimage
from specks import random_labels

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes import contacts
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.grid import Grid
from kgseg.ontology import vocabulary as v

CLASSES = [f"https://example.org/#{name}" for name in "ABCDE"]
HALF_METRE = (0.5, 0, 670_000, 0, -0.5, 6_585_000)


def drawn(picture):
    return np.array([["abcde".find(pixel) for pixel in row] for row in picture.split()], np.int16)


def survey(labels, transform=HALF_METRE, crs="EPSG:3006", pixel_size=None, probabilities=None, dsm=None):
    grid = Grid("map.tif", *labels.shape, transform, crs and CRS(crs).to_wkt(), pixel_size)
    scene, (ids,) = find_regions([LabelMap(grid, labels, probabilities)], CLASSES, [dsm])
    return scene, ids


def pairs(links):
    return set(zip(links.source.tolist(), links.target.tolist(), strict=True))


def gdal_polygons(ids, transform=(1, 0, 0, 0, 1, 0)):
    found = sorted(shapes(ids, ids > 0, transform=Affine(*transform)), key=lambda item: item[1])
    return np.array([shapely.geometry.shape(geometry) for geometry, _ in found], object)


def smallest_rectangle(polygon):
    """Try every edge of the hull; among equal areas take the narrowest."""
    hull = shapely.get_coordinates(polygon.convex_hull) @ [1, 1j]
    turned = (hull - hull[0]) * np.exp(-1j * np.angle(np.diff(hull)))[:, None]
    sides = np.sort([np.ptp(turned.real, axis=1), np.ptp(turned.imag, axis=1)], axis=0).T
    return min(sides.tolist(), key=lambda pair: (round(pair[0] * pair[1], 6), pair[0]))


@pytest.mark.parametrize("seed", range(150))
def test_random_maps_agree_with_gdal_and_shapely(seed, monkeypatch):
    monkeypatch.setattr(contacts, "CACHED_PIXELS", [1, 50, 10_000][seed % 3])
    labels = random_labels(seed)
    scene, ids = survey(labels)
    polygons = gdal_polygons(ids, HALF_METRE)

    assert len(scene) == len(polygons) == sum(ndimage.label(labels == index)[1] for index in range(5))
    assert (np.append(-1, scene.label)[ids] == labels).all()
    touching = {(i, j) for i, j in shapely.STRtree(polygons).query(polygons, "intersects").T.tolist() if i != j}
    assert pairs(scene.links[v.EC]) == {(i, j) for i, j in touching if i < j}
    holes = [[shapely.Polygon(ring) for ring in polygon.interiors] for polygon in polygons]
    enclosed = {(i, j) for i, j in touching if any(hole.covers(polygons[i]) for hole in holes[j])}
    assert pairs(scene.links[v.ENCLOSED_BY]) == enclosed

    ec, values = scene.links[v.EC], scene.values
    shared = shapely.length(shapely.intersection(polygons[ec.source], polygons[ec.target]))
    assert ec.values[v.SHARED_LENGTH].tolist() == shared.tolist()
    assert values[v.AREA].tolist() == shapely.area(polygons).tolist()
    assert values[v.PERIMETER].tolist() == shapely.length(polygons).tolist()
    assert values[v.IS_CUT].tolist() == shapely.intersects(polygons, shapely.union_all(polygons).boundary).tolist()
    sides = np.reshape([smallest_rectangle(polygon) for polygon in polygons], (-1, 2))
    assert np.stack([values[v.WIDTH], values[v.LENGTH]], axis=1) == pytest.approx(sides, abs=1e-5)
    boxes = [[rows.start, columns.start, rows.stop, columns.stop] for rows, columns in ndimage.find_objects(ids)]
    assert scene.bounds.tolist() == boxes
    assert ids[tuple(scene.anchor.T)].tolist() == list(range(1, len(scene) + 1))
    for row, anchor in enumerate(scene.anchor):
        patches = ndimage.label(labels == scene.label[row], np.ones((3, 3)))[0]
        patch = patches == patches[tuple(anchor)]
        assert values[v.PATCH_AREA][row] == patch.sum() / 4
        assert values[v.IS_PATCH_CUT][row] == scene.is_cut[ids[patch] - 1].any()


def test_a_hole_that_opens_only_at_a_corner_still_encloses():
    scene, _ = survey(drawn("aaab acab aabb"))
    assert pairs(scene.links[v.ENCLOSED_BY]) == {(2, 0)}
    assert pairs(scene.links[v.EC]) == {(0, 1), (0, 2), (1, 2)}


def test_an_island_in_an_island_is_enclosed_only_by_hosts_that_it_touches():
    apart, _ = survey(drawn("aaaaa abbba abcba abbba aaaaa"))
    pinched, _ = survey(drawn("aaaaa abbba abcba abbaa aaaaa"))
    assert pairs(apart.links[v.ENCLOSED_BY]) == {(1, 0), (2, 1)}
    assert pairs(pinched.links[v.ENCLOSED_BY]) == {(1, 0), (2, 1), (2, 0)}


def test_float_noise_in_the_pixel_size_breaks_no_threshold():
    scene, _ = survey(np.zeros((5, 8), np.int16), (0.49999999999, 0, 670_000, 0, -0.50000000002, 6_585_000))
    measured = {name: scene.values[name][0] for name in (v.AREA, v.PERIMETER, v.WIDTH, v.LENGTH, v.ELONGATION)}
    assert measured == {v.AREA: 10, v.PERIMETER: 13, v.WIDTH: 2.5, v.LENGTH: 4, v.ELONGATION: 1.6}
    assert scene.values[v.COMPACTNESS][0] == round(4 * np.pi * 10 / 13**2, 4)


def test_metres_are_absent_without_a_scale_and_present_with_a_pixel_size():
    labels = drawn("aaab aaab")
    unknown, _ = survey(labels, (1, 0, 0, 0, 1, 0), None)
    assert set(unknown.values) == {v.PIXEL_COUNT, v.IS_CUT, v.IS_PATCH_CUT, v.ELONGATION, v.COMPACTNESS}
    assert not unknown.links[v.EC].values
    given, _ = survey(labels, (1, 0, 0, 0, 1, 0), None, pixel_size=0.1)
    assert given.values[v.AREA].tolist() == [0.06, 0.02]


@pytest.mark.parametrize(
    ("crs", "transform", "tolerance"),
    [
        ("EPSG:4326", (1e-5, 0, 18, 0, -1e-5, 60), 2e-5),
        ("EPSG:4326", (0.5, 0, -10, 0, -0.5, 70), 1e-3),
        ("EPSG:4326", (2e-5, 1e-5, 18, 1e-5, -2e-5, 60), 2e-5),
        ("EPSG:3857", (2, 0, 2_000_000, 0, -2, 8_400_000), 2e-5),
        ("EPSG:3857", (2, 0, 0, 0, -2, 0), 2e-5),
        ("ESRI:54008", (400, 0, 8_000_000, 0, -400, 5_000_000), 5e-3),
        ("EPSG:2263", (3, 0, 990_000, 0, -3, 200_000), 1e-4),
        ("EPSG:2263+6360", (3, 0, 990_000, 0, -3, 200_000), 1e-4),
        ("EPSG:32633", (0.6, 0.8, 500_000, 0.8, -0.6, 6_000_000), 1e-3),
        ("EPSG:32633", (1, 0.5, 500_000, 0, -2, 6_000_000), 1e-3),
    ],
)
def test_sizes_are_true_on_the_ellipsoid(crs, transform, tolerance):
    scene, ids = survey(np.random.default_rng(0).integers(0, 2, (12, 9)).astype(np.int16), transform, crs)
    to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
    for row, polygon in enumerate(gdal_polygons(ids, transform)):
        dense = shapely.segmentize(polygon, abs(transform[0]) / 4)
        polygon = shapely.orient_polygons(shapely.transform(dense, to_degrees, interleaved=False))
        geod = Geod(ellps="WGS84")
        assert scene.values[v.AREA][row] == pytest.approx(geod.geometry_area_perimeter(polygon)[0], tolerance)
        assert scene.values[v.PERIMETER][row] == pytest.approx(geod.geometry_length(polygon.boundary), tolerance)
        if transform[0] != 0.5:
            local = f"+proj=aeqd +ellps=WGS84 +lon_0={polygon.centroid.x} +lat_0={polygon.centroid.y}"
            to_metres = Transformer.from_pipeline(local).transform
            rectangle = shapely.oriented_envelope(shapely.transform(polygon, to_metres, interleaved=False))
            assert scene.values[v.WIDTH][row] * scene.values[v.LENGTH][row] == pytest.approx(rectangle.area, 5e-3)


def test_certainty_is_the_mean_probability_of_the_regions_own_class():
    labels = drawn("aa.b a.bb")
    probabilities = np.zeros((5, 2, 4), np.float32)
    probabilities[0] = [[0.6, 0.7, np.nan, 0.1], [0.8, np.nan, 0.2, 0.3]]
    probabilities[1] = 1 - probabilities[0]
    scene, _ = survey(labels, probabilities=probabilities)
    assert scene.values[v.CERTAINTY].tolist() == [0.7, 0.8]
    assert scene.probabilities[:, :2] == pytest.approx(np.array([[0.7, 0.3], [0.2, 0.8]]))


def test_relative_elevation_is_the_height_above_the_lowest_neighbour():
    scene, _ = survey(drawn("aabbcd"), dsm=np.array([[20, 22, 30, np.nan, 25, np.nan]], np.float32))
    np.testing.assert_equal(scene.values[v.MEAN_HEIGHT], [21, 30, 25, np.nan])
    np.testing.assert_equal(scene.values[v.RELATIVE_ELEVATION], [0, 9, 0, np.nan])


def test_ids_run_on_across_maps_of_which_some_are_empty_or_unscaled():
    certain = np.full((5, 1, 2), 0.2, np.float32)
    maps = [
        LabelMap(Grid("a.png", 1, 2, pixel_size=2.0), drawn("ab")),
        LabelMap(Grid("b.png", 1, 2), drawn(".."), certain),
        LabelMap(Grid("c.png", 1, 2), drawn("ca"), certain),
    ]
    scene, rasters = find_regions(maps, CLASSES, [None, np.zeros((1, 2)), None])
    assert [raster.tolist() for raster in rasters] == [[[1, 2]], [[0, 0]], [[3, 4]]]
    assert scene.map_index.tolist() == [0, 0, 2, 2]
    assert pairs(scene.links[v.EC]) == {(0, 1), (2, 3)}
    np.testing.assert_equal(scene.values[v.AREA], [4, 4, np.nan, np.nan])
    np.testing.assert_equal(scene.values[v.CERTAINTY], [np.nan, np.nan, 0.2, 0.2])


def test_the_anchor_of_a_square_is_its_centre():
    scene, _ = survey(np.zeros((9, 9), np.int16))
    assert scene.anchor.tolist() == [[4, 4]]
