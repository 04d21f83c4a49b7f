"""A map in tiles gives what a single pass gives. `test_regions.py` holds that to GDAL and shapely."""

import subprocess
import sys

import numpy as np
import pytest
import shapely
from affine import Affine
from gis_files import METRE, UTM, legend_of, write_bands, write_vectors
from projects import ACCESS, DRY, NORTH, WEST, Project
from pyproj import Transformer
from scipy import ndimage
from specks import random_labels
from tiled import assert_same_run, assert_same_scene, tiles_of

from kgseg.bridges.files.lazy import lazy_heights
from kgseg.bridges.files.rasters import read_heights, write_raster
from kgseg.bridges.large.passes import components
from kgseg.bridges.reason import reason
from kgseg.bridges.scenes import tallies
from kgseg.bridges.scenes.layers import Layer
from kgseg.bridges.scenes.observation import observe
from kgseg.bridges.towns import generate_town
from kgseg.kg.grid import Grid
from kgseg.kg.raster import LazyRaster
from kgseg.kg.scene import Kind
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError

LEGEND = legend_of(1, 2, 3, 4)
PLACES = [
    {"crs": UTM, "transform": METRE},
    {"crs": UTM, "transform": Affine(0.3048, 0.1, 500_000, 0, -0.3048, 6_000_000)},
    {"crs": "EPSG:4326", "transform": Affine(0.5, 0, -10, 0, -0.5, 70)},
]


def seen(path, legend=LEGEND, dsm=None):
    return observe(path, legend, None, dsm=dsm, pixel_size=None, field=None, background=None)


def assert_tiles_change_nothing(path, pixels, **options):
    whole = seen(path, **options)
    with tiles_of(pixels):
        tiled = seen(path, **options)
    assert all(isinstance(ids, LazyRaster) for ids in tiled.region_ids)
    assert_same_scene(tiled.scene, whole.scene)
    np.testing.assert_equal([ids[:, :] for ids in tiled.region_ids], whole.region_ids)
    assert tiled.record == whole.record
    return tiled


def as_probabilities(labels, classes, rng):
    scores = rng.random((classes, *labels.shape)) + 2 * (np.arange(classes)[:, None, None] == labels)
    return scores / scores.sum(axis=0) * (labels >= 0)


@pytest.mark.parametrize("seed", range(60))
def test_random_maps_with_holes_pinches_and_nodata(tmp_path, seed):
    rng, labels, place = np.random.default_rng(seed), random_labels(seed), PLACES[seed % 3]
    labels[0, 0] = 1
    if seed % 2:
        path = write_bands(tmp_path / "map.tif", labels + 1, nodata=0, **place)
    else:
        path = write_bands(tmp_path / "map.tif", as_probabilities(labels, 4, rng), "float32", **place)
    heights = np.where(rng.random(labels.shape) < 0.3, np.nan, rng.random(labels.shape) * 30)
    heights[0, 0] = 1
    dsm = write_bands(tmp_path / "dsm.tif", heights, "float32", **place) if seed % 5 == 0 else None
    assert_tiles_change_nothing(path, labels.shape[1] * int(rng.integers(1, 6)), dsm=dsm)


def test_a_ring_that_closes_only_at_a_corner_on_a_seam_still_encloses(tmp_path):
    path = write_bands(tmp_path / "map.tif", [[1, 1, 1, 2], [1, 3, 1, 2], [1, 1, 2, 2]])
    enclosed = assert_tiles_change_nothing(path, 1).scene.links[v.ENCLOSED_BY]
    assert (enclosed.source.tolist(), enclosed.target.tolist()) == ([2], [0])


@pytest.mark.parametrize("seed", range(10))
def test_the_pieces_of_a_lazy_mask_are_scipys(seed):
    mask = np.random.default_rng(seed).random((15, 9)) < 0.6
    with tiles_of(9 * (1 + seed % 3)):
        pieces = components(LazyRaster(mask.shape, lambda rows, columns: mask[rows, columns]))
    np.testing.assert_equal(pieces[:, :], ndimage.label(mask)[0])
    np.testing.assert_equal(pieces[3:99, 2:5], ndimage.label(mask)[0][3:, 2:5])


def test_the_kind_of_map_is_told_once_though_some_tiles_look_like_another(tmp_path):
    """Alone, the empty rows would be nodata of no kind, and the certain ones a colour mask that is refused."""
    bands = np.zeros((3, 12, 4), np.uint8)
    bands[0, 6:8], bands[:, 8:] = 255, np.array([55, 150, 50])[:, None, None]
    tiled = assert_tiles_change_nothing(write_bands(tmp_path / "map.tif", bands), 12, legend=legend_of(1, 2, 3))
    assert tiled.scene.values[v.CERTAINTY].tolist() == [1, 0.588235]


@pytest.mark.parametrize("paletted", [False, True])
def test_a_folder_of_colour_masks(tmp_path, paletted):
    colors = np.array([(0, 0, 0), (255, 0, 0), (0, 9, 0), (0, 0, 70), (1, 2, 3)])
    for seed in (1, 4, 7):
        values = random_labels(seed) + 1
        pixels = values if paletted else colors[values].transpose(2, 0, 1)
        write_bands(tmp_path / f"{seed}.png", pixels, palette=paletted and dict(enumerate(map(tuple, colors))))
    legend = legend_of("#FF0000", "#000900", "#000046", "#010203", ignored=["#000000"])
    assert len(assert_tiles_change_nothing(tmp_path, 60, legend=legend).grids) == 3


