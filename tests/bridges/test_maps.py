import re

import numpy as np
import pytest
import shapely
from affine import Affine
from gis_files import METRE, UTM, legend_of, write_bands, write_vectors
from pyproj import Geod
from scipy import ndimage

from kgseg.bridges.files.maps import read_map, read_maps
from kgseg.bridges.files.rasters import read_heights, read_image
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.geometry import ground
from kgseg.kg.grid import Grid
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError

LEGEND = legend_of(10, 255, 30, ignored=[0])
COLORS = legend_of("#3C1098", "#FF0000", "#FEDD3A", ignored=["#000000"])
RGB = np.array([[[0x3C, 0xFF, 0xFE, 0]], [[0x10, 0, 0xDD, 0]], [[0x98, 0, 0x3A, 0]]])
PALETTE = {3 - index: tuple(color) for index, color in enumerate(RGB[:, 0].T.tolist())}
PROBABILITIES = np.array([[[0.6, 0, 0.2, 0]], [[0.2, 1, 0.2, 0]], [[0.2, 0, 0.6, 0]]])
NOISE = np.random.default_rng(0).random((3, 64, 64))
BLOCKS = np.random.default_rng(0).choice([10, 255, 30], (4, 4)).repeat(16, 0).repeat(16, 1)
GRID = Grid("image.tif", 4, 6, METRE[:6], UTM)


def box(left, top, right, bottom):
    return shapely.box(*(METRE @ (left, bottom)), *(METRE @ (right, top)))


@pytest.mark.parametrize(
    ("name", "pixels", "profile", "legend"),
    [
        ("index.tif", [[10, 255, 30, 0]], {}, LEGEND),
        ("declared.tif", [[10, 255, 30, -1]], {"dtype": "int32", "nodata": -1}, LEGEND),
        ("floats.tif", [[10, 255, 30, np.nan]], {"dtype": "float32"}, LEGEND),
        ("lowest.tif", [[10, 255, 30, -3.4e38]], {"dtype": "float32", "nodata": -3.4e38}, LEGEND),
        ("deep.png", [[10, 255, 30, 0]], {"dtype": "uint16"}, LEGEND),
        ("indexed.png", [[10, 255, 30, 0]], {"palette": dict.fromkeys(range(256), (1, 2, 3))}, LEGEND),
        ("grey as rgb.png", [[[10, 255, 30, 0]]] * 3, {}, LEGEND),
        ("shown colours.png", [[[16] * 4], [[32] * 4], [[0, 1, 2, 9]], [[255, 255, 255, 0]]], {}, LEGEND),
        ("rgb.png", RGB, {}, COLORS),
        ("rgba.png", [*RGB, [[255] * 4]], {}, COLORS),
        ("paletted.png", [[3, 2, 1, 0]], {"palette": PALETTE}, COLORS),
        ("greys.png", [[1, 2, 255, 0]], {}, legend_of("#010101", "#020202", "#FFFFFF", ignored=["#000000"])),
    ],
)
def test_every_kind_of_mask_gives_the_same_labels(tmp_path, name, pixels, profile, legend):
    found = read_map(write_bands(tmp_path / name, pixels, **profile), legend)
    assert (found.labels.tolist(), found.labels.dtype) == ([[0, 1, 2, -1]], np.int16)
    assert (found.probabilities, found.warnings) == (None, ())


@pytest.mark.parametrize("classes", [3, 4, 5])
@pytest.mark.parametrize(
    ("scale", "profile"),
    [
        (1, {"dtype": "float32"}),
        (100, {"dtype": "float64"}),
        (100, {}),
        (255, {"nodata": 0}),
        (1e4, {"dtype": "int16"}),
    ],
)
def test_probabilities_are_read_at_any_scale(tmp_path, scale, profile, classes):
    expected = np.pad(PROBABILITIES, ((classes - 3, 0), (0, 0), (0, 0)))
    found = read_map(write_bands(tmp_path / "p.tif", expected * scale, **profile), legend_of(*range(classes)))
    assert found.labels.tolist() == [[classes - 3, classes - 2, classes - 1, -1]]
    assert found.probabilities == pytest.approx(expected)


def test_pure_colours_are_a_mask_and_never_probabilities(tmp_path):
    path = write_bands(tmp_path / "a.png", 255 * np.eye(3)[:, None])
    assert read_map(path, legend_of("#0000FF", "#FF0000", "#00FF00")).labels.tolist() == [[1, 2, 0]]
    with pytest.raises(InputError, match="#FF0000"):
        read_map(path, LEGEND)


def test_a_listed_value_that_the_file_declares_nodata_gets_a_warning(tmp_path):
    found = read_map(write_bands(tmp_path / "a.tif", [[10, 255]], nodata=255), LEGEND)
    assert found.labels.tolist() == [[0, -1]]
    assert "declares 255 as nodata" in found.warnings[0]


