"""`kgseg dl`: the instances, subclasses and superclasses of a class expression."""

from dataclasses import dataclass, replace

from kgseg.kg.answers import recall_answers
from kgseg.kg.judge import Judge
from kgseg.kg.run import Run
from kgseg.ontology import vocabulary as v
from kgseg.ontology.class_expressions import parse_class_expression
from kgseg.ontology.errors import InputError
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Axiom, Expression, Ontology
from kgseg.ontology.numbers import compared_as_numbers
from kgseg.ontology.pellet import pellet
from kgseg.ontology.profile import decidable_axioms, is_chain

_ANSWER = v.RUN + "Answer"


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


def dl_query(run: Run, text: str) -> Answer:
    recall_answers(run.folder)
    terms = run.ontology.terms
    fields = sorted({*terms.get("DataProperty", ()), *run.scene.values})
    ontology = replace(run.ontology, terms=terms | {"DataProperty": tuple(fields), "Class": (*terms["Class"], _ANSWER)})
    question = Axiom(("SubClassOf", parse_class_expression(text, ontology), _ANSWER), "the query", _ANSWER)
    ontology = replace(ontology, axioms=tuple(compared_as_numbers([*ontology.axioms, question])))
    expression = ontology.axioms[-1].expression[1]

    judge = Judge(ontology)
    if reason := next((why for axiom, why in judge.book.undecidable if axiom.label == _ANSWER), None):
        raise InputError(f"`{text}` cannot be decided: {reason}.")
    hearing = judge.hear(run.scene, with_case_splits=False)
    members = judge.members(hearing).get(_ANSWER)
    undecided: dict[str, int] = {}
    for case, rows in hearing.refinement.cases:
        for why in {why.reason for rule, why in case.undecided.items() if rule.name == _ANSWER}:
            undecided[why] = undecided.get(why, 0) + int((rows < len(run.scene)).sum())
    instances = [] if members is None else (members[members < len(run.scene)] + 1).tolist()
    return Answer(render(expression, ontology), *_relatives(run.ontology, expression), instances, undecided)


def _relatives(ontology: Ontology, expression: Expression) -> tuple[bool, list[str], list[str], list[str]]:
    axioms = [axiom for axiom in decidable_axioms(ontology) if not is_chain(axiom)]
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
