"""Pellet and the OWL API in a worker process, with a time limit and a memory of their answers."""

import atexit
import hashlib
import json
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any

from kgseg.ontology.errors import ReasonerError
from kgseg.ontology.functional import write
from kgseg.ontology.limits import TIME_LIMIT_VARIABLE, reasoner_seconds
from kgseg.ontology.model import Expression

# Answers are saved with runs, and must not outlive the code that gave them.
_ANSWERER = hashlib.sha256(Path(__file__).with_name("owlapi.py").read_bytes()).digest()


class RefusalError(ReasonerError):
    """Java raised an exception; `reason` is its message."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"Pellet gave no answer: {reason}. `kgseg check` lists the axioms that leave OWL 2 DL.")
        self.reason = reason


class Pellet:
    """Every question is complete in itself, so an answer can be kept for ever under the question's hash."""

    def __init__(self) -> None:
        self.answers: dict[str, Any] = {}
        # The hashes asked about since this was last cleared: what is worth saving with a run.
        self.used: set[str] = set()
        self._worker: _Worker | None = None
        self._lock = threading.Lock()
        atexit.register(self.stop)

    def start(self) -> "_Worker":
        """Start Java without waiting for it."""
        self._worker = self._worker or _Worker()
        return self._worker

    def stop(self) -> None:
        if self._worker:
            self._worker.kill()
            self._worker = None

    def ask(self, operation: str, *arguments: Any) -> Any:
        """Call a function of `kgseg.ontology.owlapi`."""
        request = json.dumps([operation, *arguments])
        if (key := self._key(request)) not in self.answers:
            self.answers[key] = self._call(request)
        return self.answers[key]

    def is_consistent(self, axioms: Iterable[Expression]) -> bool:
        return bool(self.ask("is_consistent", _texts(axioms)))

    def classify(
        self, axioms: Iterable[Expression], classes: Sequence[str], with_disjoint: bool = False
    ) -> dict[str, dict[str, list[str]] | None]:
        """The classes `above` (itself included) and `disjoint` from each class, or None if it is unsatisfiable."""
        declared = [*axioms, *(("Declaration", ("Class", iri)) for iri in classes)]
        try:
            return dict(self.ask("classify", _texts(declared), classes, with_disjoint))
        except RefusalError as refusal:
            # Pellet can crash comparing a bounded interval with an unbounded range. Fewer axioms entail nothing false.
            if "is null" not in refusal.reason:
                raise
            fewer = [axiom for axiom in declared if axiom[0] != "DataPropertyRange"]
            return dict(self.ask("classify", _texts(fewer), classes, with_disjoint))

    def are_satisfiable(self, axioms: Iterable[Expression], concepts: Iterable[Expression]) -> list[bool]:
        return list(self.ask("are_satisfiable", _texts(axioms), [write(concept) for concept in concepts]))

    def justify(
        self, doubted: Sequence[Expression], given: Iterable[Expression] = (), seconds: float | None = None
    ) -> list[int]:
        """Which doubted axioms make a minimal clash with the given ones: none if there is none, or time runs out."""
        return list(self.ask("justify", _texts(given), [write(axiom) for axiom in doubted], seconds) or ())

    def are_types_satisfiable(self, terms: Sequence[str]) -> list[bool]:
        keys = [self._key(term) for term in terms]
        if new := {key: term for key, term in zip(keys, terms, strict=True) if key not in self.answers}:
            answers = self._call(json.dumps(["are_types_satisfiable", list(new.values())]))
            self.answers.update(zip(new, answers, strict=True))
        return [self.answers[key] for key in keys]

    def _key(self, request: str) -> str:
        self.used.add(key := hashlib.blake2b(request.encode(), digest_size=12, key=_ANSWERER).hexdigest())
        return key

    def _call(self, request: str) -> Any:
        with self._lock:
            try:
                answer = self.start().call(request)
            except BaseException:
                # After an interrupt or a time-out, the next line from this worker would answer the wrong question.
                self.stop()
                raise
        if "error" in answer:
            raise RefusalError(answer["error"].strip().rstrip("."))
        return answer["value"]


@cache
def pellet() -> Pellet:
    """The one Pellet of this process."""
    return Pellet()


class _Worker:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 - lives as long as the process
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kgseg.ontology.jvm"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
        )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        assert self._process.stdout
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    def call(self, request: str) -> dict[str, Any]:
        seconds = reasoner_seconds()
        assert self._process.stdin
        try:
            with open(self._process.stdin.fileno(), "wb", closefd=False) as stream:
                stream.write(request.encode() + b"\n")
            line = self._lines.get(timeout=seconds)
        except BrokenPipeError:
            line = b""
        except queue.Empty:
            raise ReasonerError(
                f"Pellet did not answer within {seconds:g} s, so nothing was decided. "
                f"Simplify the newest axioms, or set {TIME_LIMIT_VARIABLE} higher."
            ) from None
        if not line.endswith(b"\n"):
            self._log.seek(0)
            last_words = "".join(self._log.readlines()[-3:]).strip()
            raise ReasonerError(f"Java stopped, so nothing was decided. Run `kgseg doctor`. {last_words}".strip())
        return dict(json.loads(line))

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()

    def _listen(self, pipe: IO[bytes]) -> None:
        with open(pipe.fileno(), "rb", closefd=False) as stream:
            for line in stream:
                self._lines.put(line)
        self._lines.put(b"")


def _texts(axioms: Iterable[Expression]) -> list[str]:
    return sorted(set(map(write, axioms)))
