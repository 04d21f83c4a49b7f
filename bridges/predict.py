"""Labels, probabilities and uncertainty for new images, by replaying every round of a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from kgseg.bridges.datasets import Sample, read_sample
from kgseg.bridges.layouts import are_bands, is_anthroprotect
from kgseg.bridges.model import Model, as_bad_input, load_model
from kgseg.bridges.rasters import find_rasters, open_raster, write_labels, write_raster
from kgseg.bridges.rounds import Rounds
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.learners.dropout import PASSES, predict_uncertainty
from kgseg.learners.progress import progress_bar
from kgseg.ontology.errors import InputError

MODEL_TAG = "KGSEG_MODEL"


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
    bands: Sequence[int] | None = None,
    pixel_size: float | None = None,
) -> list[Path]:
    """Write `output/<stem>.tif` for each image, in subfolders as below the folder given, and return those paths."""
    model, output = model if isinstance(model, Model) else load_model(model), Path(output)
    scenes = find_images(model, images, leaving_out=output)
    targets = [(output / f"{name}.tif", output / "probabilities" / f"{name}.tif") for name in scenes]
    inputs = {file.resolve() for files in scenes.values() for file in files}
    for path in chain.from_iterable(targets):
        # Only an earlier prediction may be replaced: never an input, nor a mask of the same name.
        if path.resolve() in inputs or (path.exists() and not _is_prediction(path)):
            raise InputError(f"{path} is an input or no prediction of kgseg's, so it is left alone. Choose another -o.")
    rounds, tags = Rounds(model), {MODEL_TAG: model.identity}
    samples = (read_input(model, files, bands, pixel_size) for files in scenes.values())
    with progress_bar("Predicting") as show:
        for number, (sample, found) in enumerate(rounds.predict(model.networks[-1], rounds.before_last(samples))):
            labels_path, probabilities_path = targets[number]
            # One from an earlier model would no longer match the labels.
            probabilities_path.unlink(missing_ok=True)
            write_labels(labels_path, found.labels, found.grid, model.legend, tags=tags)
            if probabilities and found.probabilities is not None:
                planes = _blanked(found.probabilities, sample)
                write_raster(probabilities_path, planes, found.grid, np.nan, model.legend.names, tags=tags)
            show((number + 1) / len(targets), labels_path.name)
    return [labels_path for labels_path, _ in targets]


def uncertainty(model: Model, samples: Iterable[Sample], passes: int = PASSES, seed: int = 0) -> Iterator[Uncertainty]:
    """MC dropout in the last round, after the earlier ones are replayed as usual. `read_input` gives a sample."""
    inputs, network = model.inputs, model.networks[-1]
    for sample in Rounds(model).before_last(samples):
        with as_bad_input():
            (moments,) = predict_uncertainty(network, [sample.tile], inputs.encoding, inputs.window, passes, seed)
        yield Uncertainty(sample.grid, *(_blanked(planes, sample) for planes in moments))


def read_input(
    model: Model, files: Sequence[Path], bands: Sequence[int] | None = None, pixel_size: float | None = None
) -> Sample:
    """An image with the model's choice of bands and its pixel size, unless others are given."""
    inputs = model.inputs
    sample = read_sample(files, bands or inputs.bands, inputs.pixel_size if pixel_size is None else pixel_size)
    inputs.check(sample, str(files[0]), are_chosen=bool(bands))
    return sample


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
    name, count = Counter(name.casefold() for name, _ in named).most_common(1)[0]
    if count > 1:
        twins = " and ".join(str(file) for other, file in named if other.casefold() == name)
        raise InputError(f"{twins} have one name, so their results would too. Rename one, or give their parent folder.")
    return {name: (file,) for name, file in named}


def _in_folder(folder: Path, leaving_out: Path | None) -> list[tuple[str, Path]]:
    folder = folder / "tiles" / "s2" if is_anthroprotect(folder) else folder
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
