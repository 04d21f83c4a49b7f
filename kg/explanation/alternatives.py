"""Which other classes a region could have without breaking an axiom."""

from collections import defaultdict

import numpy as np

from kgseg.kg.explanation.evidence import partners
from kgseg.kg.mending.edits import patches, relabelled, within
from kgseg.kg.reasoner.judge import Hearing, Judge
from kgseg.kg.reasoner.rules import Rule
from kgseg.kg.scene import Scene

# A neighbour's rule can look at its own neighbours, so they must be there too.
_HOPS = 2


def fitting_labels(judge: Judge, scene: Scene, hearing: Hearing, row: int) -> list[int]:
    """The legend classes under which neither the region nor a neighbour is in a clash that it has a part in."""
    labels = [label for label in range(scene.legend_size) if label != scene.label[row]]
    if not labels:
        return []
    copies, lookups = patches(scene, [within(scene, np.array([row]), _HOPS)] * len(labels))
    trial, merged = relabelled(copies, np.array([lookup[row] for lookup in lookups]), np.array(labels))
    before, after = _clashes(hearing), _clashes(judge.hear(trial, with_case_splits=False))
    neighbours = [other for other in np.flatnonzero(within(scene, np.array([row]), 1)).tolist() if other != row]
    fitting = []
    for label, lookup in zip(labels, lookups, strict=True):
        now = np.where(lookup >= 0, merged[lookup], -1).tolist()
        # The clashes that were there without the region, in the trial's rows.
        standing = {
            (now[other], rule, now[party]) for other in neighbours for rule, party in before[other] if party != row
        }
        clashes = {(now[old], rule, party) for old in (row, *neighbours) for rule, party in after[now[old]]}
        if clashes <= standing:
            fitting.append(label)
    return fitting


def _clashes(hearing: Hearing) -> dict[int, set[tuple[Rule, int]]]:
    """For each row, the rules that it breaks, with each other party or else itself."""
    found: dict[int, set[tuple[Rule, int]]] = defaultdict(set)
    owner, partner = partners(hearing.refinement.scene)
    for breach in hearing.breaches:
        if breach.rule.severity != "info":
            for row, others in zip(breach.rows.tolist(), breach.others, strict=True):
                found[int(owner[row])] |= {(breach.rule, party) for party in others or [int(partner[row])]}
    return found
