"""Training with Lightning, to a budget of steps or of seconds that the learning rate follows."""

import logging
import math
import signal
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor

from kgseg.learners.crops import Crops
from kgseg.learners.hardware import half_precision, place
from kgseg.learners.loss import median_frequency_weights, segmentation_loss
from kgseg.learners.metrics import Confusion
from kgseg.learners.network import Segmenter
from kgseg.learners.progress import progress_bar
from kgseg.learners.recipe import Budget, Fit, Recipe
from kgseg.learners.snapshots import Keeper, Snapshot
from kgseg.learners.tiles import Encoding, Tile, most_probable
from kgseg.learners.windows import predict_probabilities

VALIDATIONS = 10
# Pixels trained on for each one validated, which keeps validation to about 2% of the time.
TRAINING_PER_VALIDATION = 16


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
    """

    def accuracy() -> float:
        confusion = Confusion(classes)
        predictions = predict_probabilities(network, validation, encoding, recipe.window)
        for tile, probabilities in zip(validation, predictions, strict=True):
            assert tile.labels is not None
            confusion.add(tile.labels, most_probable(probabilities))
        network.train()
        return confusion.accuracy

    started = time.monotonic()
    if keeper and keeper.latest:
        seed = hash((seed, int(keeper.latest.numbers["steps"]))) % 2**63
    torch.manual_seed(seed)
    crops = Crops(training, encoding, classes, recipe, seed)
    device = place(network.train())
    weights = torch.from_numpy(median_frequency_weights(crops.counts)).to(device) if recipe.class_weights else None
    validation_batches = sum(math.prod(tile.shape) for tile in validation) / (recipe.batch * crops.side**2)
    stopping = _EarlyStopping(network, accuracy, recipe.patience, TRAINING_PER_VALIDATION * validation_batches)
    with progress_bar(title) as show, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = _trainer(device)
        lesson = _Lesson(network, recipe, weights, budget, started, stopping, show, keeper)
        try:
            trainer.fit(lesson, crops)
        except SIGTERMException:
            # Lightning would exit with status 0, as if the model had been written.
            raise SystemExit(128 + signal.SIGTERM) from None
    stopping.keep_best()
    network.eval()
    return Fit(lesson.steps, stopping.has_stalled)


class _EarlyStopping:
    """Validates at most `VALIDATIONS` times and at least `interval` steps apart, and remembers the best weights."""

    NUMBERS = ("best", "misses", "due_share", "due_step")

    def __init__(self, network: Segmenter, measure: Callable[[], float], patience: int, interval: float) -> None:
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


class _Lesson(LightningModule):
    def __init__(
        self,
        network: Segmenter,
        recipe: Recipe,
        weights: Tensor | None,
        budget: Budget,
        started: float,
        stopping: _EarlyStopping,
        show: Callable[[float, str], None],
        keeper: Keeper | None,
    ) -> None:
        super().__init__()
        self.network, self.recipe, self.weights = network, recipe, weights
        self.budget, self.started, self.stopping, self.show = budget, started, stopping, show
        self.keeper, self.steps = keeper, 0

    def spent(self) -> float:
        return self.budget.spent(self.steps, time.monotonic() - self.started)

    def snapshot(self) -> Snapshot:
        moments = {f"optimizer{i}": state for i, state in self.trainer.optimizers[0].state_dict()["state"].items()}
        groups = moments | {"network": self.network.state_dict(), "best": self.stopping.best_weights}
        numbers = {name: getattr(self.stopping, name) for name in _EarlyStopping.NUMBERS}
        return Snapshot.of(groups, numbers | {"steps": self.steps, "spent": self.spent()})

    def on_train_start(self) -> None:
        if not (saved := self.keeper and self.keeper.latest):
            return
        self.network.load_state_dict(saved.group("network"))
        state = (optimizer := self.trainer.optimizers[0]).state_dict()
        indices = (index for group in state["param_groups"] for index in group["params"])
        moments = {index: some for index in indices if (some := saved.group(f"optimizer{index}"))}
        optimizer.load_state_dict(state | {"state": moments})
        vars(self.stopping).update({name: saved.numbers[name] for name in _EarlyStopping.NUMBERS})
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
            group["lr"] = group["share"] * self.recipe.rate(self.spent())

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        inputs, labels = batch
        loss = segmentation_loss(logits := self.network(inputs), labels, self.weights, self.recipe.overlap_loss)
        return loss + self.recipe.penalty(logits) if self.recipe.penalty else loss

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.steps += 1
        loss, spent = float(outputs["loss"]), self.spent()
        if not math.isfinite(loss):
            raise ValueError(f"Training diverged at step {self.steps}. Try another seed or learner.")
        self.stopping.check(self.steps, spent)
        validated = f", validation {self.stopping.best:.1%}" if self.stopping.best_weights else ""
        self.show(spent, f"loss {loss:.3f}{validated}")
        self.trainer.should_stop = spent >= 1 or self.stopping.has_stalled
        if self.keeper and not self.trainer.should_stop:
            self.keeper.offer(self.snapshot)


def _trainer(device: torch.device) -> Trainer:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    dtype = half_precision(device)
    return Trainer(
        accelerator=device.type,
        devices=1,
        precision="32-true" if dtype is None else "bf16-mixed" if dtype == torch.bfloat16 else "16-mixed",
        max_epochs=-1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        # Otherwise Lightning takes a SLURM or MPI job's settings for its own.
        plugins=[LightningEnvironment()],
    )
