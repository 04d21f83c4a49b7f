"""When ground truth breaks a rule: is the rule wrong, or the labels?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from scipy.special import bdtrc

# The share of true regions on which a rule should hold. A warning says what is usual, not what is possible.
EXPECTED = {"violation": 0.98, "warning": 0.8, "info": 0.5}
# A region of no more pixels than this is a slip of the brush, or a gap between two outlines.
SPECK = 4
# With fewer maps, it says nothing that the counter-examples are in one of them.
SEVERAL_MAPS = 5
SIGNIFICANCE = 0.05


class Fault(StrEnum):
    NONE = "holds"
    USUAL = "usual"
    LABELS = "labels"
    RULE = "rule"
    UNCLEAR = "unclear"
    UNTESTED = "untested"


@dataclass(frozen=True)
class CounterExample:
    """A true region that breaks a rule. `x` and `y` are a point inside it, in its map's coordinates."""

    file: str
    region: int
    class_name: str
    x: float
    y: float
    row: int
    column: int
    pixels: int
    # Of the region or another party, whichever is smallest.
    smallest_party: int
    message: str


def diagnose(
    examples: Sequence[CounterExample], decided: int, maps: int, severity: str, expected: float
) -> tuple[Fault, str]:
    """Slips of labelling are rare, tiny or all in one file. A wrong rule fails often, widely and on real objects."""
    if not decided:
        return Fault.UNTESTED, "no region could be checked"
    if not examples:
        return Fault.NONE, ""
    tolerated = round((1 - expected) * decided, 6)
    large = Counter(example.file for example in examples if example.smallest_party > SPECK)
    specks = len(examples) - large.total()
    of_specks = f"a speck of at most {SPECK} pixels has a part in {specks:,} of {len(examples):,}"
    if len(examples) <= tolerated and severity != "violation" and specks < large.total():
        return Fault.USUAL, "a rule of this severity is meant to have exceptions"
    if len(examples) <= tolerated:
        return Fault.LABELS, of_specks if specks >= large.total() else "exceptions are rare"
    if large.total() <= tolerated:
        return Fault.LABELS, of_specks
    file, count = large.most_common(1)[0]
    if maps >= SEVERAL_MAPS and count > large.total() / 2 and large.total() - count <= tolerated and count > 1:
        return Fault.LABELS, f"{count:,} of {len(examples):,} are in {file}"
    # The chance of so many exceptions or more, if the rule held just as often as it should.
    if large.total() > 1 and bdtrc(large.total() - 1, decided, 1 - expected) < SIGNIFICANCE:
        return Fault.RULE, f"{large.total():,} regions larger than specks break it, in {len(large):,} of {maps:,} maps"
    return Fault.UNCLEAR, f"{len(examples):,} of {decided:,} could be chance"
