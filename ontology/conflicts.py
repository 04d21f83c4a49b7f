"""Minimal conflicts, by Junker's QuickXplain."""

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
