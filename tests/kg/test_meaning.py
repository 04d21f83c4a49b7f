"""What a finding means, on scenes small enough to draw. Regions are numbered in reading order."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from drawn_scenes import Judged, drawn, judged, site
from gis_files import write_vectors

from kgseg.bridges.feedback.shadows import add_shadows
from kgseg.bridges.scenes.layers import Layer, add_layers
from kgseg.kg.reasoner.judge import Judge
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError

NEEDS_A_ROAD = "Class: House SubClassOf: geo:rcc8ec some oc:Road"
STAYS_DRY = "Class: House SubClassOf: not (geo:rcc8ec some oc:WaterArea)"
HOUSE_BY_WATER = "...... .HH~~. ....~. ......"


@pytest.fixture
def judge(tmp_path):
    return lambda axioms, drawing, **options: judged(tmp_path, axioms, drawing, **options)


@pytest.mark.parametrize(
    ("drawing", "counts", "why"),
    [
        ("... .H. ...", (1, 1, 0), None),
        ("... .H. ..=", (1, 0, 0), None),
        ("... ..H ...", (1, 0, 1), "cut by the map's edge or nodata"),
        ("... .H. ..?", (1, 0, 1), "cut by the map's edge or nodata"),
        ("... .H. ..p", (1, 0, 1), "a neighbour's class leaves it open"),
    ],
)
def test_absence_counts_only_where_it_was_observable(judge, drawing, counts, why):
    result = judge(NEEDS_A_ROAD, drawing)
    assert result.counts("some Road") == counts
    assert list(result.account("some Road").why_undecided) == ([why] if why else [])
    assert [finding.message for finding in result.findings] == ["touches no Road"] * counts[1]


def test_legend_classes_are_disjoint_unless_one_subsumes_the_other(judge):
    only_paved = "Class: House SubClassOf: geo:rcc8ec only oc:PavedArea"
    assert judge(only_paved, "=== =H= ppp").flagged == []
    assert judge(only_paved, "=== =H= pp.").flagged == [2]


def test_a_legend_class_that_can_have_no_member_is_refused_with_the_axioms(judge):
    with pytest.raises(InputError, match=r"(?s)Nothing can be a House.*House SubClassOf WaterArea"):
        judge("Class: House SubClassOf: oc:WaterArea", ".H")


@pytest.mark.parametrize("datatype", ["xsd:decimal", "xsd:double", "xsd:integer"])
def test_a_cut_region_can_be_too_large_but_never_too_small(judge, datatype):
    drawing = "H...HHHH ........ .H.HHHH. ........"
    assert judge(f"Class: House SubClassOf: oc:hasArea some {datatype}[>= 2]", drawing).flagged == [4]
    assert judge(f"Class: House SubClassOf: oc:hasArea some {datatype}[<= 3]", drawing).flagged == [3, 5]


def test_a_value_that_was_not_measured_stays_open(judge):
    tall = "Class: House SubClassOf: oc:hasMeanHeight some xsd:decimal[> 2]"
    heights = np.array([[0] * 5, [0, 1, 0, np.nan, 0], [0] * 5], np.float32)
    result = judge(tall, "..... .H.H. .....", heights=heights)
    assert result.flagged == [2]
    assert result.account("hasMeanHeight").why_undecided == {"the value was not measured": 1}


def test_an_only_restriction_is_inferred_where_every_neighbour_was_seen(judge):
    inland = "Class: Inland EquivalentTo: House and (geo:rcc8ec only oc:Ground)"
    assert judge(inland, "....... .H.H~.H .......").members("Inland") == [2]


def test_shadows_count_only_where_a_filler_names_them(tmp_path):
    ontology = site(
        tmp_path,
        """Class: House SubClassOf: oc:intersects only oc:Ground, oc:intersects some oc:Shadow
        Class: Shaded EquivalentTo: oc:Ground and (oc:intersects some oc:Shadow)""",
    )
    scene, ids, grid = drawn("...... .H..H. ......")
    channel = np.zeros(ids.shape, np.int8)
    channel[1, 2] = 1
    result = Judged(ontology, add_shadows(scene, Judge(ontology).judge(scene), ontology, [channel], [ids], [grid]))
    assert result.flagged == []
    assert result.members("Shaded") == [1]
    assert result.account("SubClassOf intersects some Shadow").why_undecided == {
        "a shadow that was not seen refutes nothing": 1
    }


def test_a_clash_is_reported_once_at_the_region_that_carries_the_rule(judge):
    (finding,) = judge(STAYS_DRY, HOUSE_BY_WATER).findings
    assert (finding.region, finding.others, finding.message) == (2, (3,), "touches r3 (WaterArea)")


def test_a_general_axiom_is_broken_by_what_matches_its_left_side(judge):
    general = "Class: Wet EquivalentTo: oc:Region and (geo:rcc8ec some oc:WaterArea) SubClassOf: oc:Ground"
    assert judge(general, HOUSE_BY_WATER).flagged == [2]


def test_violations_do_not_spread(judge):
    """By its rule the house would be served, and the ground would then break a rule of its own."""
    result = judge(
        NEEDS_A_ROAD
        + """
        Class: Served EquivalentTo: House and (geo:rcc8ec some oc:Road)
        Class: oc:Ground SubClassOf: not (geo:rcc8ec some Served)""",
        "... .H. ...",
    )
    assert (result.flagged, result.members("Served")) == ([2], [])


def test_a_violator_still_counts_with_what_definitions_infer_of_it(judge):
    result = judge(
        STAYS_DRY
        + """
        Class: Waterside EquivalentTo: House and (geo:rcc8ec some oc:WaterArea)
        Class: Garden EquivalentTo: oc:Ground and (geo:rcc8ec some Waterside)""",
        HOUSE_BY_WATER,
    )
    assert (result.flagged, result.members("Waterside"), result.members("Garden")) == ([2], [2], [1])


def test_a_region_between_two_opposed_only_rules_is_reported_itself(judge):
    opposed = """Class: Quiet
        Class: House SubClassOf: geo:rcc8ec only Quiet
        Class: oc:Road SubClassOf: geo:rcc8ec only (not Quiet)"""
    result = judge(opposed, "H.=~")
    assert [(finding.region, finding.others) for finding in result.findings] == [(2, (1, 3))]
    assert judge(opposed, "H.~=").findings == []
    assert judge(opposed, "H.~=").members("Quiet") == [2]


def test_a_region_whose_own_two_rules_clash_does_not_pass_the_finding_to_its_neighbours(judge):
    axioms = """Class: Quiet Class: Loud DisjointWith: Quiet
        Class: House SubClassOf: geo:rcc8ec only Quiet, geo:rcc8ec only Loud"""
    assert judge(axioms, "... .H. ...").flagged == [2]


def test_a_cut_region_that_no_map_beyond_the_edge_could_save_is_found(judge):
    result = judge(NEEDS_A_ROAD + ", geo:rcc8ec max 2 owl:Thing", ".H~ ..~")
    assert result.flagged == [2]


def test_blame_goes_to_the_least_certain_party(judge):
    assert judge(STAYS_DRY, HOUSE_BY_WATER, certainty={"H": 0.5}).findings[0].blame == 2
    assert judge(STAYS_DRY, HOUSE_BY_WATER, certainty={"~": 0.5}).findings[0].blame == 3


def test_blame_goes_to_the_smaller_party_and_to_the_one_in_more_clashes(judge):
    assert judge(STAYS_DRY, "HHH~ HHH.").findings[0].blame == 2
    assert {finding.blame for finding in judge(STAYS_DRY, "H~H").findings} == {2}


def test_a_rule_has_its_label_and_severity_and_is_otherwise_a_violation_named_by_its_text(judge):
    annotated = """AnnotationProperty: oc:severity Class: House
        SubClassOf: Annotations: oc:severity "warning", rdfs:label "Road access" geo:rcc8ec some oc:Road
        """
    assert {(finding.rule, finding.severity) for finding in judge(annotated + STAYS_DRY, HOUSE_BY_WATER).findings} == {
        ("Road access", "warning"),
        ("House SubClassOf not (rcc8ec some WaterArea)", "violation"),
    }


def test_a_transitive_property_reaches_islands_within_islands(judge):
    axioms = """ObjectProperty: within Characteristics: Transitive
        ObjectProperty: oc:enclosedBy SubPropertyOf: within
        Class: House SubClassOf: not (within some oc:WaterArea)"""
    (finding,) = judge(axioms, "~~~~~ ~...~ ~.H.~ ~...~ ~~~~~").findings
    assert (finding.region, finding.others) == (3, (1,))


def test_a_rule_can_ask_how_long_a_shared_boundary_is(judge):
    axioms = """Class: House SubClassOf:
        oc:hasContact some ((oc:contactWith some oc:Road) and (oc:hasSharedLength some xsd:decimal[>= 2]))"""
    assert judge(axioms, "...... .H.HH. ======").flagged == [2]


def test_a_swrl_rule_compares_the_sizes_of_neighbours(judge):
    axioms = """Class: Annex Class: House
        Rule: House(?x), geo:rcc8ec(?x, ?y), oc:Road(?y), oc:hasArea(?x, ?a), oc:hasArea(?y, ?b),
            <http://www.w3.org/2003/11/swrlb#lessThan>(?a, ?b) -> Annex(?x)"""
    assert judge(axioms, "........ .H.HHH.. .==.==.. ........").members("Annex") == [2]


