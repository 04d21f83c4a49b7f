"""The cheapest labelling that avoids a set of conflicts, found exactly for each connected component of them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import networkx as nx
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from kgseg.kg.scene import Array

# A region's row, and a class for it.
Choice: TypeAlias = tuple[int, int]

# The solver takes milliseconds to start, so small components share a call.
_CONFLICTS_PER_CALL = 100
_SECONDS_PER_CALL = 20


@dataclass(eq=False)
class Conflict:
    """A rule is broken as long as all of `causes` are chosen and none of `cures`. The first cause breaks it."""

    rule: str
    causes: tuple[Choice, ...]
    cures: set[Choice] = field(default_factory=set)
    # What it costs to leave it so. One with no price is left only if no labelling avoids it.
    price: float = math.inf

    @property
    def rows(self) -> list[int]:
        return [row for row, _ in (*self.causes, *sorted(self.cures))]

    def is_caused(self, labels: Array) -> bool:
        return all(labels[row] == label for row, label in self.causes)

    def applied_cures(self, labels: Array) -> set[Choice]:
        return {(row, label) for row, label in self.cures if labels[row] == label}

    def stands(self, labels: Array) -> bool:
        return self.is_caused(labels) and not self.applied_cures(labels)


def cheapest_labels(conflicts: Sequence[Conflict], costs: Array, unsettled: set[int]) -> dict[int, int]:
    """A class for each region in the components that hold one of the `unsettled` rows."""
    chosen: dict[int, int] = {}
    for group in _groups(conflicts, unsettled):
        chosen |= _solved(group, costs)
    return chosen


def _groups(conflicts: Sequence[Conflict], unsettled: set[int]) -> Iterator[list[Conflict]]:
    graph, by_row = nx.Graph(), defaultdict(list)
    for conflict in conflicts:
        nx.add_star(graph, conflict.rows)
        by_row[conflict.causes[0][0]].append(conflict)
    group: list[Conflict] = []
    for rows in nx.connected_components(graph):
        if not unsettled.isdisjoint(rows):
            group += [conflict for row in sorted(rows) for conflict in by_row[row]]
        if len(group) >= _CONFLICTS_PER_CALL:
            yield group
            group = []
    if group:
        yield group


def _solved(conflicts: list[Conflict], costs: Array) -> dict[int, int]:
    """An integer programme with a variable for each choice, and one for each conflict that is left."""
    options = _options(conflicts, costs)
    choices = [(row, label) for row, labels in options.items() for label in labels]
    column = {choice: index for index, choice in enumerate(choices)}
    entries = [(line, column[row, label], 1) for line, row in enumerate(options) for label in options[row]]
    for number, conflict in enumerate(conflicts):
        line = len(options) + number
        entries += [(line, column[cause], 1) for cause in conflict.causes]
        entries += [(line, index, -1) for index in (*(column[x] for x in conflict.cures), len(choices) + number)]
    lines, columns, weights = zip(*entries, strict=True)
    least = np.r_[np.ones(len(options)), np.full(len(conflicts), -np.inf)]
    most = np.r_[np.ones(len(options)), [len(conflict.causes) - 1 for conflict in conflicts]]

    prices = np.array([conflict.price for conflict in conflicts])
    dearest = sum(costs[row, labels].max() for row, labels in options.items()) + prices[np.isfinite(prices)].sum()
    objective = np.r_[costs[tuple(np.transpose(choices))], np.minimum(prices, dearest + 1)]
    result = milp(
        objective,
        integrality=np.ones(len(objective)),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(coo_array((weights, (lines, columns)), dtype=float), least, most),
        options={"mip_rel_gap": 0, "time_limit": _SECONDS_PER_CALL},
    )
    if result.x is None:
        return {}
    return dict(choice for choice, value in zip(choices, result.x, strict=False) if value > 0.5)


def _options(conflicts: list[Conflict], costs: Array) -> dict[int, list[int]]:
    """For each region, the classes that a conflict names. The others are all alike, so the cheapest stands for them."""
    named: dict[int, set[int]] = defaultdict(set)
    for conflict in conflicts:
        for row, label in (*conflict.causes, *conflict.cures):
            named[row].add(label)
    return {
        row: sorted(labels) + [x for x in np.argsort(costs[row], kind="stable").tolist() if x not in labels][:1]
        for row, labels in sorted(named.items())
    }
