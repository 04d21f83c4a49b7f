"""A second look at undecided regions, whose open demands may still clash with each other.

A cut house that must touch a road and may touch only two regions is undecided on the first count and passes the
second. If it already touches two that are not roads, no map beyond the edge can save it. Only its ABox shows that.
"""

from collections import Counter, defaultdict

import numpy as np

from kgseg.kg.findings import Breach
from kgseg.kg.formulas import occurrences
from kgseg.kg.neighbourhoods import Neighbourhoods
from kgseg.kg.refinement import Refinement, alike
from kgseg.kg.rules import Rule
from kgseg.kg.scene import Array
from kgseg.kg.theory import Theory
from kgseg.kg.truth import Truth
from kgseg.ontology.conflicts import minimal_conflict
from kgseg.ontology.pellet import RefusalError, pellet

# Beyond these, regions stay undecided: an ABox costs Pellet a hundred times what a type does.
MAX_NEIGHBOURHOODS = 64
MAX_NEIGHBOURS = 24
_BATCH = 16


def hidden_breaches(refinement: Refinement, known: list[Breach]) -> list[Breach]:
    open_rules: dict[Rule, Array] = defaultdict(lambda: np.zeros(len(refinement.scene), np.int8))
    for case, rows in refinement.cases:
        for rule, reason in case.undecided.items():
            if not rule.axiom.is_core and any(c.rule is rule and c.is_constraint for c in case.group.clauses):
                open_rules[rule][rows] = reason
    if not open_rules:
        return []
    aboxes = Neighbourhoods(refinement, known)
    reasons = np.max(list(open_rules.values()), axis=0)
    for breach in known:
        reasons[breach.rows if breach.is_imposed else []] = 0
    rows, labels = np.flatnonzero(reasons), refinement.scene.label

    # Where a class's rules cannot interact, one region speaks for all that have the same rules open.
    suspects, samples = [], {}
    for members in (
        alike([labels[rows], *(column[rows] for column in open_rules.values())], len(rows)) if len(rows) else ()
    ):
        group = rows[members].tolist()
        if (
            (reasons[group[0]] >= Truth.OPEN_CLASS
            and reasons[group[0]] != Truth.NOT_MEASURED)
            or _interacts(refinement.theory, labels[group[0]])
        ):
            suspects += group
        else:
            samples[min(group[:50], key=lambda row: (len(aboxes.exempt.get(row, ())), len(aboxes.neighbours(row))))] = (
                group
            )
    for row in _inconsistent(aboxes, list(samples)[:MAX_NEIGHBOURHOODS]):
        suspects += samples[row]

    twins: dict[object, list[int]] = defaultdict(list)
    for row in suspects[: MAX_NEIGHBOURHOODS * 50]:
        if len(neighbours := aboxes.neighbours(row)) <= MAX_NEIGHBOURS:
            around = Counter((aboxes.profile(other), *roles) for other, roles in neighbours.items())
            twins[aboxes.profile(row), frozenset(around.items())].append(row)
    groups = {group[0]: group for group in sorted(twins.values(), key=len, reverse=True)[:MAX_NEIGHBOURHOODS]}
    found = []
    for row in _inconsistent(aboxes, list(groups)):
        for rule, with_rules in _broken_rules(aboxes, refinement.theory, row):
            together = "".join(f", together with: {other.name}" for other in with_rules)
            message = f"whatever was not seen, its neighbours cannot meet this{together}"
            group = groups[row]
            found.append(Breach(rule, np.array(group), [[] for _ in group], [message] * len(group)))
    return found


def _interacts(theory: Theory, label: int) -> bool:
    """Whether some rule of the class is conditional on another, or sets a limit that a demand could exceed."""
    for group in theory.groups(label):
        for clause in group.clauses:
            if clause.rule and not clause.rule.axiom.is_core:
                found = set(occurrences(clause.formula))
                limits = any(
                    s in theory.counts and theory.counts[s].least > 1 and not positive for s, positive in found
                )
                if limits or any(s in group.classes for s, _ in found) or len({positive for _, positive in found}) > 1:
                    return True
    return False


def _inconsistent(aboxes: Neighbourhoods, rows: list[int]) -> list[int]:
    """Those of the rows that clash even when spared the rules that they are already known to break."""
    if not rows:
        return []
    if len(rows) <= _BATCH:
        try:
            if pellet().is_consistent(aboxes.axioms(rows)):
                return []
        except RefusalError:
            return []
        if len(rows) == 1:
            return rows
    return _inconsistent(aboxes, rows[: len(rows) // 2]) + _inconsistent(aboxes, rows[len(rows) // 2 :])


def _broken_rules(aboxes: Neighbourhoods, theory: Theory, row: int) -> list[tuple[Rule, list[Rule]]]:
    """The row's own rules that clash. If it clashes when spared them all, the fault is a neighbour's."""
    own = [rule for rule in theory.book.rules if not rule.axiom.is_core and rule not in aboxes.exempt.get(row, ())]
    candidates, found = list(own), []

    def clashes(chosen: list[Rule]) -> bool:
        return not pellet().is_consistent(aboxes.axioms([row], spared=set(own) - set(chosen), guard_all=True))

    while clashes(candidates) and (conflict := minimal_conflict(candidates, clashes)):
        found.append((conflict[-1], conflict[:-1]))
        candidates.remove(conflict[-1])
    return found
