"""The account of every axiom: how many regions it checked, found broken and could not decide."""

from collections import defaultdict

import numpy as np

from kgseg.kg.dead_rules import why_dead
from kgseg.kg.findings import Breach
from kgseg.kg.formulas import substituted, symbols
from kgseg.kg.refinement import Refinement
from kgseg.kg.rules import Purpose, Rule
from kgseg.kg.scene import Array, Kind, Mask
from kgseg.kg.truth import Truth
from kgseg.kg.verdict import Account
from kgseg.ontology.manchester import render
from kgseg.ontology.model import signature


def owl_accounts(refinement: Refinement, breaches: list[Breach], members: dict[str, Array]) -> list[Account]:
    theory, scene = refinement.theory, refinement.scene
    named: dict[tuple[str, str], list[Rule]] = defaultdict(list)
    for rule in theory.book.rules:
        named[rule.name, rule.severity].append(rule)
    broken: dict[Rule, list[Array]] = defaultdict(list)
    for breach in breaches:
        broken[breach.rule].append(breach.rows)
    undecided: dict[Rule, list[tuple[Truth, Array]]] = defaultdict(list)
    for case, rows in refinement.cases:
        for rule, reason in case.undecided.items():
            undecided[rule].append((reason, rows))
    dead = why_dead(refinement.observer)

    accounts = []
    for (name, severity), rules in named.items():
        is_broken, reasons = np.zeros(len(scene), bool), np.zeros(len(scene), np.int8)
        for rule in rules:
            is_broken[np.concatenate([np.empty(0, int), *broken[rule]])] = True
            for reason, rows in undecided[rule]:
                reasons[rows] = reason
        is_checked = (
            is_broken | (reasons > 0) | np.any([_in_scope(rule, refinement, members) for rule in rules], axis=0)
        )
        if rules[0].axiom.is_core:
            is_checked &= is_broken | (scene.kind == Kind.REGION)
        why: dict[str, int] = defaultdict(int)
        for code, count in zip(
            *np.unique(reasons[is_checked & ~is_broken & (reasons > 0)], return_counts=True), strict=True
        ):
            why[Truth(code).reason] += int(count)
        if not is_checked[: scene.region_count].any() and rules[0].axiom.is_core:
            continue
        for rule in rules:
            if rule.axiom.expression[0] == "DLSafeRule" and rule.axiom.expression not in refinement.observer.bindings:
                why = {"it relates too many pairs of regions": int(is_checked.sum())}
        accounts.append(
            Account(
                rule=name,
                source="owl",
                severity=severity,
                file=rules[0].axiom.source,
                checked=int(is_checked.sum()),
                broken=int(is_broken.sum()),
                undecided=sum(why.values()),
                why_undecided=dict(why),
                never_fires=dead[rules[0]] if all(rule in dead for rule in rules) and not is_broken.any() else "",
                is_check=any(not r.axiom.is_core and _constrains(r, refinement) for r in rules),
            )
        )
    return accounts + _undecidable_accounts(refinement, members)


def _constrains(rule: Rule, refinement: Refinement) -> bool:
    groups = (group for label in refinement.rows for group in refinement.theory.groups(label))
    return rule.purpose == Purpose.CONSTRAINT or any(
        c.rule is rule and c.is_constraint for g in groups for c in g.clauses
    )


def _in_scope(rule: Rule, refinement: Refinement, members: dict[str, Array]) -> Mask:
    theory, scene = refinement.theory, refinement.scene
    scope = theory.symbols.formula(rule.scope)
    by_class = [
        theory.applies_to(rule, label) and substituted(scope, fixed) is not False
        for label, fixed in enumerate(theory.fixed)
    ]
    in_scope = np.array(by_class)[scene.label]
    for symbol in symbols(scope):
        is_member = np.zeros(len(scene), bool)
        is_member[members.get(theory.symbols.classes[symbol], [])] = True
        in_scope &= is_member
    return np.asarray(in_scope)


def _undecidable_accounts(refinement: Refinement, members: dict[str, Array]) -> list[Account]:
    accounts = []
    for axiom, reason in refinement.theory.book.undecidable:
        subject = axiom.expression[1] if axiom.expression[0] in ("SubClassOf", "HasKey") else None
        is_named = isinstance(subject, str) and signature(subject) <= members.keys()
        count = len(members[str(subject)]) if is_named else refinement.scene.region_count
        name = axiom.label or render(axiom.expression, refinement.theory.ontology)
        severity = axiom.severity or "violation"
        accounts.append(Account(name, "owl", severity, axiom.source, count, 0, count, {reason: count}, reason))
    return accounts
