"""Labels, probabilities and uncertainty for new images, by replaying every round of a model."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from kgseg.bridges.files.anthroprotect import images_in
from kgseg.bridges.files.geotiffs import writing_labels, writing_raster
from kgseg.bridges.files.own_tables import check_table
from kgseg.bridges.files.rasters import find_rasters, open_raster, read_grid
from kgseg.bridges.files.tags import MODEL_TAG, prediction_tags
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.large.prediction import predicted_by
from kgseg.bridges.large.workers import hired
from kgseg.bridges.learning.blocks import Blocks, Reading, blanked, block_probabilities, replayed
from kgseg.bridges.learning.datasets import Sample
from kgseg.bridges.learning.evidence import NO_EVIDENCE, Evidence
from kgseg.bridges.learning.layouts import are_bands
from kgseg.bridges.learning.mosaics import Mosaic, block_side
from kgseg.bridges.learning.rounds import Rounds
from kgseg.bridges.mending.repairer import Repairer
from kgseg.bridges.model import Model, as_bad_input, read_model, with_networks
from kgseg.bridges.repair import CHANGES, CHANGES_HEADER, write_changes
from kgseg.bridges.scenes.layers import Layer
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.learners.progress import progress_bar
from kgseg.learners.recipe import PASSES
from kgseg.learners.tiles import UNLABELLED, most_probable
from kgseg.ontology.errors import InputError
from kgseg.ontology.pellet import pellet


@dataclass(frozen=True)
class Uncertainty:
    """The last round's class probabilities under MC dropout, as classes x H x W, with NaN at nodata."""

    grid: Grid
    mean: Array
    deviation: Array


