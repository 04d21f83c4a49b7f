"""Who works on the tiles: this machine's cores, or a Dask cluster. Results come back in order, a few at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Protocol, TypeVar

from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from distributed import Client, Future

Result = TypeVar("Result")

# Each thread holds a tile, and more of them would mostly wait for the interpreter.
MAX_THREADS = 16
CONNECT_SECONDS = 10
# How long a cluster may be without workers. A batch queue takes a while to start the first.
PATIENCE_SECONDS = 300


class Workers(Protocol):
    def __call__(self, tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]: ...


@contextmanager
def hired(scheduler: str | None) -> Iterator[Workers]:
    """The workers of the cluster whose scheduler has this address, or else threads."""
    if not scheduler:
        yield in_threads
        return
    with _connected(scheduler) as client:
        yield partial(_on_cluster, client, scheduler)


def in_threads(tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Dask's threads need no process and no port, so they are as safe in a script or a notebook as a plain loop."""
    from dask.base import compute
    from dask.delayed import delayed
    from dask.system import CPU_COUNT

    threads = min(CPU_COUNT, MAX_THREADS)
    for start in range(0, len(tasks), 2 * threads):
        wave = [delayed(task)() for task in tasks[start : start + 2 * threads]]
        yield from compute(*wave, scheduler="threads", num_workers=threads)


def _connected(address: str) -> "Client":
    """A client that fails for any reason but silence fails again, slowly, when Python exits. So those come first."""
    from distributed import Client, Security
    from distributed.comm.addressing import get_address_host_port

    try:
        get_address_host_port(address)
        if address.startswith(("tls:", "wss:")) and not Security().get_connection_args("client")["ssl_context"]:
            raise InputError(f"{address} needs certificates. Name them under distributed.comm.tls in Dask's settings.")
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="kgseg")
    except (NotImplementedError, OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` prints, "
            "or leave out --scheduler to work on this machine."
        ) from None


def _on_cluster(client: "Client", address: str, tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """A task depends on nothing but files, so the scheduler simply runs it again if its worker is lost."""
    running: deque[Future[Result]] = deque()
    for task in tasks:
        running.append(client.submit(_same_kgseg, version("kgseg"), task, pure=False))
        while len(running) > 2 * max(_threads(client), 2):
            yield _awaited(running.popleft(), client, address)
    while running:
        yield _awaited(running.popleft(), client, address)


def _same_kgseg(expected: str, task: Callable[[], Result]) -> Result:
    if (found := version("kgseg")) != expected:
        raise InputError(f"It has kgseg {found}, and this machine {expected}. Install the same on both.")
    return task()


def _awaited(future: "Future[Result]", client: "Client", address: str) -> Result:
    from distributed import KilledWorker

    deserted = 0
    while deserted < PATIENCE_SECONDS:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            deserted = 0 if _threads(client) else deserted + 1
        except (InputError, ImportError) as error:
            raise InputError(
                f"A worker of {address} says: {error}\n"
                "Each worker needs kgseg, and the input files under the same paths as here."
            ) from None
        except KilledWorker:
            raise InputError(f"One tile ended several workers of {address}. Give each thread more memory.") from None
        except CancelledError:
            raise InputError(f"The scheduler at {address} was lost or restarted. Run the command again.") from None
    raise InputError(f"{address} has had no worker for {PATIENCE_SECONDS} s. Start some: dask worker {address}")


def _threads(client: "Client") -> int:
    return sum(client.nthreads().values())
