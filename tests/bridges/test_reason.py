import json
import runpy
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from gis_files import write_vectors
from projects import ACCESS, DRY, DRY_NAME, LAKESIDE, NORTH, WEST, Project
from rasterio.features import shapes

from kgseg.bridges.reason import reason
from kgseg.bridges.scenes import observation
from kgseg.bridges.scenes.layers import Layer
from kgseg.bridges.watch import outcomes
from kgseg.kg.run import open_run
from kgseg.kg.summary import failures
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError

BASELINE = Path(__file__).parents[2] / "benchmarks" / "baseline"
LAKE = shapely.box(WEST + 12, NORTH - 8, WEST + 18, NORTH - 2)
IN_THE_LAKE = f"{WEST + 15},{NORTH - 5}"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def broken(outcome):
    return [(finding.region, finding.rule) for finding in outcome.run.verdict.findings]


def brute_force(path):
    """The benchmark's five rules, checked polygon by polygon: a point inside each region that breaks each."""
    with rasterio.open(path) as source:
        traced = [(shapely.geometry.shape(g), int(x)) for g, x in shapes(source.read(1), transform=source.transform)]
        frame = shapely.box(*source.bounds).boundary
    for polygon, value in traced:
        touched = {kind for other, kind in traced if other is not polygon and other.intersects(polygon)}
        rules = {
            "House SubClassOf not (rcc8ec some WaterArea)": value == 3 and 4 in touched,
            "House SubClassOf not (intersects some RailRoad)": value == 3 and 5 in touched,
            "Track SubClassOf not (intersects some WaterArea)": value == 5 and 4 in touched,
            "House SubClassOf rcc8ec some (VegetationArea or Road)": (
                value == 3 and not touched & {1, 2} and not polygon.intersects(frame)
            ),
            "HouseSize (hasArea)": value == 3 and polygon.area < 10,
        }
        yield from ((polygon.representative_point(), rule) for rule, is_broken in rules.items() if is_broken)


@pytest.mark.parametrize("seed", [3, 4])
def test_findings_on_the_benchmark_scene_are_those_of_brute_force(tmp_path, seed):
    scene = runpy.run_path(str(BASELINE / "scene.py"))
    scene["write"](tmp_path / "map.tif", scene["labels"](400, seed))
    files = {"ontology": BASELINE / "site.ttl", "legend": BASELINE / "legend.csv", "shapes": [BASELINE / "shapes.ttl"]}

    run = reason(tmp_path / "map.tif", tmp_path / "run", **files)

    with rasterio.open(tmp_path / "run" / "regions.tif") as source:
        ids = source.read(1)
        expected = [(ids[source.index(point.x, point.y)], rule) for point, rule in brute_force(tmp_path / "map.tif")]
    assert len({rule for _, rule in expected}) >= 4
    assert sorted((finding.region, finding.rule) for finding in run.verdict.findings) == sorted(expected)
    assert {a.rule: a.broken for a in run.verdict.accounts if a.broken} == Counter(rule for _, rule in expected)


def test_a_run_holds_findings_rasters_and_a_summary(project):
    project.reason()

    assert project.findings() == [
        {
            "region": "4",
            "class": "House",
            "source": "owl",
            "severity": "violation",
            "rule": DRY_NAME,
            "others": "3",
            "blame": "4",
            "message": "touches r3 (WaterArea)",
        }
    ]
    with rasterio.open(project.run / "channels.tif") as channels, rasterio.open(project.run / "regions.tif") as ids:
        assert channels.dtypes == ("int8",) * 3
        assert np.array_equal(channels.read(3), ids.read(1) == 4)
    summary = json.loads((project.run / "summary.json").read_bytes())
    assert (summary["regions"], summary["findings"]["violation"]) == (5, 1)
    assert open_run(project.run).verdict.findings[0].others == (3,)


def test_editing_an_axiom_changes_the_findings_without_finding_the_regions_again(project, monkeypatch):
    assert broken(project.reason()) == [(4, DRY_NAME)]
    monkeypatch.delattr(observation, "find_regions")
    project.write_rules(ACCESS)

    outcome = project.reason(diff=True)

    assert broken(outcome) == [(4, "Access")]
    assert [[f.rule for f in side] for side in (outcome.changes.appeared, outcome.changes.gone)] == [
        ["Access"],
        [DRY_NAME],
    ]


