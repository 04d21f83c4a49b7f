"""A process that answers SPARQL queries one at a time. Nothing can interrupt Oxigraph, but a process can be killed.

For each line of JSON on stdin it writes an empty line once the run is open, then a line of JSON with the `status`,
`type` and `size` of the reply, then the reply.
"""

import faulthandler
import io
import json
import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode

from kgseg.kg.graph import Graph
from kgseg.kg.querying.protocol import NotAcceptableError, serialized
from kgseg.kg.querying.results import numeric_variables, readable_rows, write_answer
from kgseg.kg.run import open_run
from kgseg.kg.sparql import Answer, ask
from kgseg.kg.storage.folders import Stamp, retried, stamp_of
from kgseg.kg.triples import row_of
from kgseg.ontology.errors import InputError

_ROWS_SHOWN = 300
# The server kills a worker at the time limit. So much later, one whose server has gone ends itself.
_GRACE_SECONDS = 5


def main(folder: Path, seconds: float) -> None:
    _limit_memory()
    for line in sys.stdin.buffer:
        for part in _reply(folder, seconds, json.loads(line)):
            sys.stdout.buffer.write(part)
            sys.stdout.buffer.flush()


def _reply(folder: Path, seconds: float, request: dict[str, str]) -> Iterator[bytes]:
    _graph(folder, stamp_of(folder))
    yield b"\n"
    faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True)
    try:
        status, (media_type, content) = 200, retried(lambda: _answered(_graph(folder, stamp_of(folder)), request))
    except (InputError, NotAcceptableError) as error:
        status, media_type, content = 400 if isinstance(error, InputError) else 406, "text/plain", str(error).encode()
    faulthandler.cancel_dump_traceback_later()
    yield json.dumps({"status": status, "type": media_type, "size": len(content)}).encode() + b"\n" + content


@lru_cache(maxsize=1)
def _graph(folder: Path, stamp: Stamp) -> Graph:
    return Graph.of(open_run(folder))


def _answered(graph: Graph, request: dict[str, str]) -> tuple[str, bytes]:
    """By the protocol's `accept`, as a file in a `format` of `kgseg query`, or else for the page."""
    answer = ask(graph, request["query"])
    if "accept" in request:
        return serialized(answer, request["accept"])
    if "format" in request:
        write_answer(answer, request["format"], text := io.StringIO())
        return "application/octet-stream", text.getvalue().encode()
    return "application/json", json.dumps(_for_the_page(answer)).encode()


def _for_the_page(answer: Answer) -> dict[str, Any]:
    named = {term for row in answer.rows for term in row if isinstance(term, NamedNode)}
    rows = (row_of(term.value) for term in named)
    shown = Answer(answer.form, answer.variables, answer.rows[:_ROWS_SHOWN], answer.graph, [])
    return {
        "form": answer.form,
        "variables": answer.variables,
        "numeric": numeric_variables(shown),
        "rows": readable_rows(shown),
        "total": len(answer.rows),
        "regions": sorted(row + 1 for row in rows if row is not None and row < len(answer.graph.scene)),
        "warnings": answer.warnings,
    }


def _limit_memory() -> None:
    """A runaway's rows could fill the machine well within the time limit. It gets half."""
    if sys.platform == "linux":
        import resource

        half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (half if hard == resource.RLIM_INFINITY else min(half, hard), hard))


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
