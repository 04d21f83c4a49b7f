import pytest
from gis_files import write_bands
from harbour import NORTH, URBAN, WEST, rows_of, write_map

from kgseg.bridges.audit import audit
from kgseg.bridges.files import batches
from kgseg.ontology.errors import InputError

DRY = "No car touches water"


def car_park(parked, afloat, width=5):
    """A row of cars on pavement, and a row in the water."""
    rows = [
        (ground + (("c" * width) + ground) * count).ljust(6 * max(parked, afloat) + 1, ground)
        for ground, count in (("-", parked), ("~", afloat))
    ]
    blank = ["-" * len(rows[0]), "~" * len(rows[0])]
    return " ".join([blank[0], rows[0], blank[0], blank[1], rows[1], blank[1]])


def audited(folder, drawings, **options):
    for number, drawing in enumerate(drawings):
        write_map(folder / "masks" / f"{number}.tif", drawing)
    return {rule.rule: rule for rule in audit(folder, **URBAN | options).rules}


@pytest.mark.parametrize(
    ("drawings", "fault", "why"),
    [
        ([car_park(10, 0)] * 6, "holds", ""),
        ([car_park(10, 0)] * 5 + [car_park(9, 1)], "labels", "rare"),
        ([car_park(8, 2, width=1)] * 6, "labels", "a part in 12 of 12"),
        ([car_park(10, 0)] * 5 + [car_park(0, 10)], "labels", "10 of 10 are in masks/5.tif"),
        ([car_park(8, 2)] * 6, "rule", "in 6 of 6 maps"),
        ([car_park(9, 1)], "unclear", "1 of 10"),
        (["--- ---"], "untested", "no region"),
    ],
)
def test_a_wrong_rule_is_told_from_wrong_labels(tmp_path, drawings, fault, why):
    rule = audited(tmp_path, drawings)[DRY]
    assert rule.fault == fault
    assert why in rule.why


def test_counter_examples_have_their_file_and_place_in_any_batches(tmp_path, monkeypatch):
    write_bands(tmp_path / "images" / "0.tif", [[[90, 91]]] * 3)
    drawings = [car_park(3, 0), car_park(2, 1), "?? ??"]
    whole = audited(tmp_path, drawings, output=tmp_path / "examples.csv")
    monkeypatch.setattr(batches, "VALUES_PER_BATCH", 1)
    assert audited(tmp_path, drawings, output=tmp_path / "examples.csv") == whole
    assert (whole[DRY].decided, whole[DRY].broken, whole[DRY].holds) == (6, 1, pytest.approx(5 / 6))
    (row,) = (row for row in rows_of(tmp_path / "examples.csv") if row["rule"] == DRY)
    assert (row["file"], row["region"], row["class"]) == ("masks/1.tif", "10", "Car")
    assert (float(row["x"]), float(row["y"]), row["message"]) == (WEST + 7, NORTH - 9, "touches r9 (WaterArea)")


def test_a_cut_region_neither_breaks_nor_supports_a_required_contact(tmp_path):
    rule = audited(tmp_path, ["SS------ ---SS--- -------- -SS~---- --------"])["A ship touches water"]
    assert (rule.decided, rule.broken, rule.undecided, rule.holds) == (2, 1, 1, 0.5)


def test_an_accepted_exception_is_no_counter_example(tmp_path):
    (tmp_path / "accept.csv").write_text(f"rule,x,y,reason\n{DRY},{WEST + 7},{NORTH - 9},a ferry\n")
    rule = audited(tmp_path, [car_park(2, 1)], accept=tmp_path / "accept.csv")[DRY]
    assert (rule.broken, rule.counter_examples, rule.fault) == (0, [], "holds")


def test_without_a_scale_a_size_rule_is_untested_and_not_said_to_hold(tmp_path):
    write_bands(tmp_path / "a.png", [[3, 3, 3], [3, 7, 3], [3, 3, 3]])
    sizes = [rule for rule in audit(tmp_path / "a.png", **URBAN).rules if "car" in rule.rule and "m²" in rule.rule]
    assert {(rule.source, rule.fault, rule.holds) for rule in sizes} == {
        ("owl", "untested", None),
        ("shacl", "untested", None),
    }


def test_a_users_table_is_not_overwritten(tmp_path):
    (tmp_path / "legend.csv").write_text("value,class\n")
    with pytest.raises(InputError, match="left alone"):
        audited(tmp_path, [car_park(1, 0)], output=tmp_path / "legend.csv")
