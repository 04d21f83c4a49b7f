"""Sharing a wall-clock budget among the rounds and the referee."""

import math
import time
from dataclasses import dataclass

# What the first round gets of the training time; the others share the rest equally.
FIRST_SHARE = 0.55
FIRST_FLOOR = 0.15
# What all passes over the training images may take together, network and referee.
REVIEW_SHARE = 0.08
# Against the clock and with no number of rounds asked for, a third is planned if each gets this many seconds.
WORTHWHILE_ROUND = 240.0
# Kept in hand: a factor on the measured cost of predictions, and seconds for saving the model and leaving.
MARGIN, SAVING = 1.3, 6.0
SHORTEST_ROUND = 1.0


@dataclass
class Schedule:
    """`seconds` is infinite where there is no budget."""

    started: float
    seconds: float
    rounds: int
    validation_pixels: int
    test_pixels: int

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def is_overrun(self) -> bool:
        """By more than the load on a machine explains."""
        return self.elapsed > 1.01 * self.seconds

    def training_seconds(self, number: int, seconds_per_pixel: float) -> float:
        """How long this round (from 1) may train, leaving time for all that follows it."""
        later = self.rounds - number
        # A long round's last weights are also validated for early stopping, without the referee.
        pixels = 1.25 * (later + 1) * self.validation_pixels + self.rounds * self.test_pixels
        reserve = MARGIN * seconds_per_pixel * pixels + SAVING
        if later and math.isfinite(self.seconds):
            reserve += later * self.review_seconds
        share = FIRST_SHARE if number == 1 and later else 1 / (later + 1)
        left = self.seconds - self.elapsed
        # The first round's reserve rests on a guess, which must not leave it untrained.
        return max(share * (left - reserve), FIRST_FLOOR * left if number == 1 else 0, SHORTEST_ROUND)

    @property
    def review_seconds(self) -> float:
        """How long one pass over the training images may take."""
        return REVIEW_SHARE * self.seconds / max(self.rounds - 1, 1)


def affordable_rounds(seconds: float) -> int:
    """Two; three if the later ones would still be long enough to learn something."""
    return 3 if (1 - FIRST_SHARE) * seconds / 2 >= WORTHWHILE_ROUND else 2
