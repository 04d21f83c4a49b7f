"""The fewest axioms from which Pellet draws a conclusion about a region, found on that region's own ABox."""

from dataclasses import dataclass

from kgseg.kg.judge import Hearing
from kgseg.kg.rules import Rule
from kgseg.ontology import vocabulary as v
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Expression
from kgseg.ontology.pellet import pellet


@dataclass(frozen=True)
class Reason:
    """An axiom in Manchester syntax, and the file that states it."""

    axiom: str
    file: str


def why_broken(hearing: Hearing, row: int, rule: Rule) -> list[Reason]:
    own = Reason(rule.text, rule.axiom.source)
    reasons = _justification(hearing, row, hearing.neighbourhoods.exempt.get(row, set()) - {rule}, [])
    return [own, *(reason for reason in reasons if reason != own)]


def why_member(hearing: Hearing, row: int, class_iri: str) -> list[Reason]:
    denial = ("ClassAssertion", ("ObjectComplementOf", class_iri), f"{v.RUN}r{row + 1}")
    return _justification(hearing, row, hearing.neighbourhoods.exempt.get(row, set()), [denial])


def _justification(hearing: Hearing, row: int, spared: set[Rule], supposed: list[Expression]) -> list[Reason]:
    aboxes, theory = hearing.neighbourhoods, hearing.refinement.theory
    known = {
        axiom.expression: Reason(render(axiom.expression, theory.ontology), axiom.source)
        for axiom in theory.ontology.axioms
    }
    known |= {("SubClassOf", r.sub, r.sup): Reason(r.text, r.axiom.source) for r in theory.book.taxonomy}
    known |= {aboxes.rule_axiom(r, r in aboxes.broken): Reason(r.text, r.axiom.source) for r in theory.book.rules}
    facts = _as_observed(aboxes.assertions(row, aboxes.broken, spared), hearing) + supposed
    # Axioms that someone wrote come first, and so are preferred to what the legend implies.
    axioms = sorted(aboxes.terminology(aboxes.broken), key=lambda axiom: axiom not in known)
    if pellet().is_consistent(axioms + facts):
        return []
    found = [axioms[position] for position in pellet().justify(axioms, facts)]
    return list(dict.fromkeys(known.get(axiom) or Reason(_implied(axiom, hearing), "the legend") for axiom in found))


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
