"""Abstraction refinement: regions that look alike to the rules are one type, and Pellet decides each type once."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from kgseg.kg.cases import Case, Stage
from kgseg.kg.observer import Observer
from kgseg.kg.rules import Rule
from kgseg.kg.scene import Array, Scene
from kgseg.kg.theory import Group, Theory
from kgseg.kg.truth import Truth


class Refinement:
    """Observes and decides in turn until no filler changes. `cases` then holds each type with its rows."""

    def __init__(self, scene: Scene, theory: Theory) -> None:
        self.scene, self.theory = scene, theory
        self.observer = Observer(scene, theory)
        self.rows = {int(label): np.flatnonzero(scene.label == label) for label in np.unique(scene.label)}
        # For each count, who forbids it, and by which rule.
        self.demands: dict[str, list[tuple[Rule, Array]]] = {symbol: [] for symbol in theory.counts}
        self._case = cache(self._decide)
        for stage in Stage:
            while self._infer(stage):
                self.observer.refresh()
        self.cases = list(self._types(Stage.NEIGHBOURS_DEMANDS, only_fillers=False))

    def cases_of(self, row: int) -> list[Case]:
        return [case for case, rows in self.cases if rows[min(np.searchsorted(rows, row), len(rows) - 1)] == row]

    def _infer(self, stage: Stage) -> bool:
        """Record what each type is known to be, and to demand of its neighbours. Both only grow."""
        has_grown = False
        for case, rows in list(self._types(stage, only_fillers=stage < Stage.NEIGHBOURS_DEMANDS)):
            for filler, holds in case.fillers.items():
                known = self.observer.fillers[filler]
                new = rows[known[rows] == 0]
                known[new] = 1 if holds else -1
                has_grown |= len(new) > 0
            for symbol, rule in case.demands.items() if stage == Stage.NEIGHBOURS_DEMANDS else ():
                if symbol in self.theory.imposed.values() and len(new := rows[~self.observer.demanding[symbol][rows]]):
                    self.observer.demanding[symbol][new] = True
                    self.demands[symbol].append((rule, new))
                    has_grown = True
        return has_grown

    def _types(self, stage: Stage, only_fillers: bool) -> Iterator[tuple[Case, Array]]:
        for label, rows in self.rows.items():
            for group in self.theory.groups(label):
                if group.fillers or not only_fillers:
                    columns = [self.observer.truth(symbol)[rows] for symbol in group.restrictions]
                    for members in alike(columns, len(rows)):
                        observed = tuple(Truth(column[members[0]]) for column in columns)
                        yield self._case(group, observed, min(stage, Stage.CONSTRAINTS)), rows[members]

    @staticmethod
    def _decide(group: Group, observed: tuple[Truth, ...], stage: Stage) -> Case:
        return Case(group, dict(zip(group.restrictions, observed, strict=True)), stage)


def alike(columns: list[Array], length: int) -> list[Array]:
    """The positions, in groups that agree in every column."""
    varying = [column for column in columns if length and column.min() != column.max()]
    if not varying:
        return [np.arange(length)]
    order = np.lexsort(varying)
    differs = np.any([np.diff(column[order]) != 0 for column in varying], axis=0)
    return np.split(order, np.flatnonzero(differs) + 1)
