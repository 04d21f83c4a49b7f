import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
import rdflib
from projects import ACCESS, DRY, Project
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from serving import RUNAWAY, serving
from SPARQLWrapper import CSV, GET, JSON, POST, POSTDIRECTLY, RDFXML, TURTLE, XML, SPARQLWrapper

from kgseg.ontology import vocabulary as v

HOUSES = "SELECT ?house ?area { ?house a oc:Building ; oc:hasArea ?area } ORDER BY ?area"
TYPES = "CONSTRUCT WHERE { ?house a oc:Building }"
EXPECTED = [(v.RUN + "r4", 4), (v.RUN + "r2", 24)]
SECONDS = 3


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("endpoint"))
    project.reason()
    return project


@pytest.fixture(scope="module")
def server(project):
    with serving(project.run, "--time-limit", str(SECONDS)) as server:
        yield server


def workers(server):
    """The server's child processes."""
    lists = Path(f"/proc/{server.pid}/task").glob("*/children")
    if not Path(f"/proc/{server.pid}/task/{server.pid}/children").exists():
        pytest.skip("this system does not list a process's children")
    return {pid for file in lists for pid in file.read_text().split()}


def wait_until(is_so):
    deadline = time.monotonic() + 30
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("way", ["get", "form", "direct"])
def test_sparqlwrapper_asks_in_each_way_of_the_protocol(server, way):
    client = SPARQLWrapper(server.url + "sparql", returnFormat=JSON)
    client.setMethod(GET if way == "get" else POST)
    if way == "direct":
        client.setRequestMethod(POSTDIRECTLY)
    client.setQuery(HOUSES)
    rows = client.queryAndConvert()["results"]["bindings"]
    assert [(row["house"]["value"], float(row["area"]["value"])) for row in rows] == EXPECTED


def test_sparqlwrapper_reads_each_format(server):
    def converted(query, form):
        client = SPARQLWrapper(server.url + "sparql", returnFormat=form)
        client.setQuery(query)
        return client.queryAndConvert()

    assert len(converted(HOUSES, XML).getElementsByTagName("result")) == 2
    assert converted(HOUSES, CSV).startswith(f"house,area\r\n{v.RUN}r4,4".encode())
    assert converted("ASK { run:r4 a oc:Road }", JSON)["boolean"] is False
    assert len(converted(TYPES, RDFXML)) == len(rdflib.Graph().parse(converted(TYPES, TURTLE))) == 2


@pytest.mark.parametrize(("method", "form"), [("GET", "xml"), ("POST", "json"), ("POST_FORM", "xml")])
def test_rdflib_uses_the_endpoint_as_a_store(server, method, form):
    graph = rdflib.Graph(SPARQLStore(server.url + "sparql", method=method, returnFormat=form))
    assert [(str(house), float(area)) for house, area in graph.query(HOUSES)] == EXPECTED
    assert set(map(str, graph.subjects(rdflib.RDF.type, rdflib.URIRef(v.OC + "Building")))) == set(dict(EXPECTED))
    assert (rdflib.URIRef(v.RUN + "r4"), rdflib.URIRef(v.EC), rdflib.URIRef(v.RUN + "r3")) in graph
    assert len(graph) == len(server.query("CONSTRUCT WHERE { ?s ?p ?o }", "application/n-triples").body.splitlines())


def test_rdflib_gets_a_graph_from_construct(server):
    assert len(rdflib.Dataset(SPARQLStore(server.url + "sparql")).query(TYPES).graph) == 2


@pytest.mark.parametrize(
    ("query", "accept", "given"),
    [
        (HOUSES, "", "application/sparql-results+json"),
        (HOUSES, "text/csv;q=0.5, text/tab-separated-values", "text/tab-separated-values"),
        (HOUSES, "text/html, application/xml;q=0.9, */*;q=0.8", "application/xml"),
        (HOUSES, "application/geo+json", "application/geo+json"),
        (TYPES, "*/*", "text/turtle"),
        (TYPES, "application/sparql-results+json, application/ld+json;q=0.1", "application/ld+json"),
    ],
)
def test_the_format_follows_the_accept_header(server, query, accept, given):
    reply = server.query(query, accept)
    assert (reply.status, reply.headers.get_content_type()) == (200, given)
    assert "r4" in reply.text


def test_without_a_query_the_service_describes_itself(server):
    described = rdflib.Graph().parse(server.url + "sparql")
    sd = rdflib.Namespace("http://www.w3.org/ns/sparql-service-description#")
    service = described.value(predicate=sd.endpoint, object=rdflib.URIRef(server.url + "sparql"))
    assert described.value(service, sd.supportedLanguage) == sd.SPARQL11Query


