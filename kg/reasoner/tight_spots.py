"""Undecided regions whose open rules may stand in each other's way. This only picks them out: Pellet decides."""

from collections import defaultdict
from functools import cache
from itertools import combinations

import numpy as np

from kgseg.kg.reasoner.cases import Case
from kgseg.kg.reasoner.formulas import is_satisfiable, occurrences, substituted, symbols
from kgseg.kg.reasoner.refinement import Refinement
from kgseg.kg.reasoner.restrictions import Count, Value
from kgseg.kg.reasoner.theory import Group
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Array, Mask
from kgseg.ontology.roles import Role, inverse


def tight_spots(refinement: Refinement) -> Array:
    """The rows for which no harmless way to meet their undecided rules is in sight."""
    unmet = defaultdict(list)
    for case, rows in refinement.cases:
        if any(clause.is_constraint and not clause.is_core for clause in case.unmet):
            unmet[int(refinement.scene.label[rows[0]])].append((case, rows))
    is_tight = np.zeros(len(refinement.scene), bool)
    for label, cases in unmet.items():
        screen = _Screen(refinement, label, cases)
        for case, rows in cases:
            is_tight[rows] |= screen.is_tight(case, rows)
    return np.flatnonzero(is_tight)


class _Screen:
    """For the members of one class."""

    def __init__(self, refinement: Refinement, label: int, cases: list[tuple[Case, Array]]) -> None:
        self._observer, self._theory, self._label = refinement.observer, refinement.theory, label
        self._restrictions = self._theory.symbols.restrictions
        self._seen = cache(self._count_seen)
        self._labels = range(len(self._theory.classes))
        self._forbidden = [_forbidden(self._theory.groups(other)) for other in self._labels]
        # How many more neighbours each row may need in all.
        self._missing = np.zeros(len(refinement.scene), int)
        for case, rows in cases:
            for count in filter(None, map(self._theory.counts.get, _needs(case))):
                self._missing[rows] += np.maximum(count.least - self._seen(count)[rows], 0)

    def is_tight(self, case: Case, rows: Array) -> Mask:
        is_tight = self._have_entangled_fillers(rows) | (
            self._theory.classes[self._label] in self._theory.unsatisfiable
        )
        for symbol in _needs(case):
            match self._restrictions[symbol]:
                case Count() as need:
                    fitting = [other for other in self._labels if is_satisfiable([self._filler(need, other)])]
                    is_tight |= np.all([self._is_barred(symbol, other, rows) for other in fitting], axis=0)
                case Value(property=name):
                    is_tight |= self._has_other_range(symbol, name, case.observed[symbol])
        return is_tight

    def _have_entangled_fillers(self, rows: Array) -> Mask:
        """Whether two counts are open for want of the same knowledge about a neighbour."""
        own = {symbol for group in self._theory.groups(self._label) for symbol in group.restrictions}
        is_open = {s: self._observer.truth(s)[rows] == Truth.OPEN_CLASS for s in own & self._theory.counts.keys()}
        is_entangled = np.zeros(len(rows), bool)
        for one, other in combinations([symbol for symbol in is_open if is_open[symbol].any()], 2):
            if any(self._are_entangled(one, other, label) for label in self._labels):
                is_entangled |= is_open[one] & is_open[other]
        return is_entangled

    def _is_barred(self, need: str, neighbour: int, rows: Array) -> Mask:
        """Whether one more neighbour of this class could break a rule of the row's, or of its own."""
        counts = self._theory.counts
        role = counts[need].role
        # What it must itself forbid of its neighbours, by its class or by the filler, bears on the row too.
        by_class = [counts[symbol] for symbol in self._forbidden[neighbour] & counts.keys()]
        nested = [(s, positive) for s, positive in occurrences(self._filler(counts[need], neighbour)) if s in counts]
        by_filler = any(not positive or self._has_no_witness(counts[s]) for s, positive in nested)
        if by_filler or any(self._excludes_us(count, inverse(role)) for count in by_class):
            return np.ones(len(rows), bool)
        is_barred = np.zeros(len(rows), bool)
        for symbol in (self._forbidden[self._label] & counts.keys()) - {need}:
            limit = counts[symbol]
            would_count = self._filler(limit, neighbour) is True or self._are_entangled(need, symbol, neighbour)
            if would_count and self._feeds(role, limit):
                is_near = self._seen(limit)[rows] + self._missing[rows] >= limit.least
                is_barred |= is_near & (self._observer.truth(symbol)[rows] > Truth.TRUE)
        return is_barred

    def _has_no_witness(self, count: Count) -> bool:
        return all(self._filler(count, label) is False for label in self._labels)

    def _excludes_us(self, forbidden: Count, role: Role) -> bool:
        return forbidden.least == 1 and self._feeds(role, forbidden) and self._filler(forbidden, self._label) is True

    def _has_other_range(self, need: str, data_property: str, truth: Truth) -> bool:
        """Whether an open value might have to lie in this range and outside another that takes it all in."""
        forbidden = [self._restrictions[symbol] for symbol in self._forbidden[self._label] - {need}]
        return truth != Truth.UNOBSERVABLE and any(
            getattr(other, "property", None) == data_property for other in forbidden
        )

    def _are_entangled(self, one: str, other: str, label: int) -> bool:
        fillers = {self._theory.counts[one].filler, self._theory.counts[other].filler}
        return any(fillers <= group.fillers.keys() for group in self._theory.groups(label))

    def _feeds(self, role: Role, count: Count) -> bool:
        """Whether a neighbour by the role is one that the count looks at."""
        return role in self._observer.relations.roles.below(count.role)

    def _filler(self, count: Count, label: int) -> object:
        return substituted(count.filler, self._theory.fixed[label])

    def _count_seen(self, count: Count) -> Array:
        return self._observer.tally(count.role, self._observer.candidates(count))


def _needs(case: Case) -> list[str]:
    """The open restrictions that an unmet constraint asks for, itself or by way of a defined class."""
    formulas = [clause.formula for clause in case.unmet if clause.is_constraint]
    if not set(symbols(*formulas)) <= case.observed.keys():
        formulas += [clause.formula for clause in case.kept if not clause.is_constraint]
    wanted = {symbol for formula in formulas for symbol, positive in occurrences(formula) if positive}
    return [s for s, truth in case.observed.items() if s in wanted and truth.is_open and not truth.as_seen]


def _forbidden(groups: list[Group]) -> set[str]:
    """The restrictions that a class's members might not be allowed to satisfy."""
    return {
        symbol
        for group in groups
        if any(clause.is_constraint and not clause.is_core for clause in group.clauses)
        for clause in group.clauses
        for symbol, positive in occurrences(clause.formula)
        if not positive and symbol in group.restrictions
    }
