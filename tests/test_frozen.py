"""Folders that a released kgseg wrote still open whole. `frozen/write.py` made them."""

import csv
import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import kgseg
from kgseg.kg.querying.results import write_answer

ARCHIVES = sorted(Path(__file__).with_name("frozen").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def frozen(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def saved(path):
    return rows(Path(path).read_text(encoding="utf-8"))


def answered(run, query):
    write_answer(kgseg.query(run, query), "csv", text := io.StringIO())
    return rows(text.getvalue())


@pytest.mark.parametrize("name", ["run", "cne"])
def test_a_run_answers_as_it_did(frozen, name):
    findings, run = saved(f"{name}/findings.csv"), kgseg.open_run(name)
    assert answered(run, "answers/findings.rq") == saved(f"answers/{name}.csv") != []
    assert sorted(run.table("findings").message) == sorted(row["message"] for row in findings)

    finding = next(row for row in findings if row["source"] == "owl")
    clash = next(c for c in kgseg.explain(run, finding["region"]).clashes if c.finding.rule == finding["rule"])
    assert clash.justifications
    assert int(finding["region"]) in kgseg.dl(run, f"'{finding['class']}'").instances

    kgseg.report(run, "report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert finding["rule"] in page
    assert "on the image" in page, "the image is found beside the run, though both have moved"

    kgseg.export(run, "run.geojson")
    assert len(json.loads(Path("run.geojson").read_bytes())["features"]) > run.scene.region_count


def test_a_run_is_written_again_in_its_place(frozen):
    regions = kgseg.to_array("run/regions.tif")
    options = {"ontology": "site.omn", "legend": "stockholm", "shapes": ["shapes.ttl"], "image": "town.tif"}
    layers = [kgseg.Layer(Path("park.gpkg"), "oc:ProtectedArea")]
    changes = kgseg.reason_and_compare(
        "maps/probabilities/town.tif", "run", **options, layers=layers, diff=True
    ).changes
    assert (changes.appeared, changes.gone) == ([], [])
    assert changes.unchanged
    assert np.array_equal(kgseg.to_array("run/regions.tif"), regions)


def test_a_run_of_cne_keeps_its_patterns_and_is_written_again(frozen):
    assert answered("cne", "patterns") == saved("answers/patterns.csv") != []
    before = kgseg.open_run("cne").table("cne").set_index("class").distribution
    question = kgseg.Question(Path("park.gpkg"), tile=8, sampling=kgseg.Sampling(block=1, resamples=20))
    after = kgseg.cne("model", "town.tif", "cne", question, passes=4).run.table("cne").set_index("class").distribution
    assert after.to_dict() == pytest.approx(before.to_dict(), abs=3)


def test_a_model_predicts_as_it_did(frozen):
    labels, probabilities = kgseg.to_array("maps/town.tif"), kgseg.to_array("maps/probabilities/town.tif")
    kgseg.predict("model", "town.tif", "maps", probabilities=True)
    # Processors differ in whether they use 16-bit arithmetic.
    assert (kgseg.to_array("maps/town.tif") == labels).mean() > 0.98
    assert abs(kgseg.to_array("maps/probabilities/town.tif") - probabilities).mean() < 0.005

    kgseg.report("model", "model.html")
    assert "Round 2" in Path("model.html").read_text(encoding="utf-8")
