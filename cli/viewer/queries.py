"""`/sparql`, by the SPARQL 1.1 protocol; and the page's SPARQL and DL queries."""

import asyncio
from dataclasses import asdict
from urllib.parse import parse_qs

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from kgseg.cli.viewer.live import LiveRun
from kgseg.kg.explanation.evidence import summary_of
from kgseg.kg.graph import RESULT_PROPERTIES
from kgseg.kg.querying.named_queries import find_query, named_queries
from kgseg.kg.querying.named_queries import summary_of as purpose_of
from kgseg.kg.querying.protocol import GRAPH, service_description
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import PREFIXES

_FORM, _QUERY, _UPDATE = "application/x-www-form-urlencoded", "application/sparql-query", "application/sparql-update"
# What rdflib's Dataset calls the default graph.
_RDFLIB_DEFAULT = "urn:x-rdflib:default"
_INSTANCES_SHOWN = 300


async def endpoint(request: Request) -> Response:
    parameters = _parameters(request.scope["query_string"])
    content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    accept = ",".join(request.headers.getlist("accept"))
    if request.method != "POST" and not parameters:
        media_type, content = service_description(str(request.url), accept)
        return Response(content, media_type=media_type, headers={"Vary": "Accept"})
    if request.method == "POST":
        if content_type not in (_FORM, _QUERY, _UPDATE):
            raise HTTPException(415, f"Send the query as {_QUERY} or as {_FORM}.")
        body = await request.body()
        sent = _parameters(body) if content_type == _FORM else {content_type.rpartition("-")[2]: [body.decode()]}
        parameters |= {name: parameters.get(name, []) + values for name, values in sent.items()}
    if "update" in parameters:
        raise InputError("A run is read-only. Use SELECT, ASK, CONSTRUCT or DESCRIBE.")
    if len(parameters.get("query", ())) != 1:
        raise InputError("Give exactly one `query`.")
    if "named-graph-uri" in parameters or set(parameters.get("default-graph-uri", ())) - {GRAPH, _RDFLIB_DEFAULT}:
        raise InputError(f"The run is the only graph here. Name none, or give <{GRAPH}> as the default.")
    response = await _while_wanted(request, {"query": parameters["query"][0], "accept": accept})
    response.headers["Vary"] = "Accept"
    return response


async def sparql(request: Request) -> Response:
    """The query in the body, answered for the page; or with a `format`, as `kgseg query` writes it."""
    wish = {"format": request.query_params["format"]} if "format" in request.query_params else {}
    return await _while_wanted(request, {"query": (await request.body()).decode(), **wish})


async def dl(request: Request) -> Response:
    return await run_in_threadpool(_dl_answer, request.app.state.live, (await request.body()).decode())


def vocabulary(request: Request) -> Response:
    """What the editors complete and offer."""
    run, folders = request.app.state.live.edition.run, request.app.state.query_folders
    ontology = run.ontology
    kinds = ("Class", "ObjectProperty", "DataProperty", "NamedIndividual")
    terms = sorted({*(iri for kind in kinds for iri in ontology.terms.get(kind, ())), *run.scene.values})
    prefixed = {iri: ontology.prefixed(iri) for iri in (*terms, *RESULT_PROPERTIES)}
    return JSONResponse(
        {
            "prefixes": ontology.prefixes | PREFIXES,
            "terms": [f"<{iri}>" if name == iri else name for iri, name in prefixed.items()],
            "names": sorted(set(map(ontology.name, terms))),
            "queries": [
                {"name": name, "purpose": purpose_of(path), "text": find_query(path)[0]}
                for name, path in named_queries(folders).items()
            ],
        }
    )


def _parameters(encoded: bytes) -> dict[str, list[str]]:
    return parse_qs(encoded.decode(), errors="strict")


async def _while_wanted(request: Request, question: dict[str, str]) -> Response:
    """Ask a worker, and stop it as soon as the client hangs up."""

    async def hung_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    asking: asyncio.Task[Response] = asyncio.create_task(request.app.state.pool.ask(question))
    leaving = asyncio.create_task(hung_up())
    try:
        await asyncio.wait((asking, leaving), return_when=asyncio.FIRST_COMPLETED)
        return asking.result() if asking.done() else Response(status_code=499)
    finally:
        asking.cancel()
        leaving.cancel()


def _dl_answer(live: LiveRun, text: str) -> Response:
    from kgseg.kg.dl import dl_query

    answer = dl_query(run := live.edition.run, text)
    shown = answer.instances[:_INSTANCES_SHOWN]
    rows = [(f"run:r{region}", summary_of(run.scene, run.ontology, region - 1)) for region in shown]
    return JSONResponse(asdict(answer) | {"rows": rows})
