import json

import numpy as np
import pytest
from harbour import SIGNS, URBAN, rows_of, write_map, write_probabilities

from kgseg.bridges.files.maps import read_map
from kgseg.bridges.files.rasters import read_image, write_labels, write_raster
from kgseg.bridges.files.tags import prediction_tags
from kgseg.bridges.inspection import load_referee
from kgseg.bridges.learning import calibration
from kgseg.bridges.learning.calibration import Calibrator
from kgseg.bridges.learning.loop import Settings
from kgseg.bridges.predict import predict
from kgseg.bridges.reason import reason
from kgseg.bridges.repair import repair
from kgseg.bridges.towns import generate_town
from kgseg.bridges.train import train
from kgseg.kg.ranking import chances, log_odds, ranked
from kgseg.ontology.errors import InputError

COUNT = 200


@pytest.fixture(scope="module")
def referee():
    return load_referee(**URBAN)


def marina(path, referee):
    """Equal cars in the water, nine in ten of them wrong, and on the grass, one in five wrong."""
    rows = ["~~" * COUNT + "~", "~x" * COUNT + "~", "~~" * COUNT + "~"]
    drawing = " ".join([row.replace("~", ".") for row in rows] + rows)
    found = read_map(write_probabilities(path, drawing, x={"c": 0.8, "S": 0.2}), referee.legend)
    truth = found.labels.copy()
    truth[1, 1::10], truth[4, 1::2], truth[4, 1::20] = SIGNS.index("."), SIGNS.index("S"), SIGNS.index("c")
    return found, truth


@pytest.mark.parametrize("kind", ["probabilities", "labels"])
def test_the_chances_that_reach_a_run_are_the_shares_seen_in_validation(tmp_path, referee, kind):
    found, truth = marina(tmp_path / "marina.tif", referee)
    (calibrator := Calibrator()).add(referee.review([found]), [truth])
    tags = prediction_tags("model", calibrator.calibration())
    write_raster(tmp_path / "probabilities.tif", found.probabilities, found.grid, tags=tags)
    write_labels(tmp_path / "labels.tif", found.labels, found.grid, referee.legend, tags)
    reason(tmp_path / f"{kind}.tif", tmp_path / "run", **URBAN)
    rows = rows_of(tmp_path / "run" / "findings.csv")
    listed = [float(row["chance"]) for row in rows]
    assert listed == sorted(listed, reverse=True)
    assert rows[0]["rule"] == "No car touches water"
    assert (listed[0], listed[-1]) == pytest.approx((0.9, 0.2), abs=0.02)


def test_weights_from_before_a_sign_was_added_give_the_same_chances(tmp_path, referee):
    found = read_map(
        write_probabilities(tmp_path / "map.tif", "---- -xx- ----", x={"c": 0.6, "-": 0.394}), referee.legend
    )
    scene, weights = referee.review([found]).scene, {"constant": 0.5, "certainty": -1, "size": 2}
    assert log_odds(scene, [], weights)[1] == pytest.approx(0.5 - np.log(0.6 / 0.4) + 2 * np.log(2), abs=1e-4)


def test_kin_are_counted_within_one_square_of_one_map(tmp_path, referee):
    street = read_map(write_map(tmp_path / "map.tif", "c-c-c" + "S" * 200 + "c"), referee.legend)
    scene = referee.review([street, street]).scene
    assert np.exp(log_odds(scene, [], {"kin nearby": 1})).tolist() == pytest.approx([3, 2, 3, 2, 3, 1, 1] * 2)


def test_unlabelled_regions_are_no_examples_and_a_few_give_no_calibration(tmp_path, referee):
    found, truth = marina(tmp_path / "marina.tif", referee)
    truth[:, 20:] = -1
    (calibrator := Calibrator()).add(referee.review([found]), [truth])
    assert (len(calibrator.is_wrong), calibrator.is_wrong.sum()) == (22, 11)
    assert calibrator.calibration() == {}


def test_with_no_calibration_violations_lead_and_then_the_least_certain_and_smallest(tmp_path):
    drawing = "~~~~~~~~~~~~~~~ ~ccc~c~xxx~~~~~ ~~~~~~~~~~~~~~~ ............... .c............. ..............."
    run = reason(write_probabilities(tmp_path / "map.tif", drawing, x={"c": 0.6, "S": 0.4}), tmp_path / "run", **URBAN)
    assert [finding.region for finding in ranked(run)][:3] == [4, 3, 2]
    assert chances(run) is None
    assert "chance" not in rows_of(tmp_path / "run" / "findings.csv")[0]


def test_the_smallest_of_aachens_small_patches_come_first(tmp_path, data):
    (source,) = (path for path in (data / "corine-aachen").glob("*.tif") if "clc" in path.name.lower())
    run = reason(source, tmp_path / "run", ontology="corine")
    areas = run.scene.column("https://w3id.org/kgseg/ontocity#hasPatchArea")
    small = [
        areas[finding.region - 1] for finding in ranked(run) if "25 ha" in finding.rule and finding.source == "owl"
    ]
    assert np.max(small[:5]) < 2e4 < 2e5 < np.min(small[-5:])


@pytest.mark.parametrize("text", ["[1]", "{", json.dumps({"labels": {"size": "NaN"}}), '{"labels": {"size": null}}'])
def test_a_damaged_tag_is_bad_input(tmp_path, text):
    image = read_image(write_map(tmp_path / "map.tif", "~~ ~~"))
    write_raster(tmp_path / "map.tif", image.pixels, image.grid, tags={"KGSEG_MODEL": "m", "KGSEG_RANKING": text})
    with pytest.raises(InputError, match="KGSEG_RANKING"):
        reason(tmp_path / "map.tif", tmp_path / "run", **URBAN)


def test_train_stores_a_calibration_that_predict_hands_on_with_or_without_repair(tmp_path, monkeypatch):
    monkeypatch.setattr(calibration, "FEWEST_EXAMPLES", 1)
    for seed in range(6):
        town = generate_town(64, seed)
        write_raster(tmp_path / "towns" / "images" / f"{seed}.tif", town.image, town.grid)
        write_raster(tmp_path / "towns" / "masks" / f"{seed}.tif", town.labels, town.grid)
    (tmp_path / "shapes.ttl").write_text(
        "@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix oc: <https://w3id.org/kgseg/ontocity#> .\n"
        "[] a sh:NodeShape ; sh:targetClass oc:Region ; sh:class oc:WaterArea ."
    )
    site, images = {"ontology": "stockholm", "shapes": [tmp_path / "shapes.ttl"]}, tmp_path / "towns" / "images"
    train(tmp_path / "towns", tmp_path / "model", settings=Settings("tiny", rounds=1, steps=10), **site)
    predict(tmp_path / "model", images, tmp_path / "plain", probabilities=True)
    predict(tmp_path / "model", images, tmp_path / "repaired", repair=True)
    plain, repaired = (reason(tmp_path / name, tmp_path / f"{name}-run", **site) for name in ("plain", "repaired"))
    assert plain.provenance["ranking"] == json.loads((tmp_path / "model" / "ranking.json").read_text()) != {}
    assert [any(f.severity == "violation" for f in run.verdict.findings) for run in (plain, repaired)] == [True, False]
    repair(tmp_path / "plain", tmp_path / "later", **site)
    assert rows_of(tmp_path / "later" / "changes.csv") == rows_of(tmp_path / "repaired" / "changes.csv")
