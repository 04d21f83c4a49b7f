"""The referee loop: train, referee the predictions, and train on with the verdicts as input channels."""

from __future__ import annotations

import copy
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from kgseg.bridges.learning.calibration import Calibrator
from kgseg.bridges.learning.checkpoint import Checkpoint
from kgseg.bridges.learning.datasets import Dataset, Sample
from kgseg.bridges.learning.examples import ExampleScorer
from kgseg.bridges.learning.pooling import pool_channels
from kgseg.bridges.learning.rounds import Rounds
from kgseg.bridges.learning.schedule import Schedule, affordable_rounds
from kgseg.bridges.learning.scores import Score
from kgseg.bridges.model import as_bad_input
from kgseg.learners import ranks
from kgseg.learners.recipe import DEFAULT_LEARNER, Budget, Fit, Recipe
from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from kgseg.learners.network import Segmenter

# A round that adds less validation accuracy than this is the last.
CONVERGED = 0.001
MOST_ROUNDS = 6
# Later rounds go on from trained weights, so an annealed learning rate restarts at this share of its peak.
RESTART = 0.5
# How much is predicted beforehand to time the network.
TRIAL_PIXELS = 2**20


@dataclass(frozen=True)
class Settings:
    """With neither `rounds` nor `minutes`, the loop runs until validation accuracy converges."""

    learner: str = DEFAULT_LEARNER
    rounds: int | None = None
    # Wall clock for everything, the test included; and optimiser steps for each round.
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    # None leaves it to the learner's recipe.
    class_weights: bool | None = None
    pretrained: bool = True

    def __post_init__(self) -> None:
        for name in ("rounds", "minutes", "steps"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"--{name} is {value}. Give a number above 0.")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"--seed is {self.seed}. Give a whole number from 0 to 2**63 - 1.")


@dataclass(frozen=True)
class Round:
    number: int
    steps: int
    stopped_early: bool
    # The share of the training tiles that had the referee's channels; the others had zeros.
    refereed: float
    validation: Score