def suspects_beside_a_house(ontology):
    explanations = Judged(ontology, drawn("..... .H~.. .....", certainty={"~": 0.5})[0]).verdict.explanations
    (found,) = [each for each in explanations if each.neighbour_class.endswith("House")]
    return found.relation, found.regions.tolist(), found.candidates


def test_a_suspect_region_beside_a_building_is_explained_as_a_shadow(tmp_path):
    assert suspects_beside_a_house(site(tmp_path, "")) == (v.EC, [3], (v.SHADOW,))


def test_the_explanation_follows_the_axiom_of_shadow(tmp_path):
    ontology = site(tmp_path, "")
    stated = ("SubClassOf", v.SHADOW, ("ObjectSomeValuesFrom", v.INTERSECTS, v.OC + "NonFlatRegion"))
    changed = ("SubClassOf", v.SHADOW, ("ObjectSomeValuesFrom", v.INTERSECTS, v.OC + "Vehicle"))
    axioms = tuple(replace(a, expression=changed) if a.expression == stated else a for a in ontology.axioms)
    assert suspects_beside_a_house(replace(ontology, axioms=axioms)) == (v.EC, [3], ())


def with_parcels(folder, axioms, **fields):
    """Houses r2 and r3, each inside a parcel of its own: r4 and r5."""
    ontology = site(folder, axioms)
    scene, ids, grid = drawn("......... ......... ..H...H.. ......... .........")
    parcels = [shapely.box(500_000 + left, 5_999_996, 500_003 + left, 5_999_999) for left in (1, 5)]
    layer = Layer(write_vectors(folder / "parcels.gpkg", parcels, **fields), "oc:Parcel")
    return Judged(ontology, add_layers(scene, [ids], [grid], [layer], ontology))


