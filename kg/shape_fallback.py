"""pySHACL, for shapes that call GeoSPARQL or SHACL functions, or have parameterised targets."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyshacl
import rdflib
from pyshacl.errors import ReportableRuntimeError
from rdflib.namespace import SH

from kgseg.kg.triples import literal
from kgseg.ontology.errors import InputError


def validate_slowly(triples: str, shapes: str) -> list[tuple[str, str, str | None, str | None, str, str]]:
    """Shape, focus, path, value, component and message of each result."""
    with _running():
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


def infer_slowly(triples: str, shapes: str) -> list[str]:
    """The lines of N-Triples that the rules add."""
    graph = _graph(triples)
    before = set(graph)
    with _running():
        pyshacl.shacl_rules(graph, shacl_graph=_shapes(shapes), advanced=True, inplace=True)
    return [" ".join([*map(_text, triple), "."]) for triple in set(graph) - before]


@contextmanager
def _running() -> Iterator[None]:
    try:
        yield
    except ReportableRuntimeError as error:
        raise InputError(f"The shapes cannot be run. {error.message}") from None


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
