"""`kgseg reason`: referee a map, and write the run."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgseg.bridges.changes import Changes, changes
from kgseg.bridges.feedback.channels import CHANNEL_NAMES
from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.provenance import provenance_of_map
from kgseg.bridges.referee import Referee
from kgseg.bridges.scenes.observation import Observation, observe
from kgseg.kg.raster import Raster
from kgseg.kg.reasoner.answers import recall_answers, save_answers
from kgseg.kg.reasoner.verification import Verification, verify
from kgseg.kg.run import FORMAT, Run, earlier_run, open_run, raster_path, save_graph
from kgseg.kg.storage.folders import claimed, replacing
from kgseg.kg.summary import save_summary
from kgseg.ontology.legend import Legend, read_legend
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.model import Ontology
from kgseg.ontology.pairing import with_matching_builtins

if TYPE_CHECKING:
    from kgseg.bridges.scenes.layers import Layer


@dataclass(frozen=True)
class Outcome:
    run: Run
    # Since the last run in the same folder or since the baseline, if either was asked for and exists.
    changes: Changes | None = None
    verification: Verification | None = None


def reason(map_path: Path | str, output: Path | str, **options: Any) -> Run:
    """Referee a map or a folder of maps into a run folder. The options are those of `reason_and_compare`."""
    return reason_and_compare(map_path, output, **options).run


def reason_and_compare(
    map_path: Path | str,
    output: Path | str,
    *,
    ontology: str | Path | None = None,
    legend: str | Path | None = None,
    shapes: Sequence[Path | str] = (),
    image: Path | str | None = None,
    dsm: Path | str | None = None,
    layers: Sequence["Layer"] = (),
    min_overlap: float = 0.0,
    field: str | None = None,
    background: str | None = None,
    pixel_size: float | None = None,
    accept: Path | str | None = None,
    diff: bool = False,
    baseline: Path | str | None = None,
    sample_size: int = 0,
    scheduler: str | None = None,
) -> Outcome:
    """Referee a map, compare the findings with an earlier run's, and recheck a sample of regions.

    A large map is cut into tiles. They are measured on this machine, or by the Dask cluster at `scheduler`.
    """
    map_path, output, shape_files = Path(map_path), Path(output), list(map(Path, shapes))
    image, dsm, accept = (Path(path) if path else None for path in (image, dsm, accept))
    drawing: dict[str, Any] = {"field": field, "background": background, "pixel_size": pixel_size}
    # Pellet works in its own process and GDAL lets go of the interpreter, so each gets a thread.
    with claimed(output, "run", filter(None, (map_path, image, dsm))), ThreadPoolExecutor(1) as preparer:
        recall_answers(output)
        ontology, legend = with_matching_builtins(ontology, legend)
        knowledge = load_ontology(ontology)
        classes = read_legend(legend, knowledge)
        preparing, is_folder = preparer.submit(_prepared, knowledge, classes, shape_files), map_path.is_dir()
        previous = earlier_run(output)
        earlier = open_run(baseline) if baseline else previous if diff else None
        options = drawing | {"map_path": map_path, "ontology": ontology, "legend": legend, "shapes": shape_files}
        options |= {"image": image, "dsm": dsm, "accept": accept}
        options |= {"layers": list(map(astuple, layers)), "min_overlap": min_overlap}

        with replacing(output, "run", FORMAT) as folder, ThreadPoolExecutor(1) as meanwhile:
            seen = observe(map_path, classes, previous, dsm=dsm, scheduler=scheduler, **drawing)
            saving_regions = meanwhile.submit(_save_regions, seen, previous, folder, is_folder)
            inspector = Inspector(preparing.result(), accept, dsm, layers, min_overlap)
            images = seen.images(image) if image else None
            review = inspector.review_scene(
                seen.scene, seen.region_ids, seen.grids, images, seen.dsms, is_whole_run=True
            )
            review.verdict.warnings.extend(seen.record["remarks"])

            provenance = provenance_of_map(output, options, knowledge, classes) | seen.record
            run = Run(
                folder, seen.grids, review.scene, knowledge, review.verdict, provenance, review.documents, is_folder
            )
            saving_channels = meanwhile.submit(_save_channels, run, review.channels)
            save_graph(run)
            save_summary(run)
            save_answers(folder)
            saving_regions.result()
            saving_channels.result()
            difference = changes(earlier, run) if earlier else None
        run = run.published(output)
    return Outcome(run, difference, verify(review.hearing, sample_size) if sample_size else None)


def _prepared(ontology: Ontology, legend: Legend, shapes: Sequence[Path]) -> Referee:
    referee = Referee(ontology, legend, shapes)
    referee.judge.theory(legend.classes, len(legend.classes))
    return referee


def _save_regions(seen: Observation, previous: Run | None, folder: Path, is_folder: bool) -> None:
    for index, grid in enumerate(seen.grids):
        path = raster_path(folder, "regions", grid, is_folder)
        if previous and seen.is_reused:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(previous.raster_path("regions", index), path)
        else:
            write_raster(path, seen.region_ids[index], grid, nodata=0)


def _save_channels(run: Run, channels: Sequence[Raster]) -> None:
    for index, grid in enumerate(run.maps):
        write_raster(run.raster_path("channels", index), channels[index], grid, band_names=CHANNEL_NAMES)