def test_a_changed_map_or_legend_is_read_again(project):
    project.reason()
    project.draw(LAKESIDE.replace("~H~", "~~~"))
    assert broken(project.reason()) == []
    project.legend.write_text("value,class\n1,oc:WaterArea\n2,oc:Road\n3,House\n4,oc:VegetationArea\n")
    assert broken(project.reason()) == [(2, DRY_NAME)]


def test_a_layer_that_is_no_longer_given_leaves_no_trace(project):
    project.write_rules("Class: oc:Parcel SubClassOf: not (oc:intersects some House)")
    parcel = write_vectors(project.folder / "parcels.gpkg", [shapely.box(WEST + 1, NORTH - 5, WEST + 3, NORTH - 3)])
    with_layer = project.reason(layers=[Layer(parcel, "oc:Parcel")])
    assert [(finding.region, finding.others) for finding in with_layer.run.verdict.findings] == [(2, (6,))]

    again, fresh = project.reason().run, project.reason(output=project.folder / "fresh").run

    assert (again.verdict.findings, len(again.scene)) == ([], 5)
    np.testing.assert_equal(again.scene.values, fresh.scene.values)


def test_rules_about_a_layers_field_apply_to_its_features_alone(project):
    project.write_rules(
        "DataProperty: use Range: xsd:string\n"
        'Class: use some xsd:string[pattern ".*Reserve"] SubClassOf: not (oc:intersects some House)'
    )
    boxes = [shapely.box(WEST + x, NORTH - 5, WEST + x + 2, NORTH - 3) for x in (1, 13)]
    parcels = write_vectors(project.folder / "parcels.gpkg", boxes, use=["Housing", "Bird Reserve"])

    verdict = project.reason(layers=[Layer(parcels, "oc:Parcel")]).run.verdict

    assert [(finding.region, finding.others) for finding in verdict.findings] == [(4, (7,))]
    assert [account.undecided for account in verdict.accounts if "Range" in account.rule] == [0]


def test_a_rule_is_not_undecided_for_regions_that_nothing_puts_in_its_class(project):
    project.legend.write_text("value,class\n1,Marsh\n2,oc:Road\n3,House\n4,oc:VegetationArea\n")
    project.write_rules("Class: Marsh\nClass: oc:WaterArea SubClassOf: oc:hasMeanHeight only xsd:decimal[< 1]")
    accounts = project.reason().run.verdict.accounts
    assert [(account.checked, account.undecided) for account in accounts if account.is_check] == [(0, 0)]


def test_a_finding_is_matched_by_place_when_ids_shift(project):
    project.reason(output=project.folder / "before")
    project.draw(LAKESIDE.replace("...........", "..........="))

    outcome = project.reason(baseline=project.folder / "before")

    assert broken(outcome) == [(6, DRY_NAME)]
    assert (outcome.changes.appeared, outcome.changes.gone, outcome.changes.unchanged) == ([], [], 1)


def test_a_finding_that_moved_both_went_and_appeared(project):
    project.reason()
    project.draw(LAKESIDE.replace("~~H~~", "~H~~~"))
    changes = project.reason(diff=True).changes
    assert (len(changes.appeared), len(changes.gone), changes.unchanged) == (1, 1, 0)


@pytest.mark.parametrize(
    "table",
    [
        f"rule,x,y,reason\n{DRY_NAME},{IN_THE_LAKE},A boathouse\n",
        f"rule;x;y;reason\n{DRY_NAME};{WEST + 15},5;{NORTH - 5},25;A boathouse\n",
        f"Rule;Place;Reason\n{DRY_NAME.lower()};{LAKE};A boathouse\n",
    ],
)
def test_an_accepted_finding_stays_listed_but_fails_nothing_and_draws_nothing(project, table):
    (accept := project.folder / "accepted.csv").write_text(table)

    run = project.reason(accept=accept).run

    assert [row["accepted"] for row in project.findings()] == ["A boathouse"]
    assert (failures(run, "info", strict=True), run.verdict.warnings) == ([], [])
    with rasterio.open(project.run / "channels.tif") as channels:
        assert not channels.read(3).any()


