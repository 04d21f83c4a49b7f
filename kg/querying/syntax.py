"""Checking a query before it meets any data: it parses, it only reads, and it reaches nothing outside the graph."""

import difflib
import re
from collections.abc import Iterable

from pyoxigraph import NamedNode, Store

from kgseg.kg.querying.tokens import Token, called, tokenize
from kgseg.ontology.errors import InputError
from kgseg.ontology.limits import MAX_QUERY_SIGNS, check_depth
from kgseg.ontology.model import Ontology
from kgseg.ontology.vocabulary import PREFIXES, XSD

_UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH")
_CAST_NAMES = "string boolean integer decimal float double dateTime date time duration dayTimeDuration"
CASTS = frozenset(XSD + name for name in _CAST_NAMES.split())
_AGGREGATE = PREFIXES["geof"] + "agg"


class _Ignoring:
    """An aggregate for the parser's sake."""

    def accumulate(self, term: object) -> None:
        pass

    def finish(self) -> None:
        pass


def check_syntax(query: str, prefixes: dict[str, str], source: str) -> list[Token]:
    """The query's tokens, or an error that starts with `source` and shows the line."""
    tokens = tokenize(query, prefixes)
    check_depth((token.value for token in tokens), source)
    if sum(not (t.is_term or t.is_a(",", "^^") or t.place == "data") for t in tokens) > MAX_QUERY_SIGNS:
        raise InputError(f"{source} has over {MAX_QUERY_SIGNS:,} keywords and operators. Put long lists into VALUES.")
    for token in tokens:
        if token.is_a("SERVICE", "FROM"):
            problem = f"{token.value} is refused, because a query sees this graph alone. Remove it."
            raise InputError(_located(source, query, token.start, problem))
    if tokens[2].is_a(*_UPDATES):
        raise InputError(f"{source} is an update, and a run is read-only. Use SELECT, ASK, CONSTRUCT or DESCRIBE.")
    try:
        # Oxigraph runs SERVICE over HTTP and finds the keyword even where no space precedes it. With the word
        # spoilt, text that merely holds it still parses, and no use of the keyword does.
        Store().query(
            _spoilt(query),
            prefixes={_spoilt(name): iri for name, iri in prefixes.items()},
            custom_aggregate_functions={
                NamedNode(iri): _Ignoring for iri in called(tokens) if iri.startswith(_AGGREGATE)
            },
        )
    except SyntaxError as error:
        raise InputError(_explained(str(error), query, tokens, source)) from None
    except ValueError as error:
        raise InputError(f"{source} cannot be run: {error}. Mend that IRI where it is declared.") from None
    except RuntimeError:
        pass  # A function that Oxigraph lacks: the caller knows which ones it supplies.
    return tokens


def check_calls(tokens: list[Token], functions: Iterable[str], ontology: Ontology, source: str) -> None:
    """Refuse a call of anything but a cast or one of these functions: an engine would leave its value unbound."""
    known = CASTS.union(functions)
    if unknown := sorted(set(called(tokens)) - known):
        name, names = ontology.prefixed(unknown[0]), sorted(map(ontology.prefixed, known))
        close = difflib.get_close_matches(name, names, n=1, cutoff=0.8)
        hint = f"Did you mean {close[0]}?" if close else f"Besides SPARQL's own, there are {', '.join(names)}."
        raise InputError(f"{source} calls {name}, which kgseg does not support. {hint}")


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
