import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from village import BASELINE, SWEREF, drawn

from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.reason import reason
from kgseg.kg.grid import Grid
from kgseg.kg.sparql import query

DOCS = Path(__file__).parents[2] / "docs"


def refereed(folder, shapes):
    write_raster(folder / "map.tif", drawn().astype("uint8") + 1, Grid("map.tif", *drawn().shape, **SWEREF))
    site = {"ontology": BASELINE / "site.ttl", "legend": BASELINE / "legend.csv"}
    return reason(folder / "map.tif", folder / "run", shapes=[shapes], **site)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return refereed(tmp_path_factory.mktemp("village"), BASELINE / "shapes.ttl").folder


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_a_table_goes_to_stdout_and_warnings_to_stderr(kgseg, run):
    done = kgseg("query", run, "SELECT ?r ?a { ?r a :House ; oc:hasArea ?a OPTIONAL { ?r oc:isCutt ?c } } ORDER BY ?a")
    assert [line.split() for line in done.stdout.splitlines()[2:]] == [
        ["run:r4", "4"],
        ["run:r6", "8"],
        ["run:r2", "24"],
    ]
    assert "Did you mean oc:isCut?" in done.stderr


def test_a_long_table_is_printed_in_full(kgseg, run):
    assert len(kgseg("query", run, "SELECT * { ?s ?p ?o } LIMIT 400").stdout.splitlines()) == 402


def test_the_graph_holds_the_same_findings_as_the_csv(kgseg, run):
    features = json.loads(kgseg("query", run, "findings", "--format", "geojson").stdout)["features"]
    assert len(features) == len((run / "findings.csv").read_text(encoding="utf-8").splitlines()) - 1 > 0
    assert {feature["geometry"]["type"] for feature in features} == {"Polygon"}


def test_a_projects_queries_are_listed_and_found_from_below(kgseg, run, tmp_path):
    (tmp_path / "kgseg.toml").touch()
    (tmp_path / "queries").mkdir()
    (tmp_path / "queries" / "any-house.rq").write_text("# Is there a house?\nASK { ?r a :House }")
    assert re.search(r"any-house +Is there a house\?", kgseg("query", run, cwd=tmp_path / "queries").stdout)
    assert kgseg("query", run, "any-house").stdout == "true\n"


def test_a_faulty_query_exits_with_2_and_prints_no_data(kgseg, run):
    done = kgseg("query", run, "SELECT ?r { ?r a }", status=2)
    assert (done.stdout, "line 1" in done.stderr) == ("", True)


def test_a_plain_query_imports_nothing_heavy(run):
    command = [sys.executable, "-X", "importtime", "-m", "kgseg.cli", "query", run, "neighbours"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(torch|pandas|scipy|rdflib|rasterio|shapely|pyproj|jpype)$", imported, re.MULTILINE)


def test_the_manuals_queries_run_and_find_something(run):
    answers = [query(run, text) for text in examples("queries.md", "sparql")]
    assert answers
    assert all(answer and not answer.warnings for answer in answers)


def test_the_manuals_shapes_all_fire(tmp_path):
    (tmp_path / "shapes.ttl").write_text("".join(examples("shapes.md", "turtle")), encoding="utf-8")
    verdict = refereed(tmp_path, tmp_path / "shapes.ttl").verdict
    accounts = [account for account in verdict.accounts if account.source == "shacl" and account.is_check]
    assert len(accounts) == 4
    assert all(account.broken for account in accounts)
    assert not verdict.warnings
