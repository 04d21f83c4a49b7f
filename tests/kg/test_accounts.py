"""No axiom is silently ignored."""

import pytest
from drawn_scenes import judged
from village import village

from kgseg.kg.querying.known_terms import why_unmeasured
from kgseg.ontology import vocabulary as v

SWRLB = "http://www.w3.org/2003/11/swrlb#"
STREET = "....... .H.H~.H .=..... ......."


def test_an_account_counts_the_regions_checked_broken_and_undecided(tmp_path):
    account = judged(tmp_path, "Class: House SubClassOf: geo:rcc8ec some oc:Road", STREET).account("some Road")
    assert (account.checked, account.broken, account.why_undecided) == (3, 1, {"cut by the map's edge or nodata": 1})
    assert account.is_check
    assert not account.never_fires


@pytest.mark.parametrize(
    ("constraint", "cause"),
    [
        ("not (geo:rcc8tpp some oc:Road)", "regions of one map never overlap"),
        ("not (geo:rcc8ec some oc:RailRoad)", "no region can be a RailRoad; add it to the legend"),
        ("not (geo:rcc8ec some oc:WaterAera)", "the nearest term is oc:WaterArea"),
        ("not (faces some oc:Road) ObjectProperty: faces", "no map shows faces"),
        ("geo:rcc8dc some oc:Road", "no map shows rcc8dc"),
        ("oc:hasArea some xsd:decimal[> 5]", "give --pixel-size"),
        ("oc:hasMeanHeight some xsd:decimal[> 5]", "give --dsm"),
        ("oc:hasCertainty some xsd:decimal[> 0.5]", "a label map has no certainty"),
        ("floors some xsd:integer[> 1] DataProperty: floors", "no measurement or layer field has that name"),
        ("geo:rcc8ec only oc:Region", "it holds for every class of the legend"),
    ],
)
def test_a_rule_that_can_never_fire_is_told_with_its_fix(tmp_path, constraint, cause):
    result = judged(tmp_path, "Class: House SubClassOf: " + constraint, STREET, with_scale=False)
    assert cause in result.account("House SubClassOf").never_fires
    assert result.findings == []


@pytest.mark.parametrize(
    ("constraint", "cause"),
    [
        ("not (oc:hasContact some (oc:hasArea some xsd:decimal[> 5]))", "a contact has no hasArea"),
        ("oc:hasContact some (oc:hasWidth some xsd:decimal[> 5])", "a contact has no hasWidth"),
        ("not (geo:rcc8ec some (oc:hasSharedLength some xsd:decimal[> 5]))", "only a contact has hasSharedLength"),
        ("oc:hasSharedLength some xsd:decimal[> 5]", "only a contact has hasSharedLength"),
        ("not (oc:hasContact some (oc:hasSharedLength some xsd:decimal[> 5]))", ""),
        ("not (oc:hasContact some (oc:contactWith some (oc:hasArea some xsd:decimal[> 500])))", ""),
    ],
)
def test_a_measurement_is_asked_of_what_has_it(tmp_path, constraint, cause):
    account = judged(tmp_path, "Class: House SubClassOf: " + constraint, STREET).account("House SubClassOf")
    assert account.never_fires.partition(";")[0] == cause


def test_a_missing_scale_is_told_in_the_words_that_shapes_use(tmp_path):
    result = judged(tmp_path, "Class: House SubClassOf: oc:hasArea some xsd:decimal[> 5]", STREET, with_scale=False)
    assert result.account("hasArea").why_undecided == {why_unmeasured(v.AREA, village(place={})): 3}


def test_a_rule_that_an_empty_list_of_neighbours_breaks_gets_no_warning(tmp_path):
    result = judged(tmp_path, "Class: Yard Class: House SubClassOf: oc:enclosedBy some Yard", "... .H. ...")
    assert (result.flagged, result.account("some Yard").never_fires) == ([], "")


def test_a_rule_that_this_map_happens_not_to_break_gets_no_warning(tmp_path):
    result = judged(tmp_path, "Class: House SubClassOf: not (geo:rcc8ec some oc:Road)", ".H.")
    assert not result.account("House SubClassOf").never_fires


@pytest.mark.parametrize(
    ("axioms", "words", "why"),
    [
        ("Class: House HasKey: oc:hasArea", "HasKey", "it compares values across regions"),
        ("Individual: manor Class: House SubClassOf: {manor}", "{manor}", "no map shows what it asks about"),
        ("Individual: manor Class: House SubClassOf: geo:rcc8ec value manor", "manor", "leaves it open"),
        (
            """ObjectProperty: near Characteristics: Transitive ObjectProperty: geo:rcc8ec SubPropertyOf: near
            Class: House SubClassOf: near max 1 oc:Road""",
            "near max 1",
            "near is transitive or has a chain",
        ),
        (
            f"Class: Odd Rule: House(?x), oc:hasArea(?x, ?a), <{SWRLB}mod>(1, ?a, 2) -> Odd(?x)",
            "Odd",
            "the built-in mod",
        ),
        ("Class: Odd Rule: House(?x), oc:Road(?y) -> Odd(?x)", "Odd", "no property joins ?y"),
    ],
)
def test_what_lies_beyond_the_meaning_of_a_finding_is_undecided(tmp_path, axioms, words, why):
    account = judged(tmp_path, axioms, STREET).account(words)
    assert account.undecided == account.checked > 0
    assert all(why in reason for reason in account.why_undecided)


def test_a_swrl_rule_is_undecided_where_a_cut_size_could_still_fail_its_test(tmp_path):
    rule = f"Rule: House(?x), oc:hasArea(?x, ?a), <{SWRLB}lessThan>(?a, 2) -> owl:Nothing(?x)"
    assert judged(tmp_path, rule, STREET).counts("lessThan") == (3, 2, 1)
