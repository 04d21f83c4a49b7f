"""From a data set to a model folder."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from kgseg.bridges.feedback.choice import choose_channels
from kgseg.bridges.feedback.cne_channels import read_naturalness
from kgseg.bridges.learning.checkpoint import Checkpoint
from kgseg.bridges.learning.datasets import Dataset, Source, read_dataset
from kgseg.bridges.learning.evidence import Evidence
from kgseg.bridges.learning.inputs import Inputs
from kgseg.bridges.learning.launcher import train_on_devices
from kgseg.bridges.learning.loop import Loop, Round, Settings
from kgseg.bridges.learning.rounds import Rounds
from kgseg.bridges.learning.scores import Score
from kgseg.bridges.model import Model, as_bad_input, save_model
from kgseg.bridges.scenes.layers import Layer
from kgseg.kg.storage.folders import claimed
from kgseg.learners import ranks
from kgseg.learners.recipe import Recipe
from kgseg.learners.tiles import Scaling, class_counts
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend, read_legend
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.pairing import with_matching_builtins

if TYPE_CHECKING:
    from kgseg.learners.network import Segmenter


@dataclass(frozen=True)
class Training:
    """What `train` did. It is also the model's metrics.json."""

    split: str
    tiles: dict[str, int]
    rounds: list[Round]
    # A score for each round; empty with no test split.
    test: list[Score]
    seconds: float
    referee_seconds: float
    warnings: list[str]


def train(
    source: Source | Path | str,
    output: Path | str,
    *,
    ontology: str | Path | None = None,
    legend: str | Path | None = None,
    shapes: Sequence[Path] = (),
    pixel_size: float | None = None,
    settings: Settings | None = None,
    channels: Sequence[str] = (),
    dsm: Path | None = None,
    layers: Sequence[Layer] = (),
    naturalness: Path | None = None,
    devices: int = 1,
    started: float | None = None,
    tell: Callable[[str], None] = lambda news: None,
    warn: Callable[[str], None] = lambda warning: None,
) -> Training:
    """Train a model and write its folder. `started` is the `time.monotonic()` from which the minutes count.

    Each of `channels` adds one, as `NAME=CLASS EXPRESSION` or `NAME=QUERY.rq`. The referee also sees `dsm` and
    `layers`. `naturalness` is a run of `cne`, and adds the naturalness and uncertainty channels.
    With several `devices`, each gets a process of its own, which runs this function as one rank.
    """
    started, settings, output = started or time.monotonic(), settings or Settings(), Path(output)
    source = source if isinstance(source, Source) else Source(Path(source))
    if devices != 1:
        return cast(Training, train_on_devices(**locals()))
    with claimed(output, "model") if ranks.IS_FIRST else nullcontext():
        ontology, legend = with_matching_builtins(ontology, legend)
        knowledge = load_ontology(ontology)
        knowledge = replace(knowledge, shapes=(*knowledge.shapes, *map(str, shapes)))
        classes = read_legend(legend, knowledge)
        scores = read_naturalness(Path(naturalness), classes) if naturalness else ()
        names, definitions = choose_channels(channels, has_dsm=bool(dsm), has_cne=bool(scores))
        if settings.rounds == 1 and (channels or dsm or layers):
            raise InputError("--channel, --dsm and --layer act from the second round on. Give --rounds 2 or more.")
        dataset = read_dataset(source, classes, pixel_size, settings.seed, evidence := Evidence(dsm, layers))
        tiles = {name: len(samples) for name, samples in dataset.splits.items()}
        counts = ", ".join(f"{count:,} {name}" for name, count in tiles.items())
        if not (tiles["train"] and tiles["val"]):
            raise InputError(f"{source} gives too few tiles to train and validate on ({counts}). Add labelled images.")
        tell(f"Tiles split {dataset.method}: {counts}")

        sizes = len(dataset.splits["train"][0].tile.pixels), len(names), len(classes.classes)
        network, recipe, settings = _first_network(settings, sizes, dataset.warnings)
        if settings.class_weights is not None:
            recipe = replace(recipe, class_weights=settings.class_weights)
        inputs = replace(
            _image_inputs(dataset, pixel_size, recipe),
            channels=names,
            naturalness=scores,
            definitions=definitions,
            has_dsm=bool(dsm),
            layer_classes=evidence.layer_classes(knowledge),
        )
        model = Model(settings.learner, inputs, knowledge, classes, [], settings.seed, *dataset.digests())
        checkpoint = Checkpoint(output, model, dataset, evidence, asdict(settings))
        loop = Loop(Rounds(model, evidence), dataset, recipe, settings, started, checkpoint, tell)
        warnings = dataset.warnings + _unlearnt(dataset, classes) + loop.rehearse(network)
        for warning in warnings:
            warn(warning)
        rounds = loop.run(network)
        model = replace(model, ranking=loop.calibrators[len(rounds) - 1].calibration())
        test = loop.rounds.score_all(dataset.splits["test"]) if dataset.splits["test"] else []

        seconds, late = time.monotonic() - started, loop.blank_channels()
        if loop.schedule.is_overrun:
            late.append(f"--minutes {settings.minutes:g} was too short to read, train on and score this much data.")
        for warning in late:
            warnings.append(warning)
            warn(warning)
        training = Training(dataset.method, tiles, rounds, test, seconds, loop.rounds.referee_seconds, warnings)
        if ranks.IS_FIRST:
            save_model(model, output, asdict(training))
            checkpoint.remove()
    return training


def _first_network(
    settings: Settings, sizes: tuple[int, int, int], warnings: list[str]
) -> tuple[Segmenter, Recipe, Settings]:
    """The untrained network, its recipe, and the settings with the learner that it is of.

    `sizes` are the numbers of bands, channels and classes.
    """
    # These take seconds to import, and bad data is to be refused sooner.
    import torch

    from kgseg.learners.hardware import best_device
    from kgseg.learners.registry import find_learner

    with as_bad_input():
        best_device()  # It refuses more ranks than there are GPUs.
        learner = find_learner(settings.learner)
        torch.manual_seed(settings.seed)
        try:
            return learner.build(*sizes, settings.pretrained), learner.recipe, settings
        except OSError as error:
            failure = f"The pretrained weights of the learner '{settings.learner}' could not be fetched"
            if not learner.substitute:
                raise InputError(f"{failure}: {error}\nReach the Hugging Face hub, or pass --no-pretrained.") from None
    warnings.append(f"{failure}, so '{learner.substitute}' was trained instead.")
    return _first_network(replace(settings, learner=learner.substitute), sizes, warnings)


def _image_inputs(dataset: Dataset, pixel_size: float | None, recipe: Recipe) -> Inputs:
    training = dataset.splits["train"]
    with as_bad_input():
        scaling = Scaling.learn([sample.tile for sample in training])
    return Inputs(
        file_bands=training[0].file_bands,
        bands=list(dataset.bands) if dataset.bands else None,
        dtype=training[0].tile.pixels.dtype.name,
        scaling=scaling,
        channels=[],
        pixel_size=pixel_size,
        window=recipe.window,
    )


def _unlearnt(dataset: Dataset, legend: Legend) -> list[str]:
    counts = np.sum([class_counts(s.tile.labels, len(legend.classes)) for s in dataset.splits["train"]], axis=0)
    absent = [name for name, count in zip(legend.names, counts, strict=True) if not count]
    return [f"No training pixel is {', '.join(absent)}, so the model has not learnt that."] if absent else []
