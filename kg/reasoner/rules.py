"""Every axiom as rules of one form, `sub SubClassOf sup`, sorted by what they are for."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import combinations

from kgseg.kg.reasoner.restrictions import Both, Match
from kgseg.kg.reasoner.swrl import class_atoms, why_unsupported
from kgseg.ontology import vocabulary as v
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Axiom, Expression, Ontology, parts, signature
from kgseg.ontology.profile import counted_chain
from kgseg.ontology.roles import Roles, inverse, role_of

_BOOLEAN = ("ObjectIntersectionOf", "ObjectUnionOf", "ObjectComplementOf")


class Purpose(IntEnum):
    """When rules clash together, the one with the highest purpose is the one reported as broken."""

    TAXONOMY = 0
    DEFINITION = 1
    INFERENCE = 2
    CONSTRAINT = 3


@dataclass(frozen=True, eq=False)
class Rule:
    axiom: Axiom
    sub: Expression
    sup: Expression
    purpose: Purpose
    # The axiom in Manchester syntax, or the one conjunct of it that this rule is.
    text: str

    @property
    def name(self) -> str:
        return self.axiom.label or self.text

    @property
    def severity(self) -> str:
        return self.axiom.severity or "violation"

    @property
    def terms(self) -> set[str]:
        """The IRIs in what the user wrote: the axiom, or this conjunct of it."""
        is_conjunct = self.axiom.expression[0] == "SubClassOf"
        return signature(("", self.sub, self.sup) if is_conjunct else self.axiom.expression)

    @property
    def is_about_values(self) -> bool:
        """A data property's domain, range or functionality, which says nothing of a row that has no value."""
        return "DataProperty" in self.axiom.expression[0]

    @property
    def scope(self) -> Expression:
        """The named classes that a region must have for the rule to be about it."""
        return ("ObjectIntersectionOf", *(part for part in conjuncts(self.sub) if isinstance(part, str)))


@dataclass(frozen=True)
class RuleBook:
    taxonomy: list[Rule]
    rules: list[Rule]
    swrl: list[Axiom]
    # Axioms that are beyond what a finding means, with the reason.
    undecidable: list[tuple[Axiom, str]]


def compile_rules(ontology: Ontology) -> RuleBook:
    roles = Roles(ontology)
    defined = {
        name
        for axiom in ontology.axioms
        if axiom.expression[0] == "EquivalentClasses" and not all(map(_is_boolean, axiom.expression[1:]))
        for name in axiom.expression[1:]
        if isinstance(name, str)
    }
    book = RuleBook([], [], [], [])
    for axiom in ontology.axioms:
        if reason := _why_undecidable(axiom, ontology, roles):
            book.undecidable.append((axiom, reason))
            continue
        if axiom.expression[0] == "DLSafeRule":
            book.swrl.append(axiom)
        for sub, whole in _inclusions(axiom):
            for sup in conjuncts(whole):
                purpose = _purpose(axiom, sub, sup, defined)
                stated = ("SubClassOf", sub, sup) if axiom.expression[0] == "SubClassOf" else axiom.expression
                rule = Rule(axiom, sub, sup, purpose, render(stated, ontology))
                (book.taxonomy if purpose == Purpose.TAXONOMY else book.rules).append(rule)
    weakness = v.SEVERITIES.index
    book.rules.sort(key=lambda rule: (rule.purpose, not rule.axiom.is_core, weakness(rule.severity), rule.text))
    return book


def conjuncts(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, tuple) and expression[0] == "ObjectIntersectionOf":
        for argument in expression[1:]:
            yield from conjuncts(argument)
    else:
        yield expression


