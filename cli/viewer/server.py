"""`kgseg serve`: the viewer on loopback, until it is interrupted."""

import socket
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import uvicorn

from kgseg.cli.viewer.app import viewer
from kgseg.cli.viewer.live import LiveRun
from kgseg.kg.run import Run
from kgseg.ontology.errors import InputError

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765
# Room for a query in the address, as rdflib sends it.
_LONGEST_HEAD = 2**20


def serve(
    run: Run | Path | str,
    *,
    port: int | None = None,
    watch: bool = False,
    time_limit: float = 30,
    bands: Sequence[int] | None = None,
    query_folders: Sequence[Path] = (),
    tell: Callable[[str], object] = print,
) -> None:
    """Show a run in the browser and answer SPARQL at /sparql, until Ctrl-C. `tell` is given the address."""
    live = LiveRun(run.folder if isinstance(run, Run) else Path(run), bands)
    with listen((USUAL_PORT, 0) if port is None else (port,)) as listener:
        if watch:
            from kgseg.bridges.rerun import after_saves

            threading.Thread(target=live.follow, args=(after_saves(live.edition.run),), daemon=True).start()
        # Small replies leave at once, and not after the client's delayed acknowledgement of their headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        config = uvicorn.Config(
            viewer(live, time_limit, query_folders),
            http="h11",
            ws="none",
            log_level="error",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
            h11_max_incomplete_event_size=_LONGEST_HEAD,
        )
        tell(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


def listen(ports: Sequence[int]) -> socket.socket:
    """A socket on the first of these ports that is free. Port 0 is any."""
    for port in ports:
        try:
            return socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = error.strerror
    raise InputError(f"Port {port} cannot be used: {cause}. Choose another with --port.")
