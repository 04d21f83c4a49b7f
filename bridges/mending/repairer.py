"""Maps in, repaired maps out, with a reason for every change."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from kgseg.bridges.files.batches import in_batches
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.mending.drafts import Change, Draft
from kgseg.bridges.mending.search import Search
from kgseg.kg.verdict import Account, Finding
from kgseg.ontology.errors import InputError

# What leaving a warning costs, in log probability. Chosen on the validation images of DLRSD.
WARNING_PRICE = 80.0
_WARNING_PRICES = {"ignore": 0.0, "weigh": WARNING_PRICE, "enforce": math.inf}


@dataclass
class Repair:
    """What was done to all maps so far. Findings are counted by rule and severity, without accepted ones."""

    maps: int = 0
    regions: int = 0
    changes: list[Change] = field(default_factory=list)
    before: Counter[tuple[str, str]] = field(default_factory=Counter)
    after: Counter[tuple[str, str]] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    @property
    def violations(self) -> tuple[int, int]:
        """How many there were before, and how many are left."""
        keys = [key for key in self.before + self.after if key[1] == "violation"]
        return sum(self.before[key] for key in keys), sum(self.after[key] for key in keys)


class Repairer:
    """`warnings` is one of ignore, weigh and enforce. With `whole_regions`, no region is trimmed."""

    def __init__(self, inspector: Inspector, warnings: str = "weigh", whole_regions: bool = False) -> None:
        if warnings not in _WARNING_PRICES:
            raise InputError(f"--warnings is '{warnings}'. Choose among {', '.join(_WARNING_PRICES)}.")
        self.inspector, self.may_trim = inspector, not whole_regions
        price = _WARNING_PRICES[warnings]
        self.prices = {"violation": math.inf, "warning": price, "info": min(price, WARNING_PRICE)}
        self.result = Repair()

    def repaired(self, maps: Iterable[LabelMap]) -> Iterator[LabelMap]:
        """The maps in their order, each as the referee last saw it. `result` grows meanwhile."""
        for batch in in_batches(maps):
            yield from self._batch(batch)

    def _batch(self, maps: Sequence[LabelMap]) -> Iterator[LabelMap]:
        search, result = Search(self.inspector, maps, self.prices, self.may_trim).run(), self.result
        scene, drafts = search.first.scene, [Draft(*pair) for pair in zip(maps, search.before, strict=True)]
        _apply(search, drafts)
        trimmed = {}
        for index, conflict, trim in search.trims():
            drafts[index].paint(trim.window, trim.strip, trim.label, conflict, scene)
            trimmed[index] = drafts[index]
        # A strip is a new region, which may break rules of its own.
        if again := list(trimmed.values()):
            _apply(Search(self.inspector, [draft.map for draft in again], self.prices, may_trim=False).run(), again)
        for draft, before, region_ids in zip(drafts, search.before, search.first.region_ids, strict=True):
            kept = draft if self._hard(draft.findings) <= self._hard(before) else Draft(draft.original, before)
            result.before.update((finding.rule, finding.severity) for finding in before)
            result.after.update((finding.rule, finding.severity) for finding in kept.findings)
            result.changes += kept.changes(region_ids, scene, self.inspector.referee.legend.names, result.regions)
            result.warnings += draft.original.warnings
            yield kept.map
        result.maps += len(maps)
        result.regions += scene.region_count
        verdict = search.first.verdict
        result.warnings = list(dict.fromkeys(result.warnings + verdict.warnings + _not_applied(verdict.accounts)))

    def _hard(self, findings: list[Finding]) -> int:
        return sum(self.prices.get(finding.severity) == math.inf for finding in findings)


def _not_applied(accounts: list[Account]) -> list[str]:
    by_cause = defaultdict(list)
    for account in (account for account in accounts if account.never_fires):
        by_cause[account.never_fires.rstrip(".")].append(f"'{account.rule}'")
    return [f"{cause}. So repair did not apply {', '.join(rules)}." for cause, rules in by_cause.items()]


def _apply(search: Search, drafts: Sequence[Draft]) -> None:
    scene = search.first.scene
    for row, conflict in search.reasons().items():
        index, (top, left, bottom, right) = scene.map_index[row], scene.bounds[row]
        window = slice(top, bottom), slice(left, right)
        drafts[index].paint(
            window, search.first.region_ids[index][window] == row + 1, search.labels[row], conflict, scene
        )
    for draft, findings in zip(drafts, search.after, strict=True):
        draft.findings = findings
