"""Batches computed side by side, while their caller reads the next ones and writes the last."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

Work = TypeVar("Work")
Result = TypeVar("Result")

# Cores lose less time with a batch each than by sharing every small layer, but each batch takes memory.
MOST_LANES = 4
# The batches that are in hand, which keeps the lanes busy while the caller stops to referee.
AHEAD = 8


def in_lanes(compute: Callable[[Work], Result], batches: Iterable[Work], device: torch.device) -> Iterator[Result]:
    """Like `map`. Only `compute` runs in other threads, which share out torch's."""
    threads = torch.get_num_threads()
    # One lane feeds a GPU while it computes for the other. Apple's takes one thread at a time.
    lanes = {"cpu": min(threads, MOST_LANES), "cuda": 2}.get(device.type)
    if not lanes:
        yield from map(compute, batches)
        return
    pool = ThreadPoolExecutor(lanes, initializer=_use_threads, initargs=(max(threads // lanes, 1),))
    pending: deque[Future[Result]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(compute, batch))
            if len(pending) > AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        # Each thread has its own count, but the last one that was set is what new threads start with.
        torch.set_num_threads(threads)


def _use_threads(count: int) -> None:
    # A thread's first use of torch resets its count, so that comes first.
    torch.get_num_threads()
    torch.set_num_threads(count)