class Loop:
    """Adds a network to the model for each round."""

    def __init__(
        self,
        rounds: Rounds,
        dataset: Dataset,
        recipe: Recipe,
        settings: Settings,
        started: float,
        checkpoint: Checkpoint,
        tell: Callable[[str], None],
    ) -> None:
        self.rounds, self.model = rounds, rounds.model
        self.recipe, self.settings, self.checkpoint, self.tell = recipe, settings, checkpoint, tell
        self.training, self.validation = list(dataset.splits["train"]), dataset.splits["val"]
        random.Random(settings.seed).shuffle(self.training)
        seconds = 60 * (settings.minutes or math.inf)
        # Against the clock one long round measured best, unless later ones bring more than the paper's channels.
        timed = affordable_rounds(seconds) if self.model.inputs.has_more_than_the_paper else 1
        planned = settings.rounds or (timed if settings.minutes else MOST_ROUNDS)
        self.schedule = Schedule(started, seconds, planned, _pixels(self.validation), _pixels(dataset.splits["test"]))
        self.seconds_per_pixel = 0.0
        # Each round's regions on the validation tiles, with their truth.
        self.calibrators: list[Calibrator] = []

    def run(self, network: Segmenter) -> list[Round]:
        history: list[Round] = []
        for number in range(1, self.schedule.rounds + 1):
            if history:
                self._referee_training(network)
                network = copy.deepcopy(network)
            if result := self.checkpoint.restore(number, network):
                self.tell(f"Round {number} is taken over from the interrupted run")
            else:
                result = self._fit(network, number)
                self.checkpoint.save(number, network, result)
            self.model.networks.append(network)
            refereed = sum(sample.tile.channels is not None for sample in self.training) / len(self.training)
            history.append(
                Round(number, result.steps, result.stopped_early, refereed, score := self._validate(network))
            )
            self.tell(f"Round {number}: {result.steps:,} steps, validation accuracy {score.accuracy:.1%}")
            gain = score.accuracy - history[-2].validation.accuracy if number > 1 else math.inf
            if self.settings.rounds is None and gain < CONVERGED:
                if gain < 0 and number > 2:
                    self.tell(f"Round {number} did worse than the one before, and is left out")
                    del history[-1], self.model.networks[-1]
                break
        return history

    def blank_channels(self) -> list[str]:
        """A warning for each channel of the user's that marked nothing in the last validation."""
        inputs, drawn = self.model.inputs, [s.tile.channels for s in self.validation if s.tile.channels is not None]
        return [
            f"The channel '{one.name}' is 0 on every validation tile. Try it with `kgseg dl` or `kgseg query` on a run."
            for one in inputs.definitions
            if not any(channels[inputs.channels.index(one.name)].any() for channels in drawn)
        ]

    def rehearse(self, network: Segmenter) -> list[str]:
        """Before `run`: time the network, and try the referee, so that a bad shape or channel shows at once."""
        feedback = self.rounds.feedback
        if self.model.inputs.definitions:
            list(self.rounds.review(network, self.validation[:1]))
        if self.settings.minutes:
            trial = self.validation[: max(TRIAL_PIXELS // _pixels(self.validation[:1]), 1)]
            for samples in (trial[:1], trial):  # The first call also sets the kernels up.
                started = time.monotonic()
                list(self.rounds.predict(network, samples))
            # The referee has not been timed yet; it is taken to be as slow as the network.
            self.seconds_per_pixel = 2 * (time.monotonic() - started) / _pixels(trial) / ranks.COUNT
        return list(feedback.warnings)

    def _fit(self, network: Segmenter, number: int) -> Fit:
        from kgseg.learners.training import fit

        recipe, settings, classes = self.recipe, self.settings, len(self.model.legend.classes)
        if number > 1 and recipe.anneal:
            recipe = replace(recipe, learning_rate=RESTART * recipe.learning_rate)
        steps = settings.steps or (
            math.inf if settings.minutes else recipe.steps(_pixels(self.training) // ranks.COUNT)
        )
        budget = Budget(steps, self.schedule.training_seconds(number, self.seconds_per_pixel))
        training, validation = ([sample.tile for sample in part] for part in (self.training, self.validation))
        encoding, seed = self.model.inputs.encoding, settings.seed + number
        title, keeper = f"Round {number}", self.checkpoint.keeper(number)
        if keeper.latest:
            self.tell(f"{title} goes on from step {keeper.latest.numbers['steps']:,} of the interrupted run")
        with as_bad_input():
            return fit(network, training, validation, encoding, classes, recipe, budget, seed, title, keeper)

    def _validate(self, network: Segmenter) -> Score:
        started = time.monotonic()
        self.calibrators.append(Calibrator())
        scorer = ExampleScorer(self.model.legend.names, self.calibrators[-1], ranks.share(self.validation))
        score, self.validation = self.rounds.score(network, self.validation, scorer)
        own = ranks.share(self.validation)
        self.model.examples.update(scorer.examples(len(self.model.networks), own, self.model.inputs.channels))
        self.seconds_per_pixel = (time.monotonic() - started) / _pixels(self.validation)
        return score

    def _referee_training(self, network: Segmenter) -> None:
        """Renew the channels of as many training tiles as the schedule has time for."""
        started, allowed = time.monotonic(), self.schedule.review_seconds
        in_time = takewhile(lambda _: time.monotonic() - started < allowed, ranks.share(self.training))
        self.training = pool_channels(self.training, self.rounds.review(network, in_time))
        reviewed = [sample for sample in self.training if sample.tile.channels is not None]
        if _pixels(reviewed) > _pixels(self.validation):
            self.seconds_per_pixel = (time.monotonic() - started) / _pixels(reviewed)


def _pixels(samples: Sequence[Sample]) -> int:
    return sum(sample.grid.height * sample.grid.width for sample in samples)
