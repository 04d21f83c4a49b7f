import re
import select
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from gis_files import legend_of
from village import village

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.grid import Grid
from kgseg.kg.shapes import load_shapes
from kgseg.kg.sparql import ask
from kgseg.kg.validation import validate
from kgseg.ontology.class_expressions import parse_class_expression
from kgseg.ontology.errors import InputError
from kgseg.ontology.limits import MAX_AXIOMS, MAX_DEPTH, TIME_LIMIT_VARIABLE, reasoner_seconds
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.vocabulary import OWL, PREFIXES, RDF, RDFS

TURTLE = "".join(f"@prefix {name}: <{PREFIXES[name]}> .\n" for name in ("oc", "owl", "rdfs", "sh"))
RDF_XML = f'<rdf:RDF xmlns:rdf="{RDF}" xmlns:owl="{OWL}" xmlns:rdfs="{RDFS}">{{}}</rdf:RDF>'
SHAPE = TURTLE + "<urn:shape> a sh:NodeShape ; sh:targetClass oc:Building ; {} ."
ONTOLOGIES = [
    TURTLE + "<urn:site> a owl:Ontology ; owl:imports <URL> .",
    TURTLE + "<urn:site> a owl:Ontology ; owl:imports <urn:elsewhere> .",
    TURTLE + '<urn:site> a owl:Ontology ; owl:imports "URL" .',
    "Ontology(<urn:site> Import(<URL>))",
    "Prefix(far:=<URL>) Ontology(<urn:site> Import(far:site))",
    "Ontology: <urn:site>\nImport: <URL>",
    "Ontology: <urn:site> Import: <URL>",
    "Prefix: far: <URL>\nOntology: <urn:site>\nImport: far:site",
    f'<Ontology xmlns="{OWL}"><Import>URL</Import></Ontology>',
    '<!DOCTYPE r SYSTEM "URL">' + RDF_XML.format(""),
    '<!DOCTYPE r [<!ENTITY % p SYSTEM "URL"> %p;]>' + RDF_XML.format(""),
    '<!DOCTYPE r [<!ENTITY e SYSTEM "URL">]>' + RDF_XML.format("<owl:Class><rdfs:label>&e;</rdfs:label></owl:Class>"),
    '{"@context": "URL", "@id": "urn:site"}',
    '{"@context": {"@import": "URL"}, "@id": "urn:site"}',
]
SHAPES = [
    SHAPE.format("sh:minLength 1 ; owl:imports <URL>"),
    SHAPE.format('sh:js [ sh:jsFunctionName "f" ; sh:jsLibrary [ sh:jsLibraryURL "URL" ] ]'),
    SHAPE.format('sh:sparql [ sh:select "SELECT $this { SERVICE <URL> { $this ?p ?o } }" ]'),
    SHAPE.format('sh:rule [ a sh:SPARQLRule ; sh:construct "CONSTRUCT { $this a ?c } FROM <URL> { ?x a ?c }" ]'),
    '{"@context": "URL", "@id": "urn:shape"}',
]
QUERIES = [
    "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
    "SELECT * { ?s a oc:Building.service SILENT<URL>{ ?s ?p ?o } }",
    "SELECT * { ?s oc:isCut trueSERVICE<URL>{ ?s ?p ?o } }",
    "SELECT * { \\u0053ERVICE <URL> { ?s ?p ?o } }",
    "SELECT * FROM <URL> { ?s ?p ?o }",
    "LOAD <URL>",
    'ASK { FILTER geof:sfEquals("<URL> POINT (0 0)"^^geo:wktLiteral, "POINT (0 0)"^^geo:wktLiteral) }',
]


