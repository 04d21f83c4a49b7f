"""How a network is trained, and for how long."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

DEFAULT_LEARNER = "fast"
WARM_UP = 0.04
# Of MC dropout.
PASSES = 25


@dataclass(frozen=True)
class Recipe:
    """The defaults are for the most accuracy per minute on a few processor cores."""

    learning_rate: float = 1e-2
    # The share of that rate for the trunk's `encoder`: pretrained layers need small steps, and new ones large.
    encoder_rate: float = 0.12
    # Warm up, then fall linearly to zero as the budget runs out.
    anneal: bool = True
    weight_decay: float = 0.05
    batch: int = 8
    # The side of a training crop, and the largest side that is predicted in one piece.
    crop: int = 160
    window: int = 512
    # How often each pixel is seen, on average, when no budget is given.
    epochs: int = 10
    # Flips, quarter turns, brightness and contrast, and crops drawn towards rare classes.
    augment: bool = True
    # Median-frequency weights in the cross-entropy.
    class_weights: bool = False
    # The weight of a soft Dice term, which makes small classes count.
    overlap_loss: float = 0.5
    # Another term of the loss, as a function of a batch's logits.
    penalty: Callable[[Any], Any] | None = None
    # Stop after so many validations without a better accuracy.
    patience: int = 5

    def rate(self, spent: float) -> float:
        """The learning rate when this share of the budget is spent."""
        if not self.anneal:
            return self.learning_rate
        return self.learning_rate * max(min(spent / WARM_UP, (1 - spent) / (1 - WARM_UP)), 0.01)

    def steps(self, pixels: int) -> int:
        """The steps that make up `epochs`; a small data set still gets enough to learn from."""
        return max(math.ceil(self.epochs * pixels / (self.batch * self.crop**2)), 300)


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first."""

    steps: float = math.inf
    seconds: float = math.inf

    def __post_init__(self) -> None:
        if not 0 < min(self.steps, self.seconds) < math.inf:
            raise ValueError("Training needs a positive number of steps or of seconds.")

    def spent(self, steps: int, seconds: float) -> float:
        return min(max(steps / self.steps, seconds / self.seconds), 1.0)


@dataclass(frozen=True)
class Fit:
    steps: int
    stopped_early: bool
