from itertools import product

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from gis_files import write_bands, write_vectors
from harbour import NORTH, TRANSFORM, URBAN, WEST, classes_of, drawing_of, rows_of, tidy, write_map, write_probabilities
from projects import HEADER
from skimage.measure import label

from kgseg.bridges.files import batches
from kgseg.bridges.files.rasters import read_image, write_raster
from kgseg.bridges.reason import reason
from kgseg.bridges.repair import repair
from kgseg.bridges.scenes.layers import Layer
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import PREFIXES

IN_WATER = "~~~~~~~ ~~xxx~~ ~~xxx~~ ~~~~~~~"
CAR_IN_WATER = IN_WATER.replace("x", "c")
CORE_WITH_VEHICLES = HEADER + "Class: oc:Car SubClassOf: oc:Vehicle\nClass: oc:Ship SubClassOf: oc:Vehicle\n"
CORE_WITH_VEHICLES += "Class: oc:Airplane SubClassOf: oc:Vehicle\n"


@pytest.fixture
def repaired(tmp_path):
    """The drawing after repair, and the result. Letters with chances make it a map of probabilities."""

    def run(drawing, rules=None, options=(), **doubts):
        path = tmp_path / "map.tif"
        write_probabilities(path, drawing, **doubts) if doubts else write_map(path, drawing)
        site = {}
        if rules:
            (tmp_path / "site.omn").write_text(CORE_WITH_VEHICLES + rules)
            site = {"ontology": tmp_path / "site.omn"}
        result = repair(path, tmp_path / "fixed.tif", **URBAN | site | dict(options))
        return drawing_of(tmp_path / "fixed.tif"), result

    return run


@pytest.mark.parametrize(("second", "sign"), [("S", "S"), ("~", "~")])
def test_a_car_in_the_water_takes_its_next_likeliest_class(repaired, second, sign):
    drawing, result = repaired(IN_WATER, x={"c": 0.55, second: 0.4})
    assert drawing == tidy(IN_WATER.replace("x", sign))
    assert result.violations == (1, 0)


def test_a_likelier_class_that_breaks_another_rule_is_passed_over(repaired):
    assert repaired(IN_WATER, x={"c": 0.5, "#": 0.3, "A": 0.1, "S": 0.05})[0] == tidy(IN_WATER.replace("x", "S"))


def test_a_true_ship_stays_and_its_mislabelled_water_changes(repaired):
    quay = "------- -wwwww- -wSSSw- -wSSSw- -wwwww- -------"
    drawing, result = repaired(quay, w={".": 0.5, "~": 0.45})
    assert drawing == tidy(quay.replace("w", "~"))
    assert [(change.old_class, change.new_class) for change in result.changes] == [("Vegetation", "Water")]


def test_a_neighbour_supplies_what_is_lacking_only_if_that_is_plausible(repaired):
    rules, yard = "Class: oc:Ship SubClassOf: geo:rcc8ec some oc:WaterArea", "------- -xxxxw- -xxxx-- -------"
    ship = {"S": 0.8, "-": 0.2}
    assert repaired(yard, rules, x=ship, w={".": 0.6, "~": 0.4})[0] == tidy(yard.replace("x", "S").replace("w", "~"))
    assert repaired(yard, rules, x=ship, w={".": 0.98, "~": 0.02})[0] == tidy(yard.replace("x", "-").replace("w", "."))


def test_one_change_that_ends_many_conflicts_beats_many_that_are_each_cheaper(repaired):
    pond = "------------- -xx-xx-xx-xx- -wwwwwwwwwww- -------------"
    doubts = {"x": {"c": 0.6, "-": 0.4}, "w": {"~": 0.56, "-": 0.44}}
    assert repaired(pond, options={"warnings": "ignore"}, **doubts)[0] == tidy(pond.replace("x", "c").replace("w", "-"))


def test_a_limit_on_neighbours_removes_no_more_of_them_than_it_must(repaired):
    rules, plot = "Class: oc:Building SubClassOf: geo:rcc8ec max 2 oc:Car", "------- -x-y-z- -#####- -------"
    doubts = {sign: {"c": chance, "-": 1 - chance} for sign, chance in zip("xyz", (0.8, 0.6, 0.7), strict=True)}
    assert repaired(plot, rules, **doubts)[0] == tidy("------- -c---c- -#####- -------")


