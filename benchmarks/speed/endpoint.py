"""SPARQL over HTTP, from a `kgseg serve` on the loopback interface."""

import time
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from sites import GEOMETRY_QUERY, SIMPLE_QUERY
from timing import KGSEG, Cost, called, median, running, table

QUERIES = {"A count": SIMPLE_QUERY, "`DESCRIBE` of a region": "DESCRIBE run:r1", "Polygons": GEOMETRY_QUERY}


def measure(bench):
    sites = bench.part("served-small", 1 / 8), bench.part("served-large", 1)
    small, large = (_cells(site, bench.repeats) for site in sites)
    return f"Small is {sites[0].description}; large is {sites[1].description}.\n\n" + table(
        ("Request", "Small", "Again", "Large", "Again"), [(name, *small[name], *large[name]) for name in small]
    )


def _cells(site, repeats):
    site.first_run()
    started = time.perf_counter()
    with running(*KGSEG, "serve", site.run, "--port", 0) as (server, whole):
        address = urlsplit(server.stdout.readline().strip()).netloc
        _ask(address, "ASK {}")
        cells = {"From starting `serve` to a first answer": (Cost(time.perf_counter() - started).time, "")}
        for name, text in QUERIES.items():
            first, *later = (called(partial(_ask, address, text)) for _ in range(1 + repeats))
            cells[name] = first.time, median(later).time
    return cells | {"Peak MiB": (whole.memory, "")}


def _ask(address, text):
    with closing(HTTPConnection(address)) as connection:
        connection.request("GET", f"/sparql?{urlencode({'query': text})}")
        response = connection.getresponse()
        body = response.read()
    if response.status != 200:
        raise SystemExit(f"The endpoint answered {text} with {response.status}: {body.decode()}")
