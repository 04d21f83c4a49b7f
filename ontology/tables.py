"""CSV tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

from kgseg.ontology.errors import InputError

DELIMITERS = ",;\t|"
MAX_HEADER = 100_000

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Row:
    """One row of a table. `row["name"]` is the trimmed cell, and empty where the table has no such column."""

    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {message}")


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names the required columns, which are given in lower case."""
    lines = io.StringIO(_read_text(path)).readlines()
    for start, line in enumerate(lines):
        for delimiter in DELIMITERS if required[0] in line.casefold() else ():
            header = _folded(next(csv.reader([line[:MAX_HEADER]], delimiter=delimiter, skipinitialspace=True)))
            if set(required) <= set(header):
                if repeated := [name for name in required if header.count(name) > 1]:
                    raise InputError(f"{path} has two columns named {repeated[0]}. Rename or remove one.")
                return list(_rows(path, lines, start, delimiter, header))
    raise InputError(f"{path} has no header with the columns {' and '.join(required)}. Add one above the first row.")


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table that is safe to open in a spreadsheet; None is an empty cell. Open a file with `newline=""`."""
    # Not `csv.writer`: in Python 3.11 it leaves a carriage return unquoted, and what follows begins a row.
    stream.writelines((",".join(map(_written, row)) or '""') + "\n" for row in chain([header], rows))


def _written(cell: object) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    text = "" if cell is None else str(cell)
    if isinstance(cell, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text or "\n" in text or "\r" in text else text


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def _rows(path: Path, lines: list[str], start: int, delimiter: str, header: list[str]) -> Iterator[Row]:
    """The rows from the header on, but for empty ones, comments and the header itself."""
    # Only an open quote makes a row take in the extra line at the end.
    reader = csv.reader([*lines[start:], "\n"], delimiter=delimiter, skipinitialspace=True)
    number = start + 1
    with suppress(csv.Error):
        for cells in ([_trimmed(cell) for cell in cells] for cells in reader):
            if start + reader.line_num > len(lines):
                if not cells:
                    return
                break
            row, number = Row(path, number, dict(zip(header, cells, strict=False))), start + reader.line_num + 1
            if not any(cells) or cells[0].startswith("# ") or _folded(cells) == header:
                continue
            if any(cells[len(header) :]):
                raise row.error(
                    f"there are {len(cells)} cells under {len(header)} columns. Put text with commas in quotes."
                )
            yield row
    raise InputError(f"{path}, line {number}: a quote is not closed, or a cell is far too long. Close the quote.")


def _trimmed(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def _folded(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]
