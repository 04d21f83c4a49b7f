"""The parts of an ontology that Pellet can be given."""

from collections.abc import Iterable

from kgseg.ontology.model import Expression, Ontology, parts, signature
from kgseg.ontology.roles import Roles, role_of
from kgseg.ontology.vocabulary import XSD

_NEED_SIMPLE_ROLES = (
    "ObjectMinCardinality",
    "ObjectMaxCardinality",
    "ObjectExactCardinality",
    "ObjectHasSelf",
    "FunctionalObjectProperty",
    "InverseFunctionalObjectProperty",
    "IrreflexiveObjectProperty",
    "AsymmetricObjectProperty",
    "DisjointObjectProperties",
)
_TEXT_FACETS = {XSD + "pattern", XSD + "length", XSD + "minLength", XSD + "maxLength"}
_ASSERTIONS = ("Assertion", "SameIndividual", "DifferentIndividuals")


def counted_chain(axiom: Expression, roles: Roles) -> str | None:
    """A transitive or chained property that the axiom counts, which takes it out of OWL 2 DL."""
    for part in parts(axiom):
        if isinstance(part, tuple) and part[0].startswith(_NEED_SIMPLE_ROLES):
            for role in map(role_of, part[2:3] if part[0].endswith("Cardinality") else part[1:]):
                if roles.chains_into(role):
                    return role[0]
    return None


def has_text_facet(axiom: Expression) -> bool:
    """Pellet cannot reason about patterns and lengths of text. On a map they are simply tried on each value."""
    return not _TEXT_FACETS.isdisjoint(signature(axiom))


def is_chain(axiom: Expression) -> bool:
    return bool(axiom[0] == "SubObjectPropertyOf" and axiom[1][0] == "ObjectPropertyChain")


def without_chains(axioms: Iterable[Expression]) -> list[Expression]:
    return [axiom for axiom in axioms if not is_chain(axiom)]


def has_individuals(axioms: Iterable[Expression]) -> bool:
    return any(axiom[0].endswith(_ASSERTIONS) for axiom in axioms)


def decidable_axioms(ontology: Ontology) -> list[Expression]:
    """The axioms without those that Pellet refuses. SWRL rules are kept only if there are individuals to fire on."""
    roles = Roles(ontology)
    stated = (axiom.expression for axiom in ontology.axioms)
    axioms = [axiom for axiom in stated if not (counted_chain(axiom, roles) or has_text_facet(axiom))]
    return axioms if has_individuals(axioms) else [axiom for axiom in axioms if axiom[0] != "DLSafeRule"]
