"""Manchester syntax as people and Protégé write it, made readable by the older parser that comes with Pellet."""

import math
import re

from kgseg.ontology.model import local_name
from kgseg.ontology.pellet import RefusalError, pellet
from kgseg.ontology.vocabulary import XSD

_VERBATIM = r'"(?:[^"\\]|\\.)*"'
_NAME = r"(?:<[^<>\s]*>|[\w:.-]+)"
# The syntax allows four datatypes without a prefix; the parser does not.
_BARE_DATATYPE = re.compile(rf"{_VERBATIM}|<[^<>\s]*>|(?<![\w:?-])(integer|decimal|float|string)(?![\w:-])")
# After a cardinality with no filler, the parser takes `and` for one.
_BARE_CARDINALITY = re.compile(
    rf"{_VERBATIM}|((?:inverse\s*)?(?:{_NAME}|\(\s*{_NAME}\s*\))\s+(?:min|max|exactly)\s+\d+)(?=\s+(?:and|or)\b)"
)


def parsable(text: str) -> str:
    """The same text, line for line, without the forms that the parser trips on."""
    text = _BARE_DATATYPE.sub(lambda match: f"<{XSD}{match[1]}>" if match[1] else match[0], text)
    return _BARE_CARDINALITY.sub(lambda match: f"({match[1]})" if match[1] else match[0], text)


def with_missing_frames(text: str) -> tuple[str, set[str]]:
    """Declare each name that has no frame, as the kind that lets the parser get furthest. Also gives those names."""
    guessed: set[str] = set()
    while re.fullmatch(r"<.*>|[\w:-]*\w", name := (here := _stop(text))[2]):
        frames = [f"\n{kind}: {name}" for kind in ("Class", "ObjectProperty", "DataProperty", "Individual")]
        best = max(frames, key=lambda frame: _stop(text + frame)[:2])
        if _stop(text + best)[:2] <= here[:2]:
            break
        text += best
        guessed.add(local_name(name.strip("<>")))
    return text, guessed


def _stop(text: str) -> tuple[float, float, str]:
    """The line, column and word at which the parser gives up."""
    try:
        pellet().ask("read", "manchester", text)
    except RefusalError as refusal:
        place = re.search(r"Encountered (\S+) at line (\d+) column (\d+)", refusal.reason)
        return (int(place[2]), int(place[3]), place[1]) if place else (0, 0, "")
    return math.inf, 0, ""
