"""What OntoCity entails, and what it leaves its users free to say."""

from functools import cache

import pytest

from kgseg.ontology import vocabulary as v
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.pellet import pellet

DOUBLE, DECIMAL = v.XSD + "double", v.XSD + "decimal"


def iri(term):
    if not isinstance(term, str) or term.startswith("http"):
        return term
    return v.GEO + term if term.startswith("rcc8") or term in ("Feature", "hasGeometry") else v.OC + term


def operator(name):
    return lambda *operands: (name, *map(iri, operands))


all_of, any_of, no = map(operator, ("ObjectIntersectionOf", "ObjectUnionOf", "ObjectComplementOf"))
some, only, has = map(operator, ("ObjectSomeValuesFrom", "ObjectAllValuesFrom", "DataSomeValuesFrom"))

CORE_AXIOMS = {
    1: ("CityFeature", "Feature", some("hasGeometry", v.SF + "Polygon"), some("hasSpatialRelation", "CityFeature")),
    2: ("PhysicalFeature", "CityFeature", has("hasAbsoluteElevationValue", DOUBLE)),
    3: ("ConceptualFeature", "CityFeature"),
    4: ("FixedGeometryFeature", "CityFeature"),
    5: ("DynamicGeometryFeature", "CityFeature"),
    6: ("MobileFeature", "CityFeature"),
    7: ("StationaryFeature", "CityFeature"),
    8: ("Region", "PhysicalFeature", "StationaryFeature", "FixedGeometryFeature"),
    9: ("ManmadeRegion", "Region"),
    10: ("NaturalRegion", "Region"),
    11: ("FlatRegion", "Region"),
    # The file says xsd:double; loading makes every measurement a decimal.
    12: ("NonFlatRegion", "Region", has("hasRelativeElevationValue", DECIMAL), some("intersects", "Shadow")),
    "13a": ("River", "WaterArea"),
    "13b": ("WaterArea", "Region"),
    "14a": ("Road", "PavedArea"),
    "14b": ("PavedArea", "ManmadeRegion"),
    "15a": ("Park", "VegetationArea"),
    "15b": ("VegetationArea", "Region"),
    16: ("Building", "ManmadeRegion", "NonFlatRegion"),
    17: ("RailRoad", "ManmadeRegion"),
    18: ("RailRoad", "FlatRegion"),
    "19a": ("RailRoad", "Way"),
    "19b": ("Way", "Region"),
    21: ("Bridge", "ManmadeRegion", "NonFlatRegion", some("rcc8po", "Region")),
    22: ("Shadow", "ConceptualFeature", "DynamicGeometryFeature", "MobileFeature", some("intersects", "NonFlatRegion")),
}
STOCKHOLM_AXIOMS = {
    20: ("RailRoad", only("intersects", any_of("Dirt", "VegetationArea", "Ground")), some("rcc8ec", "Region")),
    "constraint 1": ("Building", some("rcc8ec", any_of("VegetationArea", "Road"))),
    "constraint 2": ("Building", no(some("intersects", "RailRoad"))),
    "constraint 3": ("Building", no(some("rcc8ec", "WaterArea"))),
    "constraint 4": ("Building", no(some("rcc8ec", "RailRoad"))),
    "constraint 5": (
        "Building",
        no(some("rcc8tpp", "Road")),
        any_of(no(some("enclosedBy", "Road")), some("rcc8ec", "VegetationArea")),
    ),
    "constraint 6": ("Building", no(some("rcc8tppi", "Road")), no(some("encloses", "Road"))),
    "constraint 7": ("RailRoad", no(some("intersects", "WaterArea"))),
}


@cache
def axioms(site):
    return [axiom.expression for axiom in load_ontology(site).axioms]


def possible(concept, site=None, adding=()):
    return pellet().are_satisfiable([*axioms(site), *adding], [iri(concept)]) == [True]


@pytest.mark.parametrize("number", CORE_AXIOMS)
def test_the_core_entails_the_papers_axiom(number):
    subclass, *superclasses = CORE_AXIOMS[number]
    assert possible(subclass)
    assert not any(possible(all_of(subclass, no(superclass))) for superclass in superclasses)


@pytest.mark.parametrize("number", STOCKHOLM_AXIOMS)
def test_a_local_rule_holds_in_stockholm_but_not_everywhere(number):
    subclass, *superclasses = STOCKHOLM_AXIOMS[number]
    for superclass in superclasses:
        assert not possible(all_of(subclass, no(superclass)), "stockholm")
        assert possible(all_of(subclass, no(superclass)))


def test_the_buildings_of_stockholm_are_those_of_axiom_23():
    assert possible("StockholmBuilding", "stockholm")
    assert not possible(all_of("StockholmBuilding", no("Building")), "stockholm")
    assert not possible(all_of("Building", no("StockholmBuilding")), "stockholm")


@pytest.mark.parametrize("filler", ["Road", "VegetationArea", any_of("Road", "Ground")])
def test_a_building_may_be_confined_to_certain_neighbours_although_it_has_a_shadow(filler):
    assert possible("Building", adding=[("SubClassOf", iri("Building"), only("intersects", filler))])


@pytest.mark.parametrize(
    "parents",
    [
        ("Bridge", "Road"),
        ("River", "ManmadeRegion"),
        ("VegetationArea", "LowRegion", "FlatRegion"),
        ("VegetationArea", "HighRegion", "NonFlatRegion"),
        ("Vehicle", "Region"),
    ],
)
def test_ordinary_subclasses_do_not_clash(parents):
    assert possible(all_of(*parents))


@pytest.mark.parametrize("parents", [("Building", "WaterArea"), ("Road", "Park"), ("Parcel", "Road")])
def test_different_covers_exclude_each_other(parents):
    assert not possible(all_of(*parents))


@pytest.mark.parametrize(
    ("relation", "back"),
    [
        ("rcc8ec", "rcc8ec"),
        ("rcc8po", "rcc8po"),
        ("rcc8tpp", "rcc8tppi"),
        ("rcc8ntppi", "rcc8ntpp"),
        ("enclosedBy", "encloses"),
        ("encloses", v.GEO + "sfTouches"),
        ("rcc8tpp", v.GEO + "sfContains"),
        ("rcc8ntpp", "intersects"),
    ],
)
def test_a_relation_holds_from_the_other_side(relation, back):
    assert not possible(all_of("Road", some(relation, no(some(back, "Road")))))
