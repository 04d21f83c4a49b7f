import math
import time

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from kgseg.bridges.learning.schedule import Schedule, affordable_rounds
from kgseg.bridges.learning.scores import Scorer, matched_objects

MAPS = arrays(np.int16, (6, 7), elements=st.integers(-1, 2))


def test_a_phantom_costs_precision_and_a_missed_object_recall():
    scorer = Scorer(("road", "car", "ship"))
    scorer.add_map(np.array([[1, 1, 0, 1, 0, 0, 0, 1, -1, -1]]), np.array([[0, 1, 0, 0, 0, 1, 0, 0, 0, 1]]))
    _, car, ship = scorer.score().classes
    assert (car.object_precision, car.object_recall, car.accuracy) == (1 / 2, 1 / 3, 1 / 4)
    assert (ship.iou, ship.object_precision, ship.object_recall) == (None, None, None)


@given(MAPS, MAPS)
def test_matched_objects_equal_a_count_region_by_region(labels, other):
    for index, counted in enumerate(matched_objects(labels, other, 3).T):
        ids, count = ndimage.label(labels == index)
        under = [other[ids == region] for region in range(1, count + 1)]
        assert counted.tolist() == [sum(index in part for part in under), sum(part.max() >= 0 for part in under)]


@given(st.integers(300, 30_000), st.integers(1, 5), st.floats(0, 1e-4))
def test_rounds_reviews_and_the_test_fit_the_budget_and_use_most_of_it(seconds, rounds, seconds_per_pixel):
    schedule = Schedule(time.monotonic(), seconds, rounds, 50_000, 50_000)
    scoring = 50_000 * seconds_per_pixel
    for number in range(1, rounds + 1):
        schedule.started -= schedule.review_seconds if number > 1 else 0
        schedule.started -= schedule.training_seconds(number, seconds_per_pixel) + 1.5 * scoring
    assert 0.9 * seconds < schedule.elapsed + rounds * scoring < seconds


def test_two_rounds_are_always_planned_and_no_budget_sets_no_limit():
    assert [affordable_rounds(60 * minutes) for minutes in (0.1, 15, 45)] == [2, 2, 3]
    assert Schedule(time.monotonic(), math.inf, 3, 1, 1).training_seconds(1, 0.0) == math.inf
