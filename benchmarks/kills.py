#!/usr/bin/env python3
"""Kill `reason` and `train` at random moments, and check that nothing is lost: kills.py [REASON] [TRAIN] [SEED].

Needs a POSIX system. Only the kgseg process is killed, so its Java worker has to end by itself.
"""

import json
import random
import re
import runpy
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from kgseg.kg.run import open_run
from kgseg.kg.storage.folders import beside

BASELINE = Path(__file__).parent / "baseline"
KGSEG = (sys.executable, "-m", "kgseg.cli")
NOTE = "notes.txt"
PATIENCE = 10.0


def finish(command: list) -> float:
    """The seconds that a command takes when it is left alone."""
    started = time.monotonic()
    subprocess.run([*KGSEG, *map(str, command)], check=True, capture_output=True)
    return time.monotonic() - started


def kill(command: list, delay: float, since: Callable[[], bool] = lambda: True) -> str | None:
    """Kill a command `delay` seconds after `since` holds, and insist that its workers end.

    Gives what it printed, or None if it had finished by then.
    """
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*KGSEG, *map(str, command)], stdout=log, stderr=log, start_new_session=True)
        while process.poll() is None and not since():
            time.sleep(0.001)
        time.sleep(delay)
        process.kill()
        process.wait()
        deadline = time.monotonic() + PATIENCE
        while _is_alive(process.pid):
            assert time.monotonic() < deadline, "a worker outlived kgseg"
            time.sleep(0.02)
        log.seek(0)
        assert process.returncode <= 0, log.read()
        return log.read() if process.returncode else None


def _is_alive(group: int) -> bool:
    table = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True, check=True).stdout
    return any(int(number) == group and state[0] != "Z" for number, state in map(str.split, table.splitlines()))


def run_content(folder: Path) -> list[object]:
    files = [(folder / name).read_bytes() for name in ("findings.csv", "regions.tif", "channels.tif")]
    return [*files, open_run(folder).verdict.findings, json.loads((folder / "summary.json").read_bytes())["classes"]]


def kill_reason(folder: Path, count: int, chance: random.Random, size: int = 1000) -> Counter[str]:
    """Two maps take turns in one run folder. Every other kill is aimed at the moments in which it is written."""
    scene, run = runpy.run_path(str(BASELINE / "scene.py")), folder / "run"
    knowledge = ["--ontology", BASELINE / "site.ttl", "--legend", BASELINE / "legend.csv"]
    commands, contents, seconds = [], [], []
    for seed in (0, 1):
        scene["write"](folder / f"{seed}.tif", scene["labels"](size, seed))
        commands.append(["reason", folder / f"{seed}.tif", "-o", run, *knowledge])
        seconds.append(finish(commands[-1]))
        contents.append(run_content(run))
    (run / NOTE).write_text(NOTE)
    outcomes, held, fresh = Counter[str](), 1, beside(run, "new")
    while outcomes.total() < count:
        # What an earlier kill left there must not be taken for this command's work.
        since = time.time()
        if outcomes.total() % 2:
            log = kill(commands[1 - held], chance.uniform(0, min(seconds)))
        else:
            log = kill(commands[1 - held], chance.uniform(0, 0.1), lambda since=since: _changed(fresh) > since)
        now = contents.index(run_content(run))
        assert (run / NOTE).read_text() == NOTE
        if log is not None:
            outcomes[
                "new run" if now != held else "old run" + ", killed while writing" * (_changed(fresh) > since)
            ] += 1
        held = now
    finish(commands[1 - held])
    assert run_content(run) == contents[1 - held]
    assert not list(folder.glob(".*"))
    return outcomes


def _changed(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def kill_train(folder: Path, count: int, chance: random.Random, steps: int = 150) -> list[str]:
    """One training, killed again and again over an earlier model. Gives what each killed attempt took over."""
    from kgseg.bridges.files.rasters import write_raster
    from kgseg.bridges.model import load_model
    from kgseg.bridges.towns import generate_town

    for seed in range(8):
        town = generate_town(96, seed)
        write_raster(folder / "towns" / "images" / f"{seed}.tif", town.image, town.grid)
        write_raster(folder / "towns" / "masks" / f"{seed}.tif", town.labels, town.grid)
    model = folder / "model"
    command = ["train", folder / "towns", "-o", model, "--ontology", "stockholm", "--learner", "tiny", "--rounds", 2]
    overhead = finish([*command, "--steps", 1])
    earlier = load_model(model).identity
    seconds = finish([*command, "--steps", steps, "-o", folder / "undisturbed"]) - overhead
    resumptions = []
    while len(resumptions) < count:
        log = kill([*command, "--steps", steps], chance.uniform(0.6 * overhead, overhead + 2 * seconds / count))
        if log is not None:
            taken = re.findall(r"Round \d (?:is taken over|goes on from step [\d,]+)", log)
            resumptions.append("; ".join(taken) or "killed before it took anything over")
        # The earlier model, or the whole new one.
        assert load_model(model).identity == earlier or _rounds(model)[-1]["steps"] > 1
    finish([*command, "--steps", steps])
    assert len(load_model(model).networks) == 2
    assert not list(folder.glob(".*"))
    accuracies = (f"{_rounds(path)[-1]['validation']['accuracy']:.1%}" for path in (model, folder / "undisturbed"))
    return [*resumptions, "validation accuracy {}, and {} with no kill".format(*accuracies)]


def _rounds(model: Path) -> list[dict]:
    return json.loads((model / "metrics.json").read_bytes())["rounds"]


if __name__ == "__main__":
    reason_kills, train_kills, seed = [*map(int, sys.argv[1:]), *(50, 10, 0)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as scratch:
        if reason_kills:
            print("reason:", dict(kill_reason(Path(scratch), reason_kills, random.Random(seed))), flush=True)
        if train_kills:
            print("train:", *kill_train(Path(scratch), train_kills, random.Random(seed)), sep="\n  ")
