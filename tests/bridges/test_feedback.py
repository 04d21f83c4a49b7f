import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import shapely
from gis_files import write_vectors
from typer.testing import CliRunner

from kgseg.bridges.evaluate import evaluate
from kgseg.bridges.feedback.choice import choose_channels
from kgseg.bridges.feedback.definitions import Definition, read_definition
from kgseg.bridges.feedback.planes import Feedback
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.learning.datasets import Source
from kgseg.bridges.learning.loop import Settings
from kgseg.bridges.model import load_model
from kgseg.bridges.predict import predict
from kgseg.bridges.scenes.layers import Layer
from kgseg.bridges.towns import generate_town
from kgseg.bridges.train import train
from kgseg.cli.app import app
from kgseg.cli.report.page import write_report
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology

TOWN = generate_town(160, seed=3)
WEST, NORTH = TOWN.grid.transform[2::3]
PICTURE = ["~~~B...", "~~~....", ".....B.", "......."]
SETTINGS = Settings(learner="tiny", rounds=2, steps=4)


def drawn_map(east=0):
    labels = np.array([[".RB~".index(letter) for letter in row] for row in PICTURE], np.int16)
    return LabelMap(replace(TOWN.grid, height=4, width=7, transform=(1, 0, WEST + east, 0, -1, NORTH)), labels)


def review(definitions, maps, layers=(), dsms=None):
    ontology = load_ontology("stockholm")
    return Feedback(ontology, read_legend("stockholm", ontology), definitions, layers).review(maps, dsms=dsms)


def marked(plane):
    return {(row, column): float(plane[row, column]) for row, column in np.argwhere(plane).tolist()}


def test_a_class_expression_marks_its_instances_and_changes_no_finding():
    found, (planes,) = review([read_definition("wet=Building and rcc8ec some WaterArea")], [drawn_map()])
    assert marked(planes["wet"]) == {(0, 3): 1}
    assert found.verdict.findings == review([], [drawn_map()])[0].verdict.findings != []


def test_a_query_marks_its_answers_with_their_numbers_on_each_map():
    text = "SELECT ?r ?n { ?r a oc:Building ; oc:isCut ?cut BIND(IF(?cut, -2, 0.5) AS ?n) }"
    _, planes = review([Definition("q", text, is_query=True)], [drawn_map(), drawn_map(100)])
    assert [marked(one["q"]) for one in planes] == [{(0, 3): -2, (2, 5): 0.5}] * 2


@pytest.mark.parametrize(
    "text",
    ["ASK { ?r a oc:Building }", "SELECT ?c { ?r oc:hasLabelClass ?c }", "SELECT ?r ('a' AS ?n) { ?r a oc:Region }"],
)
def test_a_query_that_gives_no_regions_or_no_numbers_is_refused(text):
    with pytest.raises(InputError, match="Select a region"):
        review([Definition("q", text, is_query=True)], [drawn_map()])


def test_large_numbers_are_clipped_and_a_misspelt_class_is_named():
    ontology = load_ontology("stockholm")
    wordy = read_definition("q=SELECT ?r (500 AS ?n) { { ?r a oc:Building } UNION { ?r a oc:Buildnig } }")
    feedback = Feedback(ontology, read_legend("stockholm", ontology), [wordy])
    assert marked(feedback.review([drawn_map()])[1][0]["q"]) == {(0, 3): 10, (2, 5): 10}
    misspelt, clipped = feedback.warnings
    assert "Buildnig" in misspelt and "clipped" in clipped


def test_an_expression_that_needs_a_layer_says_so():
    ontology = load_ontology("stockholm")
    feedback = Feedback(ontology, read_legend("stockholm", ontology), [read_definition("p=rcc8ntpp some Parcel")])
    feedback.review([drawn_map()])
    (warning,) = feedback.warnings
    assert "'p' can mark nothing" in warning and "--layer" in warning


def test_a_layer_is_drawn_with_its_own_outline_and_may_miss_a_map(tmp_path):
    parcel = shapely.box(WEST + 4, NORTH - 3, WEST + 6, NORTH - 2)
    layers = [Layer(write_vectors(tmp_path / "parcels.gpkg", [parcel], crs="EPSG:3006"), "Parcel")]
    definitions = [read_definition("Parcel"), read_definition("on=Building and intersects some Parcel")]
    _, (near, far) = review(definitions, [drawn_map(), drawn_map(100)], layers)
    assert (marked(near["Parcel"]), marked(near["on"])) == ({(2, 4): 1, (2, 5): 1}, {(2, 5): 1})
    _, (alone,) = review(definitions, [drawn_map(100)], layers)
    assert not np.any([far["Parcel"], far["on"], alone["Parcel"], alone["on"]])


def test_the_height_channel_leaves_out_the_terrain():
    dsm = np.full((4, 7), 300, np.float32)
    dsm[1, 5], dsm[3, 1] = 306, np.nan
    _, (planes,) = review([], [drawn_map()], dsms=[dsm])
    assert marked(planes["height"]) == {(1, 5): pytest.approx(np.log(7), abs=0.01)}


