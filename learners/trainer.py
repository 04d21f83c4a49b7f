"""Lightning's trainer, set up for this hardware and these ranks."""

import logging
import signal
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]
from lightning.pytorch.strategies import DDPStrategy

from kgseg.learners import ranks
from kgseg.learners.hardware import half_precision


def trainer_on(device: torch.device) -> Trainer:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    dtype = half_precision(device)
    return Trainer(
        accelerator=device.type,
        devices=ranks.COUNT,
        # Many encoders keep layers whose output no decoder takes.
        strategy=_AmongRanks(find_unused_parameters=True) if ranks.COUNT > 1 else "auto",
        precision="32-true" if dtype is None else "bf16-mixed" if dtype == torch.bfloat16 else "16-mixed",
        max_epochs=-1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        use_distributed_sampler=False,
        # Otherwise Lightning takes a SLURM or MPI job's settings for its own.
        plugins=[LightningEnvironment()],
    )


class _AmongRanks(DDPStrategy):
    """DDP on the ranks' own connection."""

    def setup_distributed(self) -> None:
        ranks.connect()
        super().setup_distributed()

    def broadcast(self, obj: Any, src: int = 0) -> Any:
        # Lightning's would be pickled.
        return ranks.gathered(obj)[src]

    def on_train_start(self) -> None:
        # Lightning's handler broadcasts, which hangs unless every rank got the signal. The launcher ends the others.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
