"""Training with Lightning, to a budget of steps or of seconds that the learning rate follows."""

import math
import signal
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor

from kgseg.learners import ranks
from kgseg.learners.crops import Crops, loader
from kgseg.learners.hardware import place
from kgseg.learners.loss import median_frequency_weights, segmentation_loss
from kgseg.learners.metrics import Confusion
from kgseg.learners.network import Segmenter
from kgseg.learners.progress import progress_bar
from kgseg.learners.recipe import Budget, Fit, Recipe
from kgseg.learners.snapshots import Keeper, Snapshot
from kgseg.learners.stopping import EarlyStopping
from kgseg.learners.tiles import Encoding, Tile, most_probable
from kgseg.learners.trainer import trainer_on
from kgseg.learners.windows import predict_probabilities

# Pixels trained on for each one validated, which keeps validation to about 2% of the time.
TRAINING_PER_VALIDATION = 16
# Reading the loss waits for a GPU to finish all that it was given, so there it is read only every so many steps.
GPU_STEPS_AHEAD = 10


def fit(
    network: Segmenter,
    training: Sequence[Tile],
    validation: Sequence[Tile],
    encoding: Encoding,
    classes: int,
    recipe: Recipe,
    budget: Budget,
    seed: int = 0,
    title: str = "Training",
    keeper: Keeper | None = None,
) -> Fit:
    """Train in place. If validation accuracy stops rising, stop early and go back to the best weights.

    With a keeper, training goes on from its latest snapshot, on crops of its own, and leaves snapshots in turn.
    On several ranks, each draws batches of its own, and all go by the first one's clock.
    """

    def accuracy() -> float:
        ranks.align(network)
        confusion, tiles = Confusion(classes), ranks.share(validation)
        predictions = predict_probabilities(network, tiles, encoding, recipe.window)
        for tile, probabilities in zip(tiles, predictions, strict=True):
            assert tile.labels is not None
            confusion.add(tile.labels, most_probable(probabilities))
        confusion.pool()
        network.train()
        return confusion.accuracy

    started = time.monotonic()
    if keeper and keeper.latest:
        seed = hash((seed, int(keeper.latest.numbers["steps"]))) % 2**63
    seed += ranks.RANK << 32
    torch.manual_seed(seed)
    crops = Crops(training, encoding, classes, recipe, seed)
    device = place(network.train())
    weights = torch.from_numpy(median_frequency_weights(crops.counts)).to(device) if recipe.class_weights else None
    validation_batches = sum(math.prod(tile.shape) for tile in validation) / (recipe.batch * crops.side**2)
    interval = TRAINING_PER_VALIDATION * validation_batches / ranks.COUNT
    stopping = EarlyStopping(network, accuracy, recipe.patience, interval)
    with progress_bar(title) as show, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        lesson = _Lesson(network, recipe, weights, budget, started, stopping, show, keeper)
        try:
            trainer_on(device).fit(lesson, loader(crops, device))
        except SIGTERMException:
            # Lightning would exit with status 0, as if the model had been written.
            raise SystemExit(128 + signal.SIGTERM) from None
    stopping.keep_best()
    ranks.align(network.to(device))
    network.eval()
    return Fit(lesson.steps, stopping.has_stalled)


class _Lesson(LightningModule):
    def __init__(
        self,
        network: Segmenter,
        recipe: Recipe,
        weights: Tensor | None,
        budget: Budget,
        started: float,
        stopping: EarlyStopping,
        show: Callable[[float, str], None],
        keeper: Keeper | None,
    ) -> None:
        super().__init__()
        self.network, self.recipe, self.weights = network, recipe, weights
        self.budget, self.started, self.stopping, self.show = budget, started, stopping, show
        self.keeper, self.steps, self.spent = keeper, 0, 0.0

    def read_clock(self) -> None:
        self.spent = ranks.agreed(self.budget.spent(self.steps, time.monotonic() - self.started))

    def snapshot(self) -> Snapshot:
        moments = {f"optimizer{i}": state for i, state in self.trainer.optimizers[0].state_dict()["state"].items()}
        groups = moments | {"network": self.network.state_dict(), "best": self.stopping.best_weights}
        numbers = {name: getattr(self.stopping, name) for name in EarlyStopping.NUMBERS}
        return Snapshot.of(groups, numbers | {"steps": self.steps, "spent": self.spent})

    def on_train_start(self) -> None:
        if self.keeper and self.keeper.latest:
            self.resume(self.keeper.latest)
        self.read_clock()

    def resume(self, saved: Snapshot) -> None:
        self.network.load_state_dict(saved.group("network"))
        state = (optimizer := self.trainer.optimizers[0]).state_dict()
        indices = (index for group in state["param_groups"] for index in group["params"])
        moments = {index: some for index in indices if (some := saved.group(f"optimizer{index}"))}
        optimizer.load_state_dict(state | {"state": moments})
        # The fused optimiser takes its moments to lie in memory as their weights do, and saving reordered them.
        for weights, loaded in optimizer.state.items():
            loaded |= {name: torch.empty_like(weights).copy_(loaded[name]) for name in ("exp_avg", "exp_avg_sq")}
        vars(self.stopping).update({name: saved.numbers[name] for name in EarlyStopping.NUMBERS})
        self.stopping.best_weights, self.steps = saved.group("best"), int(saved.numbers["steps"])
        # The learning rate goes on from where it was, though this attempt may have been given other seconds.
        if math.isfinite(self.budget.seconds):
            self.started -= saved.numbers["spent"] * self.budget.seconds

    def configure_optimizers(self) -> torch.optim.Optimizer:
        shares = {
            parameter: self.recipe.encoder_rate if name.startswith("trunk.encoder.") else 1.0
            for name, parameter in self.network.named_parameters()
        }
        groups = [
            {"params": [parameter for parameter in shares if shares[parameter] == share], "share": share}
            for share in dict.fromkeys(shares.values())
        ]
        return torch.optim.AdamW(groups, weight_decay=self.recipe.weight_decay, fused=True)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = group["share"] * self.recipe.rate(self.spent)

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        inputs, labels = batch
        loss = segmentation_loss(logits := self.network(inputs), labels, self.weights, self.recipe.overlap_loss)
        return loss + self.recipe.penalty(logits) if self.recipe.penalty else loss

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.steps += 1
        self.read_clock()
        if self.device.type != "cpu" and self.steps % GPU_STEPS_AHEAD and self.spent < 1:
            return
        if not math.isfinite(loss := float(outputs["loss"])):
            raise ValueError(f"Training diverged at step {self.steps}. Try another seed or learner.")
        self.stopping.check(self.steps, self.spent)
        validated = f", validation {self.stopping.best:.1%}" if self.stopping.best_weights else ""
        self.show(self.spent, f"loss {loss:.3f}{validated}")
        self.trainer.should_stop = self.spent >= 1 or self.stopping.has_stalled
        if self.keeper and not self.trainer.should_stop:
            self.keeper.offer(self.snapshot)
