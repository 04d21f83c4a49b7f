import copy
import json
import shutil
import socket
from dataclasses import asdict, replace

import numpy as np
import pytest
import rasterio
import torch
from typer.testing import CliRunner

from kgseg.bridges.demo import demo
from kgseg.bridges.evaluate import evaluate
from kgseg.bridges.files import geotiffs
from kgseg.bridges.files.maps import read_map
from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.learning import loop, mosaics
from kgseg.bridges.learning.datasets import Source, read_dataset
from kgseg.bridges.learning.loop import Settings
from kgseg.bridges.learning.rounds import Rounds
from kgseg.bridges.model import load_model
from kgseg.bridges.predict import predict, read_input, uncertainty
from kgseg.bridges.towns import generate_town
from kgseg.bridges.train import train
from kgseg.cli.app import app
from kgseg.learners.registry import BUILT_IN, Learner
from kgseg.learners.snapshots import Keeper
from kgseg.ontology.errors import InputError

SETTINGS = Settings(learner="tiny", rounds=2, steps=12)
SITE = {"ontology": "stockholm", "legend": "stockholm"}
TOWN = generate_town(96, seed=99)


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    folder = tmp_path_factory.mktemp("towns")
    for seed in range(8):
        town = generate_town(64, seed)
        write_raster(folder / "images" / f"{seed}.tif", town.image, town.grid)
        write_raster(folder / "masks" / f"{seed}.tif", town.labels, town.grid)
    return folder


@pytest.fixture(scope="module")
def folder(towns, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "town-model"
    train(towns, folder, **SITE, settings=SETTINGS)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return load_model(folder)


@pytest.fixture
def image(tmp_path):
    write_raster(tmp_path / "town.tif", TOWN.image, TOWN.grid)
    return tmp_path / "town.tif"


def channel_weights(network):
    return next(layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)).weight[:, 3:]


def test_the_first_round_has_zero_channels_and_the_second_learns_from_the_referee(model):
    first, second = map(channel_weights, model.networks)
    assert not first.any()
    assert second.any()


def test_ground_truth_does_not_reach_the_channels(model, towns):
    samples = read_dataset(Source(towns), model.legend).splits["train"]
    relabelled = [replace(s, tile=replace(s.tile, labels=np.zeros_like(s.tile.labels))) for s in samples]
    rounds = Rounds(model)
    honest, misled = ([s.tile.channels for s in rounds.score(model.networks[0], p)[1]] for p in (samples, relabelled))
    assert np.any(honest)
    np.testing.assert_array_equal(honest, misled)


def test_a_reloaded_model_repeats_the_test_scores_of_training_on_unseen_tiles_only(folder, towns):
    evaluation = evaluate(folder, towns)
    assert (evaluation.tiles, evaluation.warnings) == (1, [])
    assert asdict(evaluation)["rounds"] == json.loads((folder / "metrics.json").read_text())["test"]


def test_scoring_images_that_the_model_has_seen_gets_a_warning(model, towns):
    scenes = [towns / "images" / f"{seed}.tif" for seed in range(2)]
    seen = next(scene for scene in scenes if read_input(model, [scene]).digest in model.seen)
    (warning,) = evaluate(model, Source(images=[seen], labels=towns / "masks" / seen.name)).warnings
    assert "took part in training" in warning


def test_prediction_replays_each_round_with_its_own_weights(model, image, tmp_path):
    predict(model, image, tmp_path / "out", probabilities=True)
    rounds, sample = Rounds(model), read_input(model, [image])
    ((_, first),) = rounds.predict(model.networks[0], [sample])
    (channels,) = rounds.feedback.referee.review([first], [TOWN.image]).channels
    (_, replayed), (_, unrefereed) = (
        next(rounds.predict(model.networks[1], [sample.with_channels(given)])) for given in (channels, None)
    )
    with rasterio.open(tmp_path / "out/probabilities/town.tif") as written:
        np.testing.assert_array_equal(written.read(), replayed.probabilities)
    assert not np.array_equal(replayed.probabilities, unrefereed.probabilities)
    labels = read_map(tmp_path / "out/town.tif", model.legend)
    np.testing.assert_array_equal(labels.labels, replayed.labels)
    assert labels.grid == replace(TOWN.grid, name="town.tif")


