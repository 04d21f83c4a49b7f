"""`kgseg dl`: the instances, subclasses and superclasses of a class expression."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kgseg.kg.reasoner.answers import recall_answers
from kgseg.kg.reasoner.formulas import symbols
from kgseg.kg.reasoner.judge import Hearing, Judge
from kgseg.kg.reasoner.refinement import mask_of
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.run import Run, using_run
from kgseg.kg.scene import Kind, Mask
from kgseg.ontology import vocabulary as v
from kgseg.ontology.class_expressions import parse_class_expression
from kgseg.ontology.errors import InputError
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Axiom, Expression, Ontology
from kgseg.ontology.numbers import compared_as_numbers
from kgseg.ontology.pellet import pellet
from kgseg.ontology.profile import decidable_axioms, without_chains

_ANSWER, _REST = v.RUN + "Answer", v.RUN + "Rest"


@dataclass(frozen=True)
class Answer:
    expression: str
    is_satisfiable: bool
    equivalents: list[str]
    superclasses: list[str]
    subclasses: list[str]
    # The ids of the regions, features and shadows that are certain to be instances.
    instances: list[int]
    # How many more might be, by the reason why that is open.
    undecided: dict[str, int]


def dl_query(run: Run | Path | str, text: str) -> Answer:
    """Ask a run a class expression in Manchester syntax."""
    return using_run(run, lambda opened: _answer(opened, text))


def _answer(run: Run, text: str) -> Answer:
    recall_answers(run.folder)
    terms = run.ontology.terms
    fields = sorted({*terms.get("DataProperty", ()), *run.scene.values})
    ontology = replace(run.ontology, terms=terms | {"DataProperty": tuple(fields)})
    question = compared_as_numbers([*ontology.axioms, _asking(parse_class_expression(text, ontology), _ANSWER)])[-1]
    expression = question.expression[1]
    denial = _asking(("ObjectComplementOf", expression), _REST)
    judge = Judge(replace(ontology, axioms=(*ontology.axioms, question, denial)))
    if reason := next((why for axiom, why in judge.book.undecidable if axiom.label == _ANSWER), None):
        raise InputError(f"`{text}` cannot be decided: {reason}.")
    hearing = judge.hear(run.scene, with_case_splits=False)
    members, size = judge.members(hearing), len(hearing.refinement.scene)
    is_instance, is_not = (mask_of(members.get(name, np.empty(0, int)), size) for name in (_ANSWER, _REST))
    instances = (np.flatnonzero(is_instance[: len(run.scene)]) + 1).tolist()
    undecided = _reasons(hearing, ~is_instance & ~is_not & (hearing.refinement.scene.kind == Kind.REGION))
    return Answer(render(expression, ontology), *_relatives(run.ontology, expression), instances, undecided)


def _asking(expression: Expression, name: str) -> Axiom:
    return Axiom(("SubClassOf", expression, name), "the query", name)


def _reasons(hearing: Hearing, is_open: Mask) -> dict[str, int]:
    """The open rows, by the most telling observation that is open for them."""
    doubts = np.zeros(len(is_open), np.int8)
    for case, rows in hearing.refinement.cases:
        formulas = [clause.formula for clause in case.kept if clause.rule and clause.rule.name == _ANSWER]
        if formulas:
            asked = [case.observed[symbol] for symbol in symbols(*formulas) if symbol in case.observed]
            truths = [truth for truth in asked if truth.is_open] or [t for t in case.observed.values() if t.is_open]
            doubts[rows] = max(truths, default=0)
    counts: Counter[str] = Counter()
    for code, count in enumerate(np.bincount(doubts[is_open]).tolist()):
        if count:
            counts[Truth(code).reason if code else "its class leaves it open"] += count
    return dict(counts)


def _relatives(ontology: Ontology, expression: Expression) -> tuple[bool, list[str], list[str], list[str]]:
    axioms = without_chains(decidable_axioms(ontology))
    found = pellet().classify(
        [*axioms, ("EquivalentClasses", _ANSWER, expression)], [*ontology.terms["Class"], _ANSWER]
    )
    if not (own := found.pop(_ANSWER)):
        return False, [], [], []
    above = set(own["above"]) - {_ANSWER}
    below = {name for name, relatives in found.items() if relatives and _ANSWER in relatives["above"]}
    equivalents, superclasses, subclasses = (
        sorted(map(ontology.name, names)) for names in (above & below, above - below, below - above)
    )
    return True, equivalents, superclasses, subclasses
