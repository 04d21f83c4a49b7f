"""Pellet's verdict on every region of a scene."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgseg.kg.reasoner.abduction import explain_suspects
from kgseg.kg.reasoner.accounts import owl_accounts
from kgseg.kg.reasoner.blame import blamed
from kgseg.kg.reasoner.case_splits import hidden_breaches, spared_rules
from kgseg.kg.reasoner.findings import Breach, as_findings, breaches
from kgseg.kg.reasoner.neighbourhoods import Neighbourhoods
from kgseg.kg.reasoner.refinement import Refinement, mask_of
from kgseg.kg.reasoner.rules import compile_rules
from kgseg.kg.reasoner.theory import Theory
from kgseg.kg.scene import Array, Kind, Scene
from kgseg.kg.verdict import Verdict
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Ontology, signature
from kgseg.ontology.pellet import pellet
from kgseg.ontology.profile import decidable_axioms, has_individuals, without_chains

_ABOUT_CONTACTS = {v.HAS_CONTACT, v.CONTACT_WITH, v.CONTACT, *v.CONTACT_VALUES}


@dataclass(frozen=True)
class Hearing:
    """The working behind a verdict, from which explanations are drawn."""

    refinement: Refinement
    breaches: list[Breach]

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.refinement, self.breaches)


class Judge:
    """One ontology, ready to judge any number of scenes."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology, self.book = ontology, compile_rules(ontology)
        self.site_terms = {iri for axiom in ontology.axioms if not axiom.is_core for iri in signature(axiom.expression)}
        axioms = decidable_axioms(ontology)
        # Chains are followed on the map instead: Pellet can take minutes over a few dozen of them.
        self._axioms = axioms if has_individuals(axioms) else without_chains(axioms)
        # With the declarations that classifying adds, both questions are answered from one loading.
        declarations = [("Declaration", ("Class", iri)) for iri in ontology.terms.get("Class", ())]
        if not pellet().is_consistent(self._axioms + declarations):
            reasons = "".join(f"\n  {render(self._axioms[i], ontology)}" for i in pellet().justify(self._axioms))
            raise InputError(f"{ontology.source} is inconsistent by itself. Remove or change one of these:{reasons}")
        relatives = pellet().classify(self._axioms, ontology.terms.get("Class", ()))
        self._unsatisfiable = [name for name, found in relatives.items() if found is None]
        self._above = {name: set(found["above"]) for name, found in relatives.items() if found}
        if self._unsatisfiable:
            taxonomy = [("SubClassOf", rule.sub, rule.sup) for rule in self.book.taxonomy]
            told = pellet().classify(taxonomy, self._unsatisfiable)
            self._above |= {name: set(found["above"]) if found else {name} for name, found in told.items()}
        self._theories: dict[object, Theory] = {}

    def judge(self, scene: Scene) -> Verdict:
        return self.verdict(self.hear(scene), scene)

    def verdict(self, hearing: Hearing, scene: Scene) -> Verdict:
        """What a hearing of the scene comes to."""
        refinement, heard = hearing.refinement, hearing.refinement.scene
        everyone = self.members(hearing)
        members = {name: rows[rows < len(scene)] for name, rows in everyone.items() if rows[0] < len(scene)}
        findings = as_findings(hearing.breaches, heard, [self.ontology.name(iri) for iri in heard.classes])
        suspects = members.get(v.SUSPECT_REGION, np.empty(0, int))
        return Verdict(
            findings=blamed(findings, scene),
            accounts=owl_accounts(refinement, hearing.breaches, everyone),
            members=members,
            derived={
                name: pairs[(pairs < len(scene)).all(axis=1)] for name, pairs in refinement.observer.derived.items()
            },
            explanations=explain_suspects(
                heard, refinement.theory, self._axioms, refinement.observer.relations, suspects
            ),
            warnings=self._warnings(),
        )

    def hear(self, scene: Scene, with_case_splits: bool = True) -> Hearing:
        if self.site_terms & _ABOUT_CONTACTS and not (scene.kind == Kind.CONTACT).any():
            scene = scene.with_contacts()
        theory = self.theory(scene.classes, scene.legend_size)
        refinement = Refinement(scene, theory)
        found = breaches(refinement)
        unsound = mask_of(np.concatenate([np.empty(0, int), *(breach.rows for breach in found)]), len(scene))
        if any(group.expected for label in np.unique(scene.label[unsound]) for group in theory.groups(int(label))):
            refinement = Refinement(scene, theory, unsound=unsound)
            found = breaches(refinement)
        hidden = hidden_breaches(refinement, found) if with_case_splits else []
        if own := [breach for breach in hidden if not breach.is_imposed]:
            # What was inferred from those rules must not reach the neighbours, so begin again without it.
            refinement = Refinement(scene, theory, spared_rules(own, len(scene)), unsound)
            found = breaches(refinement) + own
            hidden = hidden_breaches(refinement, found)
        return Hearing(refinement, found + hidden)

    def theory(self, classes: tuple[str, ...], legend_size: int) -> Theory:
        if (classes, legend_size) not in self._theories:
            self._theories[classes, legend_size] = Theory(
                self.ontology, self.book, self._above, classes, legend_size, self._unsatisfiable
            )
        return self._theories[classes, legend_size]

    def members(self, hearing: Hearing) -> dict[str, Array]:
        """The rows in each class that has any."""
        refinement, found = hearing.refinement, defaultdict(list)
        theory = refinement.theory
        for label, rows in refinement.rows.items():
            for symbol in (symbol for symbol, holds in theory.fixed[label].items() if holds):
                found[theory.symbols.classes[symbol]].append(rows)
        for case, rows in refinement.cases:
            for symbol in case.classes:
                found[theory.symbols.classes[symbol]].append(rows)
        masks = {name: mask_of(np.concatenate(found[name]), len(refinement.scene)) for name in sorted(found)}
        return {name: np.flatnonzero(mask).astype(np.int32) for name, mask in masks.items()}

    def _warnings(self) -> list[str]:
        warnings = [*self.ontology.warnings, *(f"{message}." for message in self.ontology.misspellings().values())]
        if self._unsatisfiable:
            names = ", ".join(map(self.ontology.name, self._unsatisfiable))
            warnings.append(
                f"Nothing can satisfy the axioms of {names}. `kgseg check {self.ontology.source}` says why."
            )
        return warnings
