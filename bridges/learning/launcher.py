"""Training on several devices: a process for each, which this one starts, listens to and ends."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeAlias

from kgseg.learners import ranks
from kgseg.learners.messages import decode, encode
from kgseg.ontology.errors import InputError

# The seconds that a rank has to leave in good order.
GRACE = 5.0

# A rank, and a line from it. An empty line is its end.
Inbox: TypeAlias = SimpleQueue[tuple[int, bytes]]


class DeviceError(InputError):
    """The process of one device failed or died, which ends the training."""

    def __init__(self, rank: int, count: int, cause: str) -> None:
        super().__init__(
            f"Training stopped, because the process of device {rank + 1} of {count} {cause.rstrip('.')}.\n"
            "Give the same command to go on from the last checkpoint."
        )


def train_on_devices(devices: int, tell: Callable[[str], None], warn: Callable[[str], None], **arguments: Any) -> Any:
    """Have every rank call `train` with these arguments, and return the first one's result.

    Lightning's own launchers would run the caller's script again in each rank, and need pickles.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if not 1 <= devices <= cores:
        raise InputError(f"--devices is {devices}. Each needs a processor core, so give a number from 1 to {cores}.")
    inbox, order = Inbox(), encode(arguments)
    with tempfile.TemporaryDirectory(prefix="kgseg-") as folder, ExitStack() as stack:
        processes: list[_Process] = []
        stack.callback(_end, processes)
        for rank in range(devices):
            processes.append(_Process(rank, devices, cores // devices, Path(folder), inbox))
        for process in processes:
            process.send(order)
        results: dict[int, Any] = {}
        while len(results) < devices:
            rank, line = inbox.get()
            match decode(line) if line else None:
                case "news", news:
                    tell(news)
                case "warning", warning:
                    warn(warning)
                case "result", result:
                    results[rank] = result
                case "refusal", message:
                    raise InputError(message)
                case "failure", cause, traceback:
                    error = DeviceError(rank, devices, f"failed with {cause}")
                    error.add_note(traceback)
                    raise error
                case _:
                    raise DeviceError(rank, devices, processes[rank].cause_of_death())
    return results[0]


class _Process:
    """One rank. Only the first shares the terminal, for its progress bars."""

    def __init__(self, rank: int, count: int, threads: int, folder: Path, inbox: Inbox) -> None:
        defaults = {"OMP_NUM_THREADS": str(threads), "TORCH_CPP_LOG_LEVEL": "ERROR"}
        self.log = folder / f"{rank}.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "kgseg.bridges.learning.rank"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log if rank else None,
                env=defaults | dict(os.environ) | ranks.environment(rank, count, folder),
            )
        threading.Thread(target=self._listen, args=(rank, inbox), daemon=True).start()

    def send(self, line: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError):  # Its death is on the way to the inbox.
            self.process.stdin.write(line)
            self.process.stdin.flush()

    def dismiss(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()

    def cause_of_death(self) -> str:
        status = self.process.wait()
        cause = f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"left with status {status}"
        if status == -9:
            cause += ", as when memory runs out"
        last_lines = self.log.read_text("utf-8", "replace").strip().splitlines()[-1:]
        return ". Its last words: ".join([cause, *last_lines])

    def _listen(self, rank: int, inbox: Inbox) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    inbox.put((rank, line))
        inbox.put((rank, b""))


def _end(processes: list[_Process]) -> None:
    for each in processes:
        each.dismiss()
    for each in processes:
        with suppress(subprocess.TimeoutExpired):
            each.process.wait(GRACE)
        each.process.kill()
        each.process.wait()
