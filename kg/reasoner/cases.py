"""Pellet's decision on one neighbourhood type: a class, a group of rules, and what was observed."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from kgseg.kg.reasoner.formulas import (
    Formula,
    entailed,
    is_satisfiable,
    literal,
    negation,
    occurrences,
    substituted,
    symbols,
)
from kgseg.kg.reasoner.rules import Rule
from kgseg.kg.reasoner.theory import Clause, Group, Stage
from kgseg.kg.reasoner.truth import Truth
from kgseg.ontology.conflicts import minimal_conflict


@dataclass(frozen=True)
class Clash:
    """A minimal set of clauses and observations that cannot hold together. The last clause is the broken one."""

    clauses: list[Clause]
    observations: list[str]


class Case:
    """The group's clauses up to a stage, without the `spared` rules, whose clash is already known."""

    def __init__(
        self, group: Group, observed: dict[str, Truth], stage: Stage, spared: Collection[Rule], is_sound: bool
    ) -> None:
        self.group, self.observed = group, observed
        self._facts = {s: literal(s, truth == Truth.TRUE) for s, truth in observed.items() if not truth.is_open}
        self._given = list(group.taxonomy)
        self.clashes: list[Clash] = []
        unbroken = [clause for clause in group.clauses if clause.stage <= stage and clause.rule not in spared]
        doubted: set[Clause] = set()
        # Taking out one broken rule at a time finds them all.
        while not is_satisfiable(self._with(unbroken)):
            clash = self._conflict(unbroken, True)
            self.clashes.append(clash)
            broken = clash.clauses[-1]
            # Any of its peers might as well be the broken one, so nothing is inferred from them either.
            peers = {clause for clause in clash.clauses if clause.stage == broken.stage}
            doubted |= peers
            unbroken = [clause for clause in unbroken if clause not in (peers if broken.rule is None else {broken})]
        self._unbroken = unbroken
        self.kept = [clause for clause in unbroken if clause not in doubted]
        if stage >= Stage.CONSTRAINTS and group.expected and is_sound and not (self.clashes or spared):
            self._given += group.expected if is_satisfiable([*self.premises, *group.expected]) else []

    @property
    def premises(self) -> list[Formula]:
        return self._with(self.kept)

    def justification(self, supposition: Formula) -> Clash:
        """The least that contradicts the supposition, which the premises must do."""
        return self._conflict(self.kept, supposition)

    @cached_property
    def classes(self) -> list[str]:
        """The symbols of the classes that are inferred."""
        return entailed(self.premises, self.group.classes)

    @cached_property
    def fillers(self) -> dict[Formula, bool]:
        """The fillers that this type must or cannot satisfy."""
        premises, left = self.premises, list(self.group.fillers.values())
        must, cannot = entailed(premises, left), entailed(premises, [negation(filler) for filler in left])
        return {whole: f in must for whole, f in self.group.fillers.items() if f in must or negation(f) in cannot}

    @cached_property
    def demands(self) -> dict[str, Rule]:
        """The counts that the neighbours leave open and a rule forbids, each with that rule."""
        open_counts = [symbol for symbol, truth in self.observed.items() if truth == Truth.OPEN_CLASS]
        demands = {}
        for _, symbol in entailed(self.premises, [negation(symbol) for symbol in open_counts]):
            if rules := [clause.rule for clause in self.justification(symbol).clauses if clause.rule]:
                demands[symbol] = rules[-1]
        return demands

    @property
    def undecided(self) -> dict[Rule, Truth]:
        """The rules that are not broken, but are not met by what was seen either, with the reason."""
        return {clause.rule: reason for clause, reason in self.unmet.items() if clause.rule}

    @cached_property
    def unmet(self) -> dict[Clause, Truth]:
        """The same for every clause, neighbours' demands too."""
        if not any(truth.is_open for truth in self.observed.values()):
            return {}
        unmet = {}
        for clause in self._unbroken:
            # A constraint may be met by what other rules infer. Any other rule is met once its conclusion is settled.
            support = self._support(clause) if clause.is_constraint else []
            reason = self._strongest_doubt(clause.formula, support)
            if reason and not (reason == Truth.NOT_MEASURED and clause.rule and clause.rule.is_about_values):
                given = support if clause.is_constraint else self._settled_classes
                if is_satisfiable([*self._as_seen, *given, negation(clause.formula)]):
                    unmet[clause] = reason
        return unmet

    def _with(self, clauses: list[Clause]) -> list[Formula]:
        return [*self._given, *self._facts.values(), *(clause.formula for clause in clauses)]

    def _conflict(self, clauses: list[Clause], supposition: Formula) -> Clash:
        def clashes(chosen: list[Clause | str]) -> bool:
            formulas = (item.formula if isinstance(item, Clause) else self._facts[item] for item in chosen)
            return not is_satisfiable([supposition, *self._given, *formulas])

        items: list[Clause | str] = [*self._facts, *clauses]
        conflict = minimal_conflict(items, clashes)
        return Clash([c for c in conflict if isinstance(c, Clause)], [s for s in conflict if isinstance(s, str)])

    def _support(self, clause: Clause) -> list[Formula]:
        """What classifies the region. Neighbours' demands do, though not in support of each other."""
        return [other.formula for other in self.kept if not other.is_constraint or (clause.rule and not other.rule)]

    @cached_property
    def _as_seen(self) -> list[Formula]:
        """The region as it would be if nothing were hidden, in no class that nothing can put it in."""
        seen = [literal(s, truth.as_seen) for s, truth in self.observed.items() if truth.as_seen is not None]
        formulas = [*self.group.taxonomy, *(clause.formula for clause in self._unbroken)]
        absent = dict.fromkeys(self.group.classes, False)
        while True:
            unsettled = [formula for formula in formulas if substituted(formula, absent) is not True]
            inferable = {symbol for formula in unsettled for symbol, positive in occurrences(formula) if positive}
            if inferable.isdisjoint(absent):
                return [*seen, *self.group.taxonomy, *map(negation, absent)]
            absent = {symbol: False for symbol in absent if symbol not in inferable}

    @cached_property
    def _settled_classes(self) -> list[Formula]:
        return [*self.classes, *entailed(self.premises, [negation(symbol) for symbol in self.group.classes])]

    def _strongest_doubt(self, formula: Formula, support: list[Formula]) -> Truth | None:
        """The most telling open observation that the formula rests on, directly or by way of inferred classes."""
        reached = set(symbols(formula))
        linked = [set(symbols(other)) for other in (*self.group.taxonomy, *support)]
        while True:
            classes = reached - self.observed.keys()
            if not (more := set().union(*(names for names in linked if names & classes)) - reached):
                return max((t for s, t in self.observed.items() if s in reached and t.is_open), default=None)
            reached |= more
