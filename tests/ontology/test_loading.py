import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from owlapi import SYNTAXES, convert_all
from projects import HEADER

from kgseg.bridges.reason import reason
from kgseg.ontology import functional
from kgseg.ontology.class_expressions import parse_class_expression
from kgseg.ontology.errors import InputError
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.manchester import render

EVERY_KIND = Path(__file__).with_name("every_kind.ofn")
BASELINE = Path(__file__).parents[2] / "benchmarks" / "baseline"
TURTLE = """@prefix : <https://example.org/site#> .
@prefix oc: <https://w3id.org/kgseg/ontocity#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
# The OWL API leaves general class axioms out when it writes Manchester syntax. These are they, as Protégé shows them.
GENERAL_AXIOMS = """
Class: Track and (near some Pond)
    SubClassOf: owl:Nothing
Class: oc:Road and (inverse (oc:enclosedBy) some House)
    SubClassOf: Annotations: rdfs:label "A general axiom" geo:rcc8ec some Track
"""


def load(folder, text, name="site.owl"):
    (folder / name).write_text(text, encoding="utf-8")
    return load_ontology(folder / name)


def own_axioms(ontology):
    return sorted(render(axiom.expression, ontology) for axiom in ontology.axioms if not axiom.is_core)


def test_all_six_syntaxes_give_identical_findings(tmp_path, monkeypatch):
    # The second look at undecided regions has a time limit, and so could differ on a busy machine.
    monkeypatch.setattr("kgseg.kg.reasoner.case_splits.MAX_NEIGHBOURHOODS", 0)
    files = {syntax: tmp_path / f"{syntax}.owl" for syntax in SYNTAXES}
    convert_all(EVERY_KIND, files)
    with files["manchester"].open("a", encoding="utf-8") as file:
        file.write(GENERAL_AXIOMS)
    scene = runpy.run_path(str(BASELINE / "scene.py"))
    scene["write"](tmp_path / "map.tif", scene["labels"](300, 1))

    def findings(site):
        run = reason(tmp_path / "map.tif", tmp_path / "run", ontology=site, legend=BASELINE / "legend.csv")
        assert not run.ontology.undeclared
        return own_axioms(run.ontology), (run.folder / "findings.csv").read_text(encoding="utf-8"), run

    axioms, table, run = findings(EVERY_KIND)
    assert len({finding.rule for finding in run.verdict.findings}) >= 12
    for syntax, file in files.items():
        assert findings(file)[:2] == (axioms, table), syntax


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "site.owl").write_bytes(b"\xef\xbb\xbf" + EVERY_KIND.read_bytes().replace(b"\n", b"\r\n"))
    assert load_ontology(tmp_path / "site.owl").digest == load_ontology(EVERY_KIND).digest


def test_imports_come_from_the_catalog_and_may_be_circular(tmp_path):
    (tmp_path / "my modules").mkdir()
    (tmp_path / "my modules" / "base.owl").write_text(
        TURTLE + "<urn:base> a owl:Ontology ; owl:imports <urn:site> . :Hut rdfs:subClassOf oc:Building ."
    )
    (tmp_path / "catalog-v001.xml").write_text(
        '<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog"><group>'
        '<uri name="urn:base" uri="my%20modules/base.owl"/><uri name="urn:site" uri="site.owl"/></group></catalog>'
    )
    ontology = load(tmp_path, TURTLE + "<urn:site> a owl:Ontology ; owl:imports <urn:base> .")
    assert own_axioms(ontology) == ["Hut SubClassOf Building"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TURTLE + "<urn:site> a owl:Ontology ; owl:imports <https://example.org/other> .", "fetches nothing"),
        ('{"@context": "https://example.org/context.jsonld", "@id": "urn:site"}', "fetches nothing"),
        (TURTLE + ":A a owl:Class\n:B a owl:Class .", "line 7"),
        (TURTLE + ":A rdfs:subclassOf oc:Building .", "line 6.*nearest is rdfs:subClassOf"),
        (TURTLE + ":A rdfs:subClassOf [ a owl:Restriction ; owl:onProperty oc:intersects ] .", "incomplete"),
        ('<?xml version="1.0"?>\n<a>\n</b>', "line 3"),
        ("Ontology(<urn:site>\nSubClassOf(<urn:a> <urn:b>)\nSubClassOf(<urn:a>)\n)", "line 3"),
        ("Ontology: <urn:site>\nClass: <urn:a>\n  SubClassof: <urn:b>", "line 3"),
        (
            '<Ontology xmlns="http://www.w3.org/2002/07/owl#"><SubClasOf><Class IRI="urn:a"/></SubClasOf></Ontology>',
            "not valid",
        ),
        ("Ontology(<urn:site> SubClassOf(<urn:a> " + "ObjectComplementOf(" * 99 + "<urn:b>" + ")" * 101, "deeper than"),
        ("", "empty"),
        (
            TURTLE + ":A rdfs:subClassOf [ owl:onProperty oc:intersects ; owl:someValuesFrom :B, :C ] .",
            "one would count",
        ),
        (TURTLE + ":A owl:withRestrictions ( [ xsd:minInclusive 1 ; xsd:maxInclusive 2 ] ) .", "one would count"),
        (TURTLE + ":A owl:withRestrictions ( [ xsd:maxinclusive 2 ] ) .", "line 6.*nearest is xsd:maxInclusive"),
        (TURTLE + ':A rdfs:subClassOf [ owl:complementOf :B ; oc:severity "info" ] .', "Annotate the axiom"),
        (TURTLE + ':A a owl:Class ; oc:severity "info" .', "Annotate the axiom"),
        (TURTLE + '[] owl:annotatedSource :A ; oc:severty "info" .', "severty"),
        (
            TURTLE + ":A rdfs:subClassOf [ a owl:Restriction ; owl:onProperty oc:rcc8ec ; owl:onClass oc:Road ; "
            "owl:maxQualifiedCardinality 1 ] .",
            "nearest is .*geosparql#rcc8ec",
        ),
    ],
)
def test_a_file_that_cannot_be_read_whole_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"site.owl.*{message}"):
        load(tmp_path, text)


def test_an_xml_entity_cannot_read_another_file(tmp_path):
    (secret := tmp_path / "other.txt").write_text("private")
    text = (
        f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:s="urn:s#">'
        '<rdf:Description rdf:about="urn:a"><s:p>&x;</s:p></rdf:Description></rdf:RDF>'
    )
    with pytest.raises(InputError, match="undefined entity"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("hasArea some decimal[> 50] and Road", "(hasArea some decimal[> 50]) and Road"),
        ("not rcc8ec some Road or Building", "(not (rcc8ec some Road)) or Building"),
        ("inverse enclosedBy some rcc8ec only not Road", "inverse (enclosedBy) some (rcc8ec only (not (Road)))"),
        ("rcc8ec some isCut value true and Road", "(rcc8ec some (isCut value true)) and Road"),
    ],
)
def test_manchester_syntax_needs_only_the_brackets_that_its_grammar_needs(typed, meant):
    core = load_ontology()
    assert parse_class_expression(typed, core) == parse_class_expression(meant, core)


def test_an_undeclared_property_keeps_its_axioms(tmp_path):
    ontology = load(tmp_path, TURTLE + "oc:intersects rdfs:subPropertyOf :meets . :meets rdfs:domain oc:Region .")
    assert own_axioms(ontology) == ["intersects SubPropertyOf meets", "meets Domain Region"]


def test_a_rule_that_is_switched_off_in_protege_is_left_out(tmp_path):
    switch = '<http://swrl.stanford.edu/ontologies/3.3/swrla.owl#isRuleEnabled> "{}"^^xsd:boolean'
    rule = "DLSafeRule(Annotation({}) Body(ClassAtom(<u:a> Variable(<u:x>))) Head(ClassAtom(<u:b> Variable(<u:x>))))"
    counts = [
        len(own_axioms(load(tmp_path, f"Ontology(<urn:s> {rule.format(switch.format(x))})"))) for x in ("true", "false")
    ]
    assert counts == [1, 0]


def test_a_rule_in_manchester_syntax_keeps_its_label_and_severity(tmp_path):
    rule = 'Rule: Annotations: rdfs:label "No house", oc:severity "info"\n House(?h) -> owl:Nothing(?h)'
    ontology = load(tmp_path, HEADER + rule)
    rules = [axiom for axiom in ontology.axioms if axiom.expression[0] == "DLSafeRule"]
    assert [(render(r.expression, ontology), r.label, r.severity) for r in rules] == [
        ("House(?h) -> owl:Nothing(?h)", "No house", "info")
    ]


@given(st.text(), st.sampled_from(["@en", "urn:type"]))
def test_any_text_survives_functional_syntax(text, datatype):
    axiom = ("DataPropertyAssertion", "urn:p", "urn:a", ("Literal", text, datatype))
    assert functional.parse(functional.write(axiom)) == [axiom]