@pytest.mark.parametrize(
    ("pixels", "dtype", "message"),
    [
        ([[10, 9, 9]], "uint8", r"has value 9 \(2 pixels\), which legend.csv does not list.\nAdd a row for 9"),
        (NOISE * 255, "uint8", "photograph"),
        (np.tile((NOISE * 255).astype(np.uint8), (33, 33)), "uint8", "photograph"),
        (NOISE[0] * 255, "uint8", "photograph"),
        (NOISE * 9000, "uint16", "photograph"),
        (ndimage.uniform_filter(BLOCKS, 2), "uint8", "interpolation"),
        (ndimage.gaussian_filter(BLOCKS, 0.6), "uint8", "interpolation"),
        (ndimage.gaussian_filter(BLOCKS * 1.0, 1), "float32", "interpolation"),
        (NOISE * 8 - 4, "float32", "logits.*softmax"),
        (np.log(NOISE / NOISE.sum(axis=0)), "float32", "logits"),
        (NOISE, "float32", "do not add up"),
        (NOISE[:2] / NOISE[:2].sum(axis=0), "float32", "2 bands of probabilities, but legend.csv names 3"),
        (NOISE[0], "float32", "a band for each of the 3 classes"),
        ([[0]], "uint8", "only nodata"),
        (np.full((5, 2, 2), np.nan), "float32", "only nodata"),
    ],
)
def test_what_is_no_map_is_refused_with_the_cause(tmp_path, pixels, dtype, message):
    with pytest.raises(InputError, match=rf"(?s)bad\.tif.*{message}"):
        read_maps(write_bands(tmp_path / "bad.tif", pixels, dtype), LEGEND)


def test_labels_on_another_grid_are_taken_from_the_nearest_pixel(tmp_path):
    coarse = METRE @ Affine.translation(2, -20) @ Affine.scale(2)
    path = write_bands(
        tmp_path / "a.tif", [[99, 99]] * 5 + [[0, 0]] * 5 + [[10, 30], [7, 255]], transform=coarse, nodata=7
    )
    assert read_map(path, LEGEND, onto=GRID).labels[::2].tolist() == [[-1, -1, 0, 0, 2, 2], [-1, -1, -1, -1, 1, 1]]


@pytest.mark.parametrize("crs", [None, 'LOCAL_CS["site",UNIT["metre",1]]'])
def test_labels_with_no_crs_of_the_earth_are_taken_to_have_the_images(tmp_path, crs):
    raster = write_bands(tmp_path / "a.tif", [[30]], crs=crs, transform=METRE @ Affine.translation(1, 0))
    polygons = write_vectors(tmp_path / "a.gpkg", [box(1, 0, 2, 1)], crs, kind=[30])
    for path in (raster, polygons):
        assert read_map(path, LEGEND, field="kind", onto=GRID).labels[0, :3].tolist() == [-1, 2, -1]


def test_a_folder_is_read_without_probabilities_and_images(tmp_path):
    for name in ("a.tif", "x/a.tif", "y/masks/a.png"):
        write_bands(tmp_path / name, [[10]])
    for name in ("probabilities/a.tif", "probabilities/x/a.tif", "y/images/a.tif"):
        write_bands(tmp_path / name, PROBABILITIES, "float32")
    assert [found.grid.name for found in read_maps(tmp_path, LEGEND)] == ["a.tif", "x/a.tif", "y/masks/a.png"]
    assert len(read_maps(tmp_path / "probabilities", LEGEND)) == 2
    write_bands(tmp_path / "a.png", [[10]])
    with pytest.raises(InputError, match=r"a\.png and .*a\.tif have one name"):
        read_maps(tmp_path, LEGEND)


@pytest.mark.parametrize(
    ("name", "crs", "values"),
    [("a.gpkg", UTM, [10, 255]), ("a.shp", "EPSG:3857", [10.0, 255.0]), ("a.geojson", "EPSG:4326", ["10", " c1"])],
)
def test_polygons_are_drawn_onto_an_image_and_the_rest_is_ignored_or_background(tmp_path, name, crs, values):
    polygons = ground.reprojected(np.array([box(0, 0, 2, 4), box(2, 0, 3, 4)]), UTM, crs)
    path = write_vectors(tmp_path / name, polygons, crs, Kind=values)
    found = read_map(path, LEGEND, field="kind", onto=GRID)
    assert (found.labels.tolist(), found.warnings) == ([[0, 0, 1, -1, -1, -1]] * 4, ())
    for background in (30, "C2", "site:C2"):
        assert read_map(path, LEGEND, field="kind", onto=GRID, background=background).labels[0, 3] == 2


