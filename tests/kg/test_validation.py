import numpy as np
import pyshacl
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib.namespace import SH
from village import BASELINE, SITE, drawn, site, village

from kgseg.kg.shapes import load_shapes
from kgseg.kg.validation import apply_rules, check, validate
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import PREFIXES, RUN

HEADER = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in (PREFIXES | {"": SITE}).items())
DECLARED = "".join(f"PREFIX {name}: <{PREFIXES[name]}> " for name in ("oc", "geo")) + f"PREFIX : <{SITE}>"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def loaded(turtle):
        path = tmp_path_factory.mktemp("shapes") / "mine.ttl"
        path.write_text(HEADER + turtle, encoding="utf-8")
        return load_shapes([path], site())

    return loaded


def reported(report):
    """The results of a standard report, in terms that two engines share."""
    results = [dict(report.predicate_objects(result)) for result in report.objects(None, SH.result)]
    keys = (SH.focusNode, SH.value, SH.sourceConstraintComponent, SH.resultSeverity)
    return sorted([str(result.get(key)).removesuffix(".0") for key in keys] for result in results)


QUERIES = [
    "SELECT $this ?value { $this geo:rcc8ec ?value . ?value a :House }",
    "SELECT $this { FILTER NOT EXISTS { $this geo:rcc8ec/a oc:Road } }",
    "SELECT $this { OPTIONAL { $this oc:enclosedBy ?host } FILTER(!BOUND(?host)) }",
    "SELECT $this ?value { { $this oc:encloses ?value } UNION { ?value a oc:Road FILTER(?value != $this) } }",
    "SELECT $this (COUNT(?o) AS ?value) { $this geo:rcc8ec ?o } GROUP BY $this HAVING (COUNT(?o) > 2)",
    "SELECT $this ?path ?value { $this ?path ?value FILTER(isLiteral(?value) && STR(?value) = 'true') }",
    "SELECT $this ?value { $this oc:hasPixelCount ?value } LIMIT 1",
]
CONSTRAINTS = [
    "sh:property [ sh:path oc:hasArea ; sh:minInclusive 8 ; sh:maxExclusive 20 ; sh:severity sh:Info ]",
    "sh:property [ sh:path oc:hasPixelCount ; sh:datatype xsd:integer ; sh:in ( 1 2 ) ]",
    "sh:property [ sh:path oc:hasWidth ; sh:lessThan oc:hasLength ]",
    "sh:property [ sh:path oc:hasCertainty ; sh:minCount 1 ]",
    "sh:or ( [ sh:path oc:isCut ; sh:hasValue true ] [ sh:path oc:hasArea ; sh:minInclusive 8 ] )",
    "sh:xone ( [ sh:class oc:Building ] [ sh:path oc:hasArea ; sh:minExclusive 4 ] )",
    'sh:pattern "1$"',
    "sh:in ( run:r1 run:r2 )",
    "sh:property [ sh:path oc:intersects ; sh:not [ sh:class oc:WaterArea ] ]",
    "sh:property [ sh:path geo:rcc8ec ; sh:qualifiedValueShape [ sh:class oc:Road ] ; sh:qualifiedMinCount 2 ]",
    "sh:property [ sh:path geo:rcc8ec ; sh:property [ sh:path oc:hasArea ; sh:maxInclusive 12 ] ]",
    "sh:property [ sh:path [ sh:inversePath oc:encloses ] ; sh:maxCount 0 ]",
    "sh:property [ sh:path ( oc:hasContact oc:hasSharedLength ) ; sh:maxInclusive 4 ]",
    "sh:property [ sh:path [ sh:zeroOrMorePath oc:enclosedBy ] ; sh:class oc:Road ]",
    "sh:property [ sh:path rdf:type ; sh:maxCount 6 ]",
    "sh:property [ sh:path ( oc:hasLabelClass rdfs:subClassOf ) ; sh:hasValue oc:Building ]",
    "sh:property [ sh:path ( geo:hasGeometry geo:asWKT ) ; sh:maxLength 200 ]",
    "sh:closed true ; sh:ignoredProperties ( rdf:type )",
    *(f'sh:sparql [ sh:select "{DECLARED} {query}" ]' for query in QUERIES),
]
TARGETS = [
    "sh:targetClass :House",
    "sh:targetClass oc:Region",
    "sh:targetClass oc:Road, oc:WaterArea",
    "sh:targetSubjectsOf oc:hasArea",
    "sh:targetNode run:r2",
]


