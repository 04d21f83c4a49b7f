"""A trained model, and the self-contained folder that holds it: safetensors and text, never a pickle."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgseg.bridges.learning.inputs import Inputs
from kgseg.bridges.model_knowledge import EXAMPLES, FORMAT, read_knowledge, reading_model
from kgseg.kg.ranking import Calibration, parse_calibration
from kgseg.kg.storage.folders import replacing, retried
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend, write_legend
from kgseg.ontology.model import Ontology

if TYPE_CHECKING:
    from torch import Tensor

    from kgseg.learners.network import Segmenter


@dataclass(frozen=True)
class Model:
    learner: str
    inputs: Inputs
    ontology: Ontology
    legend: Legend
    # One for each round.
    networks: list[Segmenter]
    seed: int
    # Digests of the images that took part in training or validation, and of the tiles kept for the test.
    seen: list[str]
    held_out: list[str]
    # The folder's name and a hash of the weights; empty until the model is loaded from a folder.
    identity: str = ""
    # The safetensors of each round, until `with_networks` has made networks of them.
    weights: Sequence[bytes] = field(default=(), repr=False)
    # Validation tiles as each round saw them. Training fills these in, and only the report reads them.
    examples: dict[str, Any] = field(default_factory=dict)
    # How likely a region is to be wrong, as learnt on the validation tiles; empty if they had too few regions.
    ranking: Calibration = field(default_factory=dict)

    def __repr__(self) -> str:
        classes, channels = ", ".join(self.legend.names), ", ".join(self.inputs.channels)
        return f"<Model {self.learner}: classes {classes}; channels {channels}>"


@contextmanager
def as_bad_input() -> Iterator[None]:
    """Learners know nothing of kgseg's errors, and refuse with ValueError."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def as_safetensors(tensors: Mapping[str, Tensor], notes: dict[str, str] | None = None) -> bytes:
    """The content of a safetensors file."""
    from safetensors.torch import save

    return save({name: value.cpu().contiguous() for name, value in tensors.items()}, notes)


def save_model(model: Model, folder: Path, metrics: dict[str, Any]) -> None:
    with replacing(folder, "model", FORMAT) as fresh:
        hashes = []
        for number, network in enumerate(model.networks, 1):
            weights = as_safetensors(network.state_dict())
            _weights_path(fresh, number).write_bytes(weights)
            hashes.append(hashlib.sha256(weights).hexdigest())
        (fresh / "shapes").mkdir()
        shapes = [f"shapes/{number}-{Path(file).name}" for number, file in enumerate(model.ontology.shapes, 1)]
        for file, copy in zip(model.ontology.shapes, shapes, strict=True):
            shutil.copyfile(file, fresh / copy)
        write_legend(model.legend, fresh / "legend.csv")
        np.savez_compressed(fresh / EXAMPLES, allow_pickle=False, **model.examples)
        documents = {
            "model": {"learner": model.learner, "seed": model.seed, "inputs": asdict(model.inputs), "weights": hashes},
            "ontology": asdict(model.ontology) | {"shapes": shapes},
            "metrics": metrics,
            "ranking": model.ranking,
            "split": {"seen": model.seen, "held_out": model.held_out},
        }
        for name, content in documents.items():
            (fresh / f"{name}.json").write_text(json.dumps(content, indent=1), encoding="utf-8")


def load_model(folder: Path | str) -> Model:
    """Read a folder that `train` wrote. Nothing is downloaded, and nothing outside the folder is read."""
    return with_networks(read_model(folder))


def read_model(folder: Path | str) -> Model:
    """All but the networks. That needs no torch, so an image that does not fit can be refused at once."""

    def read() -> Model:
        with reading_model(Path(folder)):
            return _load(Path(folder))

    return retried(read)


def with_networks(model: Model) -> Model:
    if not model.weights:
        return model
    from safetensors.torch import load

    from kgseg.learners.registry import find_learner

    with as_bad_input():
        learner = find_learner(model.learner)
    sizes = len(model.inputs.scaling.mean), len(model.inputs.channels), len(model.legend.classes)
    networks = [learner.build(*sizes, False) for _ in model.weights]
    try:
        for network, weights in zip(networks, model.weights, strict=True):
            network.load_state_dict(load(weights))
    except RuntimeError:
        raise InputError(
            f"The model {model.identity.rpartition(' ')[0]} is damaged: its weights do not fit its legend, bands or "
            "learner. Copy it again, or train again."
        ) from None
    return replace(model, networks=networks, weights=())


def _load(folder: Path) -> Model:
    saved, split = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("model", "split"))
    inputs = Inputs.from_json(saved["inputs"])
    ontology, legend = read_knowledge(folder)
    weights = [_weights_path(folder, number + 1).read_bytes() for number in range(len(saved["weights"]))]
    for number, (content, expected) in enumerate(zip(weights, saved["weights"], strict=True), 1):
        if hashlib.sha256(content).hexdigest() != expected:
            raise ValueError(f"the weights of round {number} are not those that were saved")
    identity = f"{folder.resolve().name} sha256:{hashlib.sha256(''.join(saved['weights']).encode()).hexdigest()}"
    ranking = parse_calibration(file.read_text("utf-8")) if (file := folder / "ranking.json").exists() else {}
    return Model(
        saved["learner"],
        inputs,
        ontology,
        legend,
        [],
        saved["seed"],
        **split,
        weights=weights,
        identity=identity,
        ranking=ranking,
    )


def _weights_path(folder: Path, number: int) -> Path:
    return folder / f"round-{number}.safetensors"
