"""What a model takes, and the refusal of anything else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kgseg.bridges.feedback.definitions import Definition
from kgseg.bridges.learning.datasets import Sample
from kgseg.bridges.learning.evidence import Evidence
from kgseg.learners.tiles import Encoding, Scaling
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Ontology

# An image of another type whose values are so many times larger or smaller is in other units.
OTHER_SCALE = 8


@dataclass(frozen=True)
class Inputs:
    # The number of bands in the training files, those chosen of them (from 1; None is all), and their type.
    file_bands: int
    bands: list[int] | None
    dtype: str
    scaling: Scaling
    # The names of the extra channels, which follow the bands.
    channels: list[str]
    pixel_size: float | None
    # The largest side that is predicted in one piece.
    window: int
    # The CNE of each class, if the model takes the naturalness and uncertainty channels.
    naturalness: Sequence[float] = ()
    # The channels that the user defined, and the evidence that the referee had.
    definitions: Sequence[Definition] = ()
    has_dsm: bool = False
    layer_classes: Sequence[str] = ()

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Inputs":
        """Format 1 has neither definitions nor evidence."""
        definitions = [Definition(**one) for one in saved.get("definitions", ())]
        return replace(Inputs(**saved), scaling=Scaling(**saved["scaling"]), definitions=definitions)

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.scaling, len(self.channels))

    @property
    def has_more_than_the_paper(self) -> bool:
        """Whether the user gave the later rounds anything beside the three channels."""
        return bool(self.definitions or self.has_dsm or self.layer_classes or self.naturalness)

    def check(self, sample: Sample, name: str, are_chosen: bool) -> None:
        """Refuse an image of another kind than the training images. `are_chosen` if the user named its bands."""
        pixels = sample.tile.pixels
        count, expected = (len(pixels), len(self.scaling.mean)) if are_chosen else (sample.file_bands, self.file_bands)
        if count != expected:
            raise InputError(
                f"{name} gives {count} bands, but the model was trained on {expected}. Give the same bands in the "
                f"same order, or choose the {len(self.scaling.mean)} that it uses with --bands."
            )
        if pixels.dtype.name != self.dtype and (values := sample.tile.sample()).size:
            typical, usual = np.abs(values).mean(), np.hypot(self.scaling.mean, self.scaling.deviation).mean()
            if typical and not usual / OTHER_SCALE < typical < usual * OTHER_SCALE:
                raise InputError(
                    f"{name} is {pixels.dtype} with values around {typical:.3g}, but the model was trained on "
                    f"{self.dtype} around {usual:.3g}. Convert it to the scale of the training images."
                )

    def check_evidence(self, evidence: Evidence, ontology: Ontology) -> None:
        """With other evidence than in training, the channels would mean something else."""
        if self.has_dsm and not evidence.dsm:
            raise InputError("The model was trained with a surface model. Give one with --dsm.")
        if evidence.dsm and not self.has_dsm:
            raise InputError("The model was trained without a surface model. Leave out --dsm, or train with it.")
        if evidence.layer_classes(ontology) != list(self.layer_classes):
            wanted = " ".join(f"--layer F={ontology.name(iri)}" for iri in self.layer_classes) or "no --layer"
            raise InputError(f"The model was trained with {wanted}. Give the same.")
