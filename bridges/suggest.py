"""`kgseg suggest`: axioms mined from ground truth, as an ontology to review."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kgseg.bridges.files.batches import MapFiles, find_masks, training_split
from kgseg.bridges.inspection import load_referee
from kgseg.bridges.scenes.regions import stacked, survey
from kgseg.bridges.suggestion_file import check_new, write_suggestions
from kgseg.kg.diagnosis import EXPECTED
from kgseg.kg.mining import Miner, Suggestion
from kgseg.kg.scene import Scene
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend
from kgseg.ontology.model import Expression
from kgseg.ontology.pellet import pellet
from kgseg.ontology.profile import decidable_axioms, without_chains

MIN_SUPPORT = 20


@dataclass(frozen=True)
class Suggestions:
    maps: int
    regions: int
    # What the file holds; what was left out as the ontology entails it; and what the ontology rules out.
    new: list[Suggestion]
    known: list[Suggestion]
    contradicted: list[Suggestion]
    warnings: list[str]


def suggest(
    masks: Path | str,
    output: Path | str,
    *,
    ontology: str | Path | None = None,
    legend: str | Path | None = None,
    pixel_size: float | None = None,
    field: str | None = None,
    background: str | None = None,
    min_support: int = MIN_SUPPORT,
    min_confidence: float = EXPECTED["violation"],
) -> Suggestions:
    """Mine a mask, a folder of masks, or the training split of a data set. With nothing new, no file is written."""
    masks, output = Path(masks), Path(output)
    if not (min_support >= 1 and 0.5 < min_confidence <= 1):
        raise InputError("Give a --min-support of 1 or more, and a --min-confidence above 0.5 and up to 1.")
    check_new(output)
    referee = load_referee(ontology, legend)
    knowledge, classes = referee.ontology, referee.legend
    every_mask = find_masks(masks, field)
    files = training_split(every_mask, masks)
    scene, warnings = _survey(MapFiles(masks, files, pixel_size, field, background), classes)
    if len(files) < len(every_mask):
        warnings.append(f"Only the {len(files):,} training masks were mined, so that `audit` can test on the others.")
    if np.isnan(scene.column(v.AREA)).any():
        warnings.append("The scale is unknown, so sizes are in pixels. Give --pixel-size for metres.")

    axioms = without_chains(decidable_axioms(knowledge))
    relatives = pellet().classify(axioms, classes.classes)
    above = [(relatives[iri] or {"above": [iri]})["above"] for iri in classes.classes]
    members = [np.array([iri in ancestors for ancestors in above])[scene.label] for iri in classes.classes]
    mined = list(Miner(scene, members, classes.names, min_support, min_confidence).suggestions())
    new, known, contradicted = _sorted_out(mined, axioms)
    if not mined:
        warnings.append(f"Nothing holds on {min_support} or more uncut regions. Add masks, or lower --min-support.")
    warnings += [f"The masks say '{s.label}', which {knowledge.source} rules out. Try `audit`." for s in contradicted]

    # An empty file would only stand in the way of a second try.
    if new:
        source = f"{len(scene):,} regions of {masks.resolve().name}"
        comment = f"Mined from {source}. Delete the axioms that hold only by chance."
        warnings += write_suggestions(output, new, knowledge, comment)
    return Suggestions(len(files), len(scene), new, known, contradicted, warnings)


def _survey(source: MapFiles, legend: Legend) -> tuple[Scene, list[str]]:
    scenes, warnings, count = [], list[str](), 0
    for mask in source.read(legend):
        scenes.append(survey(mask, legend.classes, None, count)[0])
        count += len(scenes[-1])
        warnings += mask.warnings
    return stacked(scenes), warnings


def _sorted_out(mined: list[Suggestion], axioms: list[Expression]) -> list[list[Suggestion]]:
    """Those that are new, those that Pellet finds entailed, and those that no member of the class could obey."""
    concepts = [
        ("ObjectIntersectionOf", suggestion.subject, demand)
        for suggestion in mined
        for demand in (suggestion.demand, ("ObjectComplementOf", suggestion.demand))
    ]
    answers = pellet().are_satisfiable(axioms, concepts)
    new, known, contradicted = list[Suggestion](), list[Suggestion](), list[Suggestion]()
    for suggestion, can_hold, can_fail in zip(mined, answers[::2], answers[1::2], strict=True):
        (contradicted if not can_hold else new if can_fail else known).append(suggestion)
    return [new, known, contradicted]
