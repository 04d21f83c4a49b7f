"""Blocks of images, predicted by the workers of a cluster. Each worker loads the model once."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from kgseg.bridges.large.workers import Workers
from kgseg.bridges.learning.blocks import Blocks, block_probabilities
from kgseg.bridges.learning.evidence import Evidence
from kgseg.bridges.learning.rounds import Rounds
from kgseg.bridges.model import load_model
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError

# The threads of one worker share its networks and its referee.
_ONE_AT_A_TIME = threading.Lock()


def predicted_by(workers: Workers, folder: Path, identity: str, images: Sequence[Blocks]) -> Iterator[Array]:
    """The probabilities of each block in turn, by the model in that folder."""
    predict = partial(_predicted, folder.absolute(), identity)
    return workers(
        [partial(predict, image, number) for image in map(_portable, images) for number in range(len(image))]
    )


def _portable(image: Blocks) -> Blocks:
    """Workers have working directories of their own."""
    dsm = image.evidence.dsm and Path(image.evidence.dsm).absolute()
    layers = tuple(replace(layer, path=Path(layer.path).absolute()) for layer in image.evidence.layers)
    return replace(image, files=[file.absolute() for file in image.files], evidence=Evidence(dsm, layers))


def _predicted(folder: Path, identity: str, image: Blocks, number: int) -> Array:
    sample = image.read(number)
    with _ONE_AT_A_TIME:
        (planes,) = block_probabilities(_rounds(folder, identity, image.evidence), [sample])
    return planes


@lru_cache(maxsize=1)
def _rounds(folder: Path, identity: str, evidence: Evidence) -> Rounds:
    if (model := load_model(folder)).identity != identity:
        raise InputError(f"{folder} holds another model there.")
    return Rounds(model, evidence)
