"""Pellet's answers, kept with a run so that the next run and `explain` need not ask again."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from kgseg.ontology.pellet import pellet

_FILE = Path("graph", "answers.json")


def recall_answers(folder: Path) -> None:
    with suppress(OSError, ValueError):
        pellet().answers.update(json.loads((folder / _FILE).read_bytes()))


@contextmanager
def reading_meanwhile(ontology: str | Path | None, folder: Path) -> Iterator[None]:
    """Have Java start and read the ontology during the block, so that its answers are at hand afterwards."""

    def read() -> None:
        from kgseg.ontology.loading import load_ontology

        recall_answers(folder)
        load_ontology(ontology)

    pellet().start()
    with ThreadPoolExecutor(1) as pool:
        # An error is dropped with the future. It comes up again when the ontology is loaded in earnest.
        pool.submit(read)
        yield


def save_answers(folder: Path) -> None:
    answers = pellet().answers
    (folder / _FILE).write_text(json.dumps({key: answers[key] for key in sorted(pellet().used) if key in answers}))
