"""A recheck of sampled regions on the reference meaning: one ABox each, with the axioms as they were written."""

from dataclasses import dataclass

import numpy as np

from kgseg.kg.judge import Hearing
from kgseg.kg.neighbourhoods import Neighbourhoods
from kgseg.kg.rules import Rule
from kgseg.ontology.pellet import pellet


@dataclass(frozen=True)
class Verification:
    checked: int
    inconsistent: int
    differences: list[str]


def verify(hearing: Hearing, sample_size: int, seed: int = 0) -> Verification:
    """A region's ABox must clash with each rule that it is said to break, and not once it is spared them all.

    Up to half of the sample is drawn from the regions with findings, which are otherwise too rare to meet.
    """
    scene, aboxes = hearing.refinement.scene, hearing.neighbourhoods
    caught = {int(row) for breach in hearing.breaches if breach.is_imposed for row in breach.rows}
    shuffled = np.random.default_rng(seed).permutation(scene.region_count).tolist()
    flagged = [row for row in shuffled if aboxes.exempt.get(row) or row in caught]
    sample = list(dict.fromkeys(flagged[: (sample_size + 1) // 2] + shuffled))[:sample_size]
    differences = []
    for row in sample:
        broken = sorted(aboxes.exempt.get(row, ()), key=lambda rule: rule.text)
        if _is_consistent(aboxes, row, set(broken)) == (row in caught):
            said = "to be caught between its neighbours' rules" if row in caught else "to break no other rule"
            differences.append(f"r{row + 1} was said {said}, and Pellet on its ABox disagrees")
        differences += [
            f"r{row + 1} was said to break '{rule.name}', and Pellet on its ABox finds no clash"
            for rule in broken
            if _is_consistent(aboxes, row, set(broken) - {rule})
        ]
    return Verification(len(sample), len(set(sample) & set(flagged)), differences)


def _is_consistent(aboxes: Neighbourhoods, row: int, spared: set[Rule]) -> bool:
    return pellet().is_consistent(aboxes.terminology(aboxes.broken) + aboxes.assertions(row, aboxes.broken, spared))
