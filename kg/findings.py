"""From the clashes of types to a finding for each region and broken rule."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kgseg.kg.cases import Clash
from kgseg.kg.evidence import Evidence, partners
from kgseg.kg.refinement import Refinement
from kgseg.kg.restrictions import Imposed
from kgseg.kg.rules import Rule
from kgseg.kg.scene import Array, Kind, Scene
from kgseg.kg.verdict import Finding


@dataclass(frozen=True)
class Breach:
    """Rows that break one rule in the same way."""

    rule: Rule
    rows: Array
    # For each row, the other rows involved, and what was observed.
    others: list[list[int]]
    messages: list[str]
    # True if the rule is a neighbour's: the row is caught between the demands of two.
    is_imposed: bool = False


def breaches(refinement: Refinement) -> list[Breach]:
    evidence = Evidence(refinement.observer)
    found = []
    for case, case_rows in refinement.cases:
        for clash in case.clashes:
            for rule, rows in _broken_rules(refinement, evidence, clash, case_rows):
                involved = [evidence.involved(symbol, rows) for symbol in clash.observations]
                phrases = [evidence.phrases(symbol, rows) for symbol in clash.observations]
                others = [sorted({row for each in involved for row in each[i]}) for i in range(len(rows))]
                messages = [" and ".join(dict.fromkeys(each[i] for each in phrases)) for i in range(len(rows))]
                messages = [message or "its class alone breaks the rule" for message in messages]
                found.append(Breach(rule, rows, others, messages, clash.clauses[-1].rule is None))
    return found


def as_findings(found: list[Breach], scene: Scene, class_names: list[str]) -> list[Finding]:
    """One finding for each region and rule name. What a layer feature or a contact breaks is told at its regions."""
    merged: dict[tuple[int, str, str], tuple[list[int], list[str]]] = {}
    owner, partner = partners(scene)
    for breach in found:
        name, severity, kind = breach.rule.name, breach.rule.severity, scene.kind[breach.rows[0]]
        for row, others, message in zip(breach.rows.tolist(), breach.others, breach.messages, strict=True):
            told = [(row, others, message)]
            if kind == Kind.CONTACT:
                told = [(int(owner[row]), [int(partner[row])], f"its contact with r{partner[row] + 1} {message}")]
            elif kind != Kind.REGION and (regions := [other for other in others if other < scene.region_count]):
                told = [(region, [row], f"meets r{row + 1} ({class_names[scene.label[row]]})") for region in regions]
            for at, involved, words in told:
                all_involved, all_words = merged.setdefault((at, name, severity), ([], []))
                all_involved += involved
                all_words.append(words)
    return [
        Finding(row + 1, "owl", severity, name, tuple(o + 1 for o in sorted(set(others))), row + 1, _joined(words))
        for (row, name, severity), (others, words) in sorted(merged.items())
    ]


def _joined(messages: list[str]) -> str:
    return messages[0] if len(messages) == 1 else "; ".join(dict.fromkeys(messages))


def _broken_rules(
    refinement: Refinement, evidence: Evidence, clash: Clash, rows: Array
) -> Iterator[tuple[Rule, Array]]:
    if rule := clash.clauses[-1].rule:
        yield rule, rows
        return
    restrictions = refinement.theory.symbols.restrictions
    symbol, imposed = next((s, r) for s in reversed(clash.observations) if isinstance(r := restrictions[s], Imposed))
    neighbours = [involved[:1] for involved in evidence.involved(symbol, rows)]
    left = np.ones(len(rows), bool)
    for rule, demanding in refinement.demands[imposed.count]:
        chosen = left & np.array([not first or first[0] in demanding for first in neighbours])
        if chosen.any():
            left &= ~chosen
            yield rule, rows[chosen]