def _inclusions(axiom: Axiom) -> list[tuple[Expression, Expression]]:
    match axiom.expression:
        case ("SubClassOf", sub, sup):
            return [(sub, sup)]
        case ("EquivalentClasses", *members):
            return [(one, other) for one in members for other in members if one != other]
        case ("DisjointClasses", *members):
            return _apart(members)
        case ("DisjointUnion", whole, *members):
            return [(whole, ("ObjectUnionOf", *members)), *((part, whole) for part in members), *_apart(members)]
        case ("ObjectPropertyDomain", role, domain):
            return [(("ObjectSomeValuesFrom", role, v.THING), domain)]
        case ("ObjectPropertyRange", role, target):
            return [(("ObjectSomeValuesFrom", _inverse(role), v.THING), target)]
        case ("FunctionalObjectProperty", role):
            return [(v.THING, ("ObjectMaxCardinality", 1, role))]
        case ("InverseFunctionalObjectProperty", role):
            return [(v.THING, ("ObjectMaxCardinality", 1, _inverse(role)))]
        case ("IrreflexiveObjectProperty", role):
            return [(("ObjectHasSelf", role), v.NOTHING)]
        case ("AsymmetricObjectProperty", role):
            return [(Both(role_of(role), inverse(role_of(role))), v.NOTHING)]
        case ("DisjointObjectProperties", *members):
            return [(Both(role_of(one), role_of(other)), v.NOTHING) for one, other in combinations(members, 2)]
        case ("DataPropertyDomain", data_property, domain):
            return [(("DataSomeValuesFrom", data_property, v.RDFS + "Literal"), domain)]
        # What the core says of the values of its own measurements holds by the way they are taken.
        case ("DataPropertyRange", data_property, values) if not axiom.is_core:
            return [(("DataSomeValuesFrom", data_property, ("DataComplementOf", values)), v.NOTHING)]
        case ("FunctionalDataProperty", data_property) if not axiom.is_core:
            return [(("DataMinCardinality", 2, data_property), v.NOTHING)]
        case ("DLSafeRule", _, _):
            return _swrl_inclusions(axiom.expression)
    return []


def _swrl_inclusions(rule: Expression) -> list[tuple[Expression, Expression]]:
    _, (_, *body), (_, *head) = rule
    first = min(atom[2] for atom in body if atom[0] in ("ClassAtom", "ObjectPropertyAtom", "DataPropertyAtom"))
    inclusions = []
    for kind, predicate, variable, *value in head or [("ClassAtom", v.NOTHING, first)]:
        # A derived property needs no inclusion; this empty one gives its rule a line in the account.
        sup = {"ClassAtom": predicate, "DataPropertyAtom": ("DataHasValue", predicate, *value)}.get(kind, v.THING)
        inclusions.append((("ObjectIntersectionOf", *class_atoms(rule, variable), Match(rule, variable)), sup))
    return inclusions


def _apart(members: list[Expression]) -> list[tuple[Expression, Expression]]:
    ordered = sorted(members, key=lambda member: not isinstance(member, str))
    return [(one, ("ObjectComplementOf", other)) for one, other in combinations(ordered, 2)]


def _inverse(role: Expression) -> Expression:
    return ("ObjectInverseOf", role) if isinstance(role, str) else role[1]


def _is_boolean(expression: Expression) -> bool:
    return all(isinstance(p, str) or (isinstance(p, tuple) and p[0] in _BOOLEAN) for p in parts(expression))


def _purpose(axiom: Axiom, sub: Expression, sup: Expression, defined: set[str]) -> Purpose:
    is_boolean = _is_boolean(sub) and _is_boolean(sup)
    if axiom.expression[0] == "EquivalentClasses":
        is_hierarchy = is_boolean and not (signature(sup) & defined)
        return Purpose.TAXONOMY if is_hierarchy else Purpose.DEFINITION
    if is_boolean and sup != v.NOTHING and not axiom.severity and not (signature(("", sub, sup)) & defined):
        return Purpose.TAXONOMY
    classifies = isinstance(sup, str) and sup != v.NOTHING and not isinstance(sub, str)
    return Purpose.INFERENCE if classifies else Purpose.CONSTRAINT


def _why_undecidable(axiom: Axiom, ontology: Ontology, roles: Roles) -> str:
    expression = axiom.expression
    if name := counted_chain(expression, roles):
        return f"{ontology.name(name)} is transitive or has a chain, so OWL 2 DL does not allow it here"
    if any(iri.startswith(v.RUN + "r") and iri[len(v.RUN) + 1 :].isdigit() for iri in signature(expression)):
        return "it names a region, and ids change with the map: use --accept for a known exception"
    if expression[0] in ("HasKey", "DisjointDataProperties"):
        return "it compares values across regions or properties: write it as a SWRL rule or a shape"
    return why_unsupported(expression) if expression[0] == "DLSafeRule" else ""
