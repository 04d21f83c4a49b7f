import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from gis_files import METRE, UTM, legend_of, write_bands
from pyproj import Transformer

from kgseg.bridges.files.maps import read_map
from kgseg.bridges.files.rasters import find_rasters, read_heights, read_image, write_labels, write_raster
from kgseg.kg.grid import Grid
from kgseg.ontology.errors import InputError

GRID = Grid("map.tif", 2, 3, METRE[:6], UTM)
NOISE = np.random.default_rng(0).integers(1, 255, (4, 64, 64))


def test_a_file_per_band_stacks_onto_the_first_and_bands_are_chosen_across_them(tmp_path):
    fine = write_bands(tmp_path / "red.tif", [[1, 2], [3, 9]], "uint16", nodata=9)
    coarse = write_bands(tmp_path / "nir.tif", [[700]], "uint16", transform=METRE @ Affine.scale(2))
    image = read_image([fine, coarse], bands=[2, 1])
    assert image.pixels.tolist() == [[[700, 700], [700, 700]], [[1, 2], [3, 9]]]
    assert image.valid.tolist() == [[True, True], [True, False]]
    with pytest.raises(InputError, match=r"no band 3\. Choose among the bands 1 to 2"):
        read_image([fine, coarse], bands=[3])


@pytest.mark.parametrize("kind", ["value", "nan", "alpha", "sidecar", "vrt"])
def test_nodata_is_found_however_it_is_marked(tmp_path, kind):
    path, pixels = tmp_path / "image.tif", np.array([[[0, 0]], [[0, 5]], [[0, 6]]])
    if kind == "nan":
        write_bands(path, np.where([True, False], np.nan, pixels), "float32")
    elif kind == "alpha":
        path = write_bands(tmp_path / "image.png", [*pixels, [[0, 255]]])
    elif kind == "sidecar":
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(write_bands(path, pixels), "r+") as target:
            target.write_mask(np.array([[False, True]]))
    else:
        write_bands(path, pixels, nodata=0)
    if kind == "vrt":
        rasterio.shutil.copy(path, path := tmp_path / "image.vrt", driver="VRT")
    image = read_image(path)
    assert image.valid.tolist() == [[False, True]]
    assert image.pixels[:, 0, 1].tolist() == [0, 5, 6]


def test_near_infrared_that_gdal_calls_alpha_stays_a_band(tmp_path):
    image = read_image(write_bands(tmp_path / "rgbn.tif", NOISE * (NOISE > 9)))
    assert (len(image.pixels), image.valid) == (4, None)


def test_a_paletted_image_gives_its_colours(tmp_path):
    path = write_bands(tmp_path / "a.png", [[1, 0]], palette={0: (1, 2, 3), 1: (4, 5, 6)})
    assert read_image(path).pixels[:, 0].T.tolist() == [[4, 5, 6], [1, 2, 3]]


def test_a_georeference_outranks_the_pixel_size(tmp_path):
    assert read_image(write_bands(tmp_path / "a.tif", [[1]]), pixel_size=3).grid.pixel_size is None
    assert read_image(write_bands(tmp_path / "a.png", [[1]]), pixel_size=3).grid == Grid("a.png", 1, 1, pixel_size=3)
    with pytest.raises(InputError, match="--pixel-size is 0"):
        read_image(tmp_path / "a.png", pixel_size=0)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_refused(tmp_path, name, share):
    path = write_bands(tmp_path / name, NOISE[:3])
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name} cannot be read as a raster: it is truncated"):
        read_image(path)


def test_heights_in_degrees_and_scaled_feet_arrive_in_metres_on_the_maps_grid(tmp_path):
    degrees = Affine(1e-5, 0, 14.9998, 0, -1e-5, 54.1483)
    columns, rows = np.meshgrid(np.arange(40) + 0.5, np.arange(40) + 0.5)
    x, _ = Transformer.from_crs(4326, UTM, always_xy=True).transform(*(degrees @ (columns, rows)))
    path = write_bands(tmp_path / "dsm.tif", (x - 499_900) / 0.3048 * 10, "float32", "EPSG:4326", degrees)
    with rasterio.open(path, "r+") as target:
        target.units, target.scales = ["ft"], [0.1]
    heights = read_heights(path, GRID)
    assert heights.dtype == np.float32
    assert heights == pytest.approx(np.tile([100.5, 101.5, 102.5], (2, 1)), abs=0.1)