@pytest.mark.parametrize("seed", range(4))
def test_the_result_is_the_most_probable_by_brute_force(tmp_path, seed):
    """Five stripes, on which the rules are counted here without the reasoner."""
    rules = """Class: oc:Building SubClassOf: not (geo:rcc8ec some oc:WaterArea)
        Class: oc:Ground SubClassOf: not (geo:rcc8ec some (oc:WaterArea or oc:PavedArea))"""
    (tmp_path / "site.omn").write_text(HEADER + rules)
    (tmp_path / "legend.csv").write_text("value,class\n1,Building\n2,WaterArea\n3,Ground\n4,PavedArea\n")
    forbidden, random = ({0, 1}, {1, 2}, {2, 3}), np.random.default_rng(seed)
    widths, chances = random.integers(1, 6, 5), random.dirichlet([3] * 4, 5)
    for stripe, first in enumerate(np.cumsum(random.integers(1, 3, 5)) % 4):
        chances[stripe] = np.roll(chances[stripe], first - chances[stripe].argmax())
    write_bands(tmp_path / "map.tif", np.repeat(chances, widths, axis=0).T[:, None], "float32")
    repair(tmp_path / "map.tif", tmp_path / "out.tif", ontology=tmp_path / "site.omn", legend=tmp_path / "legend.csv")
    allowed = [x for x in product(range(4), repeat=5) if all(set(x[i : i + 2]) not in forbidden for i in range(4))]
    best = max(allowed, key=lambda labels: widths @ np.log(chances[range(5), labels]))
    assert classes_of(drawing_of(tmp_path / "out.tif")).ravel().tolist() == np.repeat(best, widths).tolist()


@pytest.mark.parametrize("has_probabilities", [True, False])
def test_reason_finds_no_violation_in_a_repaired_random_map_and_the_list_is_complete(tmp_path, has_probabilities):
    planes = np.random.default_rng(1).dirichlet([0.5] * 8, (12, 12)).transpose(2, 0, 1).repeat(2, 1).repeat(2, 2)
    before = planes.argmax(axis=0) + 1
    write_bands(tmp_path / "map.tif", *((planes, "float32") if has_probabilities else (before,)), transform=TRANSFORM)
    result = repair(tmp_path / "map.tif", tmp_path / "fixed.tif", **URBAN)
    findings = reason(tmp_path / "fixed.tif", tmp_path / "run", **URBAN).verdict.findings
    assert result.violations[0] > 20
    assert [finding for finding in findings if finding.severity == "violation"] == []
    ids, changed = label(before, connectivity=1), classes_of(drawing_of(tmp_path / "fixed.tif")) + 1 != before
    listed = {int(row["region"]): int(row["pixels"]) for row in rows_of(tmp_path / "fixed.changes.csv")}
    assert listed == dict(zip(*np.unique(ids[changed], return_counts=True), strict=True))


def test_labels_alone_merge_with_their_surroundings_and_nodata_stays(repaired, tmp_path):
    drawing, _ = repaired("?" + CAR_IN_WATER[1:])
    assert drawing == tidy("?" + IN_WATER.replace("x", "~")[1:])
    (row,) = rows_of(tmp_path / "fixed.changes.csv")
    assert (row["old_class"], row["new_class"], row["pixels"], row["old_probability"]) == ("Car", "Water", "6", "")
    assert (row["rule"], row["reason"]) == ("No car touches water", "r2 (Car) broke the rule with r1 (Water)")
    with rasterio.open(tmp_path / "fixed.tif") as fixed:
        assert fixed.transform == TRANSFORM
        assert classes_of(CAR_IN_WATER)[fixed.index(float(row["x"]), float(row["y"]))] == 6


def test_a_slight_contact_of_two_large_regions_is_trimmed(repaired):
    rows = ["#" * 12 + "-" * 12] * 11 + ["#" * 12 + "~" * 12] + ["-" * 12 + "~" * 12] * 11
    drawing, result = repaired(" ".join(rows))
    assert (classes_of(drawing) != classes_of(" ".join(rows))).sum() == sum(c.pixels for c in result.changes) == 2
    assert result.violations[1] == 0
    (whole,) = repaired(" ".join(rows), options={"whole_regions": True})[1].changes
    assert whole.pixels == whole.region_pixels == 144


