"""How far a training has come, kept beside the model's folder in case it is interrupted."""

from __future__ import annotations

import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from kgseg.bridges.learning.datasets import Dataset
from kgseg.bridges.learning.evidence import Evidence
from kgseg.bridges.model import Model, as_safetensors
from kgseg.kg.storage.folders import beside
from kgseg.kg.storage.outputs import written_whole
from kgseg.learners import ranks
from kgseg.learners.recipe import Fit
from kgseg.learners.snapshots import Keeper, Snapshot
from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from kgseg.learners.network import Segmenter


class Checkpoint:
    """A round is taken over only by a training with the same data, knowledge and settings.

    All ranks read it, and the first writes it.
    """

    def __init__(
        self, output: Path, model: Model, dataset: Dataset, evidence: Evidence, settings: dict[str, Any]
    ) -> None:
        self.folder = beside(output, "checkpoint")
        described = [version("kgseg"), settings, asdict(model.inputs), model.seen, model.legend.classes]
        described += [model.ontology.digest, evidence.layers_digest(model.ontology)]
        key = hashlib.sha256(json.dumps(described).encode())
        for file in model.ontology.shapes:
            key.update(Path(file).read_bytes())
        for sample in dataset.splits["train"] + dataset.splits["val"]:
            key.update(repr(sample.grid).encode())
            for plane in (sample.tile.labels, sample.heights):
                key.update(b"" if plane is None else np.ascontiguousarray(plane).data)
        self.key = key.hexdigest()[:16]
        if len(set(ranks.gathered(self.key))) > 1:
            raise InputError("The devices did not all read the same data, ontology and learner. Train again.")

    def keeper(self, number: int) -> Keeper:
        """For the snapshots within a round."""
        return Keeper(partial(self._write, _unfinished(number)), self._read(_unfinished(number)))

    def save(self, number: int, network: Segmenter, result: Fit) -> None:
        self._write(str(number), Snapshot(network.state_dict(), asdict(result)))
        if ranks.IS_FIRST:
            self._path(_unfinished(number)).unlink(missing_ok=True)

    def restore(self, number: int, network: Segmenter) -> Fit | None:
        """Load that round's weights into the network, if an earlier attempt finished it."""
        if not (saved := self._read(str(number))):
            return None
        network.load_state_dict(saved.tensors)
        return Fit(int(saved.numbers["steps"]), bool(saved.numbers["stopped_early"]))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _write(self, name: str, snapshot: Snapshot) -> None:
        if ranks.IS_FIRST:
            with written_whole(self._path(name)) as path:
                path.write_bytes(as_safetensors(snapshot.tensors, {"numbers": json.dumps(snapshot.numbers)}))

    def _read(self, name: str) -> Snapshot | None:
        """A damaged file is as good as none: its part of the training is done again."""
        with suppress(FileNotFoundError, SafetensorError), safe_open(self._path(name), "pt") as saved:
            tensors = {key: saved.get_tensor(key).clone() for key in saved.keys()}  # noqa: SIM118 - it is no dict
            return Snapshot(tensors, json.loads(saved.metadata()["numbers"]))
        return None

    def _path(self, name: str) -> Path:
        return self.folder / f"{self.key}-{name}.safetensors"


def _unfinished(number: int) -> str:
    """Steps on another number of devices are of another size, so only finished rounds carry over."""
    return f"{number}-unfinished-on-{ranks.COUNT}"
