"""Decimal arithmetic that always has a result.

Oxigraph's decimals have 18 places, and it leaves a product or quotient unbound if it cannot hold it: `1/3 * 1.5`,
and even `0 / 2.5`. A filter would then drop the row without a word. So each product falls back on floating point.
"""

from kgseg.kg.querying.tokens import Token, tokenize
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import XSD

# The text doubles with each product that is nested in another.
_LONGEST = 2**20


def with_safe_arithmetic(query: str) -> str:
    """The same valid query, with each chain of `*` and `/` guarded.

    >>> with_safe_arithmetic("ASK { FILTER(1 + ?a / 2 > 0) }").replace(XSD, "")
    'ASK { FILTER(1 + COALESCE((?a / 2), <decimal>((1e0 * ?a) / 2)) > 0) }'
    """
    tokens = tokenize(query, {})
    return query[: tokens[2].start] + _rewritten(query, tokens, 2, len(tokens) - 2)


def _rewritten(query: str, tokens: list[Token], start: int, stop: int) -> str:
    """The text of `tokens[start:stop]`."""
    pieces, at = [], start
    while at < stop:
        bounds = [(at, _operand_end(tokens, at))]
        while bounds[-1][1] > bounds[-1][0] and _is_product(tokens, end := bounds[-1][1]) and end < stop:
            bounds.append((end + 1, _operand_end(tokens, end + 1, is_signed=True)))
        if at > start:
            pieces.append(query[tokens[at - 1].end : tokens[at].start])
        if len(bounds) == 1:
            pieces.append(query[tokens[at].start : tokens[at].end])
            at += 1
            continue
        exact = _rewritten(query, tokens, *bounds[0])
        floating = f"(1e0 * {exact})"
        for first, last in bounds[1:]:
            step = f"{tokens[first - 1].value} {_rewritten(query, tokens, first, last)}"
            exact, floating = f"({exact} {step})", f"({floating} {step})"
        if len(exact) > _LONGEST:
            raise InputError("A query nests products and quotients too deeply. Name the inner ones with BIND.")
        pieces.append(f"COALESCE({exact}, <{XSD}decimal>{floating})")
        at = bounds[-1][1]
    return "".join(pieces)


def _is_product(tokens: list[Token], at: int) -> bool:
    return tokens[at].is_a("*", "/") and tokens[at].place == "expression"


def _operand_end(tokens: list[Token], at: int, is_signed: bool = False) -> int:
    """Where the variable, literal, call or bracketed expression that starts here ends; `at` if none starts here."""
    at += is_signed and tokens[at].is_a("+", "-", "!")
    token, after = tokens[at], tokens[at + 1]
    if token.is_term and after.is_a("^^"):
        return at + 3
    is_call = token.kind in ("word", "iri", "name") and after.is_a("(") and not token.is_a("DISTINCT")
    if not (is_call or token.is_a("(")):
        return at + token.is_term
    depth = 0
    for end in range(at + is_call, len(tokens)):
        depth += tokens[end].is_a("(") - tokens[end].is_a(")")
        if not depth:
            return end + 1
    return at
