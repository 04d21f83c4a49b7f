"""Abstraction refinement: regions that look alike to the rules are one type, and Pellet decides each type once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from kgseg.kg.reasoner.cases import Case
from kgseg.kg.reasoner.formulas import Formula
from kgseg.kg.reasoner.observer import Observer
from kgseg.kg.reasoner.rules import Rule
from kgseg.kg.reasoner.theory import Group, Stage, Theory
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Array, Mask, Scene


class Refinement:
    """Observes and decides in turn until no filler changes. `cases` then holds each type with its rows.

    `spared` gives the rows in which a rule is already known to clash, so that nothing is inferred from it there.
    `unsound` rows are known to break some rule, and so are not given the classes expected of their own.
    """

    def __init__(
        self, scene: Scene, theory: Theory, spared: Mapping[Rule, Mask] | None = None, unsound: Mask | None = None
    ) -> None:
        self.scene, self.theory, self._spared = scene, theory, spared or {}
        self._unsound = np.zeros(len(scene), bool) if unsound is None else unsound
        self.observer = Observer(scene, theory)
        self.rows = {int(label): np.flatnonzero(scene.label == label) for label in np.unique(scene.label)}
        # For each count, who forbids it, and by which rule.
        self.demands: dict[str, list[tuple[Rule, Array]]] = {symbol: [] for symbol in theory.counts}
        self._cases: dict[object, Case] = {}
        self._sorted: dict[Group, list[tuple[tuple[int, ...], Array]]] = {}
        for stage in Stage:
            while self._infer(stage):
                pass
        self.cases = list(self._types(Stage.NEIGHBOURS_DEMANDS))

    @cached_property
    def undecided(self) -> dict[Rule, Array]:
        """For each rule that some row leaves undecided, the open `Truth` that is the reason; 0 in other rows."""
        reasons: dict[Rule, Array] = defaultdict(lambda: np.zeros(len(self.scene), np.int8))
        for case, rows in self.cases:
            for clause, reason in case.unmet.items():
                for rule, carriers in [(clause.rule, rows)] if clause.rule else self._carriers(clause.demand, rows):
                    reasons[rule][carriers] = reason
        return dict(reasons)

    @cached_property
    def unmet_demands(self) -> Array:
        """The same for the rows that may not meet a neighbour's rule, which is undecided at that neighbour."""
        reasons = np.zeros(len(self.scene), np.int8)
        for case, rows in self.cases:
            reasons[rows] = np.maximum(
                reasons[rows], max((why for c, why in case.unmet.items() if c.demand), default=0)
            )
        return reasons

    def imposing(self, symbol: str, rows: Array) -> Iterator[tuple[Rule, Array]]:
        """The rules behind the neighbours' demand with this symbol, each with its share of the rows."""
        count = self.theory.imposed[symbol]
        for rule, demanding in self.demands[count]:
            is_reached = self.observer.imposed_on(count, mask_of(demanding, len(self.scene)))[rows]
            if is_reached.any():
                yield rule, rows[is_reached]
                rows = rows[~is_reached]

    def cases_of(self, row: int) -> list[Case]:
        return [case for case, rows in self.cases if rows.take(np.searchsorted(rows, row), mode="clip") == row]

    def _carriers(self, symbol: str, rows: Array) -> list[tuple[Rule, Array]]:
        """The rules behind a demand on these rows, each with the neighbours that carry it."""
        count = self.theory.imposed[symbol]
        is_near = self.observer.relations.reaching(self.theory.counts[count].role, mask_of(rows, len(self.scene)))
        return [(rule, demanding[is_near[demanding]]) for rule, demanding in self.demands[count]]

    def _infer(self, stage: Stage) -> bool:
        """Record what each type is known to be, and to demand of its neighbours. Both only grow."""
        fillers: set[Formula] = set()
        counts: set[str] = set()
        for case, rows in list(self._types(stage)):
            for filler, holds in case.fillers.items():
                known = self.observer.fillers[filler]
                if len(new := rows[known[rows] == 0]):
                    known[new] = 1 if holds else -1
                    fillers.add(filler)
            for symbol, rule in case.demands.items() if stage == Stage.NEIGHBOURS_DEMANDS else ():
                if symbol in self.theory.imposed.values() and len(new := rows[~self.observer.demanding[symbol][rows]]):
                    self.observer.demanding[symbol][new] = True
                    self.demands[symbol].append((rule, new))
                    counts.add(symbol)
        changed = self.observer.refresh(fillers, counts)
        self._sorted = {group: types for group, types in self._sorted.items() if changed.isdisjoint(group.restrictions)}
        return bool(changed)

    def _types(self, stage: Stage) -> Iterator[tuple[Case, Array]]:
        """Until the last stage, only the groups that neighbours ask about matter."""
        for label, rows in self.rows.items():
            for group in self.theory.groups(label):
                if group.fillers or stage == Stage.NEIGHBOURS_DEMANDS:
                    yield from ((self._case(group, key, stage), same) for key, same in self._sort(group, rows))

    def _sort(self, group: Group, rows: Array) -> list[tuple[tuple[int, ...], Array]]:
        """The rows by type: the truth of each restriction, whether each rule is spared, and whether it is unsound."""
        if group not in self._sorted:
            columns = [self.observer.truth(symbol)[rows] for symbol in group.restrictions]
            columns += [is_spared[rows].astype(np.int8) for is_spared in self._spared.values()]
            columns.append((self._unsound[rows] & bool(group.expected)).astype(np.int8))
            self._sorted[group] = [
                (tuple(int(column[same[0]]) for column in columns), rows[same]) for same in alike(columns, len(rows))
            ]
        return self._sorted[group]

    def _case(self, group: Group, key: tuple[int, ...], stage: Stage) -> Case:
        stage = group.last_stage_until(stage)
        if (group, key, stage) not in self._cases:
            truths, flags = key[: len(group.restrictions)], key[len(group.restrictions) : -1]
            observed = dict(zip(group.restrictions, map(Truth, truths), strict=True))
            spared = {rule for rule, is_spared in zip(self._spared, flags, strict=True) if is_spared}
            self._cases[group, key, stage] = Case(group, observed, stage, spared, is_sound=not key[-1])
        return self._cases[group, key, stage]


def alike(columns: list[Array], length: int) -> list[Array]:
    """The positions, in groups that agree in every column."""
    varying = [column for column in columns if length and column.min() != column.max()]
    if not varying:
        return [np.arange(length)] if length else []
    order = np.lexsort(varying)
    differs = np.any([np.diff(column[order]) != 0 for column in varying], axis=0)
    return np.split(order, np.flatnonzero(differs) + 1)


def mask_of(rows: Array, length: int) -> Mask:
    mask = np.zeros(length, bool)
    mask[rows] = True
    return mask
