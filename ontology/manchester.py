"""Axioms and class expressions in Manchester syntax with labels, as Protégé shows them."""

import re

from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Expression, Ontology, local_name
from kgseg.ontology.numbers import number, plain

_JOINERS = {"IntersectionOf": " and ", "UnionOf": " or "}
_QUANTIFIERS = {"SomeValuesFrom": "some", "AllValuesFrom": "only", "HasValue": "value"}
_CARDINALITIES = {"MinCardinality": "min", "MaxCardinality": "max", "ExactCardinality": "exactly"}
FACETS = {"minInclusive": ">=", "minExclusive": ">", "maxInclusive": "<=", "maxExclusive": "<"}
_BINARY = {
    "SubClassOf": "SubClassOf",
    "EquivalentClasses": "EquivalentTo",
    "DisjointClasses": "DisjointWith",
    "SubPropertyOf": "SubPropertyOf",
    "EquivalentProperties": "EquivalentTo",
    "DisjointProperties": "DisjointWith",
    "InverseProperties": "InverseOf",
    "PropertyDomain": "Domain",
    "PropertyRange": "Range",
    "typeDefinition": "EquivalentTo",
}


def render(expression: Expression, ontology: Ontology) -> str:
    """The canonical text: the same whichever syntax the axiom was saved in."""

    def show(part: Expression) -> str:
        if isinstance(part, str):
            if part.startswith((v.XSD, v.OWL, v.RDFS, v.RDF)):
                return ontology.prefixed(part)
            if (name := ontology.name(part)) in ontology.shared_names:
                return ontology.prefixed(part)
            return name if re.fullmatch(r"[\w.-]+", name) else "'" + name.replace("'", "\\'") + "'"
        if part[0] == "Literal":
            value = number(part)
            return plain(value) if value is not None else part[1] if part[2] == v.XSD + "boolean" else f'"{part[1]}"'
        head = re.sub("Object|Data", "", part[0])
        return concept(head, *part[1:]) or rule_part(head, *part[1:]) or axiom(head, *part[1:])

    def nested(part: Expression) -> str:
        is_simple = isinstance(part, str) or re.search("Literal|OneOf|DatatypeRestriction|InverseOf", part[0])
        return show(part) if is_simple else f"({show(part)})"

    def listed(items: tuple[Expression, ...], joiner: str = ", ") -> str:
        return joiner.join(map(show, items))

    def concept(head: str, *arguments: Expression) -> str:
        if head in _JOINERS:
            return _JOINERS[head].join(map(nested, arguments))
        if head in _QUANTIFIERS:
            return f"{show(arguments[0])} {_QUANTIFIERS[head]} {nested(arguments[1])}"
        if head in _CARDINALITIES:
            fillers = [nested(filler) for filler in arguments[2:] if filler != v.RDFS + "Literal"]
            return " ".join([show(arguments[1]), _CARDINALITIES[head], str(arguments[0]), *fillers])
        match head:
            case "ComplementOf":
                return f"not {nested(arguments[0])}"
            case "OneOf":
                return "{" + listed(arguments) + "}"
            case "HasSelf":
                return f"{show(arguments[0])} Self"
            case "InverseOf":
                return f"inverse ({show(arguments[0])})"
            case "PropertyChain":
                return listed(arguments, " o ")
            case "typeRestriction":
                facets = sorted(zip(map(local_name, arguments[1::2]), arguments[2::2], strict=True), reverse=True)
                return f"{show(arguments[0])}[{', '.join(f'{FACETS.get(f, f)} {show(x)}' for f, x in facets)}]"
        return ""

    def rule_part(head: str, *arguments: Expression) -> str:
        if head == "DLSafeRule":
            # The OWL API holds a rule's atoms as a set, so their order in the file means nothing.
            return " -> ".join(" ^ ".join(sorted(map(show, side[1:]))) for side in arguments)
        if head == "Variable":
            return "?" + local_name(arguments[0])
        if head in ("SameIndividualAtom", "DifferentIndividualsAtom"):
            return f"{'sameAs' if head.startswith('Same') else 'differentFrom'}({listed(arguments)})"
        return f"{nested(arguments[0])}({listed(arguments[1:])})" if head.endswith("Atom") else ""

    def axiom(head: str, *arguments: Expression) -> str:
        if head in ("EquivalentClasses", "DisjointClasses"):
            arguments = tuple(sorted(arguments, key=lambda member: not isinstance(member, str)))
        if head in _BINARY and len(arguments) == 2:
            return f"{show(arguments[0])} {_BINARY[head]} {show(arguments[1])}"
        match head:
            case "ClassAssertion":
                return f"{show(arguments[1])} Type {show(arguments[0])}"
            case "PropertyAssertion" | "NegativePropertyAssertion":
                fact = listed((arguments[1], arguments[0], arguments[2]), " ")
                return f"not ({fact})" if head.startswith("Negative") else fact
            case "DisjointUnion":
                return f"{show(arguments[0])} DisjointUnionOf {listed(arguments[1:])}"
            case "HasKey":
                return f"{show(arguments[0])} HasKey {listed(arguments[1][1:] + arguments[2][1:])}"
        return f"{head.removesuffix('Property')}: {listed(arguments)}"

    return show(expression)
