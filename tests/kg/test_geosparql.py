from collections import Counter

import numpy as np
import pyoxigraph
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from village import SWEREF, village

from kgseg.kg.footprint import EVERYTHING
from kgseg.kg.querying.results import readable_rows
from kgseg.kg.querying.spatial_index import indexed
from kgseg.kg.querying.tokens import tokenize
from kgseg.kg.sparql import ask
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import PREFIXES

EPSG = "http://www.opengis.net/def/crs/EPSG/0/"
FOOT = 1200 / 3937
# The village with pixels of 2 m on the ground.
PLACES = {
    "transverse Mercator": SWEREF,
    "rotated": {"transform": (1.6, 1.2, 670_000.0, 1.2, -1.6, 6_585_000.0), "crs": "EPSG:3006"},
    "feet": {"transform": (2 / FOOT, 0.0, 1e6, 0.0, -2 / FOOT, 2e5), "crs": "EPSG:2263"},
    "Web Mercator at 60°": {"transform": (3.99, 0.0, 2e6, 0.0, -3.9967, 8_399_738.0), "crs": "EPSG:3857"},
    "degrees": {"transform": (2 / 55_800, 0.0, 18.0, 0.0, -2 / 111_412, 60.0), "crs": "EPSG:4326"},
    "pixels": {"pixel_size": 2.0},
}
GEOMETRIES = "".join(f"run:g{number} geo:asWKT ?w{number} . " for number in (2, 3, 4))
RCC8 = ("dc", "ec", "po", "eq", "tpp", "tppi", "ntpp", "ntppi")


def value(graph, expression, where=""):
    ((cell,),) = ask(graph, f"SELECT ({expression} AS ?value) {{ {where} }}").rows
    return cell.value


def wkt(text):
    return f'"{text}"^^geo:wktLiteral'


@pytest.mark.parametrize("place", PLACES)
def test_metres_are_true_in_any_crs(place):
    graph = village(place=PLACES[place])
    expected = {
        "geof:metricArea(?w2)": 24,
        "geof:area(?w3, uom:metre)": 56,
        "geof:metricPerimeter(?w3)": 40,
        "geof:metricDistance(?w2, ?w4)": 8,
        "geof:metricDistance(geof:metricBuffer(?w4, 30), ?w2)": 0,
        "geof:metricDistance(?w2, geof:centroid(?w2))": 0,
        "geof:metricDistance(geof:metricBuffer(?w4, -0.5), geof:envelope(?w3))": 0,
        "geof:distance(?w3, ?w4, uom:metre)": 0,
        "geof:metricArea(geof:metricBuffer(?w4, 10))": 4 + 80 + 100 * np.pi,
        "geof:metricArea(geof:intersection(geof:buffer(?w4, 2, uom:metre), ?w3))": 16 + 4 * np.pi,
    }
    found = {expression: float(value(graph, expression, GEOMETRIES)) for expression in expected}
    assert found == pytest.approx(expected, rel=0.003)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from(list(PLACES)), st.sampled_from(["", "FILTER(STRLEN(STR(?x)) > 0)"]))
def test_the_functions_agree_with_the_stored_contacts(seed, place, reading_the_text):
    graph = village(np.random.default_rng(seed).integers(0, 3, (5, 6), np.int16), PLACES[place])
    stored = set(ask(graph, "SELECT ?a ?b { ?a geo:rcc8ec ?b }").rows)
    pairs = f"?a geo:hasGeometry/geo:asWKT ?x . ?b geo:hasGeometry/geo:asWKT ?y {reading_the_text}"
    for name in ("sfTouches", "ehMeet", "rcc8ec"):
        assert set(ask(graph, f"SELECT ?a ?b {{ {pairs} FILTER(geof:{name}(?x, ?y)) }}").rows) == stored


