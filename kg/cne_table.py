"""The paper's Table I and the figures around it, read back from a run's graph."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kgseg.kg.run import Run
from kgseg.ontology import naturalness as nat
from kgseg.ontology.legend import Legend
from kgseg.ontology.model import Ontology
from kgseg.ontology.tables import write_csv
from kgseg.ontology.vocabulary import THING

TABLE, DETAILS, REPORT = "cne.csv", "cne-details.csv", "cne.json"
_TABLE_COLUMNS = ("coefficient", "uncertainty", "cne", "distribution")
_RANGED = {
    "coefficient": nat.COEFFICIENT,
    "uncertainty": nat.UNCERTAINTY,
    "cne": nat.CNE,
    "area_cne": nat.AREA_CNE,
    "rank": nat.RANK,
}
_PROPERTIES = {
    name + end: iri
    for name, value in _RANGED.items()
    for end, iri in zip(("", "_low", "_high"), (value, *nat.INTERVALS[value]), strict=True)
} | {
    "raw_cne": nat.RAW_CNE,
    "distribution": nat.DISTRIBUTION,
    "protected_distribution": nat.PROTECTED_DISTRIBUTION,
    "anthropogenic_distribution": nat.ANTHROPOGENIC_DISTRIBUTION,
    "tiles": nat.TILE_COUNT,
}


@dataclass(frozen=True)
class PatternRow:
    name: str
    iri: str
    color: str
    # Its id in the run, for `explain`.
    id: int
    # By the column names of cne-details.csv; None where there is no value.
    values: dict[str, float | None]
    # The classes that Pellet puts it in, without those that the definition of another already names.
    classes: list[str]
    left_out: str
    # The severity and message of each shape or axiom that it breaks.
    notes: list[tuple[str, str]]


@dataclass(frozen=True)
class Report:
    """What `cne` found. It is also the run's cne.json."""

    # Highest CNE first, then those left out, by coefficient.
    patterns: list[PatternRow]
    tiles: dict[str, int]
    blocks: int
    resamples: int
    level: float
    # Of the logistic model on held-out blocks, and of always guessing the commoner label.
    accuracy: float | None
    majority: float
    # MC-dropout passes; None for maps, which have no uncertainty.
    passes: int | None
    # `ece`, the reliability diagram's bins, and how many images the model was trained on; None without labels.
    calibration: dict[str, Any] | None
    warnings: list[str]


def pattern_rows(run: Run, legend: Legend) -> list[PatternRow]:
    """The patterns are the last rows of the scene, in the legend's order."""
    scene, first = run.scene, len(run.scene) - len(legend.classes)
    columns = {name: scene.column(iri)[first:].tolist() for name, iri in _PROPERTIES.items()}
    members = {iri: rows[rows >= first].tolist() for iri, rows in run.verdict.members.items()}
    findings = [finding for finding in run.verdict.findings if finding.region > first]
    rows = [
        PatternRow(
            name=legend.names[index],
            iri=legend.classes[index],
            color=legend.colors[index],
            id=row + 1,
            values={name: _number(name, column[index]) for name, column in columns.items()},
            classes=_narrowest({iri for iri, some in members.items() if row in some}, run.ontology),
            left_out=str(scene.values[nat.LEFT_OUT_BECAUSE][row]),
            notes=[(f.severity, f.message) for f in findings if f.region == row + 1],
        )
        for index, row in enumerate(range(first, len(scene)))
    ]
    return sorted(rows, key=lambda row: (row.values["rank"] or math.inf, -(row.values["coefficient"] or 0)))


def save_report(report: Report, folder: Path) -> None:
    with (folder / TABLE).open("w", encoding="utf-8", newline="") as stream:
        rows: Any = ((row.name, *(row.values[name] for name in _TABLE_COLUMNS)) for row in report.patterns)
        write_csv(stream, ("class", *_TABLE_COLUMNS), rows)
    with (folder / DETAILS).open("w", encoding="utf-8", newline="") as stream:
        rows = ((r.name, r.iri, r.id, *r.values.values(), " ".join(r.classes), r.left_out) for r in report.patterns)
        write_csv(stream, ("class", "iri", "id", *_PROPERTIES, "classes", "left_out"), rows)
    (folder / REPORT).write_text(json.dumps(asdict(report), indent=1, ensure_ascii=False), encoding="utf-8")


def _number(name: str, value: float) -> float | None:
    return None if math.isnan(value) else int(value) if name.startswith(("rank", "tiles")) else value


def _narrowest(classes: set[str], ontology: Ontology) -> list[str]:
    implied = {THING, nat.OBSERVATION}
    for kind, *sides in (axiom.expression for axiom in ontology.axioms):
        if kind == "EquivalentClasses" and classes.intersection(sides):
            implied.update(part for side in sides if side[0] == "ObjectIntersectionOf" for part in side[1:])
    return sorted(map(ontology.name, classes - implied))
