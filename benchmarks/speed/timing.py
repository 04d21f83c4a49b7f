"""The wall time of a command, and the peak memory of all its processes together."""

import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

KGSEG = (sys.executable, "-m", "kgseg.cli")
SAMPLING_SECONDS = 0.05


@dataclass
class Cost:
    seconds: float = 0
    peak_bytes: int = 0
    printed: str = ""

    def __add__(self, later):
        """One after the other."""
        return Cost(self.seconds + later.seconds, max(self.peak_bytes, later.peak_bytes))

    @property
    def time(self):
        return f"{self.seconds:.2f}" if self.seconds < 10 else f"{self.seconds:.1f}"

    @property
    def memory(self):
        return f"{self.peak_bytes / 2**20:,.0f}"


def median(costs):
    """The median time, with the highest peak."""
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def timed(*command):
    started = time.perf_counter()
    with running(*command) as (process, cost):
        cost.printed, complaints = process.communicate()
        cost.seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{complaints}")
    return cost


def kgseg(*arguments):
    return timed(*KGSEG, *arguments)


def called(function):
    started = time.perf_counter()
    function()
    return Cost(time.perf_counter() - started)


@contextmanager
def running(*command):
    """The process, which is ended with the block, and a cost that holds its peak so far."""
    cost, is_over = Cost(), threading.Event()

    def sample():
        while not is_over.wait(SAMPLING_SECONDS):
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                cost.peak_bytes = max(cost.peak_bytes, sum(member.memory_info().rss for member in family))

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with psutil.Popen(list(map(str, command)), **pipes) as process:
        threading.Thread(target=sample, daemon=True).start()
        try:
            yield process, cost
        finally:
            is_over.set()
            if process.poll() is None:
                process.terminate()


def table(header, rows):
    """Markdown, with every column but the first to the right."""
    rule = ("---", *["---:"] * (len(header) - 1))
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))
