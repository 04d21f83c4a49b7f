"""A run's maps as the viewer and the report see them."""

import itertools
import shutil

import numpy as np
import planted
import pytest
import shapely
from affine import Affine
from gis_files import write_bands, write_vectors
from hypothesis import given
from hypothesis import strategies as st
from projects import NORTH, WEST, Project
from village import village

from kgseg.bridges.cne import Question, cne
from kgseg.bridges.naturalness.study import Sampling
from kgseg.bridges.recorded_options import recall_options
from kgseg.bridges.rerun import after_saves
from kgseg.bridges.scenes.layers import Layer
from kgseg.bridges.views.backdrop import Backdrop, for_display
from kgseg.bridges.views.places import places
from kgseg.bridges.views.sheet import Sheet, View
from kgseg.bridges.views.themes import themes
from kgseg.cli.report.page import write_report
from kgseg.kg.grid import Grid
from kgseg.kg.run import Run, open_run
from kgseg.learners.registry import BUILT_IN
from kgseg.ontology.errors import InputError

PLACED = Affine(2, 0, WEST, 0, -2, NORTH)
WHOLE = View(0, 0, 11, 5)


@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=7),
    st.tuples(st.integers(-4, 12), st.integers(-4, 12)),
    st.sampled_from([0.25, 0.5, 1, 2, 4]),
)
def test_any_view_shows_each_map_where_it_was_laid(shapes, corner, scale):
    graph, maps = village(), tuple(Grid("map", *shape) for shape in shapes)
    sheet = Sheet(Run(None, maps, graph.scene, graph.ontology, graph.verdict))
    rasters = [100 * index + 1 + np.arange(h * w).reshape(h, w) for index, (h, w) in enumerate(shapes)]
    pixels = {
        (top + row, left + column): value
        for (top, left, _, _), raster in zip(sheet.boxes.tolist(), rasters, strict=True)
        for (row, column), value in np.ndenumerate(raster)
    }
    assert len(pixels) == sum(raster.size for raster in rasters)
    picture = sheet.sample(View(*corner, 16, 12, scale), rasters.__getitem__, np.array(0))
    for row, column in itertools.product(range(12), range(16)):
        place = corner[1] + (row + 0.5) // scale, corner[0] + (column + 0.5) // scale
        assert picture[row, column] == pixels.get(place, 0)


def test_a_feature_is_placed_on_the_map_that_it_lies_on(tmp_path):
    project = Project(tmp_path)
    for name, east in (("a", 0), ("b", 100)):
        write_bands(tmp_path / "maps" / f"{name}.tif", np.ones((4, 4)), transform=Affine.translation(east, 0) @ PLACED)
    parcels = write_vectors(tmp_path / "parcels.gpkg", [shapely.box(WEST + 102, NORTH - 6, WEST + 200, NORTH - 4)])
    sheet = Sheet(project.reason(tmp_path / "maps", layers=[Layer(parcels, "oc:Parcel")]).run)
    second, parcel = places(sheet, np.array([1, 2]))[:, 2:]
    assert second.tolist() == sheet.boxes[1].tolist()
    assert (parcel - np.tile(second[:2], 2)).tolist() == [2, 1, 3, 4]


def test_the_image_is_warped_onto_the_map_and_left_out_once_it_has_changed(tmp_path):
    project, halves = Project(tmp_path), np.repeat([[40, 200]], 10, axis=0).repeat(11, axis=1)
    image = write_bands(tmp_path / "image.tif", [halves] * 3, transform=Affine(1, 0, WEST, 0, -1, NORTH))
    sheet = Sheet(project.reason(image=image).run)
    assert Backdrop(sheet).paint(WHOLE)[2, [1, 9]].tolist() == [[40, 40, 40, 255], [200, 200, 200, 255]]
    write_bands(image, [halves[:, ::-1]] * 3, transform=Affine(1, 0, WEST, 0, -1, NORTH))
    backdrop = Backdrop(sheet)
    assert not backdrop.paint(WHOLE).any()
    assert "has changed" in backdrop.problem


def test_a_raster_that_is_linked_to_from_the_run_is_not_shown(tmp_path):
    run = (project := Project(tmp_path)).reason().run
    assert Sheet(run).region_ids(WHOLE)[2, 7] == 4
    run.raster_path("regions", 0).unlink()
    run.raster_path("regions", 0).symlink_to(project.map)
    with pytest.raises(InputError, match="leads out of the run"):
        Sheet(run).region_ids(WHOLE)


def test_reflectances_are_stretched_without_their_nodata():
    band = np.array([[[-9999, 1000, 2000, 3000]]], np.int16)
    assert for_display(band, band[0] > 0)[0, 1:, 0].tolist() == [0, 127, 255]
    assert for_display(band, band[0] > 0)[0, :, 3].tolist() == [0, 255, 255, 255]


def test_a_run_is_made_again_from_the_files_that_were_copied_with_it(tmp_path, monkeypatch):
    (first := tmp_path / "first").mkdir()
    monkeypatch.chdir(first)
    parcels = write_vectors(first / "parcels.gpkg", [shapely.box(WEST, NORTH - 4, WEST + 4, NORTH)])
    Project(first).reason("map.tif", "run", ontology="site.owl", layers=[Layer(parcels, "oc:Parcel")], min_overlap=1)
    monkeypatch.chdir(tmp_path)
    assert recall_options(open_run(shutil.copytree(first / "run", "alone")))["ontology"] == first / "site.owl"

    copy = Project(shutil.copytree(first, tmp_path / "copy"), rules="")
    outcome = next(after_saves(open_run(copy.run)))
    assert (len(outcome.changes.gone), len(outcome.run.scene)) == (1, 6)
    assert recall_options(outcome.run)["min_overlap"] == 1


def test_a_cne_run_shows_its_image_uncertainty_and_naturalness(tmp_path, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "seer", planted.LEARNERS["seer"])
    planted.write_landscape(tmp_path)
    question = Question(tmp_path / "park.gpkg", planted.TILE, sampling=Sampling(resamples=20))
    run = cne(planted.write_model(tmp_path, "seer"), tmp_path / "image.tif", tmp_path / "run", question, passes=3).run
    sheet, is_moor = Sheet(run), planted.landscape()[0][:16, :16] == 0
    view, shown = View(0, 0, 16, 16), themes(sheet)

    assert ((Backdrop(sheet).paint(view)[..., 0] == 1) == is_moor).all()
    assert shown["uncertainty"].paint(view)[..., 3].all()
    lightness = shown["naturalness"].paint(view)[..., :3].sum(axis=-1)
    assert lightness[is_moor].max() < lightness[~is_moor].mean()
    assert run.table("cne")["class"][0] == planted.MOORS
    write_report(run.folder, tmp_path / "report.html")
    assert planted.MOORS in (tmp_path / "report.html").read_text(encoding="utf-8").partition("Overview")[0]
    with pytest.raises(InputError, match="cannot be watched"):
        after_saves(run)
