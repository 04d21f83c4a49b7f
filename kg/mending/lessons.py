"""What the findings on one trial labelling teach: conflicts between the classes of the original regions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kgseg.kg.mending.costs import Costs
from kgseg.kg.mending.labelling import Choice, Conflict
from kgseg.kg.mending.probes import Probe, Prober
from kgseg.kg.scene import Array
from kgseg.ontology import vocabulary as v

_CURES_TRIED = 16


class Fault(NamedTuple):
    """A finding on a trial labelling. Each party is the original regions that merged into it, the largest first."""

    rule: str
    price: float
    parties: list[Array]


class Lessons:
    """The conflicts learnt so far. `price_of_contact` may offer a cheaper way to end the contact of two regions."""

    def __init__(self, prober: Prober, costs: Costs, price_of_contact: Callable[[int, int], float]) -> None:
        self.conflicts: list[Conflict] = []
        self._prober, self._scene, self._costs, self._price_of_contact = prober, prober.scene, costs, price_of_contact
        self._known: dict[tuple[str, Choice, Choice | None], list[Conflict]] = defaultdict(list)
        self._unsettled: set[int] = set()

    def learn(self, faults: Sequence[Fault], labels: Array, is_hurried: bool = False) -> set[int]:
        """Add what is new, and return the rows that it concerns.

        In a hurry, conflicts are drawn wider than they are known to be, which ends the search sooner.
        """
        self._unsettled = set()
        crowds = [fault for fault in faults if len(fault.parties) > 2 and not is_hurried]
        alone = self._prober.are_broken([Probe(f.rule, np.concatenate(f.parties[:2])) for f in crowds], labels)
        # One forbidden neighbour is enough to break a rule, but a limit on their number takes them all.
        joint = {id(fault) for fault, is_broken in zip(crowds, alone, strict=True) if not is_broken}
        lone = []
        for fault in faults:
            own = fault.parties[0]
            pairs = [list(self._contacts(own, other)) for other in fault.parties[1:]]
            if not pairs:
                lone += self._add(fault, own.tolist(), labels)
            elif id(fault) in joint:
                self._add(fault, [row for (pair, *_) in pairs for row in pair], labels)
            else:
                for pair in (pair for some in pairs for pair in some):
                    self._add(fault, list(pair), labels)
        if not is_hurried:
            self._find_cures(lone, labels)
        return self._unsettled

    def _add(self, fault: Fault, rows: list[int], labels: Array) -> list[Conflict]:
        """The new conflict, unless a known one covers the fault. That one's cures have then failed."""
        original, is_shared = self._scene.label, len(fault.parties) > 1
        causes = [(row, int(labels[row])) for row in dict.fromkeys(rows)]
        known = self._known[fault.rule, causes[0], causes[1] if is_shared else None]
        if covering := [conflict for conflict in known if conflict.is_caused(labels)]:
            for conflict in covering:
                if failed := conflict.applied_cures(labels):
                    conflict.cures -= failed
                    self._unsettled.update(conflict.rows, (row for row, _ in failed))
            return []
        price = fault.price
        if is_shared and (labels[rows] == original[rows]).all():
            # These regions did not clash at first, so a change around them has brought it about.
            around = self._with_neighbours(fault.parties[0])
            around = around[around < len(labels)]
            causes += [(row, int(labels[row])) for row in around[labels[around] != original[around]].tolist()]
            price = min(price, self._price_of_contact(*rows)) if len(causes) == 2 else price
        known.append(conflict := Conflict(fault.rule, tuple(causes), price=price))
        self.conflicts.append(conflict)
        self._unsettled.update(conflict.rows)
        return [conflict]

    def _find_cures(self, conflicts: list[Conflict], labels: Array) -> None:
        """Where a region lacks something, find the plausible changes of a neighbour that would supply it."""
        trials: list[tuple[Conflict, Probe]] = []
        for conflict in conflicts:
            seen = self._with_neighbours(np.array(conflict.rows))
            if changes := self._worth_trying(conflict, seen[len(conflict.causes) :], labels):
                trials += [(conflict, Probe(conflict.rule, seen, change)) for change in (None, *changes)]
        answers, is_seen = self._prober.are_broken([probe for _, probe in trials], labels), False
        for (conflict, probe), is_broken in zip(trials, answers, strict=True):
            if probe.change is None:
                is_seen = is_broken
            elif is_seen and not is_broken:
                conflict.cures.add(probe.change)

    def _worth_trying(self, conflict: Conflict, neighbours: Array, labels: Array) -> list[Choice]:
        neighbours = neighbours[neighbours < len(labels)]
        costs, dearest = self._costs.of_change[neighbours], self._costs.of_change[conflict.rows].max(axis=1).sum()
        is_open = self._costs.is_plausible[neighbours] & (costs < min(dearest, conflict.price))
        is_open[np.arange(len(neighbours)), labels[neighbours]] = False
        positions, classes = np.nonzero(is_open)
        cheapest = np.argsort(costs[is_open], kind="stable")[:_CURES_TRIED]
        return list(zip(neighbours[positions[cheapest]].tolist(), classes[cheapest].tolist(), strict=True))

    def _contacts(self, own: Array, other: Array) -> Iterator[tuple[int, int]]:
        """The original regions through which two parties touch; else the largest of each."""
        touching = len(own) + len(other) > 2 and np.transpose(self._adjacency[own][:, other].nonzero()).tolist()
        for one, two in touching or [(0, 0)]:
            yield int(own[one]), int(other[two])

    def _with_neighbours(self, rows: Array) -> Array:
        starts, targets = self._adjacency.indptr, self._adjacency.indices
        around = np.concatenate([targets[starts[row] : starts[row + 1]] for row in rows])
        return np.concatenate([rows, np.setdiff1d(around, rows)])

    @cached_property
    def _adjacency(self) -> csr_array:
        links = [self._scene.links[relation] for relation in (v.EC, *v.OVERLAPS) if relation in self._scene.links]
        source, target = np.concatenate([(some.source, some.target) for some in links], axis=1)
        ends = np.r_[source, target], np.r_[target, source]
        return csr_array((np.ones(len(ends[0]), bool), ends), (len(self._scene), len(self._scene)))
