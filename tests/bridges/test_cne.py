import csv
import json
import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import planted
import pytest
import rasterio
import shapely
import torch
from affine import Affine
from gis_files import METRE, write_bands, write_vectors
from PIL import Image
from planted import ARABLE, BOGS, GLACIERS, MOORS, NAMES, TILE, VINEYARDS, WATER, edited
from scipy.optimize import minimize
from skimage.measure import label

from kgseg.bridges.cne import Question, cne, cne_of_map
from kgseg.bridges.learning.loop import Settings
from kgseg.bridges.learning.rounds import Rounds
from kgseg.bridges.model import load_model
from kgseg.bridges.naturalness.study import Sampling
from kgseg.bridges.predict import read_input, uncertainty
from kgseg.bridges.reason import reason
from kgseg.bridges.scenes.layers import Layer
from kgseg.bridges.train import train
from kgseg.kg.sparql import query
from kgseg.learners.registry import BUILT_IN
from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import INSTALLED

LABELS, IS_INSIDE = planted.landscape()
QUICK = Sampling(resamples=20)
ZION_LEGEND = INSTALLED.parent / "docs" / "examples" / "zion-legend.csv"


@pytest.fixture(scope="module")
def land(tmp_path_factory):
    folder = tmp_path_factory.mktemp("land")
    planted.write_landscape(folder)
    with pytest.MonkeyPatch.context() as patch:
        for name, learner in planted.LEARNERS.items():
            patch.setitem(BUILT_IN, name, learner)
            planted.write_model(folder, name)
        yield folder


def ask(land, output, **changes):
    question = replace(Question(land / "park.gpkg", TILE, sampling=QUICK), **changes)
    return cne(land / "seer", land / "image.tif", output, question, labels=land / "cover.tif")


@pytest.fixture(scope="module")
def outcome(land):
    return ask(land, land / "run")


@pytest.fixture
def again(outcome, tmp_path):
    """A copy of the run, to run into once more."""
    return shutil.copytree(outcome.run.folder, tmp_path / "run")


def by_name(outcome):
    return {row.name: row for row in outcome.report.patterns}


def select(run, text):
    return [[term and term.value for term in row] for row in query(run, text).rows]


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def by_tile(planes):
    return planes.reshape(len(planes), planted.ROWS, TILE, planted.COLUMNS, TILE).sum((2, 4)).reshape(len(planes), -1).T


def test_the_planted_ranking_is_recovered(outcome):
    rows = by_name(outcome)
    assert [row.name for row in outcome.report.patterns[:2]] == [MOORS, BOGS]
    assert rows[MOORS].values["cne"] == rows[MOORS].values["rank_high"] == 1
    assert "ConfidentNaturalPattern" in rows[MOORS].classes
    assert rows[WATER].values["coefficient_low"] < 0 < rows[WATER].values["coefficient_high"]
    assert "ConfidentNaturalPattern" not in rows[WATER].classes
    assert "AnthropogenicPattern" in rows[ARABLE].classes
    assert {name: rows[name].left_out for name in (MOORS, ARABLE, GLACIERS, VINEYARDS)} == {
        MOORS: "",
        ARABLE: "negative coefficient",
        GLACIERS: "below the minimum support",
        VINEYARDS: "absent from the labelled tiles",
    }
    assert outcome.report.accuracy > 0.85
    assert outcome.warnings == []


