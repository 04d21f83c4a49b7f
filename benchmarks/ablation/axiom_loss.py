"""A loss compiled from the axioms: the chance that two neighbouring pixels take classes that may not touch."""

from itertools import combinations

import torch

from kgseg.ontology import vocabulary as v
from kgseg.ontology.pellet import pellet
from kgseg.ontology.profile import decidable_axioms


def forbidden_contacts(ontology, classes):
    """A symmetric matrix with 1 where Pellet finds that no region of one class can touch one of the other."""
    pairs = list(combinations(range(len(classes)), 2))
    touching = [("ObjectIntersectionOf", classes[a], ("ObjectSomeValuesFrom", v.EC, classes[b])) for a, b in pairs]
    axioms = [*decidable_axioms(ontology), ("DisjointClasses", *classes)]
    matrix = torch.zeros(len(classes), len(classes))
    for (a, b), is_possible in zip(pairs, pellet().are_satisfiable(axioms, touching), strict=True):
        matrix[a, b] = matrix[b, a] = not is_possible
    return matrix


def contact_loss(forbidden, weight, logits):
    # Every second pixel: the logits are smooth at that scale, and it costs a quarter.
    chances = logits[..., ::2, ::2].softmax(dim=1)
    barred = torch.einsum("ab,nbhw->nahw", forbidden.to(chances), chances)
    across, down = chances[..., 1:] * barred[..., :-1], chances[..., 1:, :] * barred[..., :-1, :]
    return weight * (across.sum(dim=1).mean() + down.sum(dim=1).mean())
