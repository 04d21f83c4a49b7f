"""Labels, probabilities and uncertainty for new images, by replaying every round of a model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from kgseg.bridges.files.anthroprotect import images_in
from kgseg.bridges.files.geotiffs import writing_labels, writing_raster
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.files.own_tables import check_table
from kgseg.bridges.files.rasters import find_rasters, grid_of, open_raster
from kgseg.bridges.files.tags import MODEL_TAG, prediction_tags
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.learning.datasets import Sample, read_sample
from kgseg.bridges.learning.evidence import Evidence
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
) -> list[Path]:
    """Write `output/<stem>.tif` for each image, in subfolders as below the folder given, and return those paths.

    With `repair`, the labels are those of `kgseg repair`, `output/changes.csv` says why, and no scene is cut in blocks.
    """
    model, output = model if isinstance(model, Model) else read_model(model), Path(output)
    model.inputs.check_evidence(evidence := Evidence(dsm, layers), model.ontology)
    scenes = find_images(model, images, leaving_out=output)
    targets = [(output / f"{name}.tif", output / "probabilities" / f"{name}.tif") for name in scenes]
    inputs = {file.resolve() for files in scenes.values() for file in files}
    for path in chain.from_iterable(targets):
        # Only an earlier prediction may be replaced: never an input, nor a mask of the same name.
        if path.resolve() in inputs or (path.exists() and not _is_prediction(path)):
            raise InputError(f"{path} is an input or no prediction of kgseg's, so it is left alone. Choose another -o.")
    side = block_side(len(model.legend.classes))
    grids = [_grid_of(files[0]) for files in scenes.values()]
    mosaics = [Mosaic(grid.height, grid.width, max(grid.height, grid.width) if repair else side) for grid in grids]
    evidence.check_layers(grids)
    samples = (
        replace(sample, heights=evidence.heights(name, grid, window))
        for (name, files), grid, mosaic in zip(scenes.items(), grids, mosaics, strict=True)
        for window, sample in zip(
            mosaic.windows, _read_blocks(model, files, mosaic.windows, bands, pixel_size), strict=True
        )
    )
    # The first image is read, and perhaps refused, before torch takes its seconds to load.
    first, rounds = next(samples), Rounds(with_networks(model), evidence)
    predictions = rounds.predict(rounds.model.networks[-1], rounds.before_last(chain([first], samples)))
    if repair:
        _write_repaired(rounds, predictions, targets, output, probabilities)
        return [labels_path for labels_path, _ in targets]
    blocks = (_blanked(found.probabilities, sample) for sample, found in predictions if found.probabilities is not None)
    done, total = count(1), sum(len(mosaic.windows) for mosaic in mosaics)
    with progress_bar("Predicting") as show:
        for grid, mosaic, paths in zip(grids, mosaics, targets, strict=True):
            with _writing(model, grid, *paths, probabilities) as write:
                for window, planes in mosaic.blended(blocks):
                    write(np.where(np.isnan(planes[0]), UNLABELLED, most_probable(planes)), planes, window)
                    show(next(done) / total, paths[0].name)
    return [labels_path for labels_path, _ in targets]


def uncertainty(model: Model, samples: Iterable[Sample], passes: int = PASSES, seed: int = 0) -> Iterator[Uncertainty]:
    """MC dropout in the last round, after the earlier ones are replayed as usual. `read_input` gives a sample."""
    from kgseg.learners.dropout import predict_uncertainty

    inputs, network = model.inputs, model.networks[-1]
    for sample in Rounds(model).before_last(samples):
        with as_bad_input():
            (moments,) = predict_uncertainty(network, [sample.tile], inputs.encoding, inputs.window, passes, seed)
        yield Uncertainty(sample.grid, *(_blanked(planes, sample) for planes in moments))


def read_input(
    model: Model, files: Sequence[Path], bands: Sequence[int] | None = None, pixel_size: float | None = None
) -> Sample:
    """An image with the model's choice of bands and its pixel size, unless others are given."""
    return next(_read_blocks(model, files, [None], bands, pixel_size))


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


def _read_blocks(
    model: Model,
    files: Sequence[Path],
    windows: Sequence[Window | None],
    bands: Sequence[int] | None,
    pixel_size: float | None,
) -> Iterator[Sample]:
    inputs = model.inputs
    read = partial(read_sample, files, bands or inputs.bands, inputs.pixel_size if pixel_size is None else pixel_size)
    # The middle of a scene is likelier to be typical of it than a corner.
    middle = read(windows[at := len(windows) // 2])
    inputs.check(middle, str(files[0]), are_chosen=bool(bands))
    return (middle if number == at else read(window) for number, window in enumerate(windows))


def _write_repaired(
    rounds: Rounds,
    predictions: Iterable[tuple[Sample, LabelMap]],
    targets: list[tuple[Path, Path]],
    output: Path,
    with_probabilities: bool,
) -> None:
    check_table(output / CHANGES, CHANGES_HEADER)
    repairer = Repairer(Inspector(rounds.feedback.referee, dsm=rounds.evidence.dsm, layers=rounds.evidence.layers))
    names = (path.relative_to(output).as_posix() for path, _ in targets)
    maps = (replace(m, grid=replace(m.grid, name=name)) for (_, m), name in zip(predictions, names, strict=True))
    with progress_bar("Predicting") as show:
        for done, (repaired, paths) in enumerate(zip(repairer.repaired(maps), targets, strict=True), 1):
            assert repaired.probabilities is not None
            repaired.probabilities[:, repaired.labels == UNLABELLED] = np.nan
            with _writing(rounds.model, repaired.grid, *paths, with_probabilities) as write:
                write(repaired.labels, repaired.probabilities, None)
            show(done / len(targets), paths[0].name)
    write_changes(output / CHANGES, repairer.result)


def _grid_of(file: Path) -> Grid:
    with open_raster(file) as source:
        return grid_of(source)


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


def _blanked(planes: Array, sample: Sample) -> Array:
    if sample.tile.valid is not None:
        planes[:, ~sample.tile.valid] = np.nan
    return planes