def assert_agrees_with_pyshacl(graph, turtle, load):
    validation = validate(graph, load(turtle))
    data = rdflib.Graph().parse(data=graph.triples(), format="nt")
    _, expected, _ = pyshacl.validate(data, shacl_graph=rdflib.Graph().parse(data=HEADER + turtle), advanced=True)
    found = rdflib.Graph().parse(data=validation.documents.get("report", ""), format="nt")
    assert reported(found) == reported(expected)
    return validation


def test_every_kind_of_constraint_gives_pyshacls_results_on_the_whole_graph(load):
    turtle = "".join(f":S{n} sh:targetClass oc:Region ; {text} .\n" for n, text in enumerate(CONSTRAINTS))
    validation = assert_agrees_with_pyshacl(village(), turtle, load)
    assert all(account.checked == 6 for account in validation.accounts)


@settings(max_examples=20)
@given(
    st.integers(0, 1000),
    st.sampled_from(TARGETS),
    st.lists(st.sampled_from(CONSTRAINTS), min_size=1, max_size=2, unique=True),
)
def test_random_shapes_on_random_maps_give_pyshacls_results(load, seed, target, constraints):
    graph = village(np.random.default_rng(seed).integers(0, 4, (5, 6), np.int16))
    assert_agrees_with_pyshacl(graph, "".join(f":S{n} {target} ; {c} .\n" for n, c in enumerate(constraints)), load)


def test_the_baseline_shapes_find_the_small_houses():
    validation = validate(village(), load_shapes([BASELINE / "shapes.ttl"], site()))
    assert [(f.region, f.rule, f.message) for f in validation.findings] == [
        (4, "HouseSize (hasArea)", "A house covers at least 10 square metres. (hasArea 4)"),
        (6, "HouseSize (hasArea)", "A house covers at least 10 square metres. (hasArea 8)"),
    ]
    assert [(a.rule, a.checked, a.broken) for a in validation.accounts] == [
        ("HouseSize (hasArea)", 3, 2),
        ("MeasuredRegion (hasArea)", 6, 0),
    ]


def test_a_region_has_one_finding_per_shape_with_the_others_involved(load):
    shapes = load(
        ':S rdfs:label "Dry" ; sh:targetNode run:r1 ; sh:property [ sh:path geo:rcc8ec ; sh:class oc:Road ] .'
    )
    (finding,) = validate(village(), shapes).findings
    assert (finding.region, finding.rule, finding.others) == (1, "Dry (rcc8ec)", (2, 3, 6))
    assert finding.message.startswith("rcc8ec r2 is not of class Road.")


def test_a_contact_is_reported_at_its_owner(load):
    shapes = load(":S sh:targetClass oc:Contact ; sh:property [ sh:path oc:hasSharedLength ; sh:maxInclusive 20 ] .")
    assert [(f.region, f.others) for f in validate(village(), shapes).findings] == [(1, (3,)), (3, (1,))]


def test_names_tell_siblings_apart_and_survive_another_syntax(load, tmp_path):
    turtle = """:S sh:targetClass :House ; sh:property [ sh:path oc:hasArea ; sh:minInclusive 5 ] ,
        [ sh:path oc:hasArea ; sh:maxInclusive 9 ] , [ sh:path oc:hasWidth ; sh:minInclusive 1 ; sh:name "wide" ] .
        [] sh:targetClass oc:Road ; sh:class :House ."""
    expected = ["S (hasArea maxInclusive)", "S (hasArea minInclusive)", "Shape on Road", "wide"]
    assert sorted(shape.name for shape in load(turtle).shapes.values()) == expected
    for syntax in ("xml", "json-ld", "nt"):
        text = rdflib.Graph().parse(data=HEADER + turtle).serialize(format=syntax)
        (tmp_path / "shapes.owl").write_text(text, encoding="utf-8-sig")
        assert (
            sorted(shape.name for shape in load_shapes([tmp_path / "shapes.owl"], site()).shapes.values()) == expected
        )


@pytest.mark.parametrize(
    ("turtle", "advice"),
    [
        (":S a sh:NodeShape ; sh:class :House .", "Add sh:targetClass"),
        (":S sh:targetClass :House .", "no constraint"),
        (":S sh:targetClass :Huose ; sh:class oc:Road .", "Did you mean :House?"),
        (":S sh:targetClass :Track ; sh:class oc:Road .", "Add it to the legend"),
        (":S sh:targetClass :House ; sh:property [ sh:path oc:hasAera ; sh:minInclusive 9 ] .", "mean oc:hasArea?"),
        (":S sh:targetClass :House ; sh:property [ sh:path geo:rcc8ntpp ; sh:maxCount 0 ] .", "oc:enclosedBy"),
    ],
)
def test_a_shape_that_can_never_fire_names_the_fix(load, turtle, advice):
    (account,) = validate(village(), load(turtle)).accounts
    assert advice in account.never_fires


