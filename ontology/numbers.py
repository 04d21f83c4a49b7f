"""Numbers in axioms. OWL keeps doubles, decimals and integers apart; someone who writes about a size does not."""

from dataclasses import replace
from decimal import Decimal, InvalidOperation

from kgseg.ontology import vocabulary as v
from kgseg.ontology.closure import reachable
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Axiom, Expression, local_name, parts, signature

DECIMAL = v.XSD + "decimal"
_INTEGERS = "integer int long short byte nonNegativeInteger positiveInteger unsignedInt unsignedLong unsignedShort"
NUMERIC = {v.XSD + name for name in ("decimal", "double", "float", *_INTEGERS.split())} | {v.OWL + "real"}
_LOWER_BOUNDS = {v.XSD + "positiveInteger": "minExclusive", v.XSD + "nonNegativeInteger": "minInclusive"}


def number(literal: Expression) -> Decimal | None:
    """The value of a numeric literal."""
    try:
        return Decimal(literal[1].strip()) if literal[2] in NUMERIC else None
    except InvalidOperation:
        return None


def plain(value: Decimal | float) -> str:
    """
    >>> plain(5e1), plain(0.5)
    ('50', '0.5')
    """
    return f"{Decimal(str(value)).normalize():f}"


def compared_as_numbers(axioms: list[Axiom]) -> list[Axiom]:
    """The axioms, with every numeric datatype that is said of a measurement turned into xsd:decimal."""
    decimals = [a.expression[1] for a in axioms if a.expression[::2] == ("DataPropertyRange", DECIMAL)]
    measured = {*v.MEASUREMENTS, *(iri for iri in decimals if iri.startswith(v.PREFIXES["nat"]))}
    families = [
        a.expression[1:] for a in axioms if a.expression[0] in ("SubDataPropertyOf", "EquivalentDataProperties")
    ]
    measured = reachable(measured, lambda iri: (kin for family in families if iri in family for kin in family))
    measured.discard(v.OWL + "topDataProperty")
    ranges = {a.expression[1]: a.expression[2] for a in axioms if a.expression[0] == "DatatypeDefinition"}

    def decimal(part: Expression, axiom: Axiom) -> Expression:
        match part:
            case ("Literal", text, _):
                value = number(("Literal", text, DECIMAL))
                if value is None or not value.is_finite():
                    names = ", ".join(sorted(map(local_name, signature(axiom.expression) & measured)))
                    raise InputError(f"{axiom.source}: '{text}' is compared with {names}. Write a number like 12.5.")
                return ("Literal", plain(value), DECIMAL)
            case ("DatatypeRestriction", datatype, *facets) if datatype in NUMERIC:
                return ("DatatypeRestriction", DECIMAL, *(decimal(facet, axiom) for facet in facets))
            case (head, *arguments):
                return (head, *(decimal(argument, axiom) for argument in arguments))
        if part in ranges and part not in parts(ranges[part]):
            return decimal(ranges[part], axiom)
        if part in _LOWER_BOUNDS:
            return ("DatatypeRestriction", DECIMAL, v.XSD + _LOWER_BOUNDS[part], ("Literal", "0", DECIMAL))
        return DECIMAL if part in NUMERIC else part

    def rewritten(part: Expression, axiom: Axiom) -> Expression:
        if not isinstance(part, tuple) or part[0] == "Literal":
            return part
        if part[0].startswith("Data") and measured.intersection(part[1:3]):
            return decimal(part, axiom)
        return (part[0], *(rewritten(argument, axiom) for argument in part[1:]))

    return [replace(axiom, expression=rewritten(axiom.expression, axiom)) for axiom in axioms]
