"""The routes of the viewer, and serving them on loopback."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from kgseg.cli.viewer import api, queries, regions
from kgseg.cli.viewer.guard import Guard
from kgseg.cli.viewer.live import LiveRun
from kgseg.cli.viewer.pool import Pool
from kgseg.cli.viewer.tiles import tile
from kgseg.kg.querying.protocol import NotAcceptableError
from kgseg.ontology.errors import InputError

LOOPBACK = "127.0.0.1"
# Room for a query in the address, as rdflib sends it.
_LONGEST_HEAD = 2**20
_ROUTES = [
    Route("/sparql", queries.endpoint, methods=["GET", "POST"]),
    Route("/tiles/{layer}/{zoom}/{x:int}/{y:int}", tile),
    Route("/api/status", api.status),
    Route("/api/run", api.outline),
    Route("/api/labels", api.labels),
    Route("/api/findings", api.findings),
    Route("/api/places", api.locate, methods=["POST"]),
    Route("/api/regions/{region}", regions.facts),
    Route("/api/regions/{region}/reasons", regions.reasons),
    Route("/api/vocabulary", queries.vocabulary),
    Route("/api/sparql", queries.sparql, methods=["POST"]),
    Route("/api/dl", queries.dl, methods=["POST"]),
    Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
]


def viewer(live: LiveRun, seconds: float, query_folders: Sequence[Path] = ()) -> Starlette:
    """The app. A query may take so many seconds."""

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        app.state.live, app.state.query_folders, app.state.pool = live, query_folders, Pool(live.folder, seconds)
        yield
        await app.state.pool.close()

    return Starlette(
        routes=_ROUTES,
        middleware=[Middleware(Guard)],
        exception_handlers=dict.fromkeys((InputError, NotAcceptableError, UnicodeDecodeError), _refused),
        lifespan=lifespan,
    )


def listen(ports: Sequence[int]) -> socket.socket:
    """A socket on the first of these ports that is free. Port 0 is any."""
    for port in ports:
        try:
            return socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = error.strerror
    raise InputError(f"Port {port} cannot be used: {cause}. Choose another with --port.")


def run_server(app: Starlette, listener: socket.socket) -> None:
    """Serve until Ctrl-C."""
    # Small replies leave at once, and not after the client's delayed acknowledgement of their headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    options = {"timeout_graceful_shutdown": 1, "h11_max_incomplete_event_size": _LONGEST_HEAD}
    config = uvicorn.Config(app, http="h11", ws="none", log_level="error", proxy_headers=False, **options)  # type: ignore[arg-type]
    uvicorn.Server(config).run([listener])


def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, UnicodeDecodeError):
        return PlainTextResponse("The request is not UTF-8 text.", 400)
    return PlainTextResponse(str(error), 406 if isinstance(error, NotAcceptableError) else 400)