def test_a_legend_class_absent_from_this_map_is_no_fault_and_gives_no_report(load):
    validation = validate(village(drawn(".. ==")), load(":S sh:targetClass oc:Building ; sh:class oc:Road ."))
    assert [(a.checked, a.never_fires) for a in validation.accounts] == [(0, "")]
    assert "report" not in validation.documents


def test_a_size_with_no_scale_is_undecided(load):
    shapes = load(":S sh:targetClass :House ; sh:property [ sh:path oc:hasArea ; sh:minInclusive 10 ] .")
    (account,) = validate(village(place={}), shapes).accounts
    assert (account.checked, account.broken, account.undecided) == (3, 0, 3)
    assert "--pixel-size" in next(iter(account.why_undecided))


def test_a_result_outside_the_scene_becomes_a_warning(load):
    validation = validate(
        village(), load(":S sh:targetNode :House ; sh:property [ sh:path skos:note ; sh:minCount 1 ] .")
    )
    assert validation.findings == []
    assert validation.accounts[0].broken == 1
    assert "violation at House, which is no region: It has no note." in validation.warnings[0]


def test_severity_on_the_parent_of_a_property_shape_is_remarked_on(load):
    shapes = load(":S sh:targetClass :House ; sh:severity sh:Info ; sh:property [ sh:path oc:isCut ; sh:in (true) ] .")
    assert "does not inherit" in shapes.warnings[0]


