"""The filters of a query that only two nearby individuals can pass. What is not plain to see is left out."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, TypeAlias

from kgseg.kg.geometry.geometries import AS_WKT, GEOMETRY_LINKS
from kgseg.kg.geometry.topology import MATRICES
from kgseg.kg.querying.tokens import Token
from kgseg.kg.triples import TYPE
from kgseg.ontology.vocabulary import PREFIXES

# A subject, the words of a path, and an object. A variable starts with `?`.
Pattern: TypeAlias = tuple[str, tuple[str, ...], str]

_GEOF = PREFIXES["geof"]
_IN_TOUCH = {_GEOF + name for name in {*MATRICES, "sfOverlaps", "sfCrosses"} - {"sfDisjoint", "ehDisjoint", "rcc8dc"}}
_METRE = PREFIXES["uom"] + "metre"


class Operand(NamedTuple):
    """The variable of the individual whose geometry is tested, and the classes that the query puts it in."""

    variable: str
    classes: list[str]


class SpatialFilter(NamedTuple):
    # Where the FILTER begins in the text.
    position: int
    one: Operand
    other: Operand
    # How far apart the two can be; None if they must meet.
    metres: float | None
    # Where the text in the braces begins and ends, if the filter is in an EXISTS that has no other braces.
    existence: tuple[int, int] | None


def spatial_filters(tokens: list[Token]) -> Iterator[SpatialFilter]:
    """Both individuals must be bound by then: by triples of the same group, or of the one that EXISTS looks from."""
    groups: list[list[Pattern]] = [[]]
    statement: list[Token] = []
    for at, token in enumerate(tokens):
        if token.is_a("{", "}", ".") or token.kind == "word":
            groups[-1] += _patterns(statement)
            statement = []
        elif token.place == "pattern":
            statement.append(token)
        if token.is_a("{"):
            groups.append(list(groups[-1]) if tokens[at - 1].is_a("EXISTS") else [])
        elif token.is_a("}"):
            groups.pop()
        elif token.is_a("FILTER"):
            for one, other, metres in filter(None, map(_nearness, _conjuncts(tokens[at + 1 :]))):
                if (first := _operand(one, groups[-1])) and (second := _operand(other, groups[-1])):
                    yield SpatialFilter(token.start, first, second, metres, _existence(tokens, at))


def _existence(tokens: list[Token], at: int) -> tuple[int, int] | None:
    opening = next(before for before in range(at, 0, -1) if tokens[before].is_a("{", "}"))
    closing = next(token for token in tokens[at:] if token.is_a("{", "}"))
    return (tokens[opening].end, closing.start) if tokens[opening - 1].is_a("EXISTS") and closing.is_a("}") else None


def _patterns(statement: list[Token]) -> list[Pattern]:
    if not statement or statement[0].kind != "variable" or any(token.is_a("[", "(") for token in statement):
        return []
    clauses = (list(map(_word, clause)) for ends, clause in groupby(statement[1:], lambda t: t.is_a(";")) if not ends)
    return [(_word(statement[0]), tuple(path), last) for *path, last in clauses]


def _conjuncts(tokens: list[Token]) -> list[list[str]]:
    """The conditions that must all hold for the constraint that these tokens begin with."""
    conditions: list[list[str]] = [[]]
    depth, outermost = 0, int(tokens[0].is_a("("))
    for token in tokens:
        depth += token.is_a("(", "{") - token.is_a(")", "}")
        if depth == outermost and token.is_a("|"):
            return []
        if depth == outermost and token.is_a("&"):
            conditions.append([])
        elif not (outermost and (token is tokens[0] or not depth)):
            conditions[-1].append(_word(token))
        if not depth and token.is_a(")", "}"):
            break
    return conditions


def _nearness(condition: list[str]) -> tuple[str, str, float | None] | None:
    """The two arguments of a condition, and how many metres apart they can be for it to hold."""
    match condition:
        case [function, "(", one, ",", other, ")"] if function in _IN_TOUCH:
            return one, other, None
        case [function, "(", one, ",", other, *middle, limit] if limit.replace(".", "", 1).isdecimal():
            call = (function.removeprefix(_GEOF), *(middle[:-1] if middle[-1:] == ["="] else middle))
            if call in (("metricDistance", ")", "<"), ("distance", ",", _METRE, ")", "<")):
                return one, other, float(limit)
    return None


def _operand(argument: str, patterns: list[Pattern]) -> Operand | None:
    def subjects(paths: list[tuple[str, ...]], objects: list[str]) -> list[str]:
        return [subject for subject, path, value in patterns if path in paths and value in objects]

    def classes(variable: str) -> list[str]:
        return [value for subject, path, value in patterns if (subject, path) == (variable, (TYPE,))]

    owners = subjects([(link, "/", AS_WKT) for link in GEOMETRY_LINKS], [argument])
    owners += subjects([(link,) for link in GEOMETRY_LINKS], subjects([(AS_WKT,)], [argument]))
    if not argument.startswith("?") or not (owners or classes(argument)):
        return None
    # A function also takes an individual in the place of its WKT.
    owner = owners[0] if owners else argument
    return Operand(owner, classes(owner))


def _word(token: Token) -> str:
    return "?" + token.value[1:] if token.kind == "variable" else token.value
