"""CSV tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from kgseg.ontology.errors import InputError

DELIMITERS = ",;\t|"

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
    text = _read_text(path)
    for delimiter in DELIMITERS:
        lines = _split(path, text, delimiter)
        for position, (_, cells) in enumerate(lines):
            if set(required) <= set(header := _folded(cells)):
                if repeated := [name for name in required if header.count(name) > 1]:
                    raise InputError(f"{path} has two columns named {repeated[0]}. Rename or remove one.")
                body = [(line, cells) for line, cells in lines[position:] if _folded(cells) != header]
                return [_row(path, line, header, cells) for line, cells in body]
    raise InputError(f"{path} has no header with the columns {' and '.join(required)}. Add one above the first row.")


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table that is safe to open in a spreadsheet; None is an empty cell. Open a file with `newline=""`."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def _split(path: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row that is neither empty nor a comment."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [_trimmed(cell) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Look for a quote that is not closed.") from None
    return [(line, cells) for line, cells in lines if any(cells) and not cells[0].startswith("# ")]


def _trimmed(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def _folded(cells: list[str]) -> list[str]:
    return [cell.casefold() for cell in cells]


def _row(path: Path, line: int, header: list[str], cells: list[str]) -> Row:
    row = Row(path, line, dict(zip(header, cells, strict=False)))
    if any(cells[len(header) :]):
        raise row.error(f"there are {len(cells)} cells under {len(header)} columns. Put text with commas in quotes.")
    return row
