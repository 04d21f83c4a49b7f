"""Checking a query before it meets any data: it parses, it only reads, and it reaches nothing outside the graph."""

import re

from pyoxigraph import Store

from kgseg.kg.sparql_tokens import Token, tokenize
from kgseg.ontology.errors import InputError

_UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH")


def check_syntax(query: str, prefixes: dict[str, str], source: str) -> list[Token]:
    """The query's tokens, or an error that starts with `source` and shows the line."""
    tokens = tokenize(query, prefixes)
    for token in tokens:
        if token.is_a("SERVICE", "FROM"):
            problem = f"{token.value} is refused, because a query sees this graph alone. Remove it."
            raise InputError(_located(source, query, token.start, problem))
    if tokens[2].is_a(*_UPDATES):
        raise InputError(f"{source} is an update, and a run is read-only. Use SELECT, ASK, CONSTRUCT or DESCRIBE.")
    try:
        # Oxigraph runs SERVICE over HTTP and finds the keyword even where no space precedes it. With the word
        # spoilt, text that merely holds it still parses, and no use of the keyword does.
        Store().query(_spoilt(query), prefixes={_spoilt(name): iri for name, iri in prefixes.items()})
    except SyntaxError as error:
        raise InputError(_explained(str(error), query, tokens, source)) from None
    except RuntimeError:
        pass  # A function that Oxigraph lacks: the caller knows which ones it supplies.
    return tokens


def _spoilt(text: str) -> str:
    return re.sub("(?i)(?<=servi)c(?=e)", lambda letter: "z" if letter[0] == "c" else "Z", text)


def _explained(message: str, query: str, tokens: list[Token], source: str) -> str:
    if unknown := next((token for token in tokens if token.kind == "name"), None):
        prefix = unknown.value.partition(":")[0]
        return _located(
            source, query, unknown.start, f"the prefix {prefix}: is not defined. Add PREFIX {prefix}: <...>."
        )
    place = re.match(r"error at (\d+):(\d+): (.*)", message, re.DOTALL)
    if not place:
        return f"{source}: {message}"
    lines = query.split("\n")
    offset = sum(len(line) + 1 for line in lines[: int(place[1]) - 1]) + int(place[2]) - 1
    # Oxigraph reports how far it looked ahead, and what it lists as expected is the last of its attempts.
    culprit = next((token for token in reversed(tokens) if token.end > 0 and token.start < offset), tokens[0])
    if "variable that is unbound" in message:
        problem = "a selected variable is neither grouped nor aggregated. Add it to GROUP BY."
    elif reason := re.search(r"\b[A-Z][a-z]+ [a-zA-Z *]{12,}", message):
        problem = reason[0].strip() + "."
    elif sum(token.is_a("{") - token.is_a("}") for token in tokens) > 0:
        problem = "syntax error: a { is not closed."
    else:
        problem = "syntax error here or just before."
    return _located(source, query, culprit.start, problem)


def _located(source: str, query: str, offset: int, problem: str) -> str:
    start = query.rfind("\n", 0, offset) + 1
    line, number = query[start:].partition("\n")[0].rstrip(), query.count("\n", 0, start) + 1
    pointer = re.sub(r"\S", " ", line[: offset - start]) + "^"
    return f"{source}, line {number}: {problem}\n  {line}\n  {pointer}"
