import runpy
from pathlib import Path

import pytest

FUZZ = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "fuzz.py"))
COUNTS = {
    **dict.fromkeys(("legend", "protected", "exceptions", "project", "catalog"), 200),
    **dict.fromkeys(("functional", "manchester", "owlxml", "turtle", "dl", "sparql", "shapes"), 40),
}


@pytest.fixture(scope="module")
def parsers():
    return FUZZ["parsers"]()


@pytest.mark.parametrize("name", COUNTS)
def test_a_mutated_file_is_read_or_refused(parsers, tmp_path, name):
    outcomes = dict(FUZZ["fuzz"](*parsers[name], tmp_path, COUNTS[name], seed=0))
    assert set(outcomes) == {"read", "refused"}, outcomes
