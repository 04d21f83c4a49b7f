"""The account of every axiom: how many regions it checked, found broken and could not decide."""

from collections import Counter, defaultdict

import numpy as np

from kgseg.kg.reasoner.dead_rules import why_dead
from kgseg.kg.reasoner.findings import Breach
from kgseg.kg.reasoner.formulas import substituted, symbols
from kgseg.kg.reasoner.refinement import Refinement, mask_of
from kgseg.kg.reasoner.rules import Rule
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Array, Kind, Mask
from kgseg.kg.verdict import Account
from kgseg.ontology.manchester import render
from kgseg.ontology.model import signature


def owl_accounts(refinement: Refinement, breaches: list[Breach], members: dict[str, Array]) -> list[Account]:
    """One account for each rule name. The core's rules are left out where they are about no region."""
    named: dict[tuple[str, str], list[Rule]] = defaultdict(list)
    for rule in refinement.theory.book.rules:
        named[rule.name, rule.severity].append(rule)
    broken: dict[Rule, Mask] = defaultdict(lambda: np.zeros(len(refinement.scene), bool))
    for breach in breaches:
        broken[breach.rule][breach.rows] = True
    dead = why_dead(refinement.observer)
    accounts = [_account(rules, refinement, broken, members, dead) for rules in named.values()]
    return [account for account in accounts if account] + _undecidable_accounts(refinement, members)


def _account(
    rules: list[Rule],
    refinement: Refinement,
    broken: dict[Rule, Mask],
    members: dict[str, Array],
    dead: dict[Rule, str],
) -> Account | None:
    scene, first = refinement.scene, rules[0]
    is_broken = np.any([broken[rule] for rule in rules], axis=0)
    reasons = np.max([refinement.undecided.get(rule, np.zeros(len(scene), np.int8)) for rule in rules], axis=0)
    is_checked = np.any([is_broken, reasons > 0, *(_in_scope(rule, refinement, members) for rule in rules)], axis=0)
    if first.axiom.is_core:
        is_checked &= is_broken | (scene.kind == Kind.REGION)
        if not is_checked[: scene.region_count].any():
            return None
    why: Counter[str] = Counter()
    for code, count in enumerate(np.bincount(reasons[is_checked & ~is_broken]).tolist()):
        if code and count:
            terms = (iri for rule in rules for iri in rule.terms) if code == Truth.NOT_MEASURED else ()
            why[refinement.observer.why_unmeasured(terms) or Truth(code).reason] += count
    if first.axiom in refinement.theory.book.swrl and first.axiom.expression not in refinement.observer.bindings:
        why = Counter({"it relates too many pairs of regions": int(is_checked.sum())})
    return Account(
        rule=first.name,
        source="owl",
        severity=first.severity,
        file=first.axiom.source,
        checked=int(is_checked.sum()),
        broken=int(is_broken.sum()),
        undecided=why.total(),
        why_undecided=dict(why),
        never_fires=dead[first] if all(rule in dead for rule in rules) and not is_broken.any() else "",
        is_check=any(not rule.axiom.is_core and refinement.theory.constrains(rule, refinement.rows) for rule in rules),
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
        in_scope &= mask_of(members.get(theory.symbols.classes[symbol], np.empty(0, int)), len(scene))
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
