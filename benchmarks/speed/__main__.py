"""Time kgseg beside its baselines, and print the tables of docs/benchmarks.md. Run it on an idle machine.

KGSEG_DATA=... python benchmarks/speed [GROUP]... [--write]
"""

import argparse
import compileall
import os
import platform
import re
import secrets
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import commands
import edit_loop
import endpoint
import learning
import masks
import psutil
import scaling
from sites import BENCHMARKS, Bench
from timing import timed

ROOT = BENCHMARKS.parent
PAGE = ROOT / "docs" / "benchmarks.md"
QUICK_SIZE = 600


def script(name, bench):
    """A benchmark with a command of its own."""
    return timed(sys.executable, BENCHMARKS / name, *["--quick"] * bench.is_quick).printed.strip()


GROUPS = {
    "loop": edit_loop.measure,
    "masks": masks.measure,
    "scaling": scaling.measure,
    "commands": commands.measure,
    "endpoint": endpoint.measure,
    "learning": learning.measure,
    "predict": partial(script, "predict.py"),
    "dropout": partial(script, "dropout.py"),
}
ON_REQUEST = {"training": partial(script, "training.py")}


def main():
    arguments, groups = _arguments(), GROUPS | ON_REQUEST
    # An installed kgseg is compiled too.
    for package in ("api", "bridges", "cli", "kg", "learners", "ontology"):
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        size, repeats = (QUICK_SIZE, 1) if arguments.quick else (arguments.size, arguments.repeats)
        bench = Bench(Path(folder), size, arguments.seed, repeats, arguments.quick)
        for name in dict.fromkeys(arguments.groups or GROUPS):
            started = time.perf_counter()
            text = f"{groups[name](bench)}\n\n{_conditions(name, bench, time.perf_counter() - started)}"
            print(f"## {name}\n\n{text}\n", flush=True)
            if arguments.write:
                _rewrite(name, text)


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}; only if named: training")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/benchmarks.md")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to see that everything runs")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000), help="by default a fresh one")
    parser.add_argument("--size", type=int, default=4000, help="the side of the generated map, in pixels")
    parser.add_argument("--repeats", type=int, default=3, help="of `loop` and `endpoint`, which give medians")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - {*GROUPS, *ON_REQUEST}:
        parser.error(f"there is no group {min(unknown)}")
    return arguments


def _conditions(name, bench, seconds):
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = psutil.virtual_memory().total / 2**30
    machine = f"{cores} cores of {named[1] if named else platform.processor()} with {memory:.0f} GiB"
    size = "--quick" if bench.is_quick else f"--size {bench.size}"
    return f"`python benchmarks/speed {name} --seed {bench.seed} {size}` took {seconds:.0f} s on {machine}."


def _rewrite(name, text):
    page = PAGE.read_text(encoding="utf-8")
    before, opening, rest = page.partition(f"<!-- {name} -->\n")
    _, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        sys.exit(f"{PAGE} has no place for {name}. Add the lines <!-- {name} --> and <!-- /{name} -->.")
    PAGE.write_text(f"{before}{opening}{text}\n{closing}{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
