"""Maps in, repaired maps out, with a reason for every change."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from kgseg.bridges.files.batches import in_batches
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.mending.search import Search
from kgseg.kg.geometry.ground import to_map
from kgseg.kg.mending.labelling import Conflict
from kgseg.kg.scene import Array, Scene
from kgseg.kg.verdict import Account, Finding
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError

# What leaving a warning costs, in log probability. Chosen on the validation images of DLRSD.
WARNING_PRICE = 80.0
_WARNING_PRICES = {"ignore": 0.0, "weigh": WARNING_PRICE, "enforce": math.inf}


@dataclass(frozen=True)
class Change:
    """Pixels of one region that were given another class. Ids are those that `reason` gives the input."""

    file: str
    region: int
    old_class: str
    new_class: str
    # Fewer pixels than the region has are a trim.
    pixels: int
    region_pixels: int
    # The mean probabilities of the two classes over the changed pixels, if the map has any.
    old_probability: float | None
    new_probability: float | None
    x: float
    y: float
    rule: str
    reason: str


@dataclass
class Repair:
    """What was done to all maps so far. Findings are counted by rule and severity, without accepted ones."""

    maps: int = 0
    regions: int = 0
    changes: list[Change] = field(default_factory=list)
    before: Counter[tuple[str, str]] = field(default_factory=Counter)
    after: Counter[tuple[str, str]] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Reason:
    """A conflict, with a pixel of each region that causes it."""

    conflict: Conflict
    anchors: Array


class _Draft:
    """One map on its way, with the reason for each changed pixel."""

    def __init__(self, original: LabelMap, findings: list[Finding]) -> None:
        self.original, self.findings = original, findings
        self.map = LabelMap(original.grid, original.labels.copy(), original.probabilities)
        self.reasons: list[_Reason] = []
        self.reason_at = np.zeros(original.labels.shape, np.int32)

    def paint(self, window: tuple[slice, slice], where: Array, label: int, conflict: Conflict, scene: Scene) -> None:
        self.map.labels[window][where], self.reason_at[window][where] = label, len(self.reasons)
        self.reasons.append(_Reason(conflict, scene.anchor[[row for row, _ in conflict.causes]]))


class Repairer:
    """`warnings` is one of ignore, weigh and enforce. With `whole_regions`, no region is trimmed."""

    def __init__(self, inspector: Inspector, warnings: str = "weigh", whole_regions: bool = False) -> None:
        if warnings not in _WARNING_PRICES:
            raise InputError(f"--warnings is '{warnings}'. Choose among {', '.join(_WARNING_PRICES)}.")
        self.inspector, self.may_trim = inspector, not whole_regions
        self.prices = {"violation": math.inf, "warning": _WARNING_PRICES[warnings]}
        self.result = Repair()

    def repaired(self, maps: Iterable[LabelMap]) -> Iterator[LabelMap]:
        """The maps in their order, each as the referee last saw it. `result` grows meanwhile."""
        for batch in in_batches(maps):
            yield from self._batch(batch)

    def _batch(self, maps: Sequence[LabelMap]) -> Iterator[LabelMap]:
        search, result = Search(self.inspector, maps, self.prices, self.may_trim).run(), self.result
        scene, drafts = search.first.scene, [_Draft(*pair) for pair in zip(maps, search.before, strict=True)]
        _apply(search, drafts)
        trimmed = {}
        for index, conflict, trim in search.trims():
            drafts[index].paint(trim.window, trim.strip, trim.label, conflict, scene)
            trimmed[index] = drafts[index]
        if again := list(trimmed.values()):
            _apply(Search(self.inspector, [draft.map for draft in again], self.prices, may_trim=False).run(), again)
        for draft, before, region_ids in zip(drafts, search.before, search.first.region_ids, strict=True):
            kept = draft if self._hard(draft.findings) <= self._hard(before) else _Draft(draft.original, before)
            result.before.update((finding.rule, finding.severity) for finding in before)
            result.after.update((finding.rule, finding.severity) for finding in kept.findings)
            result.changes += self._changes(kept, region_ids, scene)
            result.warnings += draft.original.warnings
            yield kept.map
        result.maps += len(maps)
        result.regions += scene.region_count
        verdict = search.first.verdict
        result.warnings = list(dict.fromkeys(result.warnings + verdict.warnings + _not_applied(verdict.accounts)))

    def _hard(self, findings: list[Finding]) -> int:
        return sum(self.prices.get(finding.severity) == math.inf for finding in findings)

    def _changes(self, draft: _Draft, region_ids: Array, scene: Scene) -> Iterator[Change]:
        old, names = draft.original, self.inspector.referee.legend.names
        rows, columns = np.nonzero(draft.map.labels != old.labels)
        keys = region_ids[rows, columns].astype(np.int64) * len(names) + draft.map.labels[rows, columns]
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, pixels in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            (region, label), at = divmod(key, len(names)), (rows[pixels], columns[pixels])
            inner = at[0][len(pixels) // 2], at[1][len(pixels) // 2]
            x, y = np.round(to_map(old.grid, inner[1] + 0.5, inner[0] + 0.5), 8).tolist()
            reason, classes = draft.reasons[draft.reason_at[inner]], (scene.label[region - 1], label)
            chances = [
                None if old.probabilities is None else round(float(old.probabilities[c][at].mean()), 4) for c in classes
            ]
            yield Change(
                old.grid.name,
                region + self.result.regions,
                names[classes[0]],
                names[label],
                len(pixels),
                int(scene.values[v.PIXEL_COUNT][region - 1]),
                chances[0],
                chances[1],
                x,
                y,
                reason.conflict.rule,
                self._in_words(reason, region_ids, scene),
            )

    def _in_words(self, reason: _Reason, region_ids: Array, scene: Scene) -> str:
        names, ids = self.inspector.referee.legend.names, region_ids[tuple(reason.anchors.T)].tolist()
        causes = [(region, label) for region, (_, label) in zip(ids, reason.conflict.causes, strict=True)]
        is_original = [scene.label[region - 1] == label for region, label in causes]
        first, *others = (
            f"r{region + self.result.regions} " + (f"({names[label]})" if is_so else f"as {names[label]}")
            for (region, label), is_so in zip(causes, is_original, strict=True)
        )
        company = f" with {', '.join(others)}" if others else ""
        return f"{first} {'broke' if all(is_original) else 'would break'} the rule{company}"


def _not_applied(accounts: list[Account]) -> list[str]:
    by_cause = defaultdict(list)
    for account in (account for account in accounts if account.never_fires):
        by_cause[account.never_fires.rstrip(".")].append(f"'{account.rule}'")
    return [f"{cause}. So repair did not apply {', '.join(rules)}." for cause, rules in by_cause.items()]


def _apply(search: Search, drafts: Sequence[_Draft]) -> None:
    scene = search.first.scene
    for row, conflict in search.reasons().items():
        index, (top, left, bottom, right) = scene.map_index[row], scene.bounds[row]
        window = slice(top, bottom), slice(left, right)
        drafts[index].paint(
            window, search.first.region_ids[index][window] == row + 1, search.labels[row], conflict, scene
        )
    for draft, findings in zip(drafts, search.after, strict=True):
        draft.findings = findings
