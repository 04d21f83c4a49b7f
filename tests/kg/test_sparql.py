import csv
import io
import json
import socket
from fractions import Fraction

import numpy as np
import pyoxigraph
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from village import SITE, village

from kgseg.kg.footprint import EVERYTHING, query_footprint, uses_wkt_opaquely
from kgseg.kg.querying.named_queries import find_query, named_queries, summary_of
from kgseg.kg.querying.results import readable_rows, write_answer
from kgseg.kg.querying.tokens import tokenize
from kgseg.kg.sparql import ask
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import PREFIXES, RUN, XSD


@pytest.fixture(scope="module")
def graph():
    return village().including("rules", f'<{RUN}r2> <{SITE}owner> "Ada" .\n')


def table(graph, query):
    return readable_rows(ask(graph, query))


def written(graph, query, form):
    write_answer(ask(graph, query), form, stream := io.StringIO())
    return stream.getvalue()


def assert_same_as_on_the_whole_graph(graph, query):
    def rows(answer):
        return sorted([str(term) if not str(term).startswith("_:") else "" for term in row] for row in answer.rows)

    assert rows(ask(graph, query)) == rows(ask(graph, query, footprint=EVERYTHING))


def test_inferred_types_and_relations_are_seen(graph):
    assert table(graph, "SELECT ?r { ?r a oc:Building ; oc:intersects [ a oc:WaterArea ] } ORDER BY ?r") == [
        ["run:r4"],
        ["run:r6"],
    ]
    assert table(graph, "SELECT ?r { run:r3 oc:encloses ?r . ?r oc:hasLabelClass :House }") == [["run:r4"]]


def test_measurements_have_their_datatypes(graph):
    query = "SELECT ?a ?n ?cut { run:r2 oc:hasArea ?a ; oc:hasPixelCount ?n ; oc:isCut ?cut }"
    (row,) = ask(graph, query).rows
    assert [(x.value, x.datatype.value.removeprefix(XSD)) for x in row] == [
        ("24", "decimal"),
        ("6", "integer"),
        ("false", "boolean"),
    ]


def test_contacts_findings_explanations_and_provenance_can_be_queried(graph):
    assert table(graph, "SELECT ?m { run:r4 oc:hasContact [ oc:contactWith run:r3 ; oc:hasSharedLength ?m ] }") == [
        ["8"]
    ]
    assert table(graph, "SELECT ?rule ?x { run:r4 oc:hasFinding [ oc:brokenRule ?rule ; oc:involves ?x ] }") == [
        ['No "wet" houses', "run:r3"]
    ]
    assert table(graph, "SELECT * { ?r oc:candidateExplanation oc:Shadow }") == [["run:r3"]]
    assert table(graph, find_query("provenance")[0]) == [["map", "map0.tif", "ab"]]


