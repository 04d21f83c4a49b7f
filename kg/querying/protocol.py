"""The SPARQL 1.1 protocol's side of an answer: its media types, and the description of the service."""

import io

import mimeparse
from pyoxigraph import QueryResultsFormat, RdfFormat, Triple, parse, parse_query_results, serialize

from kgseg.kg.querying.results import write_answer
from kgseg.kg.sparql import Answer
from kgseg.ontology.vocabulary import PREFIXES, RUN

# The run's name in its own provenance, and the only graph that a request may name.
GRAPH = RUN + "graph"
GEOJSON = "application/geo+json"

# The first of each is given to a client that has no preference.
_TABLE_FORMATS = {
    "application/sparql-results+json": QueryResultsFormat.JSON,
    "application/sparql-results+xml": QueryResultsFormat.XML,
    "text/csv": QueryResultsFormat.CSV,
    "text/tab-separated-values": QueryResultsFormat.TSV,
    "application/json": QueryResultsFormat.JSON,
    "application/xml": QueryResultsFormat.XML,
}
_RDF_FORMATS = {
    "text/turtle": RdfFormat.TURTLE,
    "application/n-triples": RdfFormat.N_TRIPLES,
    "application/rdf+xml": RdfFormat.RDF_XML,
    "application/ld+json": RdfFormat.JSON_LD,
}
_DESCRIPTION = """
@prefix sd: <http://www.w3.org/ns/sparql-service-description#> .
@prefix formats: <http://www.w3.org/ns/formats/> .
[] a sd:Service ;
    sd:endpoint <> ;
    sd:supportedLanguage sd:SPARQL11Query ;
    sd:resultFormat formats:SPARQL_Results_JSON, formats:SPARQL_Results_XML, formats:SPARQL_Results_CSV,
        formats:SPARQL_Results_TSV, formats:Turtle, formats:N-Triples, formats:RDF_XML, formats:JSON-LD ;
    sd:defaultDataset [ a sd:Dataset ; sd:defaultGraph <{graph}> ] .
<{graph}> a sd:Graph .
"""


class NotAcceptableError(Exception):
    """The client takes none of the formats that this answer can have."""


def serialized(answer: Answer, accept: str) -> tuple[str, bytes]:
    """The media type that best fits an Accept header, and the answer in it."""
    if answer.form == "graph":
        return _as_rdf([Triple(*row) for row in answer.rows], accept, answer.graph.ontology.prefixes)
    media_type = _negotiated([*_TABLE_FORMATS, *[GEOJSON] * (answer.form == "select")], accept)
    write_answer(answer, "geojson" if media_type == GEOJSON else "json", text := io.StringIO())
    if (target := _TABLE_FORMATS.get(media_type)) in (None, QueryResultsFormat.JSON):
        return media_type, text.getvalue().encode()
    return media_type, parse_query_results(text.getvalue(), QueryResultsFormat.JSON).serialize(format=target) or b""


def service_description(endpoint: str, accept: str) -> tuple[str, bytes]:
    quads = parse(_DESCRIPTION.format(graph=GRAPH), RdfFormat.TURTLE, base_iri=endpoint)
    return _as_rdf([quad.triple for quad in quads], accept, {"sd": "http://www.w3.org/ns/sparql-service-description#"})


def _as_rdf(triples: list[Triple], accept: str, prefixes: dict[str, str]) -> tuple[str, bytes]:
    media_type = _negotiated(list(_RDF_FORMATS), accept)
    known = prefixes | PREFIXES if media_type == "text/turtle" else None
    return media_type, serialize(sorted(triples, key=str), format=_RDF_FORMATS[media_type], prefixes=known) or b""


def _negotiated(offered: list[str], accept: str) -> str:
    try:
        # mimeparse settles a tie in favour of the last.
        media_type: str = mimeparse.best_match(offered[::-1], accept.lower() or "*/*")
    except ValueError:
        media_type = ""
    if not media_type:
        raise NotAcceptableError(f"This answer cannot be given as {accept}. Accept one of {', '.join(offered)}.")
    return media_type
