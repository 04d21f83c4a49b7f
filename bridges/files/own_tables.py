"""Single CSV files that may replace an earlier one of their kind, and nothing else."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from kgseg.kg.storage.outputs import written_whole
from kgseg.ontology.errors import InputError
from kgseg.ontology.tables import write_csv


def check_table(path: Path, header: Sequence[str]) -> None:
    """Refuse, before any work is done, a path that holds something else. A column that the user added counts."""
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(f"{','.join(header)}\n".encode())):
        raise InputError(f"{path} exists and is not such a table from kgseg, so it is left alone. Choose another -o.")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with written_whole(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, header, rows)
