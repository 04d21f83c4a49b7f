import csv
import json

import owlapi
import pytest

from kgseg.bridges.starter import init_project

PLANTED = {
    None: {
        "Building SubClassOf not (rcc8ec some WaterArea)": 2,
        "A building touches a road": 1,
        "Water covers at least 20 m²": 1,
        "A building covers at least 10 m²": 1,
    },
    "urban": {"No car touches water": 1, "A car touches pavement or bare ground": 1, "A ship touches water": 1},
    "corine": {"Intertidal flats touch coastal water": 1, "A patch covers at least 25 ha": 1},
}


def broken_rules(folder):
    with (folder / "run" / "findings.csv").open(encoding="utf-8-sig") as file:
        rules = [row["rule"] for row in csv.DictReader(file)]
    return {rule: rules.count(rule) for rule in rules}


@pytest.mark.parametrize("site", PLANTED)
def test_a_new_project_finds_its_planted_mistakes_with_no_flags(kgseg, tmp_path, site):
    kgseg("init", "my site", *(("--site", site) if site else ()))
    folder = tmp_path / "my site"
    assert "warning:" not in kgseg("reason", "map.tif", cwd=folder).stderr
    assert broken_rules(folder) == PLANTED[site]
    assert "hostClass" in kgseg("query", "run", "queries/islands.rq", cwd=folder).stdout
    assert len(kgseg("query", "run", "queries/waterfront.rq", "--format", "csv", cwd=folder).stdout.splitlines()) > 1


def test_a_sites_own_shapes_come_along(kgseg, tmp_path):
    init_project(tmp_path, "stockholm")
    kgseg("reason", "map.tif")
    assert broken_rules(tmp_path)["Water covers at least 20 m²"] == 1


def test_a_moved_project_opens_offline_in_the_owl_api(tmp_path):
    init_project(tmp_path / "old" / "plain")
    init_project(tmp_path / "old" / "corine", "corine")
    moved = (tmp_path / "old").rename(tmp_path / "new")
    plain, corine = owlapi.inspect([moved / "plain" / "site.ttl", moved / "corine" / "site.ttl"])
    assert plain["violations"] == corine["violations"] == []
    assert (len(plain["imports"]), len(corine["imports"])) == (3, 5)


def test_init_writes_nothing_when_a_file_is_in_the_way(kgseg, tmp_path):
    (tmp_path / "legend.csv").write_text("mine")
    assert "legend.csv exists already" in kgseg("init", ".", status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_init_keeps_a_map_that_is_there(tmp_path):
    (tmp_path / "map.tif").write_text("mine")
    assert tmp_path / "map.tif" not in init_project(tmp_path)
    assert (tmp_path / "map.tif").read_text() == "mine"


def test_an_unknown_site_is_answered_with_the_known_ones(kgseg):
    assert "corine, stockholm, urban" in kgseg("init", "town", "--site", "stokholm", status=2).stderr


def test_doctor_passes_a_sound_installation(kgseg):
    checks = json.loads(kgseg("doctor", "--json").stdout)["checks"]
    assert {"Java", "Pellet", "GDAL", "PyTorch"} <= {check["part"] for check in checks if check["works"]}


def test_doctor_names_what_keeps_java_from_starting(kgseg, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:NoSuchOption")
    assert "Pellet does not work. Unset JAVA_TOOL_OPTIONS" in kgseg("doctor", status=1).stderr