@pytest.mark.parametrize(
    ("other", "relation"),
    [
        ("5 5, 6 5, 6 6, 5 5", "dc"),
        ("4 0, 6 0, 6 6, 4 0", "ec"),
        ("3 3, 6 3, 6 6, 3 3", "po"),
        ("4 4, 0 4, 0 0, 4 0, 4 4", "eq"),
        ("0 0, 9 0, 9 9, 0 9, 0 0", "tpp"),
        ("0 0, 1 0, 1 1, 0 0", "tppi"),
        ("-1 -1, 9 -1, 9 9, -1 9, -1 -1", "ntpp"),
        ("1 1, 2 1, 2 2, 1 1", "ntppi"),
    ],
)
def test_topology_is_that_of_oxigraphs_own_functions_on_simple_polygons(other, relation):
    pair = f"{wkt('POLYGON((0 0, 4 0, 4 4, 0 4, 0 0))')}, {wkt(f'POLYGON(({other}))')}"
    sf = ("Equals", "Disjoint", "Intersects", "Touches", "Within", "Contains", "Overlaps", "Crosses")
    # In the standard's table of equivalents to RCC8. Oxigraph's eh functions are looser than the standard's.
    eh = ("Disjoint", "Meet", "Overlap", "Equals", "CoveredBy", "Covers", "Inside", "Contains")
    names = [*("rcc8" + name for name in RCC8), *("sf" + name for name in sf), *("eh" + name for name in eh)]
    query = "SELECT " + " ".join(f"(geof:{name}({pair}) AS ?{name})" for name in names) + " {}"
    answer = ask(village(), query)
    ours = {name for name, term in zip(names, answer.rows[0], strict=True) if term.value == "true"}
    (theirs,) = pyoxigraph.Store().query(query, prefixes=PREFIXES)
    assert {name for name in ours if name.startswith("rcc8")} == {"rcc8" + relation}
    assert {name for name in ours if name.startswith("eh")} == {"eh" + eh[RCC8.index(relation)]}
    assert all((name in ours) == (theirs[name].value == "true") for name in names if not name.startswith("eh"))


def test_a_users_point_finds_its_region_in_any_crs_and_axis_order():
    graph = village()
    longitude, latitude = Transformer.from_crs(3006, 4326, always_xy=True).transform(670_017, 6_584_995)
    for text in (
        f"POINT({longitude} {latitude})",
        f"<{EPSG}4326> Point({latitude} {longitude})",
        f"<{EPSG}3006> POINT(6584995 670017)",
        f"<{EPSG}25833> POINT(670017 6584995)",
    ):
        answer = ask(graph, f"SELECT ?r {{ ?r geo:hasGeometry/geo:asWKT ?w FILTER(geof:sfContains(?w, {wkt(text)})) }}")
        assert (readable_rows(answer), answer.warnings) == ([["run:r4"]], [])
    assert (
        "swap"
        in ask(
            graph, f"ASK {{ FILTER(geof:sfContains(run:r4, {wkt(f'<{EPSG}3006> POINT(670017 6584995)')})) }}"
        ).warnings[0]
    )


def test_a_copy_of_a_regions_wkt_equals_the_region():
    text = value(village(), "?w3", GEOMETRIES)
    assert (
        value(village(), f"geof:sfEquals(?w3, {wkt(text)}) && geof:sfTouches(?w4, {wkt(text)})", GEOMETRIES) == "true"
    )


def test_long_distances_are_geodesics():
    metres = value(village(), f"geof:metricDistance({wkt('POINT(18 59)')}, {wkt('POINT(-74 41)')})")
    assert float(metres) == pytest.approx(Geod(ellps="WGS84").inv(18, 59, -74, 41)[2])


def test_geometries_can_be_merged_and_moved_to_another_crs():
    graph, houses = village(), "?r a :House ; geo:hasGeometry/geo:asWKT ?w"
    assert float(value(graph, "geof:metricArea(geof:aggUnion(?w))", houses)) == pytest.approx(36, rel=0.001)
    assert (
        value(graph, f"geof:transform(geof:centroid(run:r4), <{EPSG}3006>)") == f"<{EPSG}3006> POINT (6584995 670017)"
    )


def test_maps_with_no_georeference_do_not_meet():
    graph = village(place={}, copies=2)
    assert value(graph, "geof:sfIntersects(run:r2, run:r8)") == "false"
    assert value(graph, f"geof:sfContains(run:r8, {wkt('<https://w3id.org/kgseg/run#pixels2> POINT(2 2)')})") == "true"


@pytest.mark.parametrize(
    ("place", "expression", "cause"),
    [
        ({}, "geof:metricArea(?w2)", "--pixel-size"),
        ({}, f"geof:sfWithin(?w2, {wkt('POINT(1 1)')})", "no georeference"),
        (SWEREF, f"geof:sfWithin(?w2, {wkt('POINT(670017 6584995)')})", "not in degrees"),
        (SWEREF, f"geof:sfWithin(?w2, {wkt('POLYGON((0 0, 1 1')})", "cannot be read"),
        (SWEREF, f"geof:sfWithin(?w2, {wkt('POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))')})", "Self-intersection"),
        (SWEREF, f"geof:sfWithin(?w2, {wkt(f'<{EPSG}1> POINT(1 1)')})", "cannot be read"),
        (SWEREF, "geof:distance(?w2, ?w3)", "takes 3 arguments"),
        (SWEREF, "geof:buffer(?w2, 1, uom:furlong)", "not a unit"),
        (SWEREF, "geof:relate(?w2, ?w3, 'touch')", "DE-9IM"),
        (SWEREF, "geof:metricArea(oc:Road)", "no geometry"),
        (SWEREF, "geof:sfTouches(?w2, 2)", "no WKT"),
    ],
)
def test_a_failure_inside_a_function_is_an_error(place, expression, cause):
    with pytest.raises(InputError, match=cause):
        value(village(place=place), expression, GEOMETRIES)