def test_polygons_as_a_map_report_overlaps_and_losses_and_keep_their_ids(tmp_path):
    shapes = [box(1, 1, 2, 2), box(0, 0, 4, 4), box(4, 0, 6, 4), box(3, 3, 3.1, 3.1), box(0, 0, 1, 1).centroid]
    path = write_vectors(tmp_path / "a.gpkg", shapes, kind=[30, 10, 10, 30, 30])
    found = read_map(path, LEGEND, field="kind", pixel_size=0.5)
    scene, _ = find_regions([found], LEGEND.classes)
    assert scene.values[v.AREA].tolist() == [23, 1]
    assert scene.values[v.FEATURE_ID].tolist() == ["2 3", "1"]
    for warning, words in zip(
        found.warnings, ("not polygons.*: 5", "overlap.* 4 pixels.*: 1, 2", "lost.*: 4"), strict=True
    ):
        assert re.search(words, warning)


def test_polygons_in_degrees_get_a_stated_pixel_size_in_metres(tmp_path):
    field = shapely.box(18, 60, 18.01, 60.0001)
    found = read_map(write_vectors(tmp_path / "a.geojson", [field], "EPSG:4326", kind=[10]), LEGEND, field="kind")
    assert "pixels of 0.2 m" in found.warnings[0]
    area = find_regions([found], LEGEND.classes)[0].values[v.AREA][0]
    assert area == pytest.approx(Geod(ellps="WGS84").geometry_area_perimeter(field)[0], 0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--field: kind, other"),
        ({"field": "knid"}, "no field knid"),
        ({"field": "other"}, "has value 'barn'"),
        ({"field": "kind", "onto": Grid("b.png", 4, 4)}, "b.png has no georeference"),
        ({"field": "kind", "onto": Grid("b.tif", 4, 4, (1, 0, 9, 0, -1, 9), UTM)}, "does not overlap b.tif"),
        ({"field": "kind", "pixel_size": 1e-6}, "larger --pixel-size"),
    ],
)
def test_polygons_that_cannot_be_drawn_are_refused(tmp_path, options, message):
    path = write_vectors(tmp_path / "a.gpkg", [box(0, 0, 2, 2)], kind=[10], other=["barn"])
    with pytest.raises(InputError, match=rf"a\.gpkg.*{message}"):
        read_map(path, LEGEND, **options)


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.shp", "a.shx", "a.dbf"])
def test_a_truncated_vector_file_is_refused(tmp_path, name):
    part = tmp_path / name
    path = part.with_suffix(".shp") if part.suffix in (".shx", ".dbf") else part
    write_vectors(path, [box(i, 0, i + 1, 1) for i in range(50)], kind=[10] * 50)
    part.write_bytes(part.read_bytes()[: part.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{path.name}.* truncated"):
        read_map(path, LEGEND, field="kind", pixel_size=1)


def test_one_of_several_layers_has_to_be_named(tmp_path):
    for layer, value in (("old", 10), ("new", 30)):
        path = write_vectors(tmp_path / "a.gpkg", [box(0, 0, 1, 1)], layer=layer, kind=[value])
    with pytest.raises(InputError, match="has the layers old, new"):
        read_map(path, LEGEND, field="kind")
    assert read_map(tmp_path / "a.gpkg:new", LEGEND, field="kind", pixel_size=1).labels.tolist() == [[2]]


def test_public_labels_are_read_as_they_are(data):
    dubai = legend_of("#3C1098", "#8429F6", "#6EC1E4", "#FEDD3A", "#E2A929", ignored=["#9B9B9B", "#000000"])
    assert len(read_maps(data / "dubai", dubai)) == 63

    landsat = read_image(sorted(data.glob("zion/landsat_b*.tif")))
    own, moved = (read_map(data / "zion/nlcd.tif", legend_of(*range(1, 9)), onto=grid) for grid in (None, landsat.grid))
    assert np.mean(moved.labels == 3) == pytest.approx(np.mean(own.labels == 3), abs=0.002)
    assert 1000 < np.nanmin(read_heights(data / "zion/srtm.tif", landsat.grid)) < 1100

    lake = read_map(next(data.glob("new-brunswick/*.gpkg")), legend_of(1, 2, 3, 4, 255), field="Quatreclasses")
    assert (lake.labels == 4).any()

    corine = read_map(next(data.glob("anthroprotect/tiles/lcs/*.tif")), legend_of(322, 333, 412))
    assert "the first is read as labels" in corine.warnings[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gisma_corine_harz", "interpolation"),
        ("cogeo", "photograph"),
        ("alpha", "photograph"),
        ("all-nodata", "nodata"),
    ],
)
def test_public_rasters_that_are_no_maps_are_refused(data, name, cause):
    with pytest.raises(InputError, match=f"{name}.tif .*{cause}"):
        read_maps(data / "rasters" / f"{name}.tif", legend_of(*range(1, 45)))
