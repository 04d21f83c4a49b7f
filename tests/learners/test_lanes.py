import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import torch

from kgseg.learners.lanes import AHEAD, in_lanes

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_results_keep_their_order_and_each_lane_takes_a_share_of_the_threads():
    def compute(number):
        time.sleep(0.01 * (number % 2 == 0))
        return number, torch.get_num_threads()

    assert list(in_lanes(compute, range(9), CPU)) == [(number, 1) for number in range(9)]
    with ThreadPoolExecutor() as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


def test_lanes_read_only_a_little_ahead_and_end_at_an_error():
    numbers, before = count(), threading.active_count()
    with pytest.raises(ZeroDivisionError):
        list(in_lanes(lambda number: 1 / (number - 3), numbers, CPU))
    assert next(numbers) <= 4 + AHEAD
    assert threading.active_count() <= before
