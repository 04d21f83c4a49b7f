"""Minimal conflicts: by Junker's QuickXplain, or in fewer questions where the reasoner tells what it used."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def minimal_conflict(items: Sequence[T], clashes: Callable[[list[T]], bool]) -> list[T]:
    """A subset that clashes and has no smaller one that does. It keeps the order, and prefers early items.

    >>> minimal_conflict(range(9), lambda chosen: 2 in chosen and 7 in chosen)
    [2, 7]
    """

    def search(kept: list[T], candidates: list[T], has_grown: bool) -> list[T]:
        if has_grown and clashes(kept):
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        from_second = search(kept + first, second, True)
        return search(kept + from_second, first, bool(from_second)) + from_second

    return search([], list(items), True)


def traced_conflict(count: int, trace: Callable[[list[int]], set[int] | None]) -> list[int] | None:
    """What `minimal_conflict` finds among the numbers below `count`, or None if they do not clash.

    `trace` gives None for numbers that do not clash, and else those that it used. It may name too many or too few.
    """
    if (used := trace(list(range(count)))) is None:
        return None
    kept: list[int] = []
    while used := used.difference(kept):
        last = max(used)
        if (without_last := trace([*range(last), *kept])) is None:
            kept.insert(0, last)
        else:
            used = without_last
    return kept if trace(kept) is not None else minimal_conflict(range(count), lambda some: trace(some) is not None)
