import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgseg.kg.mending.labelling import Conflict, cheapest_labels

REGIONS, CLASSES = 4, 3
choices = st.tuples(st.integers(0, REGIONS - 1), st.integers(0, CLASSES - 1))
conflicts = st.builds(
    Conflict,
    st.just("rule"),
    st.lists(choices, min_size=1, max_size=3, unique_by=lambda choice: choice[0]).map(tuple),
    st.sets(choices, max_size=2),
    st.sampled_from([math.inf, math.inf, 0.5, 4.0]),
)


@given(st.lists(conflicts, min_size=1, max_size=16), st.integers(0, 1000))
def test_the_labelling_is_as_cheap_as_the_best_by_brute_force(found, seed):
    costs = np.random.default_rng(seed).uniform(0, 5, (REGIONS, CLASSES))
    costs[:, 0] = 0

    def score(labels):
        prices = [conflict.price for conflict in found if conflict.stands(labels)]
        return prices.count(math.inf), costs[range(REGIONS), labels].sum() + sum(filter(math.isfinite, prices))

    chosen = cheapest_labels(found, costs, set(range(REGIONS)))
    best = min(map(score, product(range(CLASSES), repeat=REGIONS)))
    assert score([chosen.get(row, 0) for row in range(REGIONS)]) == pytest.approx(best)


def test_settled_components_are_not_solved_again():
    found = [Conflict("rule", ((0, 0), (1, 0))), Conflict("rule", ((2, 0),))]
    assert cheapest_labels(found, np.array([[0, 2.0], [0, 1], [0, 1]]), {0}) == {0: 0, 1: 1}