def test_exceptions_can_be_drawn_in_a_gis(project):
    place = shapely.Point(WEST + 15, NORTH - 5)
    accept = write_vectors(project.folder / "accepted.gpkg", [place], rule=[DRY_NAME], reason=["A boathouse"])
    assert [finding.accepted for finding in project.reason(accept=accept).run.verdict.findings] == ["A boathouse"]


def test_an_exception_for_another_rule_or_place_is_stale(project):
    rows = f"rule,x,y,reason\nAccess,{IN_THE_LAKE},why\n{DRY_NAME},{WEST + 3},{NORTH - 3},why\n{DRY_NAME},0,0,why\n"
    (accept := project.folder / "accepted.csv").write_text(rows)

    run = project.reason(accept=accept).run

    assert [f"line {n}: stale" in text for n, text in zip((2, 3, 4), run.verdict.warnings, strict=True)] == [True] * 3
    assert failures(run, "violation", strict=False)


def test_a_folder_of_maps_has_unique_ids_and_names_the_file(project):
    for name in ("a/tile.tif", "b/tile.tif"):
        project.draw(LAKESIDE, project.folder / "maps" / name)

    project.reason(project.folder / "maps")

    assert [(row["region"], row["file"]) for row in project.findings()] == [("4", "a/tile.tif"), ("9", "b/tile.tif")]
    assert (project.run / "regions" / "b" / "tile.tif").exists()


def test_a_map_finds_its_dsm_however_the_accent_is_encoded(project):
    project.draw(LAKESIDE, project.folder / "maps" / "Orl\u00e9ans.tif")
    project.draw(LAKESIDE, project.folder / "heights" / "Orle\u0301ans.tif")
    scene = project.reason(project.folder / "maps", dsm=project.folder / "heights").run.scene
    assert scene.values[v.MEAN_HEIGHT].tolist() == [1, 3, 4, 3, 2]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.map.write_bytes(p.map.read_bytes()[:40]), "map.tif"),
        (lambda p: p.legend.write_text("value,class\n1,oc:Road\n"), "does not list"),
        (lambda p: p.legend.write_text("value,class\n1,oc:Raod\n"), "oc:Road"),
        (lambda p: p.write_rules("Individual: it Types: House, oc:WaterArea"), "inconsistent by itself"),
        (lambda p: p.write_rules("Class: House SubClassOf: oc:WaterArea"), "Nothing can be a House"),
        (lambda p: p.write_rules("Class: House SubClassOf: geo:rcc8ec some ("), "not valid Manchester"),
        (lambda p: p.draw("??\n??"), "nodata"),
    ],
)
def test_bad_input_is_refused_and_the_earlier_run_stays_whole(project, spoil, message):
    project.reason()
    before = project.contents()
    spoil(project)

    with pytest.raises(InputError, match=message):
        project.reason()

    assert project.contents() == before


def test_a_folder_that_is_not_a_run_is_left_alone_and_notes_in_a_run_are_kept(project):
    project.run.mkdir()
    (notes := project.run / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        project.reason()
    notes.unlink()
    project.reason()
    notes.write_text("mine")
    project.reason()
    assert notes.read_text() == "mine"


def test_watching_follows_saves_and_survives_a_broken_one(project):
    stop = threading.Event()
    timer = threading.Timer(120, stop.set)
    timer.start()
    results = outcomes(lambda: project.reason(diff=True), [project.map, project.site], stop)
    try:
        assert broken(next(results)) == [(4, DRY_NAME)]
        project.write_rules("Class: House SubClassOf: (")
        assert isinstance(next(results), InputError)
        assert [row["rule"] for row in project.findings()] == [DRY_NAME]
        project.write_rules(DRY + ACCESS)
        assert [finding.rule for finding in next(results).changes.appeared] == ["Access"]
    finally:
        timer.cancel()