@pytest.mark.parametrize("shape", [(1, 1), (37, 600)])
def test_any_size_is_predicted_and_nodata_stays_nodata(model, tmp_path, shape):
    pixels = np.random.default_rng(0).uniform(0, 255, (3, *shape)).astype(np.float32)
    pixels[:, 5:9, 100:300] = np.nan
    write_raster(tmp_path / "odd.tif", pixels, replace(TOWN.grid, height=shape[0], width=shape[1]))
    predict(model, tmp_path / "odd.tif", tmp_path / "out", probabilities=True)
    for name in ("odd.tif", "probabilities/odd.tif"):
        with rasterio.open(tmp_path / "out" / name) as written:
            np.testing.assert_array_equal(written.read_masks(1) == 0, np.isnan(pixels[0]))
            assert written.tags()["KGSEG_MODEL"].startswith("town-model sha256:")
    (found,) = uncertainty(model, [read_input(model, [tmp_path / "odd.tif"])], passes=5)
    np.testing.assert_allclose(found.mean.sum(axis=0), np.where(np.isnan(pixels[0]), np.nan, 1), atol=1e-4)
    assert np.nanmax(found.deviation) > 0


def test_a_scene_predicted_in_blocks_is_the_scene_predicted_whole(model, tmp_path, monkeypatch):
    town, files = generate_town(400, seed=7), [tmp_path / f"{name}.tif" for name in ("red", "green", "blue")]
    pixels = town.image.astype(np.float32)
    pixels[:, 240:300, 200:] = np.nan
    for file, band in zip(files, pixels, strict=True):
        write_raster(file, band, town.grid)
    (whole,) = predict(model, files, tmp_path / "whole")
    monkeypatch.setattr(mosaics, "PROBABILITIES", 1)
    monkeypatch.setattr(geotiffs, "IN_MEMORY", 0)
    (blocks,) = predict(model, files, tmp_path / "blocks", probabilities=True)
    paths = (whole, blocks, tmp_path / "blocks" / "probabilities" / "red.tif")
    expected, labels, probabilities = (read_map(path, model.legend) for path in paths)
    assert labels.grid == probabilities.grid == expected.grid
    assert (labels.labels == expected.labels).mean() > 0.99
    np.testing.assert_array_equal(labels.labels < 0, np.isnan(pixels[0]))
    np.testing.assert_array_equal(labels.labels, probabilities.labels)
    with rasterio.open(blocks) as written:
        assert written.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"


def test_a_file_per_band_or_chosen_bands_give_the_same_map(model, image, tmp_path):
    files = [tmp_path / f"{name}.tif" for name in ("red", "green", "blue")]
    for file, band in zip(files, TOWN.image, strict=True):
        write_raster(file, band, TOWN.grid)
    write_raster(tmp_path / "five.tif", TOWN.image[[2, 1, 0, 0, 0]], TOWN.grid)
    with pytest.raises(InputError, match="gives 5 bands, but the model was trained on 3"):
        predict(model, tmp_path / "five.tif", tmp_path / "out")
    written = [
        *predict(model, image, tmp_path / "out"),
        *predict(model, files, tmp_path / "out"),
        *predict(model, tmp_path / "five.tif", tmp_path / "out", bands=[3, 2, 1]),
    ]
    whole, stacked, chosen = (read_map(path, model.legend).labels for path in written)
    np.testing.assert_array_equal([stacked, chosen], [whole, whole])


def test_an_image_in_other_units_is_refused(model, tmp_path):
    write_raster(tmp_path / "fractions.tif", TOWN.image / 255, TOWN.grid)
    with pytest.raises(InputError, match="trained on uint8"):
        predict(model, tmp_path / "fractions.tif", tmp_path / "out")


def test_predict_replaces_only_its_own_results(model, image, tmp_path):
    original = image.read_bytes()
    with pytest.raises(InputError, match="left alone"):
        predict(model, image, tmp_path)
    assert image.read_bytes() == original
    assert predict(model, tmp_path, tmp_path / "out") == predict(model, tmp_path, tmp_path / "out")


def test_a_model_folder_needs_neither_its_sources_nor_the_network(towns, image, tmp_path, monkeypatch):
    (sources := tmp_path / "sources").mkdir()
    prefixes = "@prefix oc: <https://w3id.org/kgseg/ontocity#> . @prefix sh: <http://www.w3.org/ns/shacl#> ."
    (sources / "site.ttl").write_text("<urn:site> a <http://www.w3.org/2002/07/owl#Ontology> .")
    (sources / "shapes.ttl").write_text(
        prefixes + "<urn:none> a sh:NodeShape ; sh:targetClass oc:Region ; "
        "sh:property [ sh:path oc:hasPixelCount ; sh:maxInclusive 0 ] ."
    )
    knowledge = {"ontology": sources / "site.ttl", "legend": "stockholm", "shapes": [sources / "shapes.ttl"]}
    train(towns, tmp_path / "model", **knowledge, settings=Settings(rounds=1, steps=1, pretrained=False))
    shutil.rmtree(sources)
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
    (score,) = evaluate(moved, towns).rounds
    assert score.violations >= score.regions > 0
    assert {file.suffix for file in moved.rglob("*.*")} == {".json", ".safetensors", ".csv", ".ttl", ".npz"}


