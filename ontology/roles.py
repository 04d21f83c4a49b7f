"""The hierarchy of properties, as the axioms state it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from kgseg.ontology.closure import reachable
from kgseg.ontology.model import Expression, Ontology

# An object property, and whether it is read backwards.
Role: TypeAlias = tuple[str, bool]


def role_of(expression: Expression) -> Role:
    return (expression, False) if isinstance(expression, str) else inverse(role_of(expression[1]))


def inverse(role: Role) -> Role:
    return role[0], not role[1]


class Roles:
    """Subproperties, inverses, symmetry, reflexivity and chains; transitivity is the chain `r o r`."""

    def __init__(self, ontology: Ontology) -> None:
        self._direct: dict[Role, set[Role]] = defaultdict(set)
        self._below: dict[Role, frozenset[Role]] = {}
        self.chains: list[tuple[tuple[Role, ...], Role]] = []
        self.reflexive: set[str] = set()
        for axiom in ontology.axioms:
            match axiom.expression:
                case ("SubObjectPropertyOf", ("ObjectPropertyChain", *steps), above):
                    self._add_chain(tuple(map(role_of, steps)), role_of(above))
                case ("SubObjectPropertyOf", below, above):
                    self._include(role_of(below), role_of(above))
                case ("EquivalentObjectProperties", *members):
                    self._equate(map(role_of, members))
                case ("InverseObjectProperties", one, other):
                    self._equate([role_of(one), inverse(role_of(other))])
                case ("SymmetricObjectProperty", one):
                    self._include(role_of(one), inverse(role_of(one)))
                case ("TransitiveObjectProperty", one):
                    self._add_chain((role_of(one), role_of(one)), role_of(one))
                case ("ReflexiveObjectProperty", one):
                    self.reflexive.add(role_of(one)[0])

    def below(self, role: Role) -> frozenset[Role]:
        """The role and every role that implies it."""
        if role not in self._below:
            self._below[role] = frozenset(reachable([role], lambda member: self._direct.get(member, ())))
        return self._below[role]

    def above(self, role: Role) -> list[Role]:
        return sorted(other for other in self._direct if role in self.below(other))

    def chains_into(self, role: Role) -> list[tuple[Role, ...]]:
        """The chains that imply the role. OWL 2 DL lets a role be counted only if there are none."""
        return [steps for steps, implied in self.chains if implied in self.below(role)]

    def _include(self, below: Role, above: Role) -> None:
        self._direct[above].add(below)
        self._direct[inverse(above)].add(inverse(below))

    def _equate(self, roles: Iterable[Role]) -> None:
        members = list(roles)
        for one, other in zip(members, members[1:] + members[:1], strict=True):
            self._include(one, other)

    def _add_chain(self, steps: tuple[Role, ...], implied: Role) -> None:
        self.chains += [(steps, implied), (tuple(map(inverse, reversed(steps))), inverse(implied))]


def data_subproperties(ontology: Ontology, iri: str) -> set[str]:
    """The data property and every one whose values it shares."""
    below: dict[str, list[str]] = defaultdict(list)
    for axiom in ontology.axioms:
        match axiom.expression:
            case ("SubDataPropertyOf", sub, sup):
                below[sup].append(sub)
            case ("EquivalentDataProperties", *members):
                for member in members:
                    below[member] += members
    return reachable([iri], below.__getitem__)
