"""An answer as text: for reading, for a spreadsheet, for a program, or for a map."""

import json
from functools import cache
from typing import Any, TextIO

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kgseg.kg.geometry.geometries import WKT_LITERAL
from kgseg.kg.sparql import Answer
from kgseg.kg.triples import row_of
from kgseg.ontology.errors import InputError
from kgseg.ontology.tables import write_csv
from kgseg.ontology.vocabulary import GEO, PREFIXES, XSD

_NUMBERS = {XSD + "integer": int, XSD + "decimal": float, XSD + "double": float, XSD + "float": float}
_GEOMETRY_TYPES = (WKT_LITERAL, GEO + "geoJSONLiteral")
_SHOWN_OF_A_GEOMETRY = 60


def readable_rows(answer: Answer) -> list[list[str]]:
    """Cells for a table, with prefixed names, on one line each, and with geometries cut short."""

    @cache
    def cell(term: Any) -> str:
        if isinstance(term, NamedNode):
            return answer.graph.ontology.prefixed(term.value)
        text = _plain(term)
        if _is_geometry(term) and len(text) > _SHOWN_OF_A_GEOMETRY:
            return text[:_SHOWN_OF_A_GEOMETRY] + "…"
        return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)

    return [list(map(cell, row)) for row in answer.rows]


def numeric_variables(answer: Answer) -> list[str]:
    """The columns that hold nothing but numbers."""
    columns = zip(answer.variables, zip(*answer.rows, strict=True), strict=False)
    return [name for name, column in columns if all(term is None or _is_number(term) for term in column)]


def write_answer(answer: Answer, form: str, stream: TextIO) -> list[str]:
    """Write an answer as csv, json, geojson or turtle. Returns any warnings about it."""
    if form == "csv":
        write_csv(stream, answer.variables, (list(map(_plain, row)) for row in answer.rows))
    elif form == "json":
        stream.write(json.dumps(_results_json(answer), ensure_ascii=False) + "\n")
    elif form == "geojson":
        return _write_geojson(answer, stream)
    elif answer.form == "graph":
        triples = sorted((Triple(*row) for row in answer.rows), key=str)
        prefixes = answer.graph.ontology.prefixes | PREFIXES
        stream.write((serialize(triples, format=RdfFormat.TURTLE, prefixes=prefixes) or b"").decode())
    else:
        raise InputError("Only CONSTRUCT and DESCRIBE give triples to write as Turtle. Choose another format.")
    return []


def _results_json(answer: Answer) -> dict[str, Any]:
    """The SPARQL 1.1 results format."""
    if answer.form == "ask":
        return {"head": {}, "boolean": bool(answer)}
    bindings = [
        {name: _binding(term) for name, term in zip(answer.variables, row, strict=True) if term is not None}
        for row in answer.rows
    ]
    return {"head": {"vars": answer.variables}, "results": {"bindings": bindings}}


def _binding(term: Any) -> dict[str, str]:
    if not isinstance(term, Literal):
        return (
            {"type": "bnode", "value": term.value}
            if isinstance(term, BlankNode)
            else {"type": "uri", "value": _plain(term)}
        )
    if term.language:
        return {"type": "literal", "value": term.value, "xml:lang": term.language}
    datatype = {} if term.datatype.value == XSD + "string" else {"datatype": term.datatype.value}
    return {"type": "literal", "value": term.value, **datatype}


def _write_geojson(answer: Answer, stream: TextIO) -> list[str]:
    """A feature for each row, with the geometry of its first literal that is one, or else of its first region."""
    from kgseg.kg.geometry.geojson import write_geojson
    from kgseg.kg.geometry.ground import CRS84
    from kgseg.kg.geometry.literals import Literals

    geometries = answer.graph.geometries

    def has_geometry(term: Any) -> bool:
        row = row_of(term.value) if isinstance(term, NamedNode) else None
        return row is not None and row < len(geometries.exists) and bool(geometries.exists[row])

    columns = range(len(answer.variables))
    fitting = (at for fits in (_is_geometry, has_geometry) for at in columns if any(fits(r[at]) for r in answer.rows))
    column = next(fitting, None)
    if column is None and answer.rows:
        raise InputError("The answer has no geometry for GeoJSON. Select a region, or the value of its geo:asWKT.")
    literals, shapes, properties, off_earth = Literals(geometries), [], [], False
    for row in answer.rows:
        term = row[column or 0]
        located = literals.read(term) if _is_geometry(term) or has_geometry(term) else None
        off_earth |= bool(located and not isinstance(located.frame, str))
        shapes.append(located and located.within(CRS84 if isinstance(located.frame, str) else located.frame))
        cells = zip(answer.variables, row, strict=True)
        properties.append({name: python_value(x, answer) for name, x in cells if not (x is term and _is_geometry(x))})
    write_geojson(stream, shapes, properties)
    return ["The map has no georeference, so these coordinates are pixels, not degrees."] if off_earth else []


def python_value(term: Any, answer: Answer) -> Any:
    """A number, flag or text for a term, and None where it is unbound."""
    if isinstance(term, NamedNode):
        return answer.graph.ontology.prefixed(term.value)
    if isinstance(term, Literal) and term.datatype.value == XSD + "boolean":
        return term.value == "true"
    try:
        return _NUMBERS[term.datatype.value](term.value) if _is_number(term) else term and _plain(term)
    except ValueError:
        return term.value


def _plain(term: Any) -> str:
    return "" if term is None else term.value if isinstance(term, NamedNode | Literal) else str(term)


def _is_number(term: Any) -> bool:
    return isinstance(term, Literal) and term.datatype.value in _NUMBERS


def _is_geometry(term: Any) -> bool:
    return isinstance(term, Literal) and term.datatype.value in _GEOMETRY_TYPES