def test_a_warning_is_mended_only_where_the_network_was_unsure(repaired):
    lawn, rules = " ".join(["." * 12, *["." + "x" * 10 + "."] * 10, "." * 12]), "Class: oc:Car SubClassOf: "
    rules += 'Annotations: oc:severity "warning" geo:rcc8ec some oc:PavedArea'
    unsure = {"c": 0.51, ".": 0.49}
    assert "c" not in repaired(lawn, rules, x=unsure)[0]
    assert "c" in repaired(lawn, rules, x={"c": 0.99, ".": 0.01})[0]
    assert "c" in repaired("... .x. ...", rules, x={"c": 0.9, ".": 0.1})[0]
    assert "c" in repaired(lawn, rules, {"warnings": "ignore"}, x=unsure)[0]
    assert "c" in repaired(lawn.replace("x", "c"), rules)[0]
    assert "c" not in repaired(lawn.replace("x", "c"), rules, {"warnings": "enforce"})[0]


SMALL_CARS = 'Class: oc:Car SubClassOf: Annotations: oc:severity "info" oc:hasArea only xsd:decimal[>= 20]'
PIECES = {"x": {"c": 0.6, "-": 0.4}, "h": {"c": 0.2, "-": 0.8}}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param("-cccccchhx-", "-cccccc----", id="a stray piece goes"),
        pytest.param("-cccccch-x-", "-cccccc--c-", id="the only trace of an object stays"),
        pytest.param("-cccccchhc-", "-cccccc--c-", id="a certain piece stays"),
        pytest.param("-xxxhx-----", "-ccc-c-----", id="two small pieces stay"),
    ],
)
def test_info_is_mended_only_at_a_doubtful_piece_of_a_region_that_obeys_the_rule(repaired, before, after):
    street = "----------- {} -----------".format
    assert repaired(street(before), SMALL_CARS, **PIECES)[0] == tidy(street(after))


def test_a_stray_piece_stays_if_warnings_are_ignored(repaired):
    assert repaired("--------- -ccccchx- ---------", SMALL_CARS, {"warnings": "ignore"}, **PIECES)[1].changes == []


def test_a_doubtful_glimpse_of_a_vehicle_at_the_edge_goes_and_a_certain_one_stays(tmp_path):
    planes = read_image(write_probabilities(tmp_path / "a.tif", "-x--c- ------", **PIECES)).pixels
    write_bands(tmp_path / "fine.tif", planes, "float32", transform=Affine(0.5, 0, WEST, 0, -0.5, NORTH))
    repair(tmp_path / "fine.tif", tmp_path / "fixed.tif", **URBAN)
    assert drawing_of(tmp_path / "fixed.tif") == tidy("----c- ------")


@pytest.mark.parametrize(
    "constraint",
    [
        "sh:property [ sh:path oc:hasArea ; sh:minInclusive 30 ]",
        'sh:sparql [ sh:select """SELECT $this { $this geo:hasGeometry/geo:asWKT ?g '
        'FILTER(geof:metricArea(?g) < 30) }""" ]',
    ],
)
def test_a_shape_is_obeyed_too(repaired, tmp_path, constraint):
    prefixes = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
    (tmp_path / "shapes.ttl").write_text(f"{prefixes}[] a sh:NodeShape ; sh:targetClass oc:Ship ; {constraint} .")
    drawing, _ = repaired(IN_WATER.replace("x", "S"), options={"shapes": [tmp_path / "shapes.ttl"]})
    assert "S" not in drawing


def test_a_rule_about_a_layer_changes_the_region(repaired, tmp_path):
    reserve = write_vectors(tmp_path / "reserve.gpkg", [shapely.box(WEST, NORTH - 8, WEST + 7, NORTH)])
    rules = "Class: oc:Building SubClassOf: not (oc:intersects some oc:ProtectedArea)"
    drawing, _ = repaired("....... .#...#. .#...#. .......", rules, {"layers": [Layer(reserve, "ProtectedArea")]})
    assert drawing == tidy("....... .....#. .....#. .......")


