import pytest
from projects import DRY, Project

from kgseg.kg.check import check
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import local_name

UVULA = {"UBERON_0011822", "UBERON_0011899", "UBERON_0014892", "UBERON_0003682", "UBERON_0001134"}
SHAPE = """@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix oc: <https://w3id.org/kgseg/ontocity#> .
<urn:size> sh:targetClass oc:Building ; sh:property [ sh:path oc:hasArea ; sh:minInclusive 10 ] ."""


def problems(report, kind):
    return [problem for problem in report.problems if problem.kind == kind]


@pytest.mark.parametrize(
    ("name", "unsatisfiable"),
    [
        ("primer/primer.rdfxml.xml", set()),
        ("primer/primer.owlxml.xml", set()),
        ("primer/primer.functionalsyntax.txt", set()),
        # This copy alone has its bounds the wrong way round: hasAge some integer[<= 13, >= 19].
        ("primer/primer.manchestersyntax.txt", {"Teenager"}),
        ("pizza/pizza.owl", {"CheeseyVegetableTopping", "IceCream"}),
        ("robot/imports/catalog_test.owl", set()),
        ("robot/imports/simple.owl", set()),
        ("robot/incoherent-tbox.owl", {"D"}),
        ("robot/intersection.omn", set()),
        ("robot/undeclared-annotation-property.owl", set()),
        ("robot/uvula_multiple_unsat_2.ofn", UVULA),
        ("robot/ro-base.owl", set()),
    ],
)
def test_public_ontologies_have_their_known_unsatisfiable_classes(data, name, unsatisfiable):
    report = check(data / "ontologies" / name)
    assert {local_name(problem.term) for problem in problems(report, "unsatisfiable")} == unsatisfiable
    assert report.has_errors == bool(unsatisfiable)


@pytest.mark.parametrize("name", ["inconsistent.owl", "uvula_inconsistent_explanation.ofn"])
def test_public_inconsistent_ontologies_get_their_three_axioms(data, name):
    assert [len(p.axioms) for p in problems(check(data / "ontologies" / "robot" / name), "inconsistent")] == [3]


def test_public_files_give_the_root_class_the_profile_violation_and_the_line(data):
    folder = data / "ontologies"
    uvula = check(folder / "robot" / "uvula_multiple_unsat_2.ofn")
    assert [local_name(problem.term) for problem in uvula.problems if problem.axioms] == ["UBERON_0011822"]
    assert "IAO_0000115" in check(folder / "robot" / "undeclared-annotation-property.owl").problems[0].message
    with pytest.raises(InputError, match="line 84"):
        check(folder / "primer" / "primer.turtle.rdf")


def test_a_clean_site_has_no_problem(tmp_path):
    project = Project(tmp_path)
    assert check(project.site, legend=project.legend).problems == []


def test_a_class_that_is_unsatisfiable_only_through_a_chain_is_found(tmp_path):
    rules = """ObjectProperty: p ObjectProperty: q SubPropertyChain: p o p
    Class: Hut SubClassOf: p some (p some oc:Road), q only (not oc:Road)"""
    (problem,) = problems(check(Project(tmp_path, rules).site), "unsatisfiable")
    assert ("p o p SubPropertyOf q", "site.owl") in problem.axioms


@pytest.mark.parametrize("declaration", ["", "Class: oc:WaterAraa"])
def test_a_misspelt_term_gets_the_nearest_name_even_if_protege_declared_it(tmp_path, declaration):
    report = check(Project(tmp_path, DRY.replace("WaterArea", "WaterAraa") + declaration).site)
    assert ["oc:WaterArea" in problem.message for problem in problems(report, "spelling")] == [True]


def test_counting_a_transitive_property_leaves_the_profile(tmp_path):
    rules = "ObjectProperty: p Characteristics: Transitive Class: House SubClassOf: p max 1 oc:Road"
    assert "p max 1 Road" in problems(check(Project(tmp_path, rules).site), "profile")[0].message


def test_exit_statuses(kgseg, tmp_path):
    project = Project(tmp_path, "Class: House SubClassOf: oc:WaterArea")
    assert "House is unsatisfiable" in kgseg("check", project.site, status=1).stdout
    (tmp_path / "shapes.ttl").write_text(SHAPE.replace("minInclusive", "minInclusve"))
    assert "sh:minInclusive" in kgseg("check", "shapes.ttl", status=1).stdout
    project.write_rules("Class: House SubClassOf: and")
    assert "line 7" in kgseg("check", project.site, status=2).stderr