def test_gaps_in_heights_are_nan_and_do_not_bleed(tmp_path):
    path = write_bands(
        tmp_path / "dsm.tif", [[7, -9999], [7, 7]], "int16", transform=METRE @ Affine.translation(0.2, 0)
    )
    np.testing.assert_equal(read_heights(path, GRID), [[7, np.nan, np.nan], [7, 7, np.nan]])


@pytest.mark.parametrize(
    ("name", "pixels", "profile", "message"),
    [
        ("far.tif", NOISE[0, :2, :3], {"transform": Affine.translation(900, 0) @ METRE}, "does not overlap map.tif"),
        ("zone.tif", NOISE[0, :2, :3], {"crs": "EPSG:32610"}, "does not overlap map.tif"),
        ("swapped.tif", NOISE[0, :2, :3], {"crs": "EPSG:4326"}, "does not overlap map.tif"),
        ("small.png", [[1]], {}, "is 1 x 1 pixels and map.tif is 3 x 2"),
        ("photo.tif", NOISE[:3], {}, "has 3 bands"),
        ("void.tif", [[0]], {"nodata": 0}, "has no height"),
    ],
)
def test_heights_that_cannot_serve_are_refused(tmp_path, name, pixels, profile, message):
    with pytest.raises(InputError, match=f"{name} {message}"):
        read_heights(write_bands(tmp_path / name, pixels, **profile), GRID)


def test_stray_files_and_runs_are_not_rasters(tmp_path):
    wanted = ["a/Ö 1.TIF", "b/Ö 1.png"]
    stray = ["._a.tif", "Thumbs.db", "a/x.tif.aux.xml", "__MACOSX/a.tif", ".cache/a.png"]
    for name in (*wanted, *stray, "run/regions.tif", "run/manifest.json", "run/graph/run.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_rasters(tmp_path) == [tmp_path / name for name in wanted]


def test_a_written_raster_keeps_its_grid_names_and_fourth_band(tmp_path):
    write_raster(tmp_path / "new/out.tif", np.ones((4, 2, 3), np.uint8), GRID, 0, list("abcd"), {"BY": "x"})
    with rasterio.open(tmp_path / "new/out.tif") as source:
        assert source.tags()["BY"] == "x"
        assert (source.crs, source.transform, source.nodata, source.descriptions) == (UTM, METRE, 0, tuple("abcd"))
    assert len(read_image(tmp_path / "new/out.tif").pixels) == 4


@pytest.mark.parametrize(
    ("legend", "row"),
    [
        (legend_of(4, 0), [4, 0, 255]),
        (legend_of(255, 1, ignored=[254]), [255, 1, 253]),
        (legend_of(111, 523), [111, 523, 65535]),
        (legend_of(-5, 70_000), [-5, 70_000, 2**31 - 1]),
        (legend_of("#3C1098", "#000000", ignored=["#9B9B9B"]), [1, 2, 255]),
        (legend_of(1, "#000000"), [1, 2, 255]),
        (legend_of("house", "lake", ignored=["#000000"]), [1, 2, 255]),
    ],
)
def test_written_labels_read_back_with_the_same_legend(tmp_path, legend, row):
    labels = np.array([[0, 1, -1]] * 2, np.int16)
    write_labels(tmp_path / "out.tif", labels, GRID, legend)
    with rasterio.open(tmp_path / "out.tif") as source:
        assert (source.read(1)[0].tolist(), source.nodata) == (row, row[2])
        assert source.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
    assert (read_map(tmp_path / "out.tif", legend).labels == labels).all()


def test_gdal_finds_the_colours_and_class_names_of_written_labels(tmp_path):
    write_labels(tmp_path / "out.tif", np.zeros((2, 3), np.int16), GRID, legend_of(2, 1))
    rasterio.shutil.copy(tmp_path / "out.tif", tmp_path / "out.vrt", driver="VRT")
    seen = "".join((tmp_path / "out.vrt").read_text().split())
    assert "<Category>C1</Category><Category>C0</Category>" in seen
    assert '<Entryc1="16"c2="32"c3="1"c4="255"/>' in seen
