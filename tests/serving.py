"""The real `kgseg serve` on a free loopback port."""

import http.client
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

# A product of five lists of some thousands of triples each.
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?o ?p }"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Server(NamedTuple):
    url: str
    pid: int

    def connect(self):
        return http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=120)

    def fetch(self, path, body=None, headers=None, method=None):
        """The path goes out as it is written."""
        with closing(self.connect()) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def query(self, text, accept="*/*"):
        return self.fetch(f"/sparql?{urlencode({'query': text})}", headers={"Accept": accept})


@contextmanager
def serving(run, *options, cwd=None):
    command = [sys.executable, "-m", "kgseg.cli", "serve", run, "--port", "0", *options]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield Server(url, process.pid)
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in (complaints := process.communicate(timeout=30)[1]), complaints
