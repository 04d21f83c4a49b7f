"""Finished rounds of a training that may yet be interrupted, kept beside the model's folder."""

import hashlib
import json
import shutil
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from kgseg.bridges.datasets import Dataset
from kgseg.bridges.model import Model, weights_of
from kgseg.learners.network import Segmenter
from kgseg.learners.training import Fit


class Checkpoint:
    """A round is taken over only by a training with the same data, knowledge and settings."""

    def __init__(self, output: Path, model: Model, dataset: Dataset, settings: dict[str, Any]) -> None:
        output = output.resolve()
        self.folder = output.with_name(f".{output.name}.kgseg-checkpoint")
        described = [version("kgseg"), settings, asdict(model.inputs), model.seen, model.legend.classes]
        key = hashlib.sha256(json.dumps([*described, model.ontology.digest]).encode())
        for file in model.ontology.shapes:
            key.update(Path(file).read_bytes())
        for sample in dataset.splits["train"] + dataset.splits["val"]:
            key.update(np.ascontiguousarray(sample.tile.labels).data)
        self.key = key.hexdigest()[:16]

    def save(self, number: int, network: Segmenter, result: Fit) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self._path(number).with_suffix(".partial")
        partial.write_bytes(weights_of(network, {"fit": json.dumps(asdict(result))}))
        partial.replace(self._path(number))

    def restore(self, number: int, network: Segmenter) -> Fit | None:
        """Load that round's weights into the network, if an earlier attempt finished it."""
        if not self._path(number).is_file():
            return None
        with safe_open(self._path(number), "pt") as saved:
            network.load_state_dict({name: saved.get_tensor(name) for name in network.state_dict()})
            return Fit(**json.loads(saved.metadata()["fit"]))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, number: int) -> Path:
        return self.folder / f"{self.key}-{number}.safetensors"