@pytest.mark.parametrize("options", [["shadow=Building"], ["a=Road", "a=Building"], ["height"], ["x="]])
def test_a_channel_needs_a_name_and_a_definition_of_its_own(options):
    with pytest.raises(InputError, match="NAME="):
        choose_channels(options, has_dsm=False, has_cne=False)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    for name, raster in {"image": TOWN.image, "labels": TOWN.labels, "dsm": TOWN.heights}.items():
        write_raster(folder / f"{name}.tif", raster, TOWN.grid)
    write_vectors(folder / "parcels.gpkg", [shapely.box(WEST, NORTH - 80, WEST + 80, NORTH)], crs="EPSG:3006")
    (folder / "all.rq").write_text("SELECT ?r { ?r a oc:Region }")
    words = "train --image {0}/image.tif --labels {0}/labels.tif -o {0}/model --ontology stockholm --learner tiny "
    words += "--rounds 2 --steps 4 --dsm {0}/dsm.tif --layer {0}/parcels.gpkg=Parcel "
    words += "--channel Parcel --channel {0}/all.rq --channel never=Vehicle"
    result = CliRunner().invoke(app, [word.format(folder) for word in words.split()])
    assert result.exit_code == 0, result.output
    (folder / "all.rq").unlink()
    return folder


def evidence(scene):
    return {"dsm": scene / "dsm.tif", "layers": [Layer(scene / "parcels.gpkg", "oc:Parcel")]}


def test_a_model_keeps_its_channels_and_repeats_its_scores(scene):
    model, metrics = load_model(scene / "model"), json.loads((scene / "model/metrics.json").read_text())
    assert model.inputs.channels[-4:] == ["height", "Parcel", "all", "never"]
    weights = next(model.networks[1].parameters())
    assert weights[:, -4:].flatten(2).any(dim=2).any(dim=0).tolist() == [True, True, True, False]
    assert [warning for warning in metrics["warnings"] if "channel" in warning] == [
        "The channel 'never' is 0 on every validation tile. Try it with `kgseg dl` or `kgseg query` on a run."
    ]
    source = Source(images=[scene / "image.tif"], labels=scene / "labels.tif")
    assert asdict(evaluate(model, source, **evidence(scene)))["rounds"] == metrics["test"]


def test_prediction_follows_the_surface_model(scene, tmp_path):
    write_raster(tmp_path / "flat.tif", 0 * TOWN.heights, TOWN.grid)
    for name, dsm in {"true": scene / "dsm.tif", "flat": tmp_path / "flat.tif"}.items():
        options = evidence(scene) | {"dsm": dsm}
        predict(scene / "model", scene / "image.tif", tmp_path / name, probabilities=True, **options)
    assert len({(tmp_path / name / "probabilities/image.tif").read_bytes() for name in ("true", "flat")}) == 2


@pytest.mark.parametrize(("left_out", "message"), [("dsm", "with --dsm"), ("layers", "--layer F=Parcel")])
def test_prediction_without_the_evidence_of_training_is_refused(scene, tmp_path, left_out, message):
    given = {name: value for name, value in evidence(scene).items() if name != left_out}
    with pytest.raises(InputError, match=message):
        predict(scene / "model", scene / "image.tif", tmp_path / "out", **given)


def test_a_surface_model_of_another_place_is_refused_and_a_layer_is_warned_of(scene, tmp_path):
    write_raster(tmp_path / "far.tif", TOWN.heights, replace(TOWN.grid, transform=(1, 0, WEST + 9000, 0, -1, NORTH)))
    write_vectors(tmp_path / "far.gpkg", [shapely.box(WEST - 99, NORTH, WEST - 90, NORTH + 9)], crs="EPSG:3006")
    arguments, beside = (scene / "model", scene / "image.tif", tmp_path / "out"), Layer(tmp_path / "far.gpkg", "Parcel")
    with pytest.raises(InputError, match="does not overlap"):
        predict(*arguments, **evidence(scene) | {"dsm": tmp_path / "far.tif"})
    with pytest.warns(UserWarning, match="no feature near"):
        (written,) = predict(*arguments, **evidence(scene) | {"layers": [beside]}, repair=True)
    assert written.is_file()


def test_the_report_shows_every_channel(scene, tmp_path):
    write_report(scene / "model", tmp_path / "model.html")
    page = (tmp_path / "model.html").read_text("utf-8")
    assert all(f'alt="{name}"' in page for name in ("height", "Parcel", "all", "never"))


@pytest.mark.parametrize(("side", "zone", "is_taken_over"), [(80, "a", True), (40, "a", False), (80, "b", False)])
def test_an_interrupted_training_starts_anew_if_its_layer_was_edited(scene, tmp_path, side, zone, is_taken_over):
    source, path, news = Source(images=[scene / "image.tif"], labels=scene / "labels.tif"), tmp_path / "p.gpkg", []

    def train_with(side, zone, tell):
        path.unlink(missing_ok=True)
        write_vectors(path, [shapely.box(WEST, NORTH - side, WEST + side, NORTH)], crs="EPSG:3006", zone=[zone])
        options = {"ontology": "stockholm", "settings": SETTINGS, "layers": [Layer(path, "Parcel")]}
        train(source, tmp_path / "model", **options, tell=tell)

    def interrupt(news):
        if news.startswith("Round 2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_with(80, "a", interrupt)
    train_with(side, zone, news.append)
    assert ("Round 2 is taken over from the interrupted run" in news) == is_taken_over


def test_the_labels_are_refused_as_a_layer(scene, tmp_path):
    halves = [shapely.box(WEST + x, NORTH - 80, WEST + x + 40, NORTH) for x in (0, 40)]
    truth = write_vectors(tmp_path / "truth.gpkg", halves, crs="EPSG:3006", cover=[1, 2])
    source = Source(images=[scene / "image.tif"], labels=truth, field="cover")
    with pytest.raises(InputError, match="is the ground truth"):
        train(source, tmp_path / "model", ontology="stockholm", settings=SETTINGS, layers=[Layer(truth, "Parcel")])
