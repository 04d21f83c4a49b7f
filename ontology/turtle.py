"""Class expressions as Turtle that reads as if it were written by hand."""

import re

from pyoxigraph import Literal, NamedNode

from kgseg.ontology.model import Expression
from kgseg.ontology.vocabulary import PREFIXES

_QUANTIFIERS = {"ObjectSomeValuesFrom": "owl:someValuesFrom", "DataAllValuesFrom": "owl:allValuesFrom"}
_WRITTEN_PREFIXES = {name: PREFIXES[name] for name in ("clc", "geo", "oc", "owl", "rdfs", "xsd")}

PREFIX_LINES = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in _WRITTEN_PREFIXES.items())


def text(words: str) -> str:
    return str(Literal(words))


def term(expression: Expression) -> str:
    """An IRI, a literal, or a bracketed blank node."""
    if isinstance(expression, str):
        for name, namespace in _WRITTEN_PREFIXES.items():
            if expression.startswith(namespace) and re.fullmatch(r"\w+", local := expression[len(namespace) :], re.A):
                return f"{name}:{local}"
        return str(NamedNode(expression))
    if expression[0] == "Literal":
        return f"{text(expression[1])}^^{term(expression[2])}"
    return f"[ {description(expression)} ]"


def description(expression: Expression) -> str:
    """The predicates and objects of an expression's blank node."""
    match expression:
        case ("ObjectComplementOf", inner):
            return f"a owl:Class ; owl:complementOf\n    {term(inner)}"
        case ("ObjectUnionOf", *members):
            return f"a owl:Class ; owl:unionOf ( {' '.join(map(term, members))} )"
        case ("DatatypeRestriction", datatype, facet, limit):
            facets = f"( [ {term(facet)} {term(limit)} ] )"
            return f"a rdfs:Datatype ;\n    owl:onDatatype {term(datatype)} ; owl:withRestrictions {facets}"
    kind, restricted, filler = expression
    return f"a owl:Restriction ; owl:onProperty {term(restricted)} ; {_QUANTIFIERS[kind]} {term(filler)}"
