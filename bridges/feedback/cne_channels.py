"""Naturalness and uncertainty as two more input channels, drawn from a network's own predictions."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kgseg.kg.cne_table import REPORT
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

CNE_CHANNEL_NAMES = ("naturalness", "uncertainty")
# Brings the standard deviations of MC dropout to about the size of the other channels.
DEVIATION_GAIN = 10


def read_naturalness(run: Path, legend: Legend) -> tuple[float, ...]:
    """The CNE that a run of `kgseg cne` gave to each class of the legend, or 0."""
    try:
        report = json.loads((run / REPORT).read_bytes())
        scores = {row["iri"]: row["values"]["cne"] or 0.0 for row in report["patterns"]}
    except (KeyError, OSError, TypeError, ValueError):
        raise InputError(f"{run} is not a run of `kgseg cne`. Give the folder that was named with its -o.") from None
    if not report["passes"]:
        raise InputError(
            f"{run} was computed on a map, which may be the ground truth, and that must not reach a channel. "
            "Give a run on a model's predictions."
        )
    if not any(scores.get(iri) for iri in legend.classes):
        raise InputError(f"No class of {legend.source} has a CNE in {run}. Give a run with the same classes.")
    return tuple(scores.get(iri, 0.0) for iri in legend.classes)


def render_cne_channels(labels: Array, deviation: Array, naturalness: Sequence[float]) -> Array:
    """2 x H x W: the CNE of each pixel's predicted class, and that class's standard deviation. Nodata is 0."""
    doubt = DEVIATION_GAIN * np.take_along_axis(deviation, labels[None], axis=0)[0]
    return np.where(labels >= 0, [np.take(naturalness, labels), doubt], 0).astype(np.float16)