@pytest.fixture
def url():
    """Of a port on this machine, which fails the test if anything connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/far"
        assert not select.select([server], [], [], 0)[0]


def written(folder, text, encoding="utf-8"):
    (folder / "site.owl").write_text(text, encoding=encoding)
    return folder / "site.owl"


@pytest.mark.parametrize("text", ONTOLOGIES)
def test_an_ontology_opens_no_connection(tmp_path, url, text):
    entries = f'<uri name="urn:elsewhere" uri="{url}"/><nextCatalog catalog="{url}"/>'
    (tmp_path / "catalog-v001.xml").write_text(f'<!DOCTYPE catalog SYSTEM "{url}"><catalog>{entries}</catalog>')
    with suppress(InputError):
        load_ontology(written(tmp_path, text.replace("URL", url)), with_core=False)


@pytest.mark.parametrize("text", SHAPES)
def test_shapes_open_no_connection(tmp_path, url, text):
    with suppress(InputError):
        validate(graph := village(), load_shapes([written(tmp_path, text.replace("URL", url))], graph.ontology))


@pytest.mark.parametrize("text", QUERIES)
def test_a_query_opens_no_connection(url, text):
    with pytest.raises(InputError):
        ask(village(), text.replace("URL", url))


def test_an_import_reads_no_file_but_an_ontology(tmp_path):
    (other := tmp_path / "diary.txt").write_text("<urn:a> <urn:b> <urn:c> .")
    entry = f'<uri name="urn:far" uri="https://example.org{other}"/>'
    (tmp_path / "catalog-v001.xml").write_text(f"<catalog>{entry}</catalog>")
    for iri in (other.as_uri(), "urn:far"):
        with pytest.raises(InputError, match="no catalog maps"):
            load_ontology(written(tmp_path, TURTLE + f"<urn:site> owl:imports <{iri}> ."))


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("ISO-8859-1", "latin-1"), ("windows-1252", "cp1252"), ("UTF-16", "utf-16"), ("utf-16", "utf-8")],
)
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, declared, encoding):
    body = RDF_XML.format('<owl:Class rdf:about="urn:Sjö"><rdfs:label>Mälaren</rdfs:label></owl:Class>')
    path = written(tmp_path, f'<?xml version="1.0" encoding="{declared}"?>\r\n{body}', encoding)
    assert load_ontology(path, with_core=False).resolve("Mälaren") == "urn:Sjö"


def test_nothing_is_unpickled():
    sources = [path for name in ("ontology", "kg", "learners", "bridges", "cli") for path in _sources(name)]
    loading = re.compile(r"\b(import|from) (pickle|joblib|shelve|marshal)|torch\.(load|save)\(|allow_pickle=True")
    assert len(sources) > 100
    assert not [path for path in sources if loading.search(path.read_text(encoding="utf-8"))]


def _sources(package):
    return (Path(__file__).parents[1] / package).rglob("*.py")


def test_bad_data_can_be_refused_before_torch_is_imported():
    modules = ", ".join(f"kgseg.bridges.{name}" for name in ("train", "predict", "evaluate"))
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(("name", "limit"), [("MAX_MAP_REGIONS", 99), ("MAX_RUN_REGIONS", 199)])
def test_too_many_regions_are_refused(monkeypatch, name, limit):
    monkeypatch.setattr(f"kgseg.bridges.scenes.tallies.{name}", limit)
    board = LabelMap(Grid("board.tif", 10, 10), (np.indices((10, 10)).sum(axis=0) % 2).astype(np.int16))
    with pytest.raises(InputError, match=rf"board\.tif .*00 regions.* {limit} for"):
        find_regions([board, board], legend_of(0, 1).classes)


def test_too_many_axioms_are_refused(tmp_path):
    text = "Ontology(" + "SubClassOf(<urn:a> <urn:b>)" * (MAX_AXIOMS + 1) + ")"
    with pytest.raises(InputError, match="100,001 class axioms"):
        load_ontology(written(tmp_path, text))


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 20_000])
def test_deep_nesting_is_refused(tmp_path, depth):
    def nested(opening, middle, closing):
        return opening * depth + middle + closing * depth

    graph = village()
    with pytest.raises(InputError, match="deeper than"):
        ask(graph, "ASK " + nested("{", "", "}"))
    with pytest.raises(InputError, match="deeper than"):
        parse_class_expression(nested("not (", "Road", ")"), graph.ontology)
    with pytest.raises(InputError, match="deeper than"):
        load_shapes([written(tmp_path, SHAPE.format(nested("sh:not [ ", "sh:minLength 1", " ]")))], graph.ontology)
    with pytest.raises(InputError, match="deeper than"):
        load_ontology(written(tmp_path, TURTLE + "<urn:a> " + nested("owl:complementOf [ ", "a owl:Class", " ]") + "."))
    with pytest.raises(InputError, match="deeper than"):
        load_ontology(written(tmp_path, nested('{"urn:p": ', "1", "}")))


@pytest.mark.parametrize("condition", ["1 + " * 20_000 + "1", "2 * (1 + " * 30 + "1" + ")" * 30], ids=["long", "deep"])
def test_a_query_that_would_overflow_the_engine_is_refused(condition):
    with pytest.raises(InputError, match=r"VALUES|BIND"):
        ask(village(), f"ASK {{ FILTER({condition}) }}")


def test_entities_that_multiply_are_refused_even_if_unused(tmp_path):
    entities = "".join(f'<!ENTITY e{level + 1} "&e{level};&e{level};">' for level in range(20))
    with pytest.raises(InputError, match="without bound"):
        load_ontology(written(tmp_path, f'<!DOCTYPE r [<!ENTITY e0 "a">{entities}]>' + RDF_XML.format("")))


@pytest.mark.parametrize("text", ["soon", "0", "inf"])
def test_a_time_limit_must_be_a_number_of_seconds(monkeypatch, text):
    monkeypatch.setenv(TIME_LIMIT_VARIABLE, text)
    with pytest.raises(InputError, match=TIME_LIMIT_VARIABLE):
        reasoner_seconds()
