"""A command as a process, beside its function in this one."""

import shutil
from collections.abc import Callable
from typing import NamedTuple

from timing import called, table
from timing import kgseg as command

import kgseg


class Pair(NamedTuple):
    """Two ways to do one thing. Both write into a folder that is emptied before each."""

    arguments: tuple
    function: Callable[[], object]


def by_size(small, large, output):
    """A table of the same pairs on two inputs."""
    on_small, on_large = (_cells(pairs, output) for pairs in (small, large))
    rows = [(name, *on_small[name][:-1], *on_large[name]) for name in small]
    return table(("Command", "Small", "In Python", "Large", "In Python", "Peak MiB"), rows)


def of_one_size(pairs, output):
    rows = [(name, *cells) for name, cells in _cells(pairs, output).items()]
    return table(("Command", "Seconds", "In Python", "Peak MiB"), rows)


def _cells(pairs, output):
    # A function is imported on first use, which a session pays for once.
    for name in kgseg.__all__:
        getattr(kgseg, name)
    cells = {}
    for name, pair in pairs.items():
        _empty(output)
        process = command(*pair.arguments)
        _empty(output)
        cells[name] = process.time, called(pair.function).time, process.memory
    return cells


def _empty(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
