"""How much kgseg takes on. Each limit is far above real use; beyond it, a run would hang or exhaust memory."""

import math
import os
from collections.abc import Iterable

from kgseg.ontology.errors import InputError

MAX_MAP_REGIONS, MAX_RUN_REGIONS = 5_000_000, 50_000_000
# Subclass, equivalence and disjointness axioms in an ontology with its imports.
MAX_AXIOMS = 100_000
# Of one file of axioms or shapes.
MAX_BYTES = 100 * 2**20
# Real axioms, shapes and queries nest a few levels; the stacks of their parsers give out after a few hundred.
MAX_DEPTH = 60
# Keywords, operators and brackets of one query, outside VALUES. To Oxigraph's stack, a long chain is a deep one.
MAX_QUERY_SIGNS = 3_000

TIME_LIMIT_VARIABLE = "KGSEG_REASONER_SECONDS"
_DEFAULT_TIME_LIMIT = "120"


def check_depth(tokens: Iterable[str], source: object) -> None:
    """Refuse text whose brackets, given among its other tokens, nest too deeply."""
    depth = 0
    for token in tokens:
        depth = max(depth + (token in ("(", "[", "{")) - (token in (")", "]", "}")), 0)
        if depth > MAX_DEPTH:
            raise too_deep(source)


def too_deep(source: object) -> InputError:
    return InputError(f"{source} nests deeper than {MAX_DEPTH} levels, which is the limit. Name its inner parts.")


def reasoner_seconds() -> float:
    """How long Pellet may take over one question."""
    text = os.environ.get(TIME_LIMIT_VARIABLE) or _DEFAULT_TIME_LIMIT
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < 1e9:
        raise InputError(f"{TIME_LIMIT_VARIABLE} is '{text}'. Set it to a number of seconds above 0, such as 600.")
    return seconds