PATTERNS = [
    "?a a :House",
    "?a a oc:Region, ?b",
    "?a rdf:type ?b",
    "?a a oc:Contact",
    "?a a sf:Polygon",
    "?a a geo:SpatialObject",
    "?a a oc:Finding",
    ":House ^a ?a",
    "run:r2 ^(^a) ?a",
    "?a a/rdfs:subClassOf* oc:Building",
    "?a (a|oc:hasLabelClass) oc:Road",
    "?a ?b run:r3",
    "run:r4 ?a ?b",
    "run:r9 ?a ?b",
    "run:g2 ?a ?b",
    ":House ?a ?b",
    "run:r2 a :House ; ?a ?b",
    "[ ?a 24.0 ]",
    "?a ?b true",
    "?a !oc:isCut false",
    "?a oc:enclosedBy* ?b FILTER(isIRI(?a) && STRSTARTS(STR(?a), STR(run:)))",
    "run:r2 oc:enclosedBy? ?a",
    "?a oc:enclosedBy* run:r5",
    "?a oc:isCut ?b",
    "?a :owner ?b",
    "?a oc:hasSharedLength ?b",
    "?a oc:contactWith/oc:inFile ?b",
    "?a geo:sfTouches ?b",
    "?a geo:hasDefaultGeometry/geo:asWKT ?b",
    "?a geo:hasGeometry/geo:asWKT ?w FILTER(STRLEN(STR(?w)) > 200)",
    "?a geo:hasGeometry/geo:asWKT ?w FILTER(geof:metricArea(?w) > 20)",
    "?a a oc:Road ; geo:hasGeometry/geo:asWKT ?b",
    "?a a oc:Building ; oc:hasArea [] ; geo:hasGeometry ?b . ?b geo:asWKT ?w",
    "?a a oc:Building ; oc:hasArea ?x ; geo:hasGeometry ?b . ?b geo:asWKT ?w FILTER(STRLEN(STR(?w)) > 9)",
    "?a a oc:Road ; geo:hasGeometry ?b . ?c geo:asWKT ?w",
    "?a a oc:Road ; geo:hasGeometry ?b . ?c a oc:Building ; geo:hasDefaultGeometry/geo:asWKT ?w",
    "?a a oc:Road ; geo:rcc8ec/geo:hasGeometry/geo:asWKT ?b",
    "?a a oc:Road ; geo:rcc8ec [ oc:isCut ?c ; geo:hasGeometry ?b ]",
    "?a a oc:Road ; geo:rcc8ec ?c . ?c oc:isCut ?x ; geo:hasGeometry ?b",
    "?a geo:rcc8ec/a oc:Road ; geo:hasGeometry/geo:asWKT ?b",
    "?a geo:rcc8ec|a oc:Road ; geo:hasGeometry/geo:asWKT ?b",
    "?a a oc:Road ; geo:hasGeometry ?g . ?b a geo:Geometry",
    "?a a oc:Road ; geo:hasGeometry ?g . run:g2 ?p ?b",
    "?a oc:hasArea ?x ; oc:hasWidth ?y FILTER(?y<?x&&EXISTS{?a?b run:r3}&&?x>?y)",
    "{ SELECT ?a ?b ?c { ?a oc:hasArea ?b ; oc:regionId ?c } }",
    "VALUES (?b ?c) { (oc:hasArea 1) } ?a ?b []",
    "?a oc:hasArea [] FILTER NOT EXISTS { ?a oc:hasFinding [] }",
    "?a owl:unionOf ( oc:VegetationArea ?b )",
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_part_that_is_loaded_answers_as_the_whole_graph_does(graph, pattern):
    assert ask(graph, f"ASK {{ {pattern} }}")
    assert_same_as_on_the_whole_graph(graph, f"SELECT * {{ {pattern} }}")


@settings(max_examples=40)
@given(
    st.sampled_from(PATTERNS), st.sampled_from(["OPTIONAL", "MINUS", "FILTER EXISTS", ""]), st.sampled_from(PATTERNS)
)
def test_combined_patterns_answer_as_the_whole_graph_does(graph, first, join, second):
    assert_same_as_on_the_whole_graph(graph, f"SELECT DISTINCT ?a {{ {{ {first} }} {join} {{ {second} }} }}")


@pytest.mark.parametrize(
    "query",
    [
        "DESCRIBE run:r4 :House",
        "DESCRIBE ?r { ?r a oc:Road }",
        "CONSTRUCT WHERE { ?g geo:asWKT ?w }",
        "BASE <https://w3id.org/kgseg/ontocity> PREFIX x: <#> SELECT * { ?a x:hasArea ?b ; <#isCut> true }",
        *(find_query(name)[0] for name in named_queries()),
    ],
)
def test_other_forms_and_the_named_queries_answer_as_the_whole_graph_does(graph, query):
    assert_same_as_on_the_whole_graph(graph, query)


def test_usual_queries_load_only_what_they_name():
    for name in named_queries():
        assert not query_footprint(tokenize(find_query(name)[0], PREFIXES)).everything
    query = "SELECT ?r ?w { ?r a oc:Road ; geo:hasGeometry/geo:asWKT ?w FILTER(geof:metricArea(?w) > 5) }"
    assert uses_wkt_opaquely(tokenize(query, PREFIXES))
    assert not query_footprint(tokenize(query, PREFIXES)).has_class(PREFIXES["oc"] + "Region")


@pytest.mark.parametrize("path", ["geo:hasGeometry/geo:asWKT", "geo:hasGeometry ?g . ?g geo:asWKT"])
def test_only_the_polygons_of_the_class_that_is_asked_about_are_written(path):
    graph = village()
    assert ask(graph, f"ASK {{ ?r a oc:Building ; {path} ?w FILTER(STRLEN(STR(?w)) > 9) }}")
    assert set(graph.geometries.rows_by_wkt.values()) == set(graph.members(PREFIXES["oc"] + "Building"))


@pytest.mark.parametrize(
    "inferred",
    [
        f"<{RUN}r2> <{PREFIXES['rdf']}type> <{PREFIXES['oc']}WaterArea> .\n",
        f"<{RUN}r3> <{PREFIXES['geo']}hasGeometry> <{RUN}g2> .\n",
    ],
)
def test_a_geometry_that_a_rule_brings_into_reach_is_found(graph, inferred):
    query = "SELECT ?w { ?r a oc:WaterArea ; geo:hasGeometry/geo:asWKT ?w }"
    assert len(ask(graph.including("rules", inferred), query).rows) == len(ask(graph, query).rows) + 1


def test_the_papers_table_counts_suspects_by_relation_and_neighbour(graph):
    assert table(graph, find_query("suspect-relations")[0]) == [
        ["geo:rcc8ec", ":House", "1"],
        ["geo:rcc8ec", "oc:Road", "1"],
        ["geo:rcc8ec", "oc:VegetationArea", "1"],
        ["oc:encloses", ":House", "1"],
    ]


def test_a_projects_query_hides_the_built_in_one(tmp_path):
    (tmp_path / "classes.rq").write_text("# Mine\nASK {}", encoding="utf-8-sig")
    assert summary_of(named_queries([tmp_path])["classes"]) == "Mine"
    with pytest.raises(InputError, match="Did you mean findings"):
        find_query("finding")


@given(
    st.lists(st.sampled_from(["0", "3", "2.5", "-7", "(1 - 2 / 7)", "ABS(-0.3)"]), min_size=2, max_size=4), st.data()
)
def test_decimal_arithmetic_always_has_the_right_result(graph, operands, data):
    values = {"(1 - 2 / 7)": "5/7", "ABS(-0.3)": "0.3"}
    text, exact = operands[0], f"Fraction('{values.get(operands[0], operands[0])}')"
    for operand in operands[1:]:
        sign = data.draw(st.sampled_from("*+-" if operand == "0" else "*/+-"))
        text, exact = f"{text} {sign} {operand}", f"{exact} {sign} Fraction('{values.get(operand, operand)}')"
    ((cell,),) = table(graph, f"SELECT ({text} AS ?x) {{}}")
    assert float(cell) == pytest.approx(float(eval(exact, {"Fraction": Fraction})))


@pytest.mark.parametrize(
    ("query", "warning"),
    [
        ("SELECT * { ?r a oc:Bilding }", "oc:Bilding is not in the graph. Did you mean oc:Building?"),
        ("SELECT * { ?r oc:rcc8ec ?s }", "Did you mean geo:rcc8ec?"),
        ("SELECT * { ?r a oc:House }", "Did you mean :House?"),
        ("SELECT * { ?r oc:hasLabelClass ?c FILTER(?c = oc:Raod) }", "Did you mean oc:Road?"),
        ("SELECT * { run:r999 a ?c }", "run:r999 is not in the graph"),
        ("SELECT * { ?r oc:hasCertainty ?c }", "give probabilities"),
        ("SELECT * { ?r geo:rcc8dc ?s }", "never stored"),
        ("SELECT ?aera { ?r oc:hasArea ?area }", "?aera"),
    ],
)
def test_a_query_that_cannot_match_is_warned_about(graph, query, warning):
    (found,) = ask(graph, query).warnings
    assert warning in found


def test_known_terms_and_a_templates_own_raise_no_warning(graph):
    assert not ask(graph, "CONSTRUCT { ?r :coined ?x } { ?r :owner ?x ; oc:hasFinding ?f ; rdfs:label ?l }").warnings


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT ?r\nWHERE {\n  ?r a foo:Road }", "line 3: the prefix foo: is not defined"),
        ("SELECT ?r {\n ?r a oc:Road\n ?r oc:isCut true }", "line 3: syntax error"),
        ("SELECT ?r (COUNT(*) AS ?n) { ?r a ?c }", "GROUP BY"),
        ("SELECT * FROM <urn:other> { ?s ?p ?o }", "FROM is refused"),
        ("INSERT DATA { run:r1 a oc:Road }", "read-only"),
        ("SELECT (geof:metricAera(?w) AS ?a) { ?g geo:asWKT ?w }", "Did you mean geof:metricArea?"),
        ("SELECT (geof:asKML(?w) AS ?a) { ?g geo:asWKT ?w }", "does not support"),
        ("ASK { FILTER :mine(1) }", "does not support"),
    ],
)
def test_a_faulty_query_is_an_error_with_its_cause(graph, query, message):
    with pytest.raises(InputError) as refusal:
        ask(graph, query)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "pattern", ["SERVICE <URL> {}", "service silent<URL>{}", "SERVICESILENT<URL>{}", "SERVICEu: {}"]
)
def test_service_is_refused_before_any_connection(graph, pattern):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        query = f"PREFIX u: <URL> ASK {{ {pattern} }}".replace("URL", f"http://127.0.0.1:{listener.getsockname()[1]}/")
        with pytest.raises(InputError):
            ask(graph, query)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_keywords_in_names_strings_and_comments_are_only_text(graph):
    assert table(graph, 'SELECT ?service { BIND("FROM SERVICE" AS ?service) } # SERVICE') == [["FROM SERVICE"]]