def test_a_surface_model_may_miss_some_tiles_but_not_all(tmp_path):
    path = write_bands(tmp_path / "map.tif", random_labels(4).repeat(3, axis=0) + 1, nodata=0)
    dsm = write_bands(tmp_path / "dsm.tif", np.arange(120).reshape(4, 30), "float32")
    assert np.isnan(assert_tiles_change_nothing(path, 30, dsm=dsm).scene.values[v.MEAN_HEIGHT]).any()
    write_bands(dsm, np.full((4, 30), -9999), "float32")
    with tiles_of(30), pytest.raises(InputError, match="has no height anywhere"):
        seen(path, dsm=dsm)


@pytest.mark.parametrize("pixel_size", [0.3, 1, 2.3])
def test_a_surface_model_in_another_crs_is_blurred_no_more_in_a_strip_than_whole(tmp_path, pixel_size):
    x, y = Transformer.from_crs(UTM, "EPSG:3035", always_xy=True).transform(499_980, 6_000_030)
    noise, place = np.random.default_rng(0).random((300, 600)) * 20, Affine(pixel_size, 0, x, 0, -pixel_size, y)
    dsm, grid = (
        write_bands(tmp_path / "dsm.tif", noise, "float32", "EPSG:3035", place),
        Grid("m", 20, 120, METRE[:6], UTM),
    )
    strips = [lazy_heights(dsm, grid)[top : top + 4, :] for top in range(0, 20, 4)]
    np.testing.assert_allclose(np.concatenate(strips), read_heights(dsm, grid), atol=1e-4)


def test_bad_maps_are_refused_in_tiles_too(tmp_path, monkeypatch):
    board = np.indices((6, 4)).sum(axis=0) % 2 + 1
    with tiles_of(12):
        with pytest.raises(InputError, match=r"in rows 3 to 5, has value 9 \(4 pixels\)"):
            seen(write_bands(tmp_path / "a.tif", [*board[:5], [9] * 4]))
        with pytest.raises(InputError, match="only nodata"):
            seen(write_bands(tmp_path / "b.tif", board * 0, nodata=0))
        monkeypatch.setattr(tallies, "MAX_RUN_REGIONS", 23)
        with pytest.raises(InputError, match="24 regions"):
            seen(write_bands(tmp_path / "c.tif", board))


@pytest.mark.parametrize("companions", [(), ("dsm",), ("image", "dsm")])
def test_a_town_has_the_same_findings_shadows_and_channels(tmp_path, companions):
    town, rng = generate_town(160, seed=len(companions)), np.random.default_rng(0)
    planes = as_probabilities(np.where(town.shadows, 3, town.labels - 1), 5, rng)
    planes[:, 70:90, :30] = 0
    rasters = {"map": planes.astype(np.float32), "image": town.image, "dsm": town.heights.astype(np.float32)}
    for name, pixels in rasters.items():
        write_raster(tmp_path / f"{name}.tif", pixels, town.grid)
    options = {"ontology": "stockholm"} | {name: tmp_path / f"{name}.tif" for name in companions}
    whole = reason(tmp_path / "map.tif", tmp_path / "whole", **options)
    with tiles_of(160 * 22):
        tiled = reason(tmp_path / "map.tif", tmp_path / "tiled", **options)
    assert whole.verdict.findings
    assert (whole.scene.kind == Kind.SHADOW).any()
    assert_same_run(tiled, whole)


def test_layers_exceptions_reuse_and_changes(tmp_path):
    project = Project(tmp_path, DRY + ACCESS)
    boxes = [shapely.box(WEST + x, NORTH - 9, WEST + x + 7, NORTH - y) for x, y in ((1, 1), (12, 4), (19, -3))]
    (tmp_path / "known.csv").write_text(f"rule,x,y,reason\nAccess,{WEST + 15},{NORTH - 5},by boat\n")
    options = {"layers": [Layer(write_vectors(tmp_path / "plots.gpkg", boxes), "oc:Region")]}
    options["accept"] = tmp_path / "known.csv"
    whole = project.reason(output=tmp_path / "whole", **options).run
    assert [finding.accepted for finding in whole.verdict.findings if finding.rule == "Access"] == ["by boat"]
    with tiles_of(22):
        for _ in ("fresh", "reused"):
            assert_same_run(project.reason(**options).run, whole)
        project.draw("........... .HH..~~~~~. .HH..~~H~~. .HH.~~~~~~. ===========")
        changes = project.reason(diff=True, **options).changes
    assert (len(changes.appeared), len(changes.gone), changes.unchanged) == (0, 0, len(whole.verdict.findings))


def test_a_small_map_needs_no_dask(tmp_path):
    path = write_bands(tmp_path / "map.tif", [[1, 2]])
    script = f"import sys, kgseg.bridges.reason as r; r.reason({str(path)!r}, 'run', ontology='stockholm')"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'dask' not in sys.modules"], cwd=tmp_path, check=True)