def predict(
    model: Model | Path | str,
    images: Sequence[Path] | Path | str,
    output: Path | str,
    *,
    probabilities: bool = False,
    repair: bool = False,
    bands: Sequence[int] | None = None,
    pixel_size: float | None = None,
    dsm: Path | None = None,
    layers: Sequence[Layer] = (),
    scheduler: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> list[Path]:
    """Write `output/<stem>.tif` for each image, in subfolders as below the folder given, and return those paths.

    With `repair`, the labels are those of `kgseg repair`, `output/changes.csv` says why, and no scene is cut in blocks.
    With `scheduler`, the blocks are predicted by that Dask cluster.
    """
    folder = None if isinstance(model, Model) else Path(model)
    if scheduler and repair:
        raise InputError("--repair holds each image whole, so it cannot be shared out. Leave it or --scheduler out.")
    if scheduler and not folder:
        raise InputError("A cluster's workers load the model themselves. Give its folder in place of a loaded model.")
    model, output = model if isinstance(model, Model) else read_model(model), Path(output)
    model.inputs.check_evidence(evidence := Evidence(dsm, layers), model.ontology)
    scenes = find_images(model, images, leaving_out=output)
    targets = [(output / f"{name}.tif", output / "probabilities" / f"{name}.tif") for name in scenes]
    inputs = {file.resolve() for files in scenes.values() for file in files}
    for path in chain.from_iterable(targets):
        # Only an earlier prediction may be replaced: never an input, nor a mask of the same name.
        if path.resolve() in inputs or (path.exists() and not _is_prediction(path)):
            raise InputError(f"{path} is an input or no prediction of kgseg's, so it is left alone. Choose another -o.")
    side, reading, cut = block_side(len(model.legend.classes)), Reading(model.inputs, bands, pixel_size), []
    for name, files in scenes.items():
        grid = read_grid(files[0])
        mosaic = Mosaic(grid.height, grid.width, max(grid.height, grid.width) if repair else side)
        cut.append(Blocks(name, files, grid, mosaic, reading, evidence))
    evidence.check_layers([image.grid for image in cut], warn=warn)
    if scheduler and folder:
        with hired(scheduler) as workers:
            _write_blended(model, predicted_by(workers, folder, model.identity, cut), cut, targets, probabilities)
    elif repair:
        _write_repaired(*_started(model, evidence, cut), targets, output, probabilities)
    else:
        _write_blended(model, block_probabilities(*_started(model, evidence, cut)), cut, targets, probabilities)
    return [labels_path for labels_path, _ in targets]


def uncertainty(
    model: Model, samples: Iterable[Sample], passes: int = PASSES, seed: int = 0, evidence: Evidence = NO_EVIDENCE
) -> Iterator[Uncertainty]:
    """MC dropout in the last round, after the earlier ones are replayed as usual. `read_input` gives a sample."""
    from kgseg.learners.dropout import predict_uncertainty

    inputs, network = model.inputs, model.networks[-1]
    for sample in Rounds(model, evidence).before_last(samples):
        with as_bad_input():
            (moments,) = predict_uncertainty(network, [sample.tile], inputs.encoding, inputs.window, passes, seed)
        yield Uncertainty(sample.grid, *(blanked(planes, sample) for planes in moments))


def read_input(
    model: Model, files: Sequence[Path], bands: Sequence[int] | None = None, pixel_size: float | None = None
) -> Sample:
    """An image with the model's choice of bands and its pixel size, unless others are given."""
    return Reading(model.inputs, bands, pixel_size).read(files)


def find_images(
    model: Model, images: Sequence[Path] | Path | str, leaving_out: Path | None = None
) -> dict[str, tuple[Path, ...]]:
    """The files of each scene, by a name for its results. Masks and earlier predictions in a folder are no images."""
    paths = [Path(images)] if isinstance(images, Path | str) else [Path(path) for path in images]
    named = [
        item for path in paths for item in (_in_folder(path, leaving_out) if path.is_dir() else [(path.stem, path)])
    ]
    if not named:
        raise InputError(f"{', '.join(map(str, paths))} holds no images. Give rasters, or a folder of them.")
    files = [file for _, file in named]
    if len(files) == model.inputs.file_bands > 1 and are_bands(files):
        return {named[0][0]: tuple(files)}
    name, repeats = Counter(name.casefold() for name, _ in named).most_common(1)[0]
    if repeats > 1:
        twins = " and ".join(str(file) for other, file in named if other.casefold() == name)
        raise InputError(f"{twins} have one name, so their results would too. Rename one, or give their parent folder.")
    return {name: (file,) for name, file in named}


def _started(model: Model, evidence: Evidence, images: list[Blocks]) -> tuple[Rounds, Iterator[Sample]]:
    """The first image is read, and perhaps refused, before torch takes its seconds to load. Java starts meanwhile."""
    first = next(samples := chain.from_iterable(images))
    if len(model.weights or model.networks) > 1:
        pellet().start()
    return Rounds(with_networks(model), evidence), chain([first], samples)


def _write_blended(
    model: Model,
    blocks: Iterator[Array],
    images: list[Blocks],
    targets: list[tuple[Path, Path]],
    with_probabilities: bool,
) -> None:
    done, total = count(1), sum(map(len, images))
    # Otherwise rasterio sets GDAL up anew for every file.
    with progress_bar("Predicting") as show, rasterio.Env():
        for image, paths in zip(images, targets, strict=True):
            with _writing(model, image.grid, *paths, with_probabilities) as write:
                for window, planes in image.mosaic.blended(blocks):
                    write(np.where(np.isnan(planes[0]), UNLABELLED, most_probable(planes)), planes, window)
                    show(next(done) / total, paths[0].name)


def _write_repaired(
    rounds: Rounds,
    samples: Iterable[Sample],
    targets: list[tuple[Path, Path]],
    output: Path,
    with_probabilities: bool,
) -> None:
    check_table(output / CHANGES, CHANGES_HEADER)
    dsm, layers = rounds.evidence.dsm, rounds.evidence.layers
    repairer = Repairer(Inspector(rounds.feedback.referee, dsm=dsm, layers=layers, layers_may_miss=True))
    predictions, names = replayed(rounds, samples), (path.relative_to(output).as_posix() for path, _ in targets)
    maps = (replace(m, grid=replace(m.grid, name=name)) for (_, m), name in zip(predictions, names, strict=True))
    with progress_bar("Predicting") as show:
        for done, (repaired, paths) in enumerate(zip(repairer.repaired(maps), targets, strict=True), 1):
            assert repaired.probabilities is not None
            repaired.probabilities[:, repaired.labels == UNLABELLED] = np.nan
            with _writing(rounds.model, repaired.grid, *paths, with_probabilities) as write:
                write(repaired.labels, repaired.probabilities, None)
            show(done / len(targets), paths[0].name)
    write_changes(output / CHANGES, repairer.result)


@contextmanager
def _writing(
    model: Model, grid: Grid, labels_path: Path, probabilities_path: Path, with_probabilities: bool
) -> Iterator[Callable[[Array, Array, Window | None], None]]:
    """Takes labels, and probabilities with NaN at nodata."""
    legend, tags = model.legend, prediction_tags(model.identity, model.ranking)
    with ExitStack() as stack:
        write_labels = stack.enter_context(writing_labels(labels_path, grid, legend, tags))
        writing = writing_raster(probabilities_path, grid, len(legend.names), np.float32, np.nan, legend.names, tags)
        write_planes = stack.enter_context(writing) if with_probabilities else None

        def write(labels: Array, planes: Array, window: Window | None) -> None:
            write_labels(labels, window)
            if write_planes:
                write_planes(planes, window)

        yield write
        if not with_probabilities:
            # One from an earlier model would no longer match the labels.
            probabilities_path.unlink(missing_ok=True)


def _in_folder(folder: Path, leaving_out: Path | None) -> list[tuple[str, Path]]:
    folder = images_in(folder)
    files = [file.relative_to(folder) for file in find_rasters(folder)]
    return [
        (file.with_suffix("").as_posix(), folder / file)
        for file in files
        if "masks" not in map(str.casefold, file.parent.parts)
        and not (leaving_out and _is_within(folder / file, leaving_out) and _is_prediction(folder / file))
    ]


def _is_within(file: Path, folder: Path) -> bool:
    return file.resolve().is_relative_to(folder.resolve())


def _is_prediction(file: Path) -> bool:
    with open_raster(file) as source:
        return MODEL_TAG in source.tags()
