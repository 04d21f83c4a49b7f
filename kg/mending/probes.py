"""Whether a rule would still be broken after a change, asked of many small what-if scenes at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from kgseg.kg.geometry.geometries import GEOMETRY_TERMS
from kgseg.kg.graph import Graph
from kgseg.kg.grid import Grid
from kgseg.kg.mending.edits import patches, relabelled
from kgseg.kg.mending.labelling import Choice
from kgseg.kg.reasoner.judge import Judge
from kgseg.kg.scene import Array, Scene
from kgseg.kg.shacl.graph import shape_footprint
from kgseg.kg.shapes import Shapes
from kgseg.kg.validation import validate
from kgseg.kg.verdict import Finding

_PROBES_PER_SCENE = 1000


@dataclass(frozen=True)
class Probe:
    """Does the first of these rows have a part in breaking the rule, if only they are seen and the change is made?"""

    rule: str
    rows: Array
    change: Choice | None = None


@dataclass(frozen=True)
class Prober:
    judge: Judge
    shapes: Shapes
    grids: Sequence[Grid]
    scene: Scene

    def are_broken(self, probes: Sequence[Probe], labels: Array) -> list[bool]:
        """An answer for each probe, with the regions in these classes. What lies beyond a probe is open."""
        cuts = [*range(0, len(probes), _PROBES_PER_SCENE), len(probes)]
        return [answer for start, stop in pairwise(cuts) for answer in self._answers(probes[start:stop], labels)]

    @cached_property
    def _shapes_tried(self) -> set[str]:
        """A what-if scene has no geometry, so shapes that read any are left to the check on pixels."""
        statements = [statement for root in self.shapes.roots for statement in self.shapes.graph.whole(root)]
        reads_geometry = any(map(shape_footprint(statements).has, GEOMETRY_TERMS))
        return set() if reads_geometry else {shape.name for shape in self.shapes.shapes.values()}

    def _answers(self, probes: Sequence[Probe], labels: Array) -> list[bool]:
        is_seen = np.zeros(len(self.scene), bool)
        is_seen[np.concatenate([probe.rows for probe in probes])] = True
        # Each copy costs as much as the scene that it is taken from, so that is made small first.
        small, (in_small,) = patches(self.scene, [is_seen])
        masks = np.zeros((len(probes), len(small)), bool)
        for mask, probe in zip(masks, probes, strict=True):
            mask[in_small[probe.rows]] = True
        copies, lookups = patches(small, list(masks))
        label = copies.label.copy()
        for probe, lookup in zip(probes, lookups, strict=True):
            regions = probe.rows[probe.rows < len(labels)]
            label[lookup[in_small[regions]]] = labels[regions]
            if probe.change:
                label[changed := lookup[in_small[probe.change[0]]]] = probe.change[1]
                # Swallowing a cut neighbour would only hide the breach.
                copies.is_cut[changed] &= probe.change[1] != labels[probe.rows[0]]
        trial, merged = relabelled(copies, np.arange(len(copies)), label)
        findings = self._findings(trial, {probe.rule for probe in probes})
        broken = {(finding.rule, party - 1) for finding in findings for party in (finding.region, *finding.others)}
        return [
            (probe.rule, merged[lookup[in_small[probe.rows[0]]]]) in broken
            for probe, lookup in zip(probes, lookups, strict=True)
        ]

    def _findings(self, trial: Scene, rules: set[str]) -> list[Finding]:
        verdict = self.judge.judge(trial)
        if rules.isdisjoint(self._shapes_tried):
            return verdict.findings
        graph = Graph(self.grids, trial, self.judge.ontology, verdict, lambda _: np.zeros((0, 0), np.int32))
        return verdict.findings + validate(graph, self.shapes).findings
