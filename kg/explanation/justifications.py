"""The fewest axioms from which Pellet draws a conclusion about a region, found on that region's own ABox."""

from dataclasses import dataclass

from kgseg.kg.reasoner.findings import Breach
from kgseg.kg.reasoner.judge import Hearing
from kgseg.kg.reasoner.rules import Rule
from kgseg.kg.reasoner.verification import SECONDS_PER_ABOX
from kgseg.kg.triples import iri_of
from kgseg.ontology import vocabulary as v
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Expression
from kgseg.ontology.pellet import RefusalError, pellet


@dataclass(frozen=True)
class Reason:
    """An axiom in Manchester syntax, and the file that states it."""

    axiom: str
    file: str


def why_broken(hearing: Hearing, row: int, breach: Breach) -> list[Reason]:
    rules = [breach.rule, *breach.with_rules]
    reasons = _justification(hearing, row, rules, [])
    return list(dict.fromkeys([_reason(breach.rule), *(reasons or map(_reason, rules))]))


def why_member(hearing: Hearing, row: int, class_iri: str, rules: list[Rule]) -> list[Reason]:
    """`rules` are those from which the class was inferred for the region's type."""
    denial = ("ClassAssertion", ("ObjectComplementOf", class_iri), iri_of(row))
    return list(dict.fromkeys(_justification(hearing, row, rules, [denial]) or map(_reason, rules)))


def _justification(hearing: Hearing, row: int, rules: list[Rule], supposed: list[Expression]) -> list[Reason]:
    """Empty if the ABox is too hard or leaves the rules out, as it does the core's definitions."""
    aboxes, theory = hearing.neighbourhoods.about(row, rules), hearing.refinement.theory
    spared = aboxes.exempt.get(row, set()) - set(rules)
    known = {
        axiom.expression: Reason(render(axiom.expression, theory.ontology), axiom.source)
        for axiom in theory.ontology.axioms
    }
    for rule in theory.book.taxonomy:
        # Of many disjoint classes, only the two that matter are named.
        is_pair = rule.axiom.expression[0] == "DisjointClasses"
        text = render(("DisjointClasses", rule.sub, rule.sup[1]), theory.ontology) if is_pair else rule.text
        known["SubClassOf", rule.sub, rule.sup] = Reason(text, rule.axiom.source)
    known |= {aboxes.rule_axiom(r, r in aboxes.broken): _reason(r) for r in aboxes.rules}
    facts = _as_observed(aboxes.assertions(row, aboxes.broken, spared), hearing) + supposed
    # Axioms that someone wrote come first, and so are preferred to what the legend implies.
    axioms = sorted(aboxes.terminology(aboxes.broken), key=lambda axiom: axiom not in known)
    try:
        found = [axioms[position] for position in pellet().justify(axioms, facts, SECONDS_PER_ABOX)]
    except RefusalError:
        return []
    return list(dict.fromkeys(known.get(axiom) or Reason(_implied(axiom, hearing), "the legend") for axiom in found))


def _reason(rule: Rule) -> Reason:
    return Reason(rule.text, rule.axiom.source)


def _as_observed(facts: list[Expression], hearing: Hearing) -> list[Expression]:
    """The facts without those that follow from a contact, so that the subproperty shows among the reasons."""
    wider = {name for name, _ in hearing.refinement.observer.relations.roles.above((v.EC, False))} - {v.EC}
    contacts = {frozenset(fact[2:]) for fact in facts if fact[:2] == ("ObjectPropertyAssertion", v.EC)}
    return [
        fact
        for fact in facts
        if not (fact[0] == "ObjectPropertyAssertion" and fact[1] in wider and frozenset(fact[2:]) in contacts)
    ]


def _implied(axiom: Expression, hearing: Hearing) -> str:
    if axiom[0] == "DisjointClasses" and len(axiom) > 3:
        return "The legend's classes are disjoint"
    return render(axiom, hearing.refinement.theory.ontology)
