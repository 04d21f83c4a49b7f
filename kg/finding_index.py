"""A run's findings, worst first, with quick ways to pick among hundreds of thousands of them."""

from collections.abc import Collection
from typing import Any

import numpy as np

from kgseg.kg.overview import described
from kgseg.kg.ranking import chances, ranked
from kgseg.kg.run import Run
from kgseg.kg.scene import Array
from kgseg.kg.verdict import Finding
from kgseg.ontology.vocabulary import SEVERITIES


class FindingIndex:
    """A finding is named by its position in the ranking."""

    def __init__(self, run: Run) -> None:
        self._run, self._chances, self._findings = run, chances(run), ranked(run)
        columns = [(f.region, f.blame, -1 if f.accepted else SEVERITIES.index(f.severity)) for f in self._findings]
        self._regions, self._blames, self._grades = np.array(columns, int).reshape(-1, 3).T
        self._rules = np.array([finding.rule for finding in self._findings], object)
        pairs = [(position, other) for position, f in enumerate(self._findings) for other in f.others]
        self._owners, self._others = np.array(pairs, int).reshape(-1, 2).T

    def all(self) -> Array:
        return np.arange(len(self._findings))

    def of_rule(self, rule: str) -> Array:
        return np.flatnonzero(self._rules == rule)

    def among(self, findings: Collection[Finding]) -> Array:
        wanted = set(findings)
        return np.flatnonzero([finding in wanted for finding in self._findings])

    def of_region(self, region: int) -> Array:
        return np.flatnonzero(self._regions == region)

    def with_party(self, region: int) -> Array:
        """The findings of other regions in which this one has a part; first those that blame it."""
        positions = np.setdiff1d(self._owners[self._others == region], self.of_region(region))
        return np.asarray(positions[np.argsort(self._blames[positions] != region, kind="stable")])

    def involved_with(self, region: int) -> list[int]:
        """The other parties to its findings, and the regions in whose findings it has a part."""
        others = self._others[self._regions[self._owners] == region]
        return sorted({*others.tolist(), *self._regions[self.with_party(region)].tolist()} - {region})

    def blamed(self, positions: Array) -> dict[str, list[int]]:
        """The ids that these findings blame, by severity. Accepted findings blame nobody."""
        blames, grades = self._blames[positions], self._grades[positions]
        return {severity: np.unique(blames[grades == grade]).tolist() for grade, severity in enumerate(SEVERITIES)}

    def described(self, positions: Array) -> list[dict[str, Any]]:
        return [described(self._run, self._findings[position], self._chances) for position in positions.tolist()]
