"""The commands that run a network: train, predict, evaluate."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kgseg.cli import map_options as given
from kgseg.cli.console import err, out, print_json, warn
from kgseg.cli.options import AsJson, LegendOption, OntologyOption, PixelSize, Scheduler
from kgseg.cli.scores import print_evaluation, print_training
from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from kgseg.bridges.learning.datasets import Source

ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A folder that `kgseg train` wrote.")]
DatasetFolder = Annotated[
    list[Path] | None,
    Argument(metavar="[DATASET]", help="A folder with images/ and masks/, directly or under train/, val/ and test/."),
]
SceneImages = Annotated[
    list[Path] | None,
    Option("--image", metavar="F...", help="In place of DATASET: a scene, several scenes, or a file for each band."),
]
SceneLabels = Annotated[Path | None, Option("--labels", metavar="F", help="The scenes' labels: a raster or polygons.")]
Field = Annotated[str | None, Option(metavar="NAME", help="The field of the polygons that holds the class.")]
Background = Annotated[
    str | None, Option(metavar="CLASS", help="The class of what no polygon covers, which is otherwise ignored.")
]
Bands = Annotated[str | None, Option(metavar="3,2,1", help="The bands to use, counted from 1.")]


def train(
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model folder to write.")],
    dataset: DatasetFolder = None,
    image: SceneImages = None,
    labels: SceneLabels = None,
    field: Field = None,
    background: Background = None,
    bands: Bands = None,
    ontology: OntologyOption = None,
    legend: LegendOption = None,
    shapes: Annotated[list[Path] | None, Option(metavar="F", help="A SHACL file; may be repeated.")] = None,
    pixel_size: PixelSize = None,
    dsm: given.Dsm = None,
    layer: given.Layers = None,
    learner: Annotated[
        str, Option(metavar="NAME", help="fast, resnet18, tiny, unet, deeplabv3, or any smp architecture:encoder.")
    ] = "fast",
    rounds: Annotated[
        int | None,
        Option(metavar="N", help="By default, until validation converges; with --minutes and no more channels, one."),
    ] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Wall-clock budget for the whole command.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Optimiser steps in each round.")] = None,
    seed: Annotated[int, Option(metavar="S", help="Decides the split, first weights and crops.")] = 0,
    class_weights: Annotated[bool | None, Option(help="Weigh classes by median frequency.")] = None,
    pretrained: Annotated[bool, Option(help="Start from the encoder's pretrained weights.")] = True,
    channel: Annotated[
        list[str] | None,
        Option(metavar="NAME=WHAT", help="Another channel: a class expression, or a .rq file; may be repeated."),
    ] = None,
    naturalness: Annotated[
        Path | None, Option(metavar="RUN", help="A run of `kgseg cne`: adds the naturalness and uncertainty channels.")
    ] = None,
    devices: Annotated[int, Option(metavar="N", help="GPUs to train on; with none, processes.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Train a segmenter in rounds, each on the referee's verdicts on the one before."""
    started = time.monotonic()
    options = given.with_defaults(ontology, legend, pixel_size)
    options["shapes"] = given.shapes_for(ontology, shapes)
    source = _source(dataset, image, labels, field, background, bands)

    from kgseg.bridges.learning.loop import Settings
    from kgseg.bridges.train import train

    training = train(
        source,
        output,
        **options,
        settings=Settings(learner, rounds, minutes, steps, seed, class_weights, pretrained),
        channels=channel or (),
        dsm=dsm,
        layers=given.parsed_layers(layer),
        naturalness=naturalness,
        devices=devices,
        started=started,
        tell=err.print,
        warn=warn,
    )
    if as_json:
        print_json(asdict(training))
    else:
        print_training(training)
        out.print(f"The model is in {output}.", soft_wrap=True)


def predict(
    model: ModelFolder,
    images: Annotated[list[Path], Argument(metavar="IMAGES...", help="Images, folders, or a file for each band.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where <stem>.tif is written.")],
    probabilities: Annotated[bool, Option("--probabilities", help="Also write DIR/probabilities/<stem>.tif.")] = False,
    repair: Annotated[bool, Option("--repair", help="Obey the model's rules; DIR/changes.csv says how.")] = False,
    bands: Bands = None,
    pixel_size: PixelSize = None,
    dsm: given.Dsm = None,
    layer: given.Layers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Label images with a model, replaying each of its rounds."""
    from kgseg.bridges.predict import predict
    from kgseg.bridges.repair import CHANGES

    written = predict(
        model,
        images,
        output,
        probabilities=probabilities,
        repair=repair,
        bands=band_numbers(bands),
        pixel_size=pixel_size,
        dsm=dsm,
        layers=given.parsed_layers(layer),
        scheduler=scheduler,
        warn=warn,
    )
    if as_json:
        print_json({"maps": [str(path) for path in written]})
    else:
        out.print(f"Wrote {written[0] if len(written) == 1 else f'{len(written):,} maps to {output}'}", soft_wrap=True)
        if repair:
            out.print(f"What the repair changed is in {output / CHANGES}.", soft_wrap=True)


def evaluate(
    model: ModelFolder,
    dataset: DatasetFolder = None,
    image: SceneImages = None,
    labels: SceneLabels = None,
    field: Field = None,
    background: Background = None,
    bands: Bands = None,
    pixel_size: PixelSize = None,
    dsm: given.Dsm = None,
    layer: given.Layers = None,
    as_json: AsJson = False,
) -> None:
    """Score every round of a model on the test split, or on the images that it has not seen."""
    source = _source(dataset, image, labels, field, background, bands)

    from kgseg.bridges.evaluate import evaluate

    evaluation = evaluate(model, source, pixel_size=pixel_size, dsm=dsm, layers=given.parsed_layers(layer))
    for warning in evaluation.warnings:
        warn(warning)
    if as_json:
        print_json(asdict(evaluation))
    else:
        print_evaluation(evaluation)


def _source(
    loose: list[Path] | None,
    images: list[Path] | None,
    labels: Path | None,
    field: str | None,
    background: str | None,
    bands: str | None,
) -> "Source":
    from kgseg.bridges.learning.datasets import Source

    loose = loose or []
    # An option takes one value, so the rest of `--image a b c` arrives as arguments.
    if images and loose and not any(path.is_dir() for path in loose):
        if len(images) > 1:
            raise InputError("The order of the images is unclear. Write --image a b c, or --image before each.")
        images, loose = images + loose, []
    if len(loose) > 1:
        raise InputError(f"There is more than one DATASET: {loose[0]}, {loose[1]}. Give one folder that holds both.")
    return Source(loose[0] if loose else None, images or (), labels, field, background, band_numbers(bands))


def band_numbers(bands: str | None) -> list[int] | None:
    try:
        return None if bands is None else [int(band) for band in bands.split(",")]
    except ValueError:
        raise InputError(f"--bands is '{bands}'. Give numbers with commas between them, as in 3,2,1.") from None