def test_text_beyond_ascii_comes_back_as_it_went(server):
    reply = server.fetch(
        "/sparql", 'SELECT ("Växjö <b>" AS ?x) {}'.encode(), {"Content-Type": "application/sparql-query"}
    )
    assert json.loads(reply.body)["results"]["bindings"][0]["x"]["value"] == "Växjö <b>"


FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        ("/sparql?query=SELEC", None, {}, 400, "line 1"),
        ("/sparql?query=ASK{}&query=ASK{}", None, {}, 400, "exactly one"),
        ("/sparql?query=ASK{}&default-graph-uri=urn:other", None, {}, 400, "only graph"),
        ("/sparql?query=%FF", None, {}, 400, "UTF-8"),
        ("/sparql?query=ASK{}", None, {"Accept": "image/png"}, 406, "text/csv"),
        ("/sparql?query=ASK{}", None, {"Accept": "nonsense"}, 406, "text/csv"),
        ("/sparql", "update=CLEAR+ALL", FORM, 400, "read-only"),
        ("/sparql", "query=CLEAR+ALL", FORM, 400, "read-only"),
        ("/sparql", "CLEAR ALL", {"Content-Type": "application/sparql-update"}, 400, "read-only"),
        ("/sparql", "ASK {}", {"Content-Type": "text/plain"}, 415, "application/sparql-query"),
        ("/api/regions/99", None, {}, 400, "from 1 to 5"),
        ("/api/places", "abc", {}, 400, "integers"),
        ("/tiles/labels/far/0/0", None, {}, 404, "Not Found"),
        ("/tiles/nothing/0/0/0", None, {}, 404, "Not Found"),
    ],
)
def test_a_bad_request_is_told_why(server, path, body, headers, status, words):
    reply = server.fetch(path, body, headers)
    assert (reply.status, reply.headers.get_content_type()) == (status, "text/plain")
    assert words in reply.text


def test_a_query_cannot_call_another_service(server):
    assert "SERVICE is refused" in server.query(f"ASK {{ SERVICE <{server.url}sparql> {{ ?s ?p ?o }} }}").text


def test_only_requests_for_this_machine_from_its_own_page_are_answered(server):
    port = urlsplit(server.url).port
    assert server.url.startswith("http://127.0.0.1:")
    assert server.fetch("/api/run", headers={"Host": f"localhost:{port}"}).status == 200
    assert server.fetch("/", headers={"Sec-Fetch-Site": "cross-site"}).status == 200
    for headers in (
        {"Host": f"example.org:{port}"},
        {"Origin": "https://example.org"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert server.fetch("/sparql?query=ASK{}", headers=headers).status == 403


def test_no_file_is_served_but_the_page_itself(server, project):
    assert server.fetch("/main.js").status == 200
    for path in (
        "/findings.csv",
        "/../app.py",
        "/%2e%2e/app.py",
        f"/{project.legend}",
        f"{'/..' * 20}{project.legend}",
    ):
        assert server.fetch(path).status == 404


def test_a_runaway_is_killed_at_the_time_limit_and_blocks_nobody(server):
    server.query(HOUSES)
    before = workers(server)
    with closing(server.connect()) as runaway, ThreadPoolExecutor(2) as clients:
        runaway.request("GET", f"/sparql?{urlencode({'query': RUNAWAY})}")
        assert {reply.status for reply in clients.map(server.query, [HOUSES] * 20)} == {200}
        stopped = runaway.getresponse()
        assert stopped.status == 503
        assert f"stopped after {SECONDS} s" in stopped.read().decode()
    assert len(before - workers(server)) == 1


def test_a_query_is_stopped_when_its_client_leaves(project):
    with serving(project.run, "--time-limit", "600") as server:
        server.query(HOUSES)
        (worker,) = workers(server)
        with closing(server.connect()) as client:
            client.request("GET", f"/sparql?{urlencode({'query': RUNAWAY})}")
            # Only a second worker can answer this, so the first is still at the runaway.
            assert server.query(HOUSES).status == 200
            assert len(workers(server)) == 2
        wait_until(lambda: worker not in workers(server))


def test_a_run_that_is_made_again_elsewhere_is_served_at_once(server, project):
    project.write_rules(DRY + ACCESS)
    project.reason()
    assert json.loads(server.query('ASK { [] oc:brokenRule "Access" }').body)["boolean"]
    assert json.loads(server.fetch("/api/findings?rule=Access").body)["blamed"]["warning"] == [4]


def test_a_port_that_is_taken_names_the_fix(kgseg, project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in kgseg("serve", project.run, "--port", taken.getsockname()[1], status=2).stderr