def test_an_accepted_exception_is_left_alone(repaired, tmp_path):
    (tmp_path / "accept.csv").write_text(f"rule,x,y,reason\nNo car touches water,{WEST + 3},{NORTH - 3},a ferry\n")
    drawing, result = repaired("~~~~~~~ ~cc~cc~ ~~~~~~~", options={"accept": tmp_path / "accept.csv"})
    assert drawing == tidy("~~~~~~~ ~cc~~~~ ~~~~~~~")
    assert result.violations[1] == 0


def test_what_no_labelling_satisfies_is_reported_and_not_changed(repaired):
    drawing, result = repaired("cc cc", "Class: oc:Region SubClassOf: oc:hasArea only xsd:decimal[< 10]")
    assert drawing == "cc\ncc"
    assert (result.violations[1], result.changes) == (1, [])


def test_overruling_a_large_and_certain_region_is_pointed_out(repaired):
    _, result = repaired(" ".join(["~" * 30, *["~" + "x" * 10 + "~" * 19] * 10, "~" * 30]), x={"c": 0.95, "S": 0.05})
    assert any("'No car touches water' overruled" in warning for warning in result.warnings)


def test_size_rules_that_cannot_apply_without_a_scale_are_named(tmp_path):
    result = repair(write_bands(tmp_path / "a.png", classes_of("--- -c- ---") + 1), tmp_path / "fixed.tif", **URBAN)
    assert any("A car covers at least" in warning and "--pixel-size" in warning for warning in result.warnings)


@pytest.mark.parametrize("batch_size", [1, 40])
def test_a_folder_in_batches_has_the_ids_of_reason(tmp_path, monkeypatch, batch_size):
    monkeypatch.setattr(batches, "VALUES_PER_BATCH", batch_size)
    drawings = {"a": CAR_IN_WATER, "b": "??? ???", "c": "... ...", "more/a": CAR_IN_WATER}
    for name, drawing in drawings.items():
        write_map(tmp_path / "maps" / f"{name}.tif", drawing)
    findings = reason(tmp_path / "maps", tmp_path / "run", **URBAN).verdict.findings
    for _ in range(2):
        result = repair(tmp_path / "maps", tmp_path / "maps" / "fixed", **URBAN)
        assert [change.file for change in result.changes] == ["a.tif", "more/a.tif"]
    assert [change.region for change in result.changes] == [f.region for f in findings if f.severity == "violation"]
    for name, drawing in drawings.items():
        assert drawing_of(tmp_path / "maps" / "fixed" / f"{name}.tif") == tidy(drawing.replace("c", "~"))


def test_a_prediction_is_repaired_by_the_probabilities_of_its_own_model(tmp_path):
    labels = read_image(write_map(tmp_path / "a.tif", CAR_IN_WATER))
    planes = read_image(write_probabilities(tmp_path / "b.tif", IN_WATER, x={"c": 0.55, "S": 0.4})).pixels
    write_raster(tmp_path / "a.tif", labels.pixels, labels.grid, tags={"KGSEG_MODEL": "one"})
    for model, sign in (("one", "S"), ("another", "~")):
        write_raster(tmp_path / "probabilities" / "a.tif", planes, labels.grid, tags={"KGSEG_MODEL": model})
        repair(tmp_path / "a.tif", tmp_path / "fixed.tif", **URBAN)
        assert drawing_of(tmp_path / "fixed.tif") == tidy(IN_WATER.replace("x", sign))


def test_no_input_and_no_file_of_the_users_is_overwritten(tmp_path):
    source, other = (write_map(tmp_path / "maps" / name, CAR_IN_WATER) for name in ("a.tif", "b.tif"))
    repair(source, fixed := tmp_path / "fixed.tif", **URBAN)
    (tmp_path / "link.tif").symlink_to(source)
    (tmp_path / "notes.changes.csv").write_text("mine\n")
    contents = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    attempts = [(source, source), (source, other), (fixed, fixed), (source.parent, source.parent)]
    for attempt in attempts + [(source, tmp_path / name) for name in ("link.tif", "notes.tif", "out.png")]:
        with pytest.raises(InputError):
            repair(*attempt, **URBAN)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == contents
