"""A recheck of sampled regions on the reference meaning: one ABox each, with the axioms as they were written."""

from dataclasses import dataclass

import numpy as np

from kgseg.kg.reasoner.findings import Breach
from kgseg.kg.reasoner.judge import Hearing
from kgseg.kg.reasoner.neighbourhoods import Neighbourhoods, TooHardError, is_consistent
from kgseg.kg.reasoner.rules import Rule

SECONDS_PER_ABOX = 3.0
_CLASH, _NO_CLASH = "and Pellet on its ABox finds a clash", "and Pellet on its ABox finds no clash"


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
    return Verification(
        len(checked), len(checked & set(flagged)), list(dict.fromkeys(differences)), len(sample) - len(checked)
    )


def _differences(hearing: Hearing, row: int, caught: set[int]) -> list[str]:
    aboxes, broken = hearing.neighbourhoods, hearing.neighbourhoods.exempt.get(row, set())
    differences = []
    for breach in _own_breaches(hearing, row):
        rules = [breach.rule, *breach.with_rules]
        if not _clashes(aboxes.about(row, rules), row, broken.difference(rules)):
            differences.append(f"r{row + 1} was said to break '{breach.rule.name}', {_NO_CLASH}")
    if _has_other_clash(hearing, row, caught) == (row in caught):
        return differences
    if row in caught:
        return [*differences, f"r{row + 1} was said to be caught between its neighbours' rules, {_NO_CLASH}"]
    # A neighbour that can meet its rules in no way makes this ABox clash too.
    suspects = (other for other in aboxes.neighbours(row) if other not in caught and _is_undecided(hearing, other))
    clashing = (other for other in suspects if _has_other_clash(hearing, other, caught))
    if (culprit := row if _is_undecided(hearing, row) else next(clashing, None)) is None:
        return [*differences, f"r{row + 1} was said to break no other rule, {_CLASH}"]
    return [*differences, f"r{culprit + 1} was left undecided, {_CLASH}"]


def _has_other_clash(hearing: Hearing, row: int, caught: set[int]) -> bool:
    """Whether the row's ABox clashes even without the rules that it is said to break."""
    aboxes, parts = hearing.neighbourhoods, [hearing.neighbourhoods]
    # Of rules that clash only together the finding names one, so none of them counts as another clash.
    spared = aboxes.exempt.get(row, set()).union(*(breach.with_rules for breach in _own_breaches(hearing, row)))
    # The clash of a neighbour that is caught between others can show in this ABox too, through its rules.
    alone = row not in caught and not caught.isdisjoint(aboxes.neighbours(row))
    if aboxes.is_large and row not in caught:
        cases = hearing.refinement.cases_of(row)
        groups = ([c.rule for c in case.group.clauses if c.rule and not c.is_core] for case in cases)
        parts = [aboxes.about(row, rules) for rules in groups if rules]
    return any(_clashes(part, row, spared, alone) for part in parts)


def _clashes(aboxes: Neighbourhoods, row: int, spared: set[Rule], alone: bool = False) -> bool:
    if alone:
        return not is_consistent(aboxes.trial(row, spared, alone=True), SECONDS_PER_ABOX)
    abox = aboxes.terminology(aboxes.broken) + aboxes.assertions(row, aboxes.broken, spared)
    return not is_consistent(abox, SECONDS_PER_ABOX)


def _own_breaches(hearing: Hearing, row: int) -> list[Breach]:
    return [breach for breach in hearing.breaches if row in breach.rows and not breach.is_imposed]


def _is_undecided(hearing: Hearing, row: int) -> bool:
    return any(why[row] for rule, why in hearing.refinement.undecided.items() if not rule.axiom.is_core)
