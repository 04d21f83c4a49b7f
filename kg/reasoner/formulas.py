"""Boolean combinations of named concepts, and Pellet's answers about them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from kgseg.ontology.pellet import pellet

# True, False, a symbol such as "s12", or ("not", formula), ("and", ...), ("or", ...).
Formula: TypeAlias = Any


def negation(formula: Formula) -> Formula:
    if isinstance(formula, bool):
        return not formula
    return formula[1] if formula[0] == "not" else ("not", formula)


def conjunction(formulas: Iterable[Formula]) -> Formula:
    return _joined("and", formulas, neutral=True)


def disjunction(formulas: Iterable[Formula]) -> Formula:
    return _joined("or", formulas, neutral=False)


def implication(premise: Formula, conclusion: Formula) -> Formula:
    return disjunction((negation(premise), conclusion))


def literal(symbol: str, value: bool) -> Formula:
    return symbol if value else ("not", symbol)


def substituted(formula: Formula, known: Mapping[str, bool]) -> Formula:
    """
    >>> substituted(("or", ("not", "s1"), "s2"), {"s1": True})
    's2'
    """
    if not isinstance(formula, tuple):
        return known.get(formula, formula)
    arguments = [substituted(argument, known) for argument in formula[1:]]
    if formula[0] == "not":
        return negation(arguments[0])
    return _joined(formula[0], arguments, neutral=formula[0] == "and")


def occurrences(formula: Formula, is_positive: bool = True) -> Iterator[tuple[str, bool]]:
    """Each symbol, with whether it stands under an even number of negations."""
    if isinstance(formula, str):
        yield formula, is_positive
    elif isinstance(formula, tuple):
        for argument in formula[1:]:
            yield from occurrences(argument, is_positive != (formula[0] == "not"))


def symbols(*formulas: Formula) -> list[str]:
    return list(dict.fromkeys(symbol for formula in formulas for symbol, _ in occurrences(formula)))


def is_satisfiable(formulas: Iterable[Formula]) -> bool:
    """Ask Pellet. Symbols are renumbered first, so that questions of the same form are asked once."""
    numbers: dict[str, int] = {}
    if isinstance(whole := conjunction(formulas), bool):
        return whole
    text = _term(whole)
    term = re.sub(r"s\d+", lambda match: f"s{numbers.setdefault(match[0], len(numbers))}", text)
    return pellet().are_types_satisfiable([term])[0]


def entailed(premises: list[Formula], questions: list[Formula]) -> list[Formula]:
    """The questions that follow from the premises. Most do not, and one model refutes many at once."""
    if not questions or is_satisfiable([*premises, *map(negation, questions)]):
        return []
    half = len(questions) // 2
    return entailed(premises, questions[:half]) + entailed(premises, questions[half:]) if half else questions


def _joined(head: str, formulas: Iterable[Formula], neutral: bool) -> Formula:
    arguments: dict[Formula, None] = {}
    for formula in formulas:
        if formula is (not neutral):
            return not neutral
        if formula is not neutral:
            arguments.update(dict.fromkeys(formula[1:] if formula[0] == head else [formula]))
    return (head, *arguments) if len(arguments) > 1 else next(iter(arguments), neutral)


@lru_cache(maxsize=50_000)
def _term(formula: Formula) -> str:
    if isinstance(formula, str):
        return formula
    arguments = ",".join(map(_term, formula[1:]))
    return f"not({arguments})" if formula[0] == "not" else f"{formula[0]}([{arguments}])"
