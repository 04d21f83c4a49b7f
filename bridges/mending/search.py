"""The search behind `repair`: choose the cheapest labelling, referee it on the pixels, learn, and choose again."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.mending.strays import is_stray
from kgseg.bridges.mending.trims import Trim, cheapest_trim
from kgseg.bridges.referee import Review
from kgseg.kg.mending.costs import change_costs
from kgseg.kg.mending.labelling import Conflict, cheapest_labels
from kgseg.kg.mending.lessons import Fault, Lessons
from kgseg.kg.mending.probes import Prober
from kgseg.kg.scene import Array, Mask
from kgseg.kg.verdict import Finding
from kgseg.ontology import vocabulary as v

_PATIENT_ROUNDS, _MOST_ROUNDS = 12, 30
# However small a region is, a finding with a price does not overturn odds of more than 4 to 1.
_MOST_PER_PIXEL = math.log(4)


class Search:
    """`prices` says, by severity, what a finding costs if it is left; one that has none is ignored.

    A finite price is weighed against probabilities, so it does not apply to a map of labels alone. Info is no
    reason to remove an object, so it has its price only at a stray piece of one.
    """

    def __init__(
        self, inspector: Inspector, maps: Sequence[LabelMap], prices: Mapping[str, float], may_trim: bool
    ) -> None:
        self._inspector, self._maps, self._prices, self._may_trim = inspector, maps, prices, may_trim
        self.first = inspector.review(maps)
        self._scene = scene = self.first.scene
        self._map_index = scene.map_index[: scene.region_count]
        self._first_rows = np.searchsorted(self._map_index, np.arange(len(maps) + 1))
        self._suspects = set(self.first.verdict.members.get(v.SUSPECT_REGION, np.empty(0)).tolist())
        self._costs, self._trim = change_costs(scene), cache(self._find_trim)
        prober = Prober(inspector.referee.judge, inspector.referee.shapes, [m.grid for m in maps], scene)
        self._lessons = Lessons(prober, self._costs, self._price_of_trim)
        self.labels = scene.label[: scene.region_count].copy()
        # For each map, the findings that no exception covers: at first, and under `labels`.
        self.before = _by_map(self.first, len(maps))
        self.after = list(self.before)

    def run(self) -> "Search":
        review, active = self.first, list(range(len(self._maps)))
        for number in range(_MOST_ROUNDS):
            faults = list(self._faults(review, active))
            unsettled = self._lessons.learn(faults, self.labels, is_hurried=number >= _PATIENT_ROUNDS)
            earlier = self.labels.copy()
            # A region whose last cure was struck off is in no conflict any more.
            self.labels[list(unsettled)] = self._scene.label[list(unsettled)]
            chosen = cheapest_labels(self._lessons.conflicts, self._costs.of_change, unsettled)
            self.labels[list(chosen)] = list(chosen.values())
            if not (active := np.unique(self._map_index[self.labels != earlier]).tolist()):
                break
            review = self._inspector.review([self.drawn(index) for index in active])
            for index, findings in zip(active, _by_map(review, len(active)), strict=True):
                self.after[index] = findings
        return self

    def drawn(self, index: int) -> LabelMap:
        start, stop = self._first_rows[index : index + 2]
        by_id = np.r_[-1, self.labels[start:stop]].astype(np.int16)
        return replace(self._maps[index], labels=by_id[np.maximum(self.first.region_ids[index] - start, 0)])

    def reasons(self) -> dict[int, Conflict]:
        """For each changed row, a conflict that would stand if it alone changed back: the dearest, then the first."""
        labels, original, found = self.labels.copy(), self._scene.label, dict[int, Conflict]()
        for conflict in sorted(self._lessons.conflicts, key=lambda conflict: -conflict.price):
            for row in (row for row in conflict.rows if labels[row] != original[row] and row not in found):
                labels[row] = original[row]
                if conflict.stands(labels):
                    found[row] = conflict
                labels[row] = self.labels[row]
        # The solver ran out of time if a change is left that nothing needs.
        involved = {row: c for c in self._lessons.conflicts for row in c.rows if labels[row] != original[row]}
        return involved | found

    def trims(self) -> Iterator[tuple[int, Conflict, Trim]]:
        """The strips that end the contacts which were left for them, each with its map."""
        for conflict in self._lessons.conflicts:
            is_contact = len(conflict.causes) == 2 and math.isfinite(conflict.price) and conflict.stands(self.labels)
            if is_contact and (trim := self._trim(*conflict.rows[:2])) and trim.cost == conflict.price:
                yield int(self._map_index[conflict.rows[0]]), conflict, trim

    def _faults(self, review: Review, active: list[int]) -> Iterator[Fault]:
        members = self._merged(review, active)
        for finding in self._to_mend(review, active):
            parties = [members[party] for party in (finding.region, *finding.others) if party in members]
            price = self._prices[finding.severity]
            if parties and math.isinf(price):
                yield Fault(finding.rule, price, parties)
            elif parties and self._maps[self._map_index[parties[0][0]]].probabilities is not None:
                smallest = min(self._scene.values[v.PIXEL_COUNT][rows].sum() for rows in parties)
                yield Fault(finding.rule, min(price, _MOST_PER_PIXEL * smallest), parties)

    def _to_mend(self, review: Review, active: list[int]) -> Iterator[Finding]:
        scene, breakers = review.scene, defaultdict(set)
        priced = [f for f in review.verdict.findings if self._prices.get(f.severity) and not f.accepted]
        for finding in priced:
            breakers[finding.rule].add(finding.region)
        for finding in priced:
            if finding.severity != "info":
                yield finding
            elif not finding.others and finding.region <= scene.region_count:
                row, index = finding.region - 1, scene.map_index[finding.region - 1]
                planes = self._maps[active[index]].probabilities
                if planes is not None and is_stray(
                    planes, review.region_ids[index], scene, row, breakers[finding.rule]
                ):
                    yield finding

    def _merged(self, review: Review, active: list[int]) -> dict[int, Array]:
        """The original rows in each region that has a part in a finding, the largest first."""
        rows = [np.arange(*self._first_rows[index : index + 2]) for index in active]
        ids = np.concatenate(
            [raster[tuple(self._scene.anchor[some].T)] for raster, some in zip(review.region_ids, rows, strict=True)]
        )
        wanted: Mask = np.isin(ids, [party for f in review.verdict.findings for party in (f.region, *f.others)])
        ids, chosen = ids[wanted], np.concatenate(rows)[wanted]
        order = np.lexsort([-self._scene.values[v.PIXEL_COUNT][chosen], ids])
        distinct, starts = np.unique(ids[order], return_index=True)
        return dict(zip(distinct.tolist(), np.split(chosen[order], starts[1:]), strict=False))

    def _find_trim(self, one: int, other: int) -> Trim | None:
        """A suspect region is not saved by a trim: the contact is a sign that all of it is wrong."""
        index = self._map_index[one]
        if not self._may_trim or self._suspects & {one, other} or index != self._map_index[other]:
            return None
        return cheapest_trim(self._maps[index], self.first.region_ids[index], self._scene, (one, other))

    def _price_of_trim(self, one: int, other: int) -> float:
        return trim.cost if (trim := self._trim(one, other)) else math.inf


def _by_map(review: Review, count: int) -> list[list[Finding]]:
    """A finding at a layer's feature counts with the first map."""
    found = defaultdict(list)
    for finding in review.verdict.findings:
        if not finding.accepted:
            found[max(review.scene.map_index[finding.region - 1], 0)].append(finding)
    return [found[index] for index in range(count)]
