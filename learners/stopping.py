"""Early stopping."""

import math
from collections.abc import Callable

from torch import Tensor, nn

VALIDATIONS = 10


class EarlyStopping:
    """Validates at most `VALIDATIONS` times and at least `interval` steps apart, and remembers the best weights."""

    NUMBERS = ("best", "misses", "due_share", "due_step")

    def __init__(self, network: nn.Module, measure: Callable[[], float], patience: int, interval: float) -> None:
        self.network, self.measure, self.patience, self.interval = network, measure, patience, interval
        self.best, self.misses = -math.inf, 0
        self.best_weights: dict[str, Tensor] = {}
        self.due_share, self.due_step = 1 / VALIDATIONS, interval

    @property
    def has_stalled(self) -> bool:
        return self.misses >= self.patience

    def check(self, step: int, spent: float) -> None:
        # The last weights are validated only if there are earlier ones to compare them with.
        is_due = bool(self.best_weights) if spent >= 1 else spent >= self.due_share and step >= self.due_step
        if not is_due:
            return
        accuracy = self.measure()
        self.misses = 0 if accuracy > self.best else self.misses + 1
        if accuracy >= self.best:
            self.best = accuracy
            self.best_weights = {name: value.clone() for name, value in self.network.state_dict().items()}
        self.due_share, self.due_step = spent + 1 / VALIDATIONS, step + self.interval

    def keep_best(self) -> None:
        if self.best_weights:
            self.network.load_state_dict(self.best_weights)
