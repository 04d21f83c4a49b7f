"""Brackets around every restriction and negation in Manchester syntax, where its grammar implies them.

Without them, the parser that comes with Pellet refuses `hasArea some decimal[> 50] and Building`, taking the `and`
for part of the data range, and `not rcc8ec some Road`.
"""

import re
from collections import Counter

_NAME = r"""(?:<[^<>\s]*>|'[^'\n]*'|[^\s()[\]{},"'<>#^]+)"""
_TOKEN = re.compile(rf'(?P<comment>#[^\n]*)|"(?:[^"\\]|\\.)*"(?:@[\w-]+|\s*\^\^\s*{_NAME})?|{_NAME}|\S')
# How many tokens a keyword and its number take up before the filler.
_BEFORE_FILLER = {"some": 1, "only": 1, "min": 2, "max": 2, "exactly": 2}
_WITHOUT_FILLER = {"value": 2, "Self": 1}


def bracketed(text: str) -> str:
    """The same text, line for line.

    >>> bracketed("not inverse (p) some q min 2 int[> 1] and A")
    '(not (inverse (p) some (q min 2 int[> 1]))) and A'
    """
    tokens = [match for match in _TOKEN.finditer(text) if not match["comment"]]
    words = [token[0] for token in tokens]
    closers, opening, closing = _closers(words), Counter[int](), Counter[int]()
    section = ""
    for at, word in enumerate(words):
        section = word if word.endswith(":") else section
        # Among an individual's facts, `not` denies an assertion.
        if word == "not" and section != "Facts:":
            first = at
        elif word in _BEFORE_FILLER or word in _WITHOUT_FILLER:
            first = at - (4 if words[max(at - 4, 0) : at - 2] == ["inverse", "("] else 1)
        else:
            continue
        if first >= 0 and first < (end := _end(words, closers, first)) - 1 < len(words):
            opening[tokens[first].start()] += 1
            closing[tokens[end - 1].end()] += 1
    cuts = sorted({0, *opening, *closing})
    return "".join(
        ")" * closing[cut] + "(" * opening[cut] + text[cut:stop]
        for cut, stop in zip(cuts, [*cuts[1:], None], strict=True)
    )


def _closers(words: list[str]) -> dict[int, int]:
    """For each opening bracket, where it is closed."""
    closers, pending = {}, []
    for at, word in enumerate(words):
        if word in ("(", "[", "{"):
            pending.append(at)
        elif word in (")", "]", "}") and pending:
            closers[pending.pop()] = at
    return closers


def _end(words: list[str], closers: dict[int, int], at: int) -> int:
    """Where the operand that starts here ends: a name, a bracket, or a restriction or negation with its filler."""
    while at < len(words):
        if words[at] in ("not", "inverse"):
            at += 1
            continue
        at = closers.get(at, at) + 1
        after = words[at] if at < len(words) else ""
        if after not in _BEFORE_FILLER:
            return closers.get(at, at) + 1 if after == "[" else at + _WITHOUT_FILLER.get(after, 0)
        at += _BEFORE_FILLER[after]
    return at + 1
