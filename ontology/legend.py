"""Legends: which class each pixel value, colour or field value stands for."""

import colorsys
import itertools
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Ontology
from kgseg.ontology.tables import Row, read_table, write_csv
from kgseg.ontology.vocabulary import COLOR

BUILT_IN = Path(__file__).parent / "legends"
IGNORE = -1

_HEX_COLOR = re.compile(r"#[0-9A-F]{6}")
# Three zeros after a separator could as well be thousands, so they are not taken for decimals.
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,18})(?:[.,](?!000$)0*)?")
# Text is a value too, for the fields of polygons; but not what was meant as a colour, a number or a list of numbers.
_MISSPELT_VALUE = re.compile(r"|#.*|[+-]?(\d*[.,])?\d+(e[+-]?\d+)?|\d+([ ,;–-]+\d+)+")


@dataclass(frozen=True)
class Legend:
    """The classes of a map, in the order in which the legend first names them."""

    source: str
    classes: tuple[str, ...]
    names: tuple[str, ...]
    colors: tuple[str, ...]
    # A pixel value, "#RRGGBB" or the lower-case text of a field -> index into `classes`, or IGNORE.
    values: dict[int | str, int]

    @property
    def first_values(self) -> tuple[int, ...]:
        """What a written label raster holds for each class: its first number, else one that the legend leaves free."""
        numbers = {index: value for value, index in reversed(self.values.items()) if isinstance(value, int)}
        free = (number for number in itertools.count(1) if number not in self.values)
        return tuple(numbers[index] if index in numbers else next(free) for index in range(len(self.classes)))

    @property
    def colors_by_class(self) -> dict[str, str]:
        return dict(zip(self.classes, self.colors, strict=True))

    @property
    def mask_colors(self) -> tuple[str, ...]:
        """The colour that stands for each class in a mask: its first colour value, else the colour it is shown in."""
        listed = {index: str(value) for value, index in reversed(self.values.items()) if is_color(value)}
        return tuple(listed.get(index, color) for index, color in enumerate(self.colors))


def read_legend(source: str | Path, ontology: Ontology) -> Legend:
    """Read a CSV with the columns `value` and `class`, and optionally `name` and `color`; or a built-in legend."""
    rows_by_class: dict[str, list[Row]] = {}
    values: dict[int | str, int] = {}
    for row in read_table(_locate(source), ("value", "class")):
        value, index = _value(row), IGNORE
        if row["class"]:
            rows_by_class.setdefault(iri := _class(row, ontology), []).append(row)
            index = list(rows_by_class).index(iri)
        if values.setdefault(value, index) != index:
            raise row.error(f"value {row['value']} already has another class. Keep one of the two rows.")
    if not rows_by_class:
        raise InputError(f"{source} names no class. Add a row such as: 1,oc:Building")
    names = (_name(rows) or ontology.name(iri) for iri, rows in rows_by_class.items())
    colors = (class_color(iri, at, ontology, _color(rows)) for at, (iri, rows) in enumerate(rows_by_class.items()))
    return Legend(str(source), tuple(rows_by_class), tuple(names), tuple(colors), values)


def class_color(iri: str, index: int, ontology: Ontology, chosen: str = "") -> str:
    """As #RRGGBB: the chosen colour, else the class's oc:color, else the palette's at that index."""
    return _hex(chosen) or _hex(ontology.annotation(iri, COLOR) or "") or _palette_color(index)


def write_legend(legend: Legend, path: Path) -> None:
    """Write a file that reads back as the same legend."""
    described = dict(enumerate(zip(legend.classes, legend.names, legend.colors, strict=True)))
    rows = ((value, *described.get(index, ("", "", ""))) for value, index in legend.values.items())
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ("value", "class", "name", "color"), rows)


def legend_value(text: str) -> int | str:
    """The key in `Legend.values` that a cell or a field's value means.

    >>> legend_value("07"), legend_value("7.0"), legend_value("#3c1098"), legend_value(" Bare  Soil")
    (7, 7, '#3C1098', 'bare soil')
    """
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if number := _WHOLE_NUMBER.fullmatch(text):
        return int(number[1])
    return text.upper() if is_color(text.upper()) else text.casefold()


def is_color(value: int | str) -> bool:
    return isinstance(value, str) and _HEX_COLOR.fullmatch(value) is not None


def _locate(source: str | Path) -> Path:
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.csv"))}
    path = Path(source)
    if path.is_file():
        return path
    if str(source).casefold() in built_in:
        return built_in[str(source).casefold()]
    raise InputError(f"There is no legend {source}. Give a CSV file, or one of: {', '.join(built_in)}.")


def _value(row: Row) -> int | str:
    value = legend_value(row["value"])
    if isinstance(value, str) and not is_color(value) and _MISSPELT_VALUE.fullmatch(value):
        raise row.error(f"'{row['value']}' is no value. Write one whole number, as in 1000, or a colour as #RRGGBB.")
    return value


def _class(row: Row, ontology: Ontology) -> str:
    try:
        return ontology.resolve(row["class"])
    except InputError as error:
        raise row.error(str(error)) from None


def _name(rows: list[Row]) -> str:
    """The name that a class's rows agree on. Rows that differ name their values, not the class that merges them."""
    names = {" ".join(row["name"].split()) for row in rows} - {""}
    return names.pop() if len(names) == 1 else ""


def _color(rows: list[Row]) -> str:
    for row in rows:
        if text := row["color"] or row["colour"]:
            if not _hex(text):
                raise row.error(f"'{text}' is no colour. Write it as #RRGGBB.")
            return _hex(text)
    return next((row["value"].upper() for row in rows if is_color(row["value"].upper())), "")


def _hex(text: str) -> str:
    color = "#" + text.upper().removeprefix("#")
    return color if is_color(color) else ""


def _palette_color(index: int) -> str:
    # Steps of the golden ratio keep any number of hues apart.
    rgb = colorsys.hsv_to_rgb(index * 0.618034 % 1, 0.65, 0.9 - 0.15 * (index % 3))
    return "#" + bytes(round(255 * part) for part in rgb).hex().upper()