def test_the_graph_holds_what_numpy_makes_of_equations_2_to_6(land, outcome):
    network = load_model(land / "seer").networks[0].train().to(memory_format=torch.channels_last)
    inputs = torch.from_numpy(planted.image_of(LABELS)[None]).float().to(memory_format=torch.channels_last)
    torch.manual_seed(0)
    with torch.no_grad():
        y = np.array([network(inputs).softmax(1)[0].numpy() for _ in range(25)], float)
    mean = y.sum(0) / 25  # (4)
    u = by_tile(np.sqrt(((y - mean) ** 2).sum(0) / 25)).mean(0)  # (5)
    z = by_tile(planted.image_of(mean.argmax(0))).astype(float)  # (2)
    x = (z - z.mean(0)) / np.where(z.std(0) > 0, z.std(0), 1)

    def loss(weights):
        p = 1 / (1 + np.exp(-x @ weights[1:] - weights[0]))  # (3)
        return weights[1:] @ weights[1:] / 2 - np.log(np.where(IS_INSIDE, p, 1 - p)).sum()

    alpha = minimize(loss, np.zeros(len(NAMES) + 1), tol=1e-9).x[1:]
    raw = np.maximum(alpha, 0) / u  # (6)
    is_supported = z.sum(0) / z.sum() >= 0.005

    def normalised(values):
        scaled = (values - values[is_supported].min()) / np.ptp(values[is_supported])
        return np.where(is_supported & (alpha >= 0.01), scaled, np.nan)

    found = select(
        outcome.run.folder,
        """SELECT ?name ?a ?u ?d ?cne ?area {
            ?p rdfs:label ?name ; nat:hasCoefficient ?a ; nat:hasUncertainty ?u ; nat:hasDistribution ?d
            OPTIONAL { ?p nat:hasCNE ?cne ; nat:hasAreaCNE ?area } }""",
    )
    graph = np.array([row[1:] for row in sorted(found, key=lambda row: NAMES.index(row[0]))], float).T
    expected = [alpha, u, 100 * z.sum(0) / z.sum(), normalised(raw), normalised(raw * z.mean(0))]
    np.testing.assert_allclose(graph, expected, rtol=1e-4, atol=1e-4)

    with (outcome.run.folder / "cne.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header == ["class", "coefficient", "uncertainty", "cne", "distribution"]
    table = np.array(
        [[cell or "nan" for cell in row[1:]] for row in sorted(rows, key=lambda r: NAMES.index(r[0]))], float
    )
    np.testing.assert_allclose(table.T, graph[[0, 1, 3, 2]], atol=1e-12)
    np.testing.assert_allclose(read(outcome.run.folder / "naturalness.tif"), np.nan_to_num(graph[3])[LABELS], rtol=1e-6)
    doubt = np.take_along_axis(y.std(0), LABELS[None], 0)[0]
    np.testing.assert_allclose(read(outcome.run.folder / "uncertainty.tif"), doubt, atol=1e-5)
    # Every pixel is right, so the calibration error is what confidence lacks.
    assert outcome.report.calibration["ece"] == pytest.approx(1 - mean.max(0).mean(), abs=1e-5)


def test_sparql_finds_confidently_natural_regions_outside_the_park(outcome):
    confident = [
        NAMES.index(name) for name, row in by_name(outcome).items() if "ConfidentNaturalPattern" in row.classes
    ]
    ids, is_natural = read(outcome.run.folder / "regions.tif"), np.isin(LABELS, confident)
    expected = set(ids[is_natural].tolist()) - set(ids[:, : LABELS.shape[1] // 2].ravel().tolist())
    answer = query(outcome.run.folder, "unprotected-nature")
    assert {int(row[0].value.rpartition("#r")[2]) for row in answer.rows} == expected != set()
    assert answer.warnings == []
    assert len(select(outcome.run, "patterns")) == len(NAMES)
    assert len(select(outcome.run, "natural-tiles")) == (~IS_INSIDE).sum()
    assert len(select(outcome.run, "SELECT ?park { ?park a nat:NationalPark, nat:StrictlyProtectedArea }")) == 1


def test_tiles_carry_their_mean_naturalness(outcome):
    found = select(
        outcome.run, "SELECT ?n { ?tile a nat:Tile ; nat:hasNaturalness ?n } ORDER BY STRLEN(STR(?tile)) ?tile"
    )
    expected = by_tile(read(outcome.run.folder / "naturalness.tif")[None]) / TILE**2
    np.testing.assert_allclose(np.array(found, float), expected, atol=1e-5)


def test_the_pictures_are_written_and_explain_opens_a_pattern(outcome, kgseg):
    for name in ("cne", "naturalness", "reliability", "uncertainty"):
        assert np.ptp(np.asarray(Image.open(outcome.run.folder / f"{name}.png").convert("L")))
    assert "ConfidentNaturalPattern" in kgseg("explain", outcome.run.folder, by_name(outcome)[MOORS].id).stdout


def test_an_edited_threshold_changes_the_facts_without_torch(land, outcome, again, tmp_path):
    cut = round(by_name(outcome)[BOGS].values["coefficient"] + 0.05, 2)
    mine = edited(tmp_path / "mine", "naturalness.ttl", "xsd:minInclusive 0.01", f"xsd:minInclusive {cut}")
    options = f"--protected park.gpkg --tile {TILE} --labels cover.tif --resamples 20 --naturalness {mine} -o {again}"
    command = [sys.executable, "-X", "importtime", "-m", "kgseg.cli", "cne", "seer", "image.tif", *options.split()]
    done = subprocess.run(command, cwd=land, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "sklearn"}
    assert "coefficient below the cut" in next(line for line in done.stdout.splitlines() if line.startswith(BOGS))
    assert f"info: {MOORS}: It is the only natural pattern, so it scores 1" in done.stdout
    np.testing.assert_array_equal(read(again / "naturalness.tif"), LABELS == 0)
    np.testing.assert_array_equal(read(again / "uncertainty.tif"), read(outcome.run.folder / "uncertainty.tif"))


def test_farmland_that_scores_as_natural_is_a_contradiction(land, again, tmp_path):
    farms = write_vectors(tmp_path / "farms.gpkg", [planted.park(LABELS.shape[1] // 2 + 4, 999)], IUCN_CAT=["V"])
    found = ask(land, again, protected=farms)
    assert found.is_reused
    assert found.report.tiles == {"protected": 176, "anthropogenic": 192, "left_out": planted.ROWS}
    assert "violation" in dict(by_name(found)[ARABLE].notes)
    findings = (again / "findings.csv").read_text()
    assert "No built or farmed cover marks nature" in findings
    assert "Protected areas are strictly protected" in findings


def test_a_changed_image_is_measured_again(land, tmp_path):
    def run(labels):
        write_bands(tmp_path / "map.tif", labels + 1, nodata=0)
        question = Question(land / "park.gpkg", TILE, sampling=QUICK)
        return cne_of_map(
            tmp_path / "map.tif", tmp_path / "run", question, ontology="corine", legend=land / "legend.csv"
        )

    first = run(np.where(np.arange(96)[:, None] < TILE, -1, LABELS[:96]))
    assert first.report.patterns[0].values["uncertainty"] is None
    assert first.report.tiles["left_out"] == planted.COLUMNS
    mirrored = run(LABELS[:96, ::-1])
    assert not mirrored.is_reused
    assert by_name(mirrored)[MOORS].left_out == "negative coefficient"


def test_a_table_labels_a_folder_of_images_of_which_one_at_a_time_is_in_memory(land, tmp_path):
    rows, side = ["file;label", "gone.tif;1"], 256
    for number in range(25):
        labels = np.full((side, side), NAMES.index(ARABLE))
        labels[: 40 + 100 * (number % 2) + number] = NAMES.index(MOORS)
        place = METRE @ Affine.translation(5000 * number, 0)
        write_bands(
            tmp_path / "in" / f"a.{number}.tif", planted.image_of(labels), transform=place, photometric="minisblack"
        )
        rows += [f"in\\a.{number};{number % 2}"] * (number < 24)
    (tmp_path / "labels.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    question = Question(tmp_path / "labels.csv", sampling=QUICK)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kgseg.bridges.cne.draw_pictures", lambda *_: None)
        import sklearn.linear_model  # noqa: F401 - its import is not what is measured

        tracemalloc.start()
        found = cne(land / "seer", tmp_path / "in", tmp_path / "run", question, passes=2)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 24 * side**2 * len(NAMES) * 4
    assert found.report.tiles == {"protected": 12, "anthropogenic": 12, "left_out": 0}
    assert found.report.patterns[0].name == MOORS
    assert "a.24.tif" in found.warnings[0]
    assert (tmp_path / "run" / "uncertainty" / "a.23.png").is_file()
    files = select(
        tmp_path / "run", "SELECT ?f { ?r oc:inFile ?f ; oc:regionId [] ; geo:rcc8tpp [ a oc:ProtectedArea ] }"
    )
    assert {name for (name,) in files} == {f"a.{number}.tif" for number in range(1, 24, 2)}
    assert len(select(tmp_path / "run", "unprotected-nature")) == 12


@pytest.mark.parametrize(
    ("areas", "tile", "message"),
    [
        ([planted.park(5000, 6000)], TILE, "No protected area in .* overlaps the images"),
        ([planted.park(0, 999)], TILE, "384 of the 384 tiles are protected and 0 are not"),
        ([planted.park()], None, "Cut smaller tiles with --tile"),
        ([shapely.Point(METRE @ (5, 5))], TILE, "only points or lines"),
        ("file,label\nimage.tif,1\n", TILE, "Add images of the other kind"),
        ("file,label\nother.tif,1\n", TILE, "lists none of the images"),
        ("file,label\nimage.tif,yes\n", TILE, "line 2: the label is 'yes'"),
        ("file,label\nimage.tif,1\nimage,0\n", TILE, "line 3: image has the other label"),
    ],
)
def test_unusable_protected_areas_are_refused_and_leave_no_run(land, tmp_path, areas, tile, message):
    path = tmp_path / "labels.csv" if isinstance(areas, str) else write_vectors(tmp_path / "areas.gpkg", areas)
    if isinstance(areas, str):
        path.write_text(areas)
    with pytest.raises(InputError, match=message):
        ask(land, tmp_path / "run", protected=path, tile=tile)
    assert not (tmp_path / "run").exists()


def test_a_model_without_dropout_is_refused(land, tmp_path):
    with pytest.raises(InputError, match="no dropout"):
        cne(land / "sure", land / "image.tif", tmp_path / "run", Question(land / "park.gpkg", TILE))


def test_training_takes_naturalness_and_uncertainty_from_predictions(land, outcome, tmp_path):
    for name, source in (("images", "image.tif"), ("masks", "cover.tif")):
        for split, columns in (("train", slice(0, 64)), ("val", slice(64, 96))):
            with rasterio.open(land / source) as raster:
                write_bands(tmp_path / split / name / "a.tif", raster.read()[:, :64, columns], photometric="minisblack")
    options = {"ontology": "corine", "legend": land / "legend.csv", "settings": Settings("tiny", rounds=2, steps=5)}
    train(tmp_path, tmp_path / "model", naturalness=outcome.run.folder, **options)
    model = load_model(tmp_path / "model")
    assert model.inputs.channels[3:] == ["naturalness", "uncertainty"]
    first_layer = next(layer for layer in model.networks[1].modules() if isinstance(layer, torch.nn.Conv2d))
    assert first_layer.weight[:, -1].any()

    sample = read_input(model, [tmp_path / "train" / "images" / "a.tif"])
    (reviewed,) = Rounds(model).before_last([sample])
    ((_, predicted),) = Rounds(model).predict(model.networks[0], [sample])
    (spread,) = uncertainty(replace(model, networks=model.networks[:1]), [sample])
    scores = np.array([by_name(outcome)[name].values["cne"] or 0 for name in NAMES])
    doubt = np.take_along_axis(spread.deviation, predicted.labels[None], 0)[0]
    assert (predicted.labels != LABELS[:64, :64]).any()
    np.testing.assert_allclose(reviewed.tile.channels[3:], [scores[predicted.labels], 10 * doubt], atol=2e-3)

    (tmp_path / "truth").mkdir()
    report = json.loads((outcome.run.folder / "cne.json").read_text()) | {"passes": None}
    (tmp_path / "truth" / "cne.json").write_text(json.dumps(report))
    with pytest.raises(InputError, match="may be the ground truth"):
        train(tmp_path, tmp_path / "model", naturalness=tmp_path / "truth", **options)


def test_on_the_true_land_cover_of_zion_bare_rock_is_the_only_positive_class(data, tmp_path):
    question = Question(data / "zion" / "zion.gpkg", 32, sampling=QUICK)
    found = cne_of_map(
        data / "zion" / "nlcd.tif", tmp_path / "run", question, ontology=INSTALLED / "corine.ttl", legend=ZION_LEGEND
    )
    (rock,) = [row for row in found.report.patterns if row.values["coefficient"] > 0]
    assert (rock.name, rock.values["cne"]) == ("Bare rocks", 1)
    assert rock.values["coefficient"] == pytest.approx(3.5, abs=0.1)
    assert found.report.accuracy == pytest.approx(0.82, abs=0.01)


def test_the_real_anthroprotect_tile_goes_through_prediction_and_mc_dropout(data, tmp_path):
    """Only one tile is public here, a protected one, so its mirror images stand in for the others."""
    real, folder = "wdpa-II_4658-1_66.tif", tmp_path / "anthroprotect"
    for kind in ("s2", "lcs"):
        with rasterio.open(data / "anthroprotect" / "tiles" / kind / real) as raster:
            for name, pixels in (
                ("anthropo_1.5_0.tif", raster.read()[:, ::-1]),
                ("anthropo_1.5_1.tif", raster.read()[..., ::-1]),
            ):
                write_bands(folder / "tiles" / kind / name, pixels, "uint16", raster.crs, raster.transform)
        shutil.copyfile(raster.name, folder / "tiles" / kind / real)
    (folder / "infos.csv").write_text(
        f"file,category,label,dataset\n{real},wdpa-II,1,train\n"
        "anthropo_1.5_0.tif,anthropo,0,train\nanthropo_1.5_1.tif,anthropo,0,val\n"
    )
    train(folder, tmp_path / "model", ontology="corine", settings=Settings("tiny", rounds=1, steps=10))
    with pytest.raises(InputError, match="1 of the 1 tiles are protected and 0 are not"):
        cne(tmp_path / "model", data / "anthroprotect", tmp_path / "run", Question())

    found = cne(tmp_path / "model", folder, tmp_path / "run", Question(sampling=QUICK), passes=4)
    doubt = read(tmp_path / "run" / "uncertainty" / real)
    assert doubt.shape == (256, 256)
    assert 0 < doubt.mean() < doubt.max() < 0.5
    assert 0 < found.report.calibration["ece"] < 1
    assert len(found.report.patterns) == 44
    assert all(np.isfinite(row.values["uncertainty"]) for row in found.report.patterns)
    assert select(found.run, "SELECT ?file { [] a nat:NationalPark ; oc:inFile ?file }") == [[real]]


def test_corine_around_aachen_is_refereed_with_its_protected_areas(data, tmp_path):
    folder = data / "corine-aachen"
    layers = [Layer(folder / f"{name}_aachenClipped.shp", "oc:ProtectedArea") for name in ("CDDA", "Natura2000")]
    run = reason(folder / "clc-aachen_clipped.tif", tmp_path / "run", ontology="corine", layers=layers)
    small = [finding.region for finding in run.verdict.findings if finding.rule == "A patch covers at least 25 ha"]
    is_small = np.isin(read(tmp_path / "run" / "regions.tif"), small)
    assert label(read(folder / "clc-aachen_clipped.tif") * is_small, connectivity=2).max() == 173
    assert query(run, "ASK { [] a clc:Forests ; geo:rcc8ntpp [ a oc:ProtectedArea ] }")
