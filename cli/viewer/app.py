"""The routes of the viewer."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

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


def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, UnicodeDecodeError):
        return PlainTextResponse("The request is not UTF-8 text.", 400)
    return PlainTextResponse(str(error), 406 if isinstance(error, NotAcceptableError) else 400)
