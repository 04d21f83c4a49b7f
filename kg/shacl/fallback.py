"""pySHACL, for shapes that call GeoSPARQL or SHACL functions, or have parameterised targets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import pyoxigraph as ox
import pyshacl
import rdflib
from pyshacl.errors import ReportableRuntimeError
from rdflib.namespace import SH
from rdflib.plugins.sparql.operators import register_custom_function, unregister_custom_function
from rdflib.plugins.sparql.sparql import SPARQLError

from kgseg.kg.geometry.geometries import Geometries
from kgseg.kg.querying.geosparql import GeoFunctions
from kgseg.kg.triples import literal
from kgseg.ontology.errors import InputError


def validate_slowly(
    triples: str, shapes: str, geometries: Geometries | None
) -> list[tuple[str, str, str | None, str | None, str, str]]:
    """Shape, focus, path, value, component and message of each result."""
    with _running(geometries):
        _, report, _ = pyshacl.validate(_graph(triples), shacl_graph=_shapes(shapes), advanced=True, inplace=True)
    if isinstance(report, Exception):
        raise InputError(f"The shapes cannot be run. {report}")
    results = []
    for result in report.objects(None, SH.result):
        found = dict(report.predicate_objects(result))
        path, value = found.get(SH.resultPath), found.get(SH.value)
        results.append(
            (
                _text(found[SH.sourceShape]),
                _text(found[SH.focusNode]),
                _text(path) if isinstance(path, rdflib.URIRef) else None,
                None if value is None else _text(value),
                str(found[SH.sourceConstraintComponent]),
                str(found.get(SH.resultMessage, "")),
            )
        )
    return results


def infer_slowly(triples: str, shapes: str, geometries: Geometries | None) -> list[str]:
    """The lines of N-Triples that the rules add."""
    graph = _graph(triples)
    before = set(graph)
    with _running(geometries):
        pyshacl.shacl_rules(graph, shacl_graph=_shapes(shapes), advanced=True, inplace=True)
    return [" ".join([*map(_text, triple), "."]) for triple in set(graph) - before]


@contextmanager
def _running(geometries: Geometries | None) -> Iterator[None]:
    """Lend rdflib the GeoSPARQL functions, and turn failures into messages."""
    geo = GeoFunctions(geometries)
    lent = {rdflib.URIRef(iri): partial(_call, function) for iri, function in geo.functions.items()}
    for iri, function in lent.items():
        register_custom_function(iri, function, override=True)
    try:
        yield
        geo.raise_failure()
    except ReportableRuntimeError as error:
        raise InputError(f"The shapes cannot be run. {error.message}") from None
    finally:
        for iri, function in lent.items():
            unregister_custom_function(iri, function)


def _call(function: Callable[..., ox.Literal | None], *terms: rdflib.term.Node) -> rdflib.Literal:
    arguments = [
        ox.Literal(str(term), datatype=ox.NamedNode(term.datatype or rdflib.XSD.string))
        if isinstance(term, rdflib.Literal)
        else ox.NamedNode(str(term))
        for term in terms
        if isinstance(term, rdflib.Literal | rdflib.URIRef)
    ]
    if len(arguments) < len(terms) or (value := function(*arguments)) is None:
        raise SPARQLError("no value")
    return rdflib.Literal(value.value, datatype=value.datatype.value)


def _graph(triples: str) -> rdflib.Graph:
    return rdflib.Graph().parse(data=triples, format="nt")


def _shapes(triples: str) -> rdflib.Graph:
    """pySHACL passes over a shape whose only target is a sh:target, unless the shape states its type."""
    graph = _graph(triples)
    for shape in set(graph.subjects(SH.target)):
        graph.add((shape, rdflib.RDF.type, SH.PropertyShape if (shape, SH.path, None) in graph else SH.NodeShape))
    return graph


def _text(term: rdflib.term.Node) -> str:
    if not isinstance(term, rdflib.Literal):
        return term.n3()
    return literal(str(term), str(term.datatype or "")) + (f"@{term.language}" if term.language else "")
