"""The Semantic Referee paper's Algorithm 1: what could explain the suspect regions?"""

import numpy as np

from kgseg.kg.distinct import distinct
from kgseg.kg.reasoner.relations import Relations
from kgseg.kg.reasoner.theory import Theory
from kgseg.kg.scene import Array, Kind, Scene
from kgseg.kg.verdict import Explanation
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Expression
from kgseg.ontology.pellet import pellet


def explain_suspects(
    scene: Scene, theory: Theory, axioms: list[Expression], relations: Relations, suspects: Array
) -> list[Explanation]:
    """Count the suspects by relation and neighbour class, commonest first, and ask Pellet what fits each pair."""
    is_suspect = np.zeros(len(scene), bool)
    is_suspect[suspects] = True
    counted = {}
    for relation in (v.EC, *v.OVERLAPS) if len(suspects) else ():
        source, target = relations.direct((relation, False))
        chosen = is_suspect[source] & (scene.kind[target] <= Kind.FEATURE)
        source, labels = source[chosen], scene.label[target[chosen]]
        for label in np.unique(labels):
            counted[relation, scene.classes[label]] = distinct(source[labels == label]) + 1
    if not counted:
        return []

    above, shared = theory.above, theory.above.get(v.CITY_FEATURE, set())
    needs = [
        (rule.sub, rule.sup)
        for rule in theory.book.rules
        if rule.sub in above and rule.sub not in shared and v.REGION not in above[rule.sub]
        if rule.sub not in scene.classes[: scene.legend_size] and rule.sup[0] == "ObjectSomeValuesFrom"
    ]
    explanations = []
    for (relation, neighbour), regions in counted.items():
        observed = ("ObjectSomeValuesFrom", relation, neighbour)
        exceptions = [("ObjectIntersectionOf", observed, ("ObjectComplementOf", need)) for _, need in needs]
        is_possible, *has_exception = pellet().are_satisfiable(axioms, [observed, *exceptions])
        fitting = {name for (name, _), fails in zip(needs, has_exception, strict=True) if is_possible and not fails}
        specific = [c for c in fitting if not any(c in above[other] and other not in above[c] for other in fitting)]
        explanations.append(Explanation(relation, neighbour, regions, tuple(sorted(specific))))
    return sorted(explanations, key=lambda explanation: -len(explanation.regions))