def test_csv_keeps_text_from_becoming_a_formula(graph):
    rows = list(csv.reader(io.StringIO(written(graph, "SELECT ?m (-2 AS ?n) { [] oc:message ?m }", "csv"))))
    assert rows == [["m", "n"], ["'=touches r3\nall round", "-2"]]


def test_json_is_the_standards_format(graph):
    query = "SELECT ?r ?a ?none ?label { ?r oc:hasArea ?a . oc:Finding rdfs:label ?label }"
    parsed = pyoxigraph.parse_query_results(written(graph, query, "json"), pyoxigraph.QueryResultsFormat.JSON)
    assert set(map(tuple, parsed)) == set(ask(graph, query).rows)
    assert json.loads(written(graph, "ASK { run:r1 a oc:Road }", "json"))["boolean"] is False


def test_geojson_takes_the_geometry_of_a_selected_region(graph):
    (feature,) = json.loads(written(graph, "SELECT ?r ?a { ?r a oc:Road ; oc:hasArea ?a }", "geojson"))["features"]
    assert feature["properties"] == {"r": "run:r5", "a": 40}
    assert feature["geometry"]["coordinates"][0][0] == pytest.approx([17.99, 59.37], abs=0.01)
    assert json.loads(written(graph, "SELECT ?r { ?r a :Track }", "geojson"))["features"] == []
    with pytest.raises(InputError, match="no geometry"):
        written(graph, "SELECT ?a { ?r oc:hasArea ?a }", "geojson")


def test_a_limit_is_met_even_by_rows_beyond_the_sample():
    graph = village(np.indices((16, 16), np.int16).sum(axis=0, dtype=np.int16) % 2)
    first = ask(graph, "SELECT * { ?s ?p ?o } LIMIT 3")
    assert (first.variables, len(first.rows)) == (["s", "p", "o"], 3)
    assert len(ask(graph, "SELECT DISTINCT ?s { ?s ?p oc:Region ; oc:regionId [] } LIMIT 250").rows) == 250
