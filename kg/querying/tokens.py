"""SPARQL as tokens that know where they stand. Oxigraph parses queries, but does not show what it found."""

import re
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urljoin

from kgseg.kg.triples import TYPE

_LETTER = r"(?:\w|[^\x00-\x7f])"
_NAME = rf"(?:{_LETTER}|-)"
_LOCAL = rf"(?:{_NAME}|[:%]|\\.)"
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#[^\r\n]*)
    |(?P<iri><(?:[^<>"{{}}|^`\\\x00-\x20]|\\[uU])*>)
    |(?P<literal>(?:\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
        (?:\s*@[a-zA-Z][a-zA-Z0-9-]*)?
        |(?:\d+\.\d*(?=[eE][+-]?\d)|\d*\.\d+|\d+)(?:[eE][+-]?\d+)?|(?:true|false)(?!{_NAME}|:))
    |(?P<variable>[?$]{_LETTER}+)
    |(?P<blank>_:{_NAME}+(?:\.+{_NAME}+)*)
    |(?P<name>(?:[^\W\d_]{_NAME}*(?:\.+{_NAME}+)*)?:(?:{_LOCAL}+(?:\.+{_LOCAL}+)*)?)
    |(?P<word>[a-zA-Z]\w*)
    |(?P<mark>\^\^|.)""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str  # iri, variable, literal, blank, word, mark; or name, for a prefixed name with an unknown prefix
    value: str  # an IRI in full, a word in capitals, else as written
    # pattern (among triples), expression, data (in VALUES) or clause. A bracket has the place of what it holds.
    place: str
    start: int
    end: int

    def is_a(self, *signs: str) -> bool:
        """Whether this is one of these words or marks."""
        return self.kind in ("word", "mark") and self.value in signs

    @property
    def is_term(self) -> bool:
        return self.kind not in ("word", "mark")


EDGE = Token("mark", "", "clause", 0, 0)


def tokenize(query: str, prefixes: dict[str, str]) -> list[Token]:
    """The tokens after the query's PREFIX and BASE lines, with two `EDGE`s before and after them."""
    prefixes, base = dict(prefixes), ""
    tokens, places, in_values, position = [EDGE, EDGE], ["clause"], False, 0
    while match := _TOKEN.match(query, position):
        kind, text, last = str(match.lastgroup), match[0], tokens[-1]
        if kind == "iri" and places[-1] == "expression" and (last.is_term or last.is_a(")", "}")):
            kind, text = "mark", "<"  # as in ?a<?b&&?c>?d
        start, position = position, position + len(text)
        if kind == "space":
            continue
        kind, value = _meaning(kind, text, prefixes if not last.is_a("PREFIX") else {}, base)
        if kind == "iri" and last.is_a("BASE"):
            base, tokens = value, tokens[:-1]
        elif kind == "iri" and tokens[-2].is_a("PREFIX"):
            prefixes[last.value.removesuffix(":")], tokens = value, tokens[:-2]
        else:
            token = Token(kind, value, places[-1], start, position)
            if token.is_a("{", "(", "["):
                places.append("data" if in_values or places[-1] == "data" else _opened(text, places[-1], tokens))
                token = token._replace(place=places[-1])
            elif token.is_a("}", ")", "]") and len(places) > 1:
                places.pop()
            elif token.is_a("SELECT"):
                places[-1] = "clause"
            in_values = token.is_a("VALUES") or (in_values and not token.is_a("{"))
            tokens.append(token)
    return [*tokens, EDGE, EDGE]


def called(tokens: list[Token]) -> list[str]:
    """The IRIs of the functions that a query calls."""
    return [
        t.value for t, after in pairwise(tokens) if t.kind == "iri" and after.is_a("(") and after.place == "expression"
    ]


def _meaning(kind: str, text: str, prefixes: dict[str, str], base: str) -> tuple[str, str]:
    if kind == "iri":
        iri = re.sub(r"\\u([\da-fA-F]{4})|\\U(000[\da-fA-F]{5})", lambda m: chr(int(m[1] or m[2], 16)), text[1:-1])
        if base and not re.match(r"[a-zA-Z][\w+.-]*:", iri):
            reference, mark, fragment = iri.partition("#")  # urljoin drops an empty fragment
            iri = urljoin(base.partition("#")[0], reference) + mark + fragment
        return kind, iri
    if kind == "name":
        prefix, _, local = text.partition(":")
        return ("iri", prefixes[prefix] + local.replace("\\", "")) if prefix in prefixes else (kind, text)
    if kind == "word":
        return ("iri", TYPE) if text == "a" else (kind, text.upper())
    return kind, text


def _opened(bracket: str, place: str, before: list[Token]) -> str:
    """What a bracket holds. Among triples, a round one is a path or a list unless a keyword or call leads it."""
    if bracket != "(":
        return "pattern"
    is_call = before[-1].kind == "word" or (before[-1].kind == "iri" and before[-2].is_a("FILTER"))
    return "pattern" if place == "pattern" and not is_call else "expression"
