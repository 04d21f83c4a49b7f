"""The library of queries: those that kgseg ships, and a project's own."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path

import kgseg.ontology
from kgseg.ontology.errors import InputError

INSTALLED = Path(kgseg.ontology.__file__).parent / "queries"


def named_queries(folders: Sequence[Path] = ()) -> dict[str, Path]:
    """Each `.rq` file by its stem. One in a later folder hides an earlier or built-in one of the same name."""
    return dict(
        sorted({path.stem: path for folder in (INSTALLED, *folders) for path in folder.glob("*.[rR][qQ]")}.items())
    )


def summary_of(path: Path) -> str:
    """The comment on a query's first line."""
    first = _read(path).partition("\n")[0]
    return first.lstrip("# ").strip() if first.startswith("#") else ""


def find_query(query: str | Path, folders: Sequence[Path] = ()) -> tuple[str, str]:
    """The text of a query given as text, a file or a name; and what to call it in a message."""
    if isinstance(query, str) and re.search(
        r"(?i)[{\n]|^\s*(select|ask|construct|describe|prefix|load|clear|drop)\s", query
    ):
        return query, "The query"
    library = named_queries(folders)
    for path in (Path(query), library.get(str(query))):
        if path and path.is_file():
            return _read(path), str(path)
    close = difflib.get_close_matches(Path(query).stem, library, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The named queries are {', '.join(library)}."
    raise InputError(f"'{query}' is neither SPARQL, nor a file, nor a named query. {hint}")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the query as UTF-8.") from None
