from urllib.parse import urlsplit
from urllib.request import url2pathname
from xml.etree import ElementTree

import pytest
import rdflib
from gis_files import write_bands
from harbour import URBAN, classes_of, write_map
from projects import HEADER
from rdflib.namespace import OWL, RDFS

from kgseg.bridges.audit import audit
from kgseg.bridges.reason import reason
from kgseg.bridges.suggest import suggest
from kgseg.kg.check import check
from kgseg.ontology.errors import InputError
from kgseg.ontology.loading import load_ontology

# 24 houses of 16 m² that stand in grass on a road, and 24 ponds inside a field. The house at the edge obeys nothing.
BLOCK = ("....", ".##.", ".##.", "----", "::::", ":~~:", "::::")
TOWN = " ".join(edge + row * 24 for edge, row in zip("#..-:::", BLOCK, strict=True))
LEGEND = 'value,class,name\n1,VegetationArea,Grass\n2,Ground,Field\n3,Road\n4,House\n5,WaterArea,"Pond ""A"""\n'
MINED = rdflib.Namespace("https://w3id.org/kgseg/suggestions#")


@pytest.fixture
def town(tmp_path):
    write_map(tmp_path / "masks" / "town.tif", TOWN)
    (tmp_path / "my site.owl").write_text(HEADER)
    (tmp_path / "legend.csv").write_text(LEGEND)
    return {"ontology": tmp_path / "my site.owl", "legend": tmp_path / "legend.csv"}


def labels(suggestions):
    return {suggestion.label for suggestion in suggestions}


def test_planted_regularities_are_found_from_uncut_regions(tmp_path, town):
    found = {s.label: s for s in suggest(tmp_path / "masks", tmp_path / "out.ttl", **town).new}
    assert {
        "House touches Road",
        'Pond "A" touches no House',
        'Pond "A" is enclosed by Field',
        "House has an area of at least 10 m²",
        "House has an area of at most 20 m²",
        "House has an elongation of at most 1",
    } <= set(found)
    assert not {'House touches no Pond "A"', 'Pond "A" touches Field', "Road touches House"} & set(found)
    assert {(s.support, s.confidence) for s in found.values()} == {(24, 1)}


def test_a_cut_region_can_refute_a_forbidden_contact_and_an_upper_limit(tmp_path, town):
    rows = TOWN.split()
    write_map(tmp_path / "masks" / "more.tif", " ".join(["########~" + rows[0][9:], *rows[3:]]))
    found = labels(suggest(tmp_path / "masks", tmp_path / "out.ttl", min_confidence=1, **town).new)
    assert "House touches Road" in found
    assert not {'Pond "A" touches no House', 'House touches no Pond "A"', "House has an area of at most 20 m²"} & found


def test_what_the_ontology_entails_or_rules_out_is_left_out(tmp_path, town):
    town["ontology"].write_text(
        HEADER + "Class: oc:Building SubClassOf: not (geo:rcc8ec some oc:WaterArea), not (geo:rcc8ec some oc:Road), "
        "oc:hasArea only xsd:decimal[>= 12]"
    )
    result = suggest(tmp_path / "masks", tmp_path / "out.ttl", **town)
    assert {'Pond "A" touches no House', "House has an area of at least 10 m²"} <= labels(result.known)
    assert labels(result.contradicted) == {"House touches Road"}
    written = {axiom.label for axiom in load_ontology(tmp_path / "out.ttl").axioms if axiom.source == "out.ttl"}
    assert written == labels(result.new)


@pytest.mark.parametrize(("name", "syntax"), [("out.ttl", "turtle"), ("out.owl", "xml")])
def test_the_file_is_owl_2_dl_and_works_with_reason_and_audit(tmp_path, town, name, syntax):
    result = suggest(tmp_path / "masks", output := tmp_path / "mined" / name, **town)
    graph = rdflib.Graph().parse(output, format=syntax)
    assert {str(graph.value(axiom, RDFS.label)) for axiom in graph.subjects(MINED.support)} == labels(result.new)
    assert check(output).problems == []
    options = town | {"ontology": output}
    assert {rule.fault for rule in audit(tmp_path / "masks", **options).rules} == {"holds"}
    flooded = write_map(tmp_path / "flooded.tif", ".... .##~ .##. ----")
    assert 'Pond "A" touches no House' in {
        f.rule for f in reason(flooded, tmp_path / "run", **options).verdict.findings
    }


def test_every_import_resolves_to_a_file_through_the_catalog_beside_it(tmp_path, town):
    suggest(tmp_path / "masks", tmp_path / "mined" / "out.ttl", **URBAN)
    catalog = ElementTree.parse(tmp_path / "mined" / "catalog-v001.xml")
    files = {entry.get("name"): url2pathname(urlsplit(entry.get("uri")).path) for entry in catalog.getroot()}
    waiting, seen = [tmp_path / "mined" / "out.ttl"], set()
    while waiting:
        imports = set(map(str, rdflib.Graph().parse(waiting.pop()).objects(None, OWL.imports)))
        waiting += [files[iri] for iri in imports - seen]
        seen |= imports
    assert {"https://w3id.org/kgseg/sites/urban", "https://w3id.org/kgseg/geosparql"} <= seen


def test_neither_earlier_suggestions_nor_a_catalog_are_overwritten(tmp_path, town):
    (catalog := tmp_path / "catalog-v001.xml").write_text("<catalog/>")
    result = suggest(tmp_path / "masks", tmp_path / "out.ttl", **town)
    assert catalog.read_text() == "<catalog/>"
    assert any('<uri name="https://w3id.org/kgseg/ontocity"' in warning for warning in result.warnings)
    for taken in (tmp_path / "out.ttl", town["ontology"]):
        with pytest.raises(InputError, match="left alone"):
            suggest(tmp_path / "masks", taken, **town)


def test_a_data_set_is_mined_on_its_training_masks_in_pixels_if_it_has_no_scale(tmp_path, town):
    for split in ("train", "test"):
        write_bands(tmp_path / "set" / split / "masks" / "a.png", classes_of(TOWN) + 1)
        write_bands(tmp_path / "set" / split / "images" / "a.png", [[[90, 91]]] * 3)
    result = suggest(tmp_path / "set", tmp_path / "out.ttl", **town)
    assert result.maps == 1
    assert "House has a pixel count of at least 4" in labels(result.new)
    assert {rule.fault for rule in audit(tmp_path / "set", **town | {"ontology": tmp_path / "out.ttl"}).rules} == {
        "holds"
    }


def test_with_nothing_to_suggest_no_file_blocks_a_second_try(tmp_path, town):
    assert suggest(tmp_path / "masks", tmp_path / "out.ttl", min_support=100, **town).new == []
    assert suggest(tmp_path / "masks", tmp_path / "out.ttl", **town).new != []
