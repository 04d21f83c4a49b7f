"""Whether any ontology is consistent, has unsatisfiable classes, and stays within OWL 2 DL."""

import re
from dataclasses import dataclass, field

from kgseg.ontology import vocabulary as v
from kgseg.ontology.functional import write
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Expression, Ontology, local_name, signature
from kgseg.ontology.pellet import pellet
from kgseg.ontology.profile import counted_chain, decidable_axioms, has_text_facet, is_chain, without_chains
from kgseg.ontology.roles import Roles

_WITNESS = "urn:kgseg:witness"


@dataclass(frozen=True)
class Problem:
    kind: str  # inconsistent, unsatisfiable, profile, spelling or shapes
    severity: str  # error or warning
    message: str
    term: str = ""
    # The root axioms, each with its file.
    axioms: list[tuple[str, str]] = field(default_factory=list)


def logical_problems(ontology: Ontology) -> list[Problem]:
    """Inconsistency, or else each unsatisfiable class, with a minimal set of axioms for those at the root."""
    axioms = _tractable(ontology)
    files = {axiom.expression: axiom.source for axiom in ontology.axioms}

    def shown(clash: list[Expression]) -> list[tuple[str, str]]:
        return [(render(axiom, ontology), files[axiom]) for axiom in clash]

    if not pellet().is_consistent(axioms):
        clash = [axioms[position] for position in pellet().justify(axioms)]
        return [Problem("inconsistent", "error", "The ontology is inconsistent", axioms=shown(clash))]
    unsatisfiable = _unsatisfiable(axioms, ontology)
    clashes: dict[str, list[Expression]] = {}
    causes: dict[str, str] = {}
    for name in unsatisfiable:
        parents = [axiom[2] for axiom in axioms if axiom[:2] == ("SubClassOf", name) and axiom[2] in unsatisfiable]
        if parents and _root(parents[0], causes) != name:
            causes[name] = parents[0]
        else:
            clashes[name] = [axioms[i] for i in pellet().justify(axioms, [("ClassAssertion", name, _WITNESS)])]
    for name, clash in clashes.items():
        for other in sorted(signature(("", *clash)) & clashes.keys()):
            if set(clashes[other]) < set(clash):
                causes[name] = other
    problems = [
        Problem("unsatisfiable", "error", f"{ontology.name(name)} is unsatisfiable", name, shown(clash))
        for name, clash in clashes.items()
        if name not in causes
    ]
    for name in sorted(causes):
        message = f"{ontology.name(name)} is unsatisfiable, because {ontology.name(_root(name, causes))} is"
        problems.append(Problem("unsatisfiable", "error", message, name))
    return problems


def profile_problems(ontology: Ontology) -> list[Problem]:
    roles, messages = Roles(ontology), []
    for axiom in ontology.axioms:
        if name := counted_chain(axiom.expression, roles):
            text = render(axiom.expression, ontology)
            messages.append(f"{ontology.name(name)} is transitive or has a chain, so this was not checked: {text}")
    declarations = [("Declaration", (kind, iri)) for kind, iris in ontology.terms.items() for iri in iris]
    axioms = [axiom for axiom in decidable_axioms(ontology) if axiom[0] != "DLSafeRule"]
    for violation in pellet().ask("profile_violations", [write(axiom) for axiom in declarations + axioms]):
        violation = re.sub(r" in (OntologyID\(.*\)|<urn:kgseg:question>)", "", violation).strip()
        messages.append(re.sub(r"<([^<>\s]*)>", lambda iri: local_name(iri[1]), violation))
    if undeclared := [iri for iri in ontology.undeclared if not iri.startswith((v.OWL, v.RDF, v.RDFS, v.XSD))]:
        needed = [iri for iri in undeclared if iri not in ontology.terms.get("NamedIndividual", ())]
        messages += [f"{ontology.prefixed(iri)} is used without a declaration" for iri in needed]
    messages = [f"Outside OWL 2 DL: {message}" for message in messages] + [
        f"Pellet cannot reason about text facets, so only `reason` checks this: {render(axiom.expression, ontology)}"
        for axiom in ontology.axioms
        if has_text_facet(axiom.expression)
    ]
    return [Problem("profile", "warning", message) for message in messages]


def _tractable(ontology: Ontology) -> list[Expression]:
    """The axioms, without the chains if those provably change nothing: Pellet can take hours over a few dozen.

    Without chains the ontology says less, and with the first step of each chain empty it says more. If the two
    agree on what is satisfiable, so does the ontology itself.
    """
    axioms = decidable_axioms(ontology)
    weaker = without_chains(axioms)
    if len(weaker) == len(axioms) or not pellet().is_consistent(weaker):
        return weaker
    stronger = weaker + [("ObjectPropertyDomain", axiom[1][1], v.NOTHING) for axiom in axioms if is_chain(axiom)]
    agree = pellet().is_consistent(stronger) and _unsatisfiable(stronger, ontology) == _unsatisfiable(weaker, ontology)
    return weaker if agree else axioms


def _unsatisfiable(axioms: list[Expression], ontology: Ontology) -> list[str]:
    classes = ontology.terms.get("Class", ())
    return [name for name, fine in zip(classes, pellet().are_satisfiable(axioms, classes), strict=True) if not fine]


def _root(name: str, causes: dict[str, str]) -> str:
    while name in causes:
        name = causes[name]
    return name
