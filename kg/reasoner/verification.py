"""A recheck of sampled regions on the reference meaning: one ABox each, with the axioms as they were written."""

from dataclasses import dataclass

import numpy as np

from kgseg.kg.reasoner.judge import Hearing
from kgseg.kg.reasoner.neighbourhoods import TooHardError, is_consistent
from kgseg.kg.reasoner.rules import Rule

SECONDS_PER_ABOX = 3.0


@dataclass(frozen=True)
class Verification:
    checked: int
    inconsistent: int
    differences: list[str]
    # Sampled regions that are not among those checked, since Pellet ran out of time on their ABoxes.
    too_hard: int = 0


def verify(hearing: Hearing, sample_size: int, seed: int = 0) -> Verification:
    """A region's ABox must clash with each rule that it is said to break, and not once it is spared them all.

    Up to half of the sample is drawn from the regions with findings, which are otherwise too rare to meet.
    """
    scene, aboxes = hearing.refinement.scene, hearing.neighbourhoods
    caught = {int(row) for breach in hearing.breaches if breach.is_imposed for row in breach.rows}
    shuffled = np.random.default_rng(seed).permutation(scene.region_count).tolist()
    flagged = [row for row in shuffled if aboxes.exempt.get(row) or row in caught]
    sample = list(dict.fromkeys(flagged[: (sample_size + 1) // 2] + shuffled))[:sample_size]
    checked, differences = set(), []
    for row in sample:
        try:
            differences += _differences(hearing, row, caught)
        except TooHardError:
            continue
        checked.add(row)
    return Verification(len(checked), len(checked & set(flagged)), differences, len(sample) - len(checked))


def _differences(hearing: Hearing, row: int, caught: set[int]) -> list[str]:
    aboxes, broken = hearing.neighbourhoods, hearing.neighbourhoods.exempt.get(row, set())
    is_caught = row in caught
    # The clash of a neighbour that is caught between others can show in this ABox too, through its rules.
    alone = not is_caught and not caught.isdisjoint(aboxes.neighbours(row))

    def clashes(rules: list[Rule] | None, spared: set[Rule], alone: bool = False) -> bool:
        part = aboxes if rules is None else aboxes.about(row, rules)
        if alone:
            return not is_consistent(part.trial(row, spared, alone=True), SECONDS_PER_ABOX)
        abox = part.terminology(part.broken) + part.assertions(row, part.broken, spared)
        return not is_consistent(abox, SECONDS_PER_ABOX)

    own = [breach for breach in hearing.breaches if row in breach.rows and not breach.is_imposed]
    differences = [
        f"r{row + 1} was said to break '{breach.rule.name}', and Pellet on its ABox finds no clash"
        for breach in own
        if not clashes([breach.rule, *breach.with_rules], broken - {breach.rule, *breach.with_rules})
    ]
    # Of rules that clash only together the finding names one, so none of them counts as another clash.
    broken = broken.union(*(breach.with_rules for breach in own))
    if aboxes.is_large and not is_caught:
        cases = hearing.refinement.cases_of(row)
        groups = [[c.rule for c in case.group.clauses if c.rule and not c.is_core] for case in cases]
        has_other_clash = any(clashes(rules, broken, alone) for rules in groups if rules)
    else:
        has_other_clash = clashes(None, broken, alone)
    if has_other_clash != is_caught:
        if is_caught:
            said = "was said to be caught between its neighbours' rules, and Pellet on its ABox finds no clash"
        elif any(why[row] for rule, why in hearing.refinement.undecided.items() if not rule.axiom.is_core):
            said = "was left undecided, and Pellet on its ABox finds a clash"
        else:
            said = "was said to break no other rule, and Pellet on its ABox finds a clash"
        differences.append(f"r{row + 1} {said}")
    return differences
