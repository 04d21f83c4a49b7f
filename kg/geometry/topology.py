"""How two geometries lie to each other, decided in coordinates in which shared edges stay shared."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import shapely

from kgseg.kg.geometry import ground
from kgseg.kg.geometry.geometries import PRECISION
from kgseg.kg.geometry.literals import Located
from kgseg.kg.geometry.metrics import are_worlds_apart
from kgseg.ontology.errors import InputError

_MEET, _EQUAL, _DISJOINT = "FT*******|F**T*****|F***T****", "T*F**FFF*", "FF*FF****"
# The standard's RCC8 matrices fit only polygons in one piece with no holes. These agree with them there, and give
# every other pair of areas exactly one relation too: an island that fills a hole is ec.
MATRICES = {
    "sfDisjoint": _DISJOINT,
    "sfIntersects": "T********|*T*******|***T*****|****T****",
    "sfEquals": _EQUAL,
    "sfTouches": _MEET,
    "sfWithin": "T*F**F***",
    "sfContains": "T*****FF*",
    "ehDisjoint": _DISJOINT,
    "ehEquals": _EQUAL,
    "ehMeet": _MEET,
    "ehOverlap": "T*T***T**",
    "ehCovers": "T*TFT*FF*",
    "ehCoveredBy": "TFF*TFT**",
    "ehInside": "TFF*FFT**",
    "ehContains": "T*TFF*FF*",
    "rcc8dc": "FF2FF*2**",
    "rcc8ec": "F*2*T*2**",
    "rcc8po": "2*2***2**",
    "rcc8eq": "2*F***F**",
    "rcc8tpp": "2*F*T*2**",
    "rcc8ntpp": "2*F*F*2**",
    "rcc8tppi": "2*2*T*F**",
    "rcc8ntppi": "2*2*F*F**",
}
OVERLAYS = {
    "intersection": shapely.intersection,
    "union": shapely.union,
    "difference": shapely.difference,
    "symDifference": shapely.symmetric_difference,
}


def _together(one: Located, other: Located) -> tuple[Any, Any, Located]:
    """Both geometries in one frame, and the one whose frame it is: a written literal's, before a region's."""
    host = other if one.is_traced and not other.is_traced else one
    return _placed(one, host), _placed(other, host), host


def _placed(located: Located, host: Located) -> Any:
    """A region meets a literal in CRS84 as its own geo:asWKT is written, so that a copy of that equals it."""
    if not (located.is_traced and host.frame == ground.CRS84 != located.frame):
        return located.within(host.frame)
    if "written" not in located.copies:
        located.copies["written"] = shapely.transform(located.within(host.frame), lambda xy: xy.round(PRECISION))
    return located.copies["written"]


def holds(predicate: Callable[[Any, Any], Any], one: Located, other: Located) -> bool:
    return not are_worlds_apart(one, other) and bool(predicate(*_together(one, other)[:2]))


def relates(one: Located, other: Located, matrices: str) -> bool:
    matrix = "FF2FF1212" if are_worlds_apart(one, other) else shapely.relate(*_together(one, other)[:2])
    return _fits(matrix, matrices)


@lru_cache(maxsize=1024)
def _fits(matrix: str, matrices: str) -> bool:
    if not re.fullmatch(r"[TF012*]{9}(\|[TF012*]{9})*", matrices.upper()):
        raise InputError(f'"{matrices}" is no DE-9IM pattern. Write nine of T, F, 0, 1, 2 and *')
    return bool(re.fullmatch(matrices.upper().replace("*", ".").replace("T", "[012]"), matrix))


def overlay(operation: Callable[[Any, Any], Any], one: Located, other: Located) -> Located:
    if are_worlds_apart(one, other):
        raise InputError("its geometries come from two maps with no georeference. Keep to one oc:inFile")
    first, second, host = _together(one, other)
    return Located(operation(first, second), host.frame, one.srs, host.is_traced)
