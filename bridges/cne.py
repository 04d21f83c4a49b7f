"""`kgseg cne`: which land covers mark protected nature, and how surely. The answer is a run."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from kgseg.bridges.files import anthroprotect
from kgseg.bridges.files.paths import split_layer
from kgseg.bridges.learning.evidence import Evidence
from kgseg.bridges.model_knowledge import read_knowledge, reading_model
from kgseg.bridges.naturalness.census import Census, RegionRasters, is_whole, recall_census, take_census
from kgseg.bridges.naturalness.cover_sources import CoverSource, Maps, Predictions
from kgseg.bridges.naturalness.pictures import draw_pictures
from kgseg.bridges.naturalness.protection import Protection, read_protection
from kgseg.bridges.naturalness.rasters import paint_rasters
from kgseg.bridges.naturalness.study import Sampling, Study, label_tiles, study
from kgseg.bridges.naturalness.tiling import Tiling
from kgseg.bridges.provenance import provenance_of
from kgseg.bridges.recorded_options import record_options
from kgseg.bridges.scenes.layers import Layer
from kgseg.kg.cne_table import Report, pattern_rows, save_report
from kgseg.kg.graph import Graph
from kgseg.kg.grid import Grid
from kgseg.kg.patterns import Assessor, empty_scene
from kgseg.kg.reasoner.answers import recall_answers, save_answers
from kgseg.kg.review import with_shapes
from kgseg.kg.run import FORMAT, Run, earlier_run, save_graph
from kgseg.kg.scene import Kind
from kgseg.kg.shapes import Shapes, load_shapes
from kgseg.kg.storage.folders import claimed, replacing
from kgseg.kg.summary import save_summary, warnings
from kgseg.kg.verdict import Verdict
from kgseg.learners.recipe import PASSES
from kgseg.ontology import naturalness as nat
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend, read_legend
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.model import Ontology
from kgseg.ontology.pairing import with_matching_builtins


@dataclass(frozen=True)
class Question:
    """What is asked of the land cover, wherever that comes from."""

    # Polygons, or a CSV of `file` and `label`. AnthroProtect has its own.
    protected: Path | None = None
    # The side of a tile in pixels; None makes each image one tile.
    tile: int | None = None
    # An edited naturalness ontology, or a folder with that, its rules and its shapes; and more shapes.
    naturalness: Path | None = None
    shapes: Sequence[Path] = ()
    sampling: Sampling = Sampling()  # noqa: RUF009 - it is frozen

    def __post_init__(self) -> None:
        if self.tile is not None and not 0 < self.tile < 2**31:
            raise InputError(f"--tile is {self.tile}. Give the side of a tile in pixels, above 0.")


@dataclass(frozen=True)
class Outcome:
    run: Run
    report: Report
    # Whether the pixels were left unread, since the last run in the folder had measured them.
    is_reused: bool

    @property
    def warnings(self) -> list[str]:
        """The run's, but for the site's rules that can never fire, which have no bearing on CNE."""
        ours = {Path(file["path"]).name for file in self.run.provenance["inputs"]}
        accounts = [account for account in self.run.verdict.accounts if account.file in ours]
        return warnings(replace(self.run, verdict=replace(self.run.verdict, accounts=accounts)))


def cne(
    model: Path | str,
    images: Sequence[Path] | Path | str,
    output: Path | str,
    question: Question,
    *,
    ontology: str | Path | None = None,
    labels: Path | None = None,
    bands: Sequence[int] | None = None,
    pixel_size: float | None = None,
    passes: int = PASSES,
    dsm: Path | None = None,
    layers: Sequence[Layer] = (),
) -> Outcome:
    """CNE from a model's predictions. `ontology` replaces the model's own; `labels` serve the calibration alone.

    `dsm` and `layers` are for a model that was trained with them.
    """
    model, paths = Path(model), [Path(images)] if isinstance(images, Path | str) else list(map(Path, images))
    if passes < 2:
        raise InputError(f"--passes is {passes}. MC dropout needs at least 2 to measure a spread.")
    recall_answers(Path(output))
    other = load_ontology(ontology) if ontology else None
    with reading_model(model):
        site, legend = read_knowledge(model, other)
    source = Predictions(model, paths, labels, bands, pixel_size, passes, question.sampling.seed, Evidence(dsm, layers))
    with claimed(Path(output), "run"):
        return _answer(_with_own_labels(question, paths[0]), source, site, legend, Path(output))


def cne_of_map(
    map_path: Path | str,
    output: Path | str,
    question: Question,
    *,
    ontology: str | Path | None = None,
    legend: str | Path | None = None,
    pixel_size: float | None = None,
) -> Outcome:
    """The same for a land-cover map or a folder of them. With no uncertainty, the coefficients decide alone."""
    recall_answers(Path(output))
    ontology, legend = with_matching_builtins(ontology, legend)
    site = load_ontology(ontology)
    source = Maps(Path(map_path), read_legend(legend, site), pixel_size)
    with claimed(Path(output), "run", [source.path]):
        return _answer(_with_own_labels(question, source.path), source, site, source.legend, Path(output))


def _with_own_labels(question: Question, folder: Path) -> Question:
    if question.protected is None and anthroprotect.is_anthroprotect(folder):
        return replace(question, protected=folder / anthroprotect.INDEX)
    return question


def _answer(question: Question, source: CoverSource, site: Ontology, legend: Legend, output: Path) -> Outcome:
    if question.protected is None:
        raise InputError("Give --protected: polygons, or a CSV with the columns `file` and `label`.")
    protection = read_protection(Path(question.protected))
    knowledge = nat.load_naturalness(site, question.naturalness)
    assessor = Assessor(knowledge)
    shapes = load_shapes([*knowledge.ontology.shapes, *question.shapes], knowledge.ontology)

    described = [version("kgseg"), source.fingerprint(), question.tile, protection.listed]
    key = hashlib.sha256(json.dumps(described).encode()).hexdigest()
    previous = _reusable(output, key)
    grids, remarks = (previous.maps, []) if previous else _known_grids(source, protection)
    tiling = Tiling(grids, question.tile)
    shares = protection.shares(tiling)
    # Before the network runs, which may take hours, and as if there were no nodata.
    label_tiles(assessor, shares, tiling.pixels / tiling.whole_pixels, protection.path)

    with replacing(output, "run", FORMAT) as folder:
        run = Run(folder, grids, empty_scene(), knowledge.ontology, Verdict([], [], {}), is_folder=len(grids) > 1)
        census = recall_census(previous, run) if previous else take_census(source, tiling, legend, run)
        record: dict[str, Any] = census.record | {"key": key, "remarks": census.record["remarks"] + remarks}
        found = study(assessor, census.sums, tiling, shares, protection.path, question.sampling, (output, folder))
        inputs = {"protected": [split_layer(protection.path)[0]], "shapes": [*question.shapes]}
        provenance = provenance_of(inputs | {"naturalness": [*knowledge.files]}) | {"ontology": run.ontology.digest}
        provenance |= {"colors": legend.colors_by_class} | record_options(output, {"image": source.images})
        run = replace(run, provenance=provenance | {"model": record.get("model", ""), "census": record})
        run = _refereed(_with_facts(run, census, tiling, found, protection, assessor), assessor, shapes)
        run.provenance["painted"] = paint_rasters(run, previous)
        report = Report(
            patterns=pattern_rows(run, legend),
            passes=record.get("passes"),
            calibration=record.get("calibration"),
            warnings=record["remarks"] + found.warnings,
            **found.figures,
        )
        run.verdict.warnings.extend(report.warnings)
        _save(run, report, protection)
    return Outcome(run.published(output), report, previous is not None)


def _reusable(output: Path, key: str) -> Run | None:
    previous = earlier_run(output)
    is_same = previous and previous.provenance.get("census", {}).get("key") == key and is_whole(previous)
    return previous if is_same else None


def _known_grids(source: CoverSource, protection: Protection) -> tuple[tuple[Grid, ...], list[str]]:
    """The maps of which it is known whether they are protected, and warnings of the others."""
    grids = source.grids()
    known = tuple(filter(protection.knows, grids))
    if not known:
        raise InputError(f"{protection.path} lists none of the images. Name them in `file`, as in {grids[0].name}.")
    remarks = []
    if unknown := [grid.name for grid in grids if not protection.knows(grid)]:
        remarks.append(
            f"Left out {len(unknown):,} images, such as {unknown[0]}: {protection.path} has no row for them."
        )
    if len(protection.listed or ()) > len(known):
        remarks.append(
            f"Only {len(known):,} of the {len(protection.listed or ()):,} files in {protection.path} are here."
        )
    return known, remarks


def _with_facts(
    run: Run, census: Census, tiling: Tiling, found: Study, protection: Protection, assessor: Assessor
) -> Run:
    """The run with its regions, then the protected areas, the tiles and the patterns."""
    inherited = {nat.NATURALNESS: found.patterns.naturalness[census.regions.label]}
    scene = replace(census.regions, values=census.regions.values | inherited)
    scene = protection.add_areas(scene, RegionRasters(run), run.maps, run.ontology)
    tiles = found.tiles | {v.IS_CUT: np.zeros(len(tiling), bool)}
    scene = scene.extended(nat.TILE, Kind.FEATURE, tiles, {}, tiling.map_index, list(tiling.outlines()))
    scene, triples = assessor.add_patterns(scene, found.patterns)
    return replace(run, scene=scene, documents={"cne": triples})


def _refereed(run: Run, assessor: Assessor, shapes: Shapes) -> Run:
    verdict, documents = with_shapes(Graph.of(replace(run, verdict=assessor.judge.judge(run.scene))), shapes)
    return replace(run, verdict=verdict, documents=run.documents | documents)


def _save(run: Run, report: Report, protection: Protection) -> None:
    save_graph(run)
    save_summary(run)
    save_answers(run.folder)
    save_report(report, run.folder)
    draw_pictures(run, report, protection.polygons_on)
