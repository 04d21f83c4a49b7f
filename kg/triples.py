"""Writing and filtering N-Triples as text, whole columns at a time."""

import re
from collections.abc import Iterable

import numpy as np

from kgseg.kg.scene import Array
from kgseg.ontology.vocabulary import RDF, RUN, XSD

TYPE = RDF + "type"

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
_ROW = re.compile(re.escape(RUN) + r"r([1-9]\d{0,17})")


def iri_of(row: int) -> str:
    return f"{RUN}r{row + 1}"


def row_of(iri: str) -> int | None:
    """The row that an IRI names, if it has that form.

    >>> row_of(RUN + "r412"), row_of(RUN + "g412")
    (411, None)
    """
    match = _ROW.fullmatch(iri)
    return int(match[1]) - 1 if match else None


def row_nodes(rows: Array, letter: str = "r") -> list[str]:
    """`run:r1` for row 0, and so on. With the letter `g`, their geometries."""
    start = f"<{RUN}{letter}"
    return [f"{start}{number}>" for number in (rows + 1).tolist()]


def literal(text: str, datatype: str = "") -> str:
    return f'"{text.translate(_ESCAPES)}"' + (f"^^<{datatype}>" if datatype else "")


def literals(column: Array, number_type: str) -> list[str]:
    """A literal for each value of a column of flags, text or finite numbers."""
    distinct, positions = np.unique(column, return_inverse=True)
    if column.dtype.kind == "b" or number_type == XSD + "boolean":
        texts = [literal(str(bool(flag)).lower(), XSD + "boolean") for flag in distinct]
    elif column.dtype.kind in "fiu":
        texts = [f'"{_digits(number, number_type)}"^^<{number_type}>' for number in distinct.tolist()]
    else:
        texts = [literal(text) for text in distinct.tolist()]
    return list(np.array(texts, object)[positions])


def _digits(number: float, datatype: str) -> str:
    if datatype == XSD + "integer":
        return str(int(number))
    text = repr(float(number))
    if datatype == XSD + "decimal" and ("e" in text or len(text) > 19):
        # A decimal has no exponent, and Oxigraph holds 18 places.
        return np.format_float_positional(number, precision=18, trim="0")
    return text


def statements(subjects: Iterable[str], predicate: str, objects: Iterable[str] | str) -> str:
    """A triple for each subject and its object, or the one object given. The predicate is a bare IRI."""
    if isinstance(objects, str):
        return f" <{predicate}> {objects} .\n".join([*subjects, ""])
    return " .\n".join([*map(f" <{predicate}> ".join, zip(subjects, objects, strict=True)), ""])


def description(subject: str, properties: Iterable[tuple[str, str]]) -> str:
    return "".join([f"{subject} <{predicate}> {value} .\n" for predicate, value in properties])


def with_predicates(triples: str, predicates: Iterable[str]) -> str:
    """The lines of an N-Triples document that have one of these predicates."""
    present = [re.escape(iri) for iri in predicates if f"<{iri}>" in triples]
    if not present:
        return ""
    lines = re.findall(rf"^[ \t]*\S+[ \t]+<(?:{'|'.join(present)})>.*", triples, re.MULTILINE)
    return "\n".join([*lines, ""])
