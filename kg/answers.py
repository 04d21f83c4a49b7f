"""Pellet's answers, kept with a run so that the next run and `explain` need not ask again."""

import json
from contextlib import suppress
from pathlib import Path

from kgseg.ontology.pellet import pellet

_FILE = Path("graph", "answers.json")


def recall_answers(folder: Path) -> None:
    with suppress(OSError, ValueError):
        pellet().answers.update(json.loads((folder / _FILE).read_bytes()))


def save_answers(folder: Path) -> None:
    answers = pellet().answers
    (folder / _FILE).write_text(json.dumps({key: answers[key] for key in sorted(pellet().used) if key in answers}))
