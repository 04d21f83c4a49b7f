"""Which other classes a region could have without breaking an axiom."""

from collections import defaultdict

import numpy as np

from kgseg.kg.explanation.evidence import partners
from kgseg.kg.mending.edits import patches, relabelled, within
from kgseg.kg.reasoner.judge import Hearing, Judge
from kgseg.kg.reasoner.rules import Rule
from kgseg.kg.scene import Array, Scene

# A neighbour's rule can look at its own neighbours, so they must be there too.
_HOPS = 2


def fitting_labels(judge: Judge, scene: Scene, hearing: Hearing, row: int) -> list[int]:
    """The legend classes under which neither the region nor a neighbour is in a clash that it has a part in."""
    labels = [label for label in range(scene.legend_size) if label != scene.label[row]]
    if not labels:
        return []
    surroundings, (within_patch,) = patches(scene, [within(scene, np.array([row]), _HOPS)])
    copies, lookups = patches(surroundings, [np.ones(len(surroundings), bool)] * len(labels))
    relabelled_rows = np.array([lookup[within_patch[row]] for lookup in lookups])
    trial, merged = relabelled(copies, relabelled_rows, np.array(labels))
    neighbours = [other for other in np.flatnonzero(within(scene, np.array([row]), 1)).tolist() if other != row]
    before = _clashes(hearing, np.array(neighbours))
    after = _clashes(judge.hear(trial, with_case_splits=False), np.arange(len(trial)))
    fitting = []
    for label, lookup in zip(labels, lookups, strict=True):
        now = np.where(within_patch >= 0, merged[lookup][within_patch], -1)
        # The clashes that were there without the region, in the trial's rows.
        standing = {
            (now[other], rule, now[party]) for other in neighbours for rule, party in before[other] if party != row
        }
        clashes = {(now[old], rule, party) for old in (row, *neighbours) for rule, party in after[now[old]]}
        if clashes <= standing:
            fitting.append(label)
    return fitting


def _clashes(hearing: Hearing, owners: Array) -> dict[int, set[tuple[Rule, int]]]:
    """For each of these rows, the rules that it breaks, with each other party or else itself."""
    found: dict[int, set[tuple[Rule, int]]] = defaultdict(set)
    owner, partner = partners(hearing.refinement.scene)
    for breach in hearing.breaches:
        if breach.rule.severity != "info" and len(rows := breach.rows[np.isin(owner[breach.rows], owners)]):
            for row, others in zip(rows.tolist(), breach.testimony(rows)[0], strict=True):
                found[int(owner[row])] |= {(breach.rule, party) for party in others or [int(partner[row])]}
    return found
