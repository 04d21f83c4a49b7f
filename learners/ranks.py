"""The processes of a training on several devices, one rank each. A process that works alone is rank 0 of 1.

All ranks run the same code, and must call `gathered`, `agreed` and `align` in the same order.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeVar

from kgseg.learners.messages import decode, encode

if TYPE_CHECKING:
    from torch import nn

Value = TypeVar("Value")

RANK, COUNT = int(os.environ.get("KGSEG_RANK", 0)), int(os.environ.get("KGSEG_RANKS", 1))
# The one that prints, keeps time and writes.
IS_FIRST = RANK == 0
# A rank may wait long for another's refereeing. It is the launcher that notices a death.
PATIENCE = timedelta(days=1)


def environment(rank: int, count: int, folder: Path) -> dict[str, str]:
    """What makes a new process that rank. The ranks meet in a file in the folder, and listen on loopback alone."""
    variables = {"KGSEG_RANK": str(rank), "KGSEG_RANKS": str(count), "KGSEG_RENDEZVOUS": str(folder / "rendezvous")}
    # These tell Lightning that the processes are already there.
    variables |= {"LOCAL_RANK": str(rank), "NODE_RANK": "0"}
    if loopback := {"linux": "lo", "darwin": "lo0"}.get(sys.platform):
        variables |= {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback}
    return variables


@cache
def connect() -> None:
    """Wait for the other ranks. It is put off until they are needed, so that bad input is refused without torch."""
    import torch
    from torch import distributed

    from kgseg.learners.hardware import best_device

    if (device := best_device()).type == "cuda":
        torch.cuda.set_device(device)
    # Gradients go from GPU to GPU. Messages stay on the processor, where they wait for no kernel.
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
    store = distributed.FileStore(os.environ["KGSEG_RENDEZVOUS"], COUNT)  # type: ignore[attr-defined]
    store.set_timeout(PATIENCE)
    distributed.init_process_group(backend, store=store, rank=RANK, world_size=COUNT, timeout=PATIENCE)


def leave() -> NoReturn:
    """End a rank's process, without Python's own shutdown.

    In that, a thread of gloo's that still holds a tensor aborts the process, and NCCL waits for ranks that may be dead.
    """
    os._exit(0)


def share(items: Sequence[Value]) -> Sequence[Value]:
    """This rank's part, as cards are dealt."""
    return items[RANK::COUNT]


def gathered(value: Value) -> list[Value]:
    """Every rank's value, in the order of the ranks."""
    if COUNT == 1:
        return [value]
    import torch
    from torch import distributed

    connect()
    message = encode(value)
    length = torch.tensor([len(message)])
    distributed.all_reduce(length, distributed.ReduceOp.MAX)
    # All must be equally long, and JSON ignores spaces.
    own = torch.frombuffer(bytearray(message.ljust(int(length))), dtype=torch.uint8)
    received = [torch.empty_like(own) for _ in range(COUNT)]
    distributed.all_gather(received, own)
    return [value if rank == RANK else decode(some.numpy().tobytes()) for rank, some in enumerate(received)]


def agreed(number: float) -> float:
    """The first rank's number, for whatever depends on a clock."""
    if COUNT == 1:
        return number
    import torch
    from torch import distributed

    connect()
    distributed.broadcast(shared := torch.tensor(number, dtype=torch.float64), 0)
    return float(shared)


def align(network: nn.Module) -> None:
    """Give all ranks the first one's batch statistics. DDP does so before a step, which leaves them apart after it."""
    if COUNT > 1:
        from torch import distributed

        for buffer in network.buffers():
            distributed.broadcast(buffer, 0)
