"""From the clashes of types to a finding for each region and broken rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from kgseg.kg.explanation.evidence import Evidence, partners
from kgseg.kg.reasoner.cases import Clash
from kgseg.kg.reasoner.refinement import Refinement
from kgseg.kg.reasoner.rules import Rule
from kgseg.kg.scene import Array, Kind, Scene
from kgseg.kg.verdict import Finding

# For each row, the other rows involved, and what was observed.
Testimony: TypeAlias = tuple[list[list[int]], list[str]]


@dataclass(frozen=True)
class Breach:
    """Rows that break one rule in the same way."""

    rule: Rule
    rows: Array
    # About any of those rows. It is put into words only when asked for, which takes longer than finding the breach.
    testimony: Callable[[Array], Testimony]
    # True if the rule is a neighbour's: the row is caught between the demands of two.
    is_imposed: bool = False
    # The rules that clash together with it.
    with_rules: tuple[Rule, ...] = ()


def breaches(refinement: Refinement) -> list[Breach]:
    evidence = Evidence(refinement.observer)
    found = []
    for case, case_rows in refinement.cases:
        for clash in case.clashes:
            for rule, rows in _broken_rules(refinement, clash, case_rows):
                testimony = partial(_testimony, evidence, clash.observations)
                with_rules = tuple(c.rule for c in clash.clauses[:-1] if c.rule and not c.is_core)
                found.append(Breach(rule, rows, testimony, clash.clauses[-1].rule is None, with_rules))
    return found


def as_findings(found: list[Breach], scene: Scene, class_names: list[str]) -> list[Finding]:
    """One finding for each region and rule name. What a layer feature or a contact breaks is told at its regions."""
    merged: dict[tuple[int, str, str], Finding] = {}
    for breach in found:
        name, severity = breach.rule.name, breach.rule.severity
        for row, others, message in _told_at_regions(breach, scene, class_names):
            ids = tuple([other + 1 for other in others])
            if earlier := merged.get((row, name, severity)):
                ids = tuple(sorted({*earlier.others, *ids}))
                message = "; ".join(dict.fromkeys([*earlier.message.split("; "), message]))
            merged[row, name, severity] = Finding(row + 1, "owl", severity, name, ids, row + 1, message)
    return [merged[key] for key in sorted(merged)]


def _told_at_regions(breach: Breach, scene: Scene, class_names: list[str]) -> Iterator[tuple[int, list[int], str]]:
    testimony = zip(breach.rows.tolist(), *breach.testimony(breach.rows), strict=True)
    kind = scene.kind[breach.rows[0]]
    if kind == Kind.REGION:
        yield from testimony
        return
    owner, partner = partners(scene)
    for row, others, message in testimony:
        if kind == Kind.CONTACT:
            yield int(owner[row]), [int(partner[row])], f"its contact with r{partner[row] + 1} {message}"
        elif regions := [other for other in others if other < scene.region_count]:
            yield from ((region, [row], f"meets r{row + 1} ({class_names[scene.label[row]]})") for region in regions)
        else:
            yield row, others, message


def same_for_all(message: str, rows: Array) -> Testimony:
    """A testimony that involves nobody else."""
    return [[]] * len(rows), [message] * len(rows)


def _testimony(evidence: Evidence, observations: list[str], rows: Array) -> Testimony:
    if not observations:
        return same_for_all("its class alone breaks the rule", rows)
    involved = [evidence.involved(symbol, rows) for symbol in observations]
    phrases = [evidence.phrases(symbol, rows, each) for symbol, each in zip(observations, involved, strict=True)]
    if len(observations) == 1:
        return involved[0], phrases[0]
    others = [sorted(set().union(*each)) for each in zip(*involved, strict=True)]
    return others, [" and ".join(dict.fromkeys(each)) for each in zip(*phrases, strict=True)]


def _broken_rules(refinement: Refinement, clash: Clash, rows: Array) -> list[tuple[Rule, Array]]:
    broken = clash.clauses[-1]
    return [(broken.rule, rows)] if broken.rule else list(refinement.imposing(broken.demand, rows))
