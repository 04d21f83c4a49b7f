"""Where the body of a SWRL rule holds: a join over contacts and columns. What follows is left to Pellet."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from kgseg.kg.reasoner.data_ranges import IncomparableError, column, contains, extent, is_missing, value_of
from kgseg.kg.reasoner.relations import Relations, join
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Array, Mask, Scene
from kgseg.ontology.model import Expression, Ontology, local_name, parts
from kgseg.ontology.roles import data_subproperties, inverse, role_of

_COMPARISONS = {
    "equal": operator.eq,
    "notEqual": operator.ne,
    "lessThan": operator.lt,
    "lessThanOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterThanOrEqual": operator.ge,
}
_ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}


class Quantity(NamedTuple):
    """A value as it was seen, and the least and greatest that it could be."""

    seen: Array
    least: Array
    greatest: Array


@dataclass
class Bindings:
    """A row for each way the body holds as seen; `truth` says whether it is certain, and if not why."""

    rows: dict[Expression, Array]
    quantities: dict[Expression, Quantity]
    truth: Array

    def keep(self, chosen: Array) -> None:
        self.rows = {name: rows[chosen] for name, rows in self.rows.items()}
        self.quantities = {name: Quantity(*(c[chosen] for c in q)) for name, q in self.quantities.items()}
        self.truth = self.truth[chosen]

    def doubt(self, doubted: Mask, reason: Truth) -> None:
        self.truth = np.where(doubted, np.maximum(self.truth, reason), self.truth).astype(np.int8)

    def require(self, holds: Mask) -> None:
        self.keep(holds | (self.truth >= Truth.NOT_MEASURED))

    def quantity(self, argument: Expression) -> Quantity:
        if argument[0] == "Variable":
            return self.quantities[argument]
        return Quantity(*[np.full(len(self.truth), value_of(argument))] * 3)


def class_atoms(rule: Expression, variable: Expression = None) -> list[Expression]:
    """The classes that the body asks of one variable, or of any."""
    return [atom[1] for atom in rule[1][1:] if atom[0] == "ClassAtom" and variable in (None, atom[2])]


def why_unsupported(rule: Expression) -> str:
    _, (_, *body), (_, *head) = rule
    for atom in body + head:
        if any(isinstance(argument, str) for argument in _individuals(atom)):
            return "it names an individual, and no region is one"
        if atom[0] == "BuiltInAtom" and local_name(atom[1]) not in _COMPARISONS | _ARITHMETIC:
            return f"the built-in {local_name(atom[1])} is not a comparison, add, subtract, multiply or divide"
    for atom in head:
        states_a_value = atom[0] == "DataPropertyAtom" and atom[-1][0] == "Literal"
        if atom[0] not in ("ClassAtom", "ObjectPropertyAtom") and not states_a_value:
            return "its head computes a value or equates individuals"
    start, plan = _plan(body)
    if start is None or len(plan) < len(body) or not _variables(("", *head)) <= _variables(("", *body)):
        loose = _variables(("", *body, *head)) - _variables(("", *plan))
        names = ", ".join(sorted("?" + local_name(variable[1]) for variable in loose)) or "a variable"
        return f"no property joins {names} to its other variables, so it reaches past a neighbourhood"
    return ""


def match_body(
    rule: Expression, scene: Scene, ontology: Ontology, relations: Relations, membership: Callable[[Expression], Array]
) -> Bindings:
    """`membership` gives 1, 0 or -1 for each row: in the class, open, or not in it."""
    start, plan = _plan(list(rule[1][1:]))
    found = Bindings({start: np.arange(len(scene))}, {}, np.full(len(scene), Truth.TRUE, np.int8))
    for atom in plan:
        try:
            match atom:
                case ("ClassAtom", concept, variable):
                    found.keep(membership(concept)[found.rows[variable]] >= 0)
                    found.doubt(membership(concept)[found.rows[variable]] == 0, Truth.OPEN_CLASS)
                case ("ObjectPropertyAtom", role, one, other):
                    _follow(found, relations, role, one, other)
                case ("SameIndividualAtom" | "DifferentIndividualsAtom" as kind, one, other):
                    found.keep((found.rows[one] == found.rows[other]) == kind.startswith("Same"))
                case ("DataPropertyAtom", name, variable, value):
                    name = min(data_subproperties(ontology, name) & scene.values.keys(), default=name)
                    _look_up(found, scene, name, found.rows[variable], value)
                case ("DataRangeAtom", data_range, value):
                    quantity = found.quantity(value)
                    found.doubt(quantity.least != quantity.greatest, Truth.CUT_SEEN_TRUE)
                    found.require(contains(data_range, quantity.seen, ontology))
                case ("BuiltInAtom", name, *arguments):
                    _apply(found, local_name(name), *arguments)
        except (IncomparableError, TypeError, KeyError):
            found.doubt(np.ones(len(found.truth), bool), Truth.UNOBSERVABLE)
    return found


def _plan(body: list[Expression]) -> tuple[Expression, list[Expression]]:
    """A first variable, and the atoms in an order in which each can be evaluated, tests before joins."""
    subjects = [atom[2] for atom in sorted(body, key=str) if atom[0] == "ClassAtom" or "Property" in atom[0]]
    start = next(iter(subjects), None)
    bound, plan = {start}, []

    def is_ready(atom: Expression) -> bool:
        if atom[0] == "ObjectPropertyAtom":
            return bool(bound & _variables(atom))
        if atom[0] == "DataPropertyAtom":
            return _variables(atom) - {atom[3]} <= bound
        computes = atom[0] == "BuiltInAtom" and local_name(atom[1]) in _ARITHMETIC
        return _variables(atom) - ({atom[2]} if computes else set()) <= bound

    while ready := [atom for atom in body if atom not in plan and is_ready(atom)]:
        plan.append(min(ready, key=lambda atom: (atom[0] == "ObjectPropertyAtom", str(atom))))
        bound |= _variables(plan[-1])
    return start, plan


def _individuals(atom: Expression) -> tuple[Expression, ...]:
    """The arguments that stand for individuals rather than values."""
    match atom:
        case ("ClassAtom" | "ObjectPropertyAtom", _, *arguments):
            return tuple(arguments)
        case ("SameIndividualAtom" | "DifferentIndividualsAtom", *arguments):
            return tuple(arguments)
        case ("DataPropertyAtom", _, subject, _):
            return (subject,)
    return ()


def _variables(expression: Expression) -> set[Expression]:
    return {part for part in parts(expression) if isinstance(part, tuple) and part[0] == "Variable"}


def _follow(found: Bindings, relations: Relations, name: Expression, one: Expression, other: Expression) -> None:
    role = role_of(name)
    if one not in found.rows:
        role, one, other = inverse(role), other, one
    source, target = relations.pairs(role)
    left, right = join(found.rows[one], source, "A SWRL rule")
    found.keep(left)
    found.keep(found.rows.setdefault(other, target[right]) == target[right])


def _look_up(found: Bindings, scene: Scene, name: str, rows: Array, value: Expression) -> None:
    seen = column(scene, name)
    seen = seen.astype(float) if seen.dtype == bool else seen
    least, greatest = extent(scene, name) if seen.dtype.kind == "f" else (seen, seen)
    quantity = Quantity(seen[rows], least[rows], greatest[rows])
    found.doubt(is_missing(quantity.seen), Truth.NOT_MEASURED)
    _bind(found, value, quantity)


def _bind(found: Bindings, argument: Expression, quantity: Quantity) -> None:
    if argument[0] == "Variable" and argument not in found.quantities:
        found.quantities[argument] = quantity
    else:
        _compare(found, operator.eq, quantity, found.quantity(argument))


def _apply(found: Bindings, name: str, first: Expression, *rest: Expression) -> None:
    if name in _COMPARISONS:
        _compare(found, _COMPARISONS[name], found.quantity(first), *map(found.quantity, rest))
        return

    def combined(one: Quantity, other: Quantity) -> Quantity:
        calculate = _ARITHMETIC[name]
        with np.errstate(all="ignore"):
            # Rounded as measurements are, so that 0.1 + 0.2 is not greater than 0.3.
            seen = calculate(one.seen, other.seen).round(9)
            corners = [calculate(a, b).round(9) for a, b in product(one[1:], other[1:])]
        return Quantity(seen, np.fmin.reduce(corners), np.fmax.reduce(corners))

    _bind(found, first, reduce(combined, map(found.quantity, rest)))


def _compare(found: Bindings, compare: Callable[[Any, Any], Any], one: Quantity, other: Quantity) -> None:
    if (one.seen.dtype.kind == "f") != (other.seen.dtype.kind == "f"):
        raise IncomparableError
    is_certain = compare(one.least, other.greatest) & compare(one.greatest, other.least)
    if compare is operator.ne:
        is_certain = (one.least > other.greatest) | (one.greatest < other.least)
    found.doubt(~is_certain, Truth.CUT_SEEN_TRUE)
    found.require(compare(one.seen, other.seen))