def test_a_learner_whose_weights_cannot_be_fetched_gives_way_to_its_substitute(towns, tmp_path, monkeypatch):
    def unreachable(bands, classes, pretrained):
        raise OSError("no route")

    monkeypatch.setitem(BUILT_IN, "remote", Learner(unreachable, substitute="tiny"))
    training = train(towns, tmp_path / "model", **SITE, settings=Settings("remote", rounds=1, steps=1))
    assert any("'tiny' was trained instead" in warning for warning in training.warnings)
    assert load_model(tmp_path / "model").learner == "tiny"
    monkeypatch.setitem(BUILT_IN, "remote", Learner(unreachable))
    with pytest.raises(InputError, match="--no-pretrained"):
        train(towns, tmp_path / "model", **SITE, settings=Settings("remote"))


def test_damaged_weights_are_refused(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    shutil.copy(copy / "round-1.safetensors", copy / "round-2.safetensors")
    with pytest.raises(InputError, match="weights of round 2"):
        load_model(copy)


def test_an_interrupted_training_leaves_the_old_model_and_resumes_to_the_same_weights(towns, folder, tmp_path):
    output = shutil.copytree(folder, tmp_path / folder.name)

    def interrupt(news):
        if news.startswith("Round 1"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(towns, output, **SITE, settings=SETTINGS, tell=interrupt)
    assert len(load_model(output).networks) == 2
    news = []
    train(towns, output, **SITE, settings=SETTINGS, tell=news.append)
    assert "Round 1 is taken over from the interrupted run" in news
    assert load_model(output).identity == load_model(folder).identity
    assert not list(tmp_path.glob("*checkpoint"))


def test_a_round_that_is_interrupted_goes_on_from_its_last_step(towns, tmp_path, monkeypatch):
    settings, news, taken, offer = replace(SETTINGS, rounds=1), [], [], Keeper.offer

    def offer_until_interrupted(keeper, take):
        keeper._due = 0
        offer(keeper, take)
        taken.append(copy.deepcopy(take()))
        if len(taken) == 9:
            raise InputError("interrupted")

    monkeypatch.setattr(Keeper, "offer", offer_until_interrupted)
    with pytest.raises(InputError, match="interrupted"):
        train(towns, tmp_path / "model", **SITE, settings=settings)
    training = train(towns, tmp_path / "model", **SITE, settings=settings, tell=news.append)
    assert "Round 1 goes on from step 9 of the interrupted run" in news
    assert training.rounds[0].steps == 12
    assert [(s.numbers["steps"], s.tensors["optimizer0/step"]) for s in taken] == [(n, n) for n in range(1, 12)]
    first, ninth, tenth = (taken[at].tensors["network/head.weight"] for at in (0, 8, 9))
    assert (tenth - ninth).norm() < (tenth - first).norm() / 3
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_the_loop_ends_when_validation_accuracy_converges(towns, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CONVERGED", 1.0)
    assert len(train(towns, tmp_path / "model", **SITE, settings=Settings("tiny", steps=2)).rounds) == 2


@pytest.mark.parametrize(("channels", "rounds"), [((), 1), (["Road"], 2)])
def test_a_budget_that_cannot_be_met_still_gives_its_rounds_and_says_so(towns, tmp_path, channels, rounds):
    training = train(towns, tmp_path / "model", **SITE, settings=Settings("tiny", minutes=0.001), channels=channels)
    assert len(training.rounds) == rounds
    assert any("too short" in warning for warning in training.warnings)


def test_the_commands_take_project_defaults_and_band_files_and_print_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kgseg.toml").write_text('ontology = "stockholm"\nlegend = "stockholm"\n')
    for name, band in zip(("r", "g", "b", "labels"), (*TOWN.image, TOWN.labels), strict=True):
        write_raster(tmp_path / f"{name}.tif", band, TOWN.grid)
    scene = "--image r.tif g.tif b.tif --labels labels.tif"

    def run(command):
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    training = json.loads(run(f"train {scene} -o model --learner tiny --rounds 1 --steps 2 --json"))
    assert training["split"] == "by blocks of ground"
    assert json.loads(run(f"evaluate model {scene} --json"))["rounds"] == training["test"]
    assert "violations per 1,000" in run(f"evaluate model {scene}")
    assert run("predict model r.tif g.tif b.tif -o out").strip() == "Wrote out/r.tif"


def test_the_demo_leaves_a_picture_a_model_and_a_run(tmp_path):
    done = demo(tmp_path / "demo", replace(SETTINGS, steps=8))
    assert done.picture.read_bytes().startswith(b"\x89PNG")
    assert done.run.scene.region_count > 0
    assert done.run.raster_path("channels", 0).is_file()
    assert len(load_model(tmp_path / "demo/model").networks) == 2
