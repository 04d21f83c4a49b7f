"""A second look at undecided regions, whose open demands may still clash with each other.

A cut house that must touch a road and may touch only two regions is undecided on the first count and passes the
second. If it already touches two that are not roads, no map beyond the edge can save it. Only its ABox shows that.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

import numpy as np

from kgseg.kg.reasoner.findings import Breach, same_for_all
from kgseg.kg.reasoner.neighbourhoods import Neighbourhoods, TooHardError, is_consistent
from kgseg.kg.reasoner.refinement import Refinement
from kgseg.kg.reasoner.rules import Rule
from kgseg.kg.reasoner.tight_spots import tight_spots
from kgseg.kg.scene import Mask
from kgseg.ontology.conflicts import minimal_conflict

# Beyond these, regions stay undecided: an ABox costs Pellet a hundred times what a type does.
MAX_NEIGHBOURHOODS = 32
MAX_NEIGHBOURS = 24
SECONDS_PER_ABOX = 1.0


def hidden_breaches(refinement: Refinement, known: list[Breach]) -> list[Breach]:
    """The clashes that only an ABox shows. The search ends at the first ABox that is too hard for Pellet."""
    if not len(suspects := tight_spots(refinement)):
        return []
    aboxes, found = Neighbourhoods(refinement, known), []
    caught = {row for breach in known if breach.is_imposed for row in breach.rows.tolist()}
    with suppress(TooHardError):
        for rows in _twins(aboxes, suspects.tolist()):
            part = aboxes.about(rows[0], _open_rules(refinement, rows[0]))
            if _clashes(part, rows[0], part.rules, alone=False):
                own = [_own_breach(conflict, rows) for conflict in _own_conflicts(part, rows[0])]
                found += own or ([] if rows[0] in caught else _imposed_breaches(refinement, rows))
    return found


def spared_rules(found: list[Breach], length: int) -> dict[Rule, Mask]:
    """For each rule that has a part in one of these clashes, the rows in which it does."""
    spared: dict[Rule, Mask] = defaultdict(lambda: np.zeros(length, bool))
    for breach in found:
        for rule in (breach.rule, *breach.with_rules):
            if rule.purpose == breach.rule.purpose:
                spared[rule][breach.rows] = True
    return dict(spared)


def _twins(aboxes: Neighbourhoods, rows: list[int]) -> list[list[int]]:
    """The rows in groups that have the same neighbourhood, the commonest first."""
    twins: dict[object, list[int]] = defaultdict(list)
    for row in rows[: MAX_NEIGHBOURHOODS * 100]:
        if len(neighbours := aboxes.neighbours(row)) <= MAX_NEIGHBOURS:
            around = Counter((aboxes.profile(other), *roles) for other, roles in neighbours.items())
            twins[aboxes.profile(row), frozenset(around.items())].append(row)
    return sorted(twins.values(), key=len, reverse=True)[:MAX_NEIGHBOURHOODS]


def _open_rules(refinement: Refinement, row: int) -> set[Rule]:
    cases = [case for case in refinement.cases_of(row) if any(truth.is_open for truth in case.observed.values())]
    return {clause.rule for case in cases for clause in case.kept if clause.rule}


def _clashes(aboxes: Neighbourhoods, row: int, binding: list[Rule], alone: bool) -> bool:
    spared = {rule for rule in aboxes.rules if rule not in binding and not rule.axiom.is_core}
    return not is_consistent(aboxes.trial(row, spared, alone), SECONDS_PER_ABOX)


def _own_conflicts(aboxes: Neighbourhoods, row: int) -> list[list[Rule]]:
    """Sets of the row's own rules that clash, the broken one last. There are none if the fault is its neighbours'."""
    # If its neighbours' rules clash on it anyway, its own are tried without theirs.
    clashes = partial(_clashes, aboxes, row, alone=_clashes(aboxes, row, [], alone=False))
    candidates = [rule for rule in aboxes.rules if not rule.axiom.is_core and rule not in aboxes.exempt.get(row, ())]
    conflicts = []
    while clashes(candidates) and (conflict := minimal_conflict(candidates, clashes)):
        conflicts.append(conflict)
        candidates.remove(conflict[-1])
    return conflicts


def _own_breach(conflict: list[Rule], rows: list[int]) -> Breach:
    *with_rules, rule = conflict
    message = "whatever was not seen, it cannot meet this"
    message += "".join(f", together with: {name}" for name in dict.fromkeys(other.name for other in with_rules))
    return Breach(rule, np.array(rows), partial(same_for_all, message), with_rules=tuple(with_rules))


def _imposed_breaches(refinement: Refinement, rows: list[int]) -> list[Breach]:
    demands = [clause.demand for case in refinement.cases_of(rows[0]) for clause in case.unmet if clause.demand]
    testimony = partial(same_for_all, "whatever was not seen, it cannot meet this and what its other neighbours demand")
    imposed = [rule for symbol in demands for rule, _ in refinement.imposing(symbol, np.array(rows[:1]))]
    return [Breach(rule, np.array(rows), testimony, is_imposed=True) for rule in imposed[-1:]]
