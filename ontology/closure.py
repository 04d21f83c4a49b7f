"""Walking a hierarchy, without the time that networkx takes to import."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Node = TypeVar("Node")


def reachable(start: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The start, and all that any number of steps leads to. Cycles do no harm."""
    found = newest = set(start)
    while newest := {node for before in newest for node in step(before)} - found:
        found = found | newest
    return found
