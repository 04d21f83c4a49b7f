"""Pellet's decision on one neighbourhood type: a class, a group of rules, and what was observed."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from kgseg.kg.formulas import Formula, entailed, is_satisfiable, literal, negation, occurrences, symbols
from kgseg.kg.rules import Rule
from kgseg.kg.theory import Clause, Group
from kgseg.kg.truth import Truth
from kgseg.ontology.conflicts import minimal_conflict


class Stage(IntEnum):
    """Classes are inferred from the safest rules first, so that none rests on a rule that turns out broken."""

    DEFINITIONS = 0
    CONSTRAINTS = 1
    NEIGHBOURS_DEMANDS = 2


@dataclass(frozen=True)
class Clash:
    """A minimal set of clauses and observations that cannot hold together. The last clause is the broken one."""

    clauses: list[Clause]
    observations: list[str]


class Case:
    def __init__(self, group: Group, observed: dict[str, Truth], stage: Stage) -> None:
        self.group, self.observed = group, observed
        self._facts = {s: literal(s, truth == Truth.TRUE) for s, truth in observed.items() if not truth.is_open}
        self.kept = [clause for clause in group.clauses if stage > Stage.DEFINITIONS or not clause.is_constraint]
        self.clashes: list[Clash] = []
        # Take out one broken rule at a time: that finds them all, and leaves the rest to infer with.
        while not is_satisfiable(self.premises):
            clash = self.justification(True)
            self.clashes.append(clash)
            broken = [clause for clause in clash.clauses if clause.rule is None] or clash.clauses[-1:]
            self.kept = [clause for clause in self.kept if clause not in broken]

    @property
    def premises(self) -> list[Formula]:
        return [*self.group.taxonomy, *self._facts.values(), *(clause.formula for clause in self.kept)]

    def justification(self, supposition: Formula) -> Clash:
        """The least that contradicts the supposition, which the premises must do."""
        items: list[Clause | str] = [*self._facts, *self.kept]

        def clashes(chosen: list[Clause | str]) -> bool:
            formulas = (item.formula if isinstance(item, Clause) else self._facts[item] for item in chosen)
            return not is_satisfiable([supposition, *self.group.taxonomy, *formulas])

        conflict = minimal_conflict(items, clashes)
        return Clash([c for c in conflict if isinstance(c, Clause)], [s for s in conflict if isinstance(s, str)])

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

    @cached_property
    def undecided(self) -> dict[Rule, Truth]:
        """The rules that are not broken, but are not met by what was seen either, with the reason."""
        if not any(truth.is_open for truth in self.observed.values()):
            return {}
        seen = [literal(s, truth.as_seen) for s, truth in self.observed.items() if truth.as_seen is not None]
        inferring = [clause for clause in self.kept if not clause.is_constraint or clause.rule is None]
        # A class that nothing can put a region in is one that it need not be in.
        formulas = [*self.group.taxonomy, *(clause.formula for clause in self.kept)]
        inferable = {symbol for formula in formulas for symbol, positive in occurrences(formula) if positive}
        seen += [*self.group.taxonomy, *(negation(symbol) for symbol in self.group.classes if symbol not in inferable)]
        undecided = {}
        for clause in self.kept:
            support = inferring if clause.is_constraint else []
            if clause.rule and (reasons := self._open_reasons(clause, support)):
                given = [c.formula for c in support] if clause.is_constraint else self._settled_classes
                if is_satisfiable([*seen, *given, negation(clause.formula)]):
                    undecided[clause.rule] = reasons[0]
        return undecided

    @cached_property
    def _settled_classes(self) -> list[Formula]:
        return [*self.classes, *entailed(self.premises, [negation(symbol) for symbol in self.group.classes])]

    def _open_reasons(self, clause: Clause, support: list[Clause]) -> list[Truth]:
        reached = set(symbols(clause.formula))
        sets = [set(symbols(formula)) for formula in (*self.group.taxonomy, *(other.formula for other in support))]
        while (
            more := {s for names in sets if any(n in reached and n not in self.observed for n in names) for s in names}
            - reached
        ):
            reached |= more
        return sorted((truth for s, truth in self.observed.items() if s in reached and truth.is_open), reverse=True)