def test_the_standards_example_gives_the_standards_answers(data):
    quads = pyoxigraph.parse(path=data / "standards" / "geosparql" / "annex-c-extract.ttl")
    graph = village().including("annex", "".join(f"{quad} .\n" for quad in quads))

    def related(feature, function):
        query = f"""PREFIX my: <http://example.org/ApplicationSchema#> SELECT ?f {{
            my:{feature} my:hasExactGeometry/geo:asWKT ?a . ?f my:hasExactGeometry/geo:asWKT ?b
            FILTER(?f != my:{feature} && geof:{function}(?a, ?b)) }}"""
        return "".join(sorted(row[0].value[-1] for row in ask(graph, query).rows))

    answers = [related("A", name) for name in ("sfContains", "sfTouches", "sfOverlaps")]
    assert [*answers, related("E", "sfCrosses")] == ["BF", "C", "D", "A"]
    assert "C" in related("B", "sfDisjoint")


@pytest.mark.parametrize("place", ["rotated", "degrees", "pixels"])
def test_a_region_traced_alone_is_the_same_as_in_the_whole_map(place):
    labels = np.pad(np.random.default_rng(0).integers(-1, 2, (9, 9), np.int16), (0, 1500), constant_values=3)
    alone, whole = (village(labels, PLACES[place]) for _ in range(2))
    expected = whole.geometries.native(np.arange(len(whole.scene)))
    assert [alone.geometries.native(np.array([row]))[0].wkb for row in range(8)] == [x.wkb for x in expected[:8]]


HOUSES, WATERS = (
    f"?{x} a oc:{kind} ; geo:hasGeometry/geo:asWKT ?w{x} ." for x, kind in (("a", "Building"), ("b", "WaterArea"))
)
JOINS = {
    f"{HOUSES} {WATERS} FILTER(geof:sfTouches(?wa, ?wb))": True,
    f"{HOUSES} {WATERS} FILTER geof:rcc8ec($wb, ?wa) OPTIONAL {{ ?a oc:enclosedBy ?c }}": True,
    f"{HOUSES} {WATERS} FILTER(?a != ?b && geof:metricDistance(?wa, ?wb) <= 4.01)": True,
    f"{HOUSES} ?b geo:hasGeometry ?g . ?g geo:asWKT ?wb FILTER(geof:distance(?wa, ?wb, uom:metre) < 3)": True,
    "?a a oc:Building FILTER NOT EXISTS { ?b a oc:WaterArea FILTER(geof:metricDistance(?a, ?b) < 2.5) }": True,
    "?a a oc:Road FILTER EXISTS { ?b a oc:Road FILTER(geof:sfTouches(?a, ?b)) OPTIONAL { ?b oc:isCut ?c } }": True,
    f"{HOUSES} {WATERS} FILTER(geof:sfTouches(?wa, ?wb) && true || ?a = run:r2)": False,
    "?a a oc:Road . ?b a geo:Geometry FILTER(geof:sfTouches(?a, ?b))": False,
    f"{HOUSES} {WATERS} FILTER(!geof:sfTouches(?wa, ?wb))": False,
    f"{HOUSES} {WATERS} FILTER(geof:sfTouches(?wa, ?wb) = false)": False,
    f"{HOUSES} {WATERS} FILTER(geof:sfDisjoint(?wa, ?wb))": False,
    f"{HOUSES} {WATERS} FILTER(geof:metricDistance(?wa, ?wb) > 4)": False,
    f"{HOUSES} {WATERS} FILTER(geof:metricDistance(?wa, ?wb) < 1 + 4)": False,
    f"{HOUSES} {WATERS} FILTER(geof:distance(?wa, ?wb, uom:kilometre) < 0.005)": False,
    f"{HOUSES} OPTIONAL {{ {WATERS} FILTER(?b = run:r0) }} FILTER(geof:sfTouches(?wa, ?wb))": False,
}


@pytest.mark.parametrize(("seed", "where"), list(enumerate(JOINS)))
def test_the_spatial_index_changes_no_answer(seed, where):
    labels = np.random.default_rng(seed).integers(0, 4, (6, 7), np.int16)
    place = PLACES[("transverse Mercator", "feet", "rotated", "pixels")[seed % 4]]
    graph, query = village(labels, place, copies=1 + (seed == 3)), f"SELECT * {{ {where} }}"

    assert bool(indexed(query, tokenize(query, PREFIXES), graph)[1]) == JOINS[where]
    # With the whole graph in sight, no index is used.
    assert Counter(ask(graph, query).rows) == Counter(ask(graph, query, footprint=EVERYTHING).rows)