def test_a_rule_that_a_layer_feature_carries_is_reported_at_the_regions_involved(tmp_path):
    result = with_parcels(tmp_path, "Class: oc:Parcel SubClassOf: not (geo:rcc8ntppi some House)")
    assert [(finding.region, finding.others, finding.blame) for finding in result.findings] == [
        (2, (4,), 2),
        (3, (5,), 3),
    ]


@pytest.mark.parametrize(
    ("values", "condition"),
    [(["housing", "forest"], 'value "housing"'), ([3, 1], "some xsd:integer[> 2]"), ([True, False], "value true")],
)
def test_rules_read_the_fields_of_a_layer(tmp_path, values, condition):
    axioms = f"DataProperty: zoning Class: House SubClassOf: geo:rcc8ntpp some (oc:Parcel and (zoning {condition}))"
    result = with_parcels(tmp_path, axioms, zoning=values)
    assert (result.flagged, result.counts("zoning")) == ([3], (2, 1, 0))


def test_an_empty_field_stays_open(tmp_path):
    axioms = "DataProperty: floors Class: House SubClassOf: geo:rcc8ntpp only (floors some xsd:integer[> 2])"
    assert with_parcels(tmp_path, axioms, floors=[1.0, np.nan]).counts("floors") == (2, 1, 1)