@pytest.mark.parametrize(
    ("turtle", "cause"),
    [
        (":S sh:targetclass :House .", "Did you mean sh:targetClass?"),
        (":S sh:targetClass :House ; sh:Class :House .", "Did you mean sh:class?"),
        (":S sh:targetClass :House ; sh:severity sh:warning .", "Did you mean sh:Warning?"),
        (":S sh:targetClass :House \n sh:class :House .", f"line {HEADER.count(chr(10)) + 2}"),
        (":S sh:targetClass :House ; sh:property [ sh:minInclusive 1 ] .", "no sh:path"),
        (":S sh:targetClass :House ; sh:not oc:Road .", "no shapes file defines it"),
        (':S sh:targetClass :House ; sh:pattern "(" .', "not valid SHACL"),
        (':S sh:targetClass :House ; sh:sparql [ sh:select "SELECT $this { $this" ] .', "not closed"),
        (':S sh:targetClass :House ; sh:sparql [ sh:ask "ASK {}" ] .', "no sh:select"),
        (':S sh:targetClass :House ; sh:path oc:hasArea ; sh:minInclusive "10" .', "without quotes"),
        (":House rdfs:label 'no shape' .", "no SHACL shape"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(load, turtle, cause):
    with pytest.raises(InputError, match=r"mine\.ttl") as refusal:
        load(turtle)
    assert cause in str(refusal.value)


RULES = f"""
:Rules sh:targetClass :House ;
    sh:rule [ a sh:TripleRule ; sh:order 1 ; sh:subject sh:this ; sh:predicate rdf:type ; sh:object :Hut ;
              sh:condition [ sh:property [ sh:path oc:hasArea ; sh:maxExclusive 10 ] ] ] ,
            [ a sh:SPARQLRule ; sh:order 2 ; sh:construct '''{DECLARED}
              CONSTRUCT {{ $this :half ?half }} WHERE {{ $this a :Hut ; oc:hasArea ?a BIND(?a / 2 AS ?half) }}''' ] .
:Huts sh:targetClass :Hut ; sh:property [ sh:path :half ; sh:minInclusive 3 ] .
"""


def test_constraints_see_what_rules_infer(load):
    validation = assert_agrees_with_pyshacl(village(), RULES, load)
    assert [finding.region for finding in validation.findings] == [4]
    assert len(validation.documents["rules"].splitlines()) == 4
    assert not validation.warnings
    assert not any(account.never_fires for account in validation.accounts)


@pytest.mark.parametrize(
    "first",
    [
        "CONSTRUCT { $this a :Wet } WHERE { $this geo:rcc8ec ?o . ?o a oc:WaterArea }",
        "CONSTRUCT { $this a :Wet ; :note [ :by $this ] } WHERE { $this oc:enclosedBy [] }",
        "CONSTRUCT { $this ?p :Wet } WHERE { $this ?p oc:Building }",
    ],
)
def test_a_rule_finds_its_targets_among_what_an_earlier_one_inferred(load, first):
    second = "CONSTRUCT { ?o :beside $this } WHERE { $this geo:rcc8ec ?o }"
    turtle = f"""
        :B sh:order 2 ; sh:targetClass :Wet ; sh:rule [ a sh:SPARQLRule ; sh:construct "{DECLARED} {second}" ] .
        :A sh:order 1 ; sh:targetClass :House ; sh:rule [ a sh:SPARQLRule ; sh:construct "{DECLARED} {first}" ] .
        :C sh:targetClass oc:Region ; sh:property [ sh:path :beside ; sh:in () ] ."""
    assert assert_agrees_with_pyshacl(village(), turtle, load).findings


def test_rules_and_checks_run_on_plain_triples(load):
    triples = "".join(
        f'{node} <{SITE}weight> "{weight}"^^<{PREFIXES["xsd"]}decimal> .\n'
        for node, weight in ((f"<{RUN}a>", 0.0), ("_:b", 2.5))
    )
    shapes = load("""
        :Scale sh:targetSubjectsOf :weight ; sh:rule [ a sh:SPARQLRule ; sh:construct '''
            CONSTRUCT { $this :share ?share }
            WHERE { $this :weight ?w { SELECT (MAX(?any) AS ?top) { [] :weight ?any } }
                BIND(?w / ?top AS ?share) }''' ] .
        :Small sh:targetSubjectsOf :share ; sh:property [ sh:path :share ; sh:minExclusive 0 ] .""")
    inferred = apply_rules(triples, shapes)
    assert [(line.split()[0], float(line.split('"')[1])) for line in inferred.splitlines()] == [
        (f"<{RUN}a>", 0),
        ("_:b", 1),
    ]
    (result,) = check(triples + inferred, shapes).results
    assert (result.shape.name, result.focus, result.message) == (
        "Small (share)",
        f"<{RUN}a>",
        "share 0 is not above 0.",
    )


def test_parameterised_targets_and_custom_components_are_checked(load):
    turtle = f"""
        :Sized a sh:SPARQLTargetType ; rdfs:subClassOf sh:Target ; sh:parameter [ sh:path :pixels ] ;
            sh:select "{DECLARED} SELECT ?this {{ ?this oc:hasPixelCount $pixels }}" .
        :S a sh:NodeShape ; sh:target [ a :Sized ; :pixels 1 ] ; sh:class oc:Road .
        :Apart a sh:ConstraintComponent ; sh:parameter [ sh:path :apartFrom ] ; sh:validator [ a sh:SPARQLAskValidator ;
            sh:ask "{DECLARED} ASK {{ FILTER NOT EXISTS {{ $value geo:rcc8ec/a $apartFrom }} }}" ] .
        :T sh:targetClass :House ; :apartFrom oc:Road ."""
    validation = assert_agrees_with_pyshacl(village(), turtle, load)
    assert [(finding.region, finding.rule) for finding in validation.findings] == [(4, "S"), (6, "T")]


@pytest.mark.parametrize("ending", ["", "LIMIT 9"], ids=["at once", "on pySHACL"])
def test_a_sparql_constraint_can_call_geosparql(load, ending):
    turtle = """:S sh:targetClass :House ; sh:sparql [ sh:message "{?value} is near." ; sh:select '''
        SELECT $this ?value { $this geo:hasGeometry/geo:asWKT ?a . ?value a oc:Road ; geo:hasGeometry/geo:asWKT ?b
                              FILTER(geof:metricDistance(?a, ?b) > 1) } ENDING''' ] .""".replace("ENDING", ending)
    findings = validate(village(), load(turtle)).findings
    assert [(f.region, f.others, f.message) for f in findings] == [(2, (5,), "r5 is near."), (4, (5,), "r5 is near.")]
    with pytest.raises(InputError, match="--pixel-size"):
        validate(village(place={}), load(turtle))
    with pytest.raises(InputError, match="Did you mean geof:metricDistance"):
        load(turtle.replace("metricDistance", "metricDistanse"))


def test_a_sparql_constraint_reaches_blank_focus_nodes(load):
    shapes = load(
        ':S sh:targetSubjectsOf :owner ; sh:sparql [ sh:select "SELECT $this ?value { $this :owner ?value }" ] .'
    )
    assert [result.value for result in check(f'_:a <{SITE}owner> "Ada" .\n', shapes).results] == ['"Ada"']
