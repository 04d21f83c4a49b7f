"""What the referee says of a scene."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kgseg.kg.scene import Array


class Finding(NamedTuple):
    """One region and one rule that it breaks. Regions are named by id."""

    region: int
    source: str  # owl or shacl
    severity: str
    rule: str
    others: tuple[int, ...]
    blame: int
    message: str
    accepted: str = ""  # the reason, if this is a known exception


@dataclass(frozen=True)
class Account:
    """How one axiom or shape fared. `checked` counts every region that it applies to, broken and undecided ones too."""

    rule: str
    source: str
    severity: str
    file: str
    checked: int = 0
    broken: int = 0
    undecided: int = 0
    why_undecided: dict[str, int] = field(default_factory=dict)
    # Why the rule can never fire, with the fix; empty if it can.
    never_fires: str = ""
    # False for OntoCity's core and for definitions, which the user neither wrote as a check nor needs to see pass.
    is_check: bool = True


@dataclass(frozen=True)
class Explanation:
    """One row of the paper's Algorithm 1: how many suspect regions stand in a relation to a class, and what fits."""

    relation: str
    neighbour_class: str
    regions: Array  # ids of those suspect regions
    candidates: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    accounts: list[Account]
    # For each class that has members, asserted or inferred, their rows.
    members: dict[str, Array]
    # Pairs of rows (source, target) that SWRL rules added to a property.
    derived: dict[str, Array] = field(default_factory=dict)
    explanations: list[Explanation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
