"""Rasters with one band per class, as fractions, percentages or scaled integers."""

from pathlib import Path

import numpy as np

from kgseg.kg.scene import Array, Mask
from kgseg.learners.tiles import most_probable
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import IGNORE, Legend

FULL_SCALES = (1, 100, 255, 1000, 10_000, 65_535)
# Half-precision networks and resampling leave sums this far from 1.
SUM_TOLERANCE = 0.05


def full_scale(bands: Array, valid: Mask | None) -> int | None:
    """The number that stands for certainty, if nearly all pixels' bands add up to one of the usual ones."""
    stride = max(bands[0].size // 100_000, 1)
    sample = bands.reshape(len(bands), -1)[:, ::stride]
    if not (sample := sample[:, _has_data(bands, valid).ravel()[::stride]]).size:
        sample = bands[:, _has_data(bands, valid)]
    if not sample.size:
        return 1
    sums = sample.sum(axis=0, dtype=np.float64)
    for scale in FULL_SCALES:
        # Cutting each band down to a whole number loses up to 1 per band.
        tolerance = SUM_TOLERANCE * scale + (len(bands) if scale > 1 else 0)
        if np.mean(abs(sums - scale) <= min(tolerance, scale / 4)) >= 0.99 and sample.min() >= -1e-3 * scale:
            return scale
    return None


def labels_and_probabilities(bands: Array, valid: Mask | None, scale: int) -> tuple[Array, Array]:
    """The class index of each pixel, and the probabilities from 0 to 1. Where all are 0 there is no data."""
    has_data = _has_data(bands, valid)
    probabilities = np.divide(bands, scale, dtype=np.float32, where=has_data, out=np.zeros(bands.shape, np.float32))
    labels = most_probable(probabilities)
    labels[~has_data] = IGNORE
    return labels, probabilities.clip(0, 1, out=probabilities)


def not_probabilities(bands: Array, valid: Mask | None, legend: Legend, path: Path) -> InputError:
    """Why these bands are no probabilities of the legend's classes."""
    values = bands[:, _has_data(bands, valid)]
    if len(bands) != len(legend.classes):
        if full_scale(bands, valid):
            return InputError(
                f"{path} has {len(bands)} bands of probabilities, but {legend.source} names {len(legend.classes)} "
                "classes. Give one band per class, in the order in which the legend first names them."
            )
        if bands.shape[-1] == len(legend.classes):
            return InputError(
                f"{path} has the shape {bands.shape}, so its classes seem to come last. "
                "Put them first: numpy.moveaxis(array, -1, 0)."
            )
        return InputError(
            f"{path} has {len(bands)} bands that are neither labels nor probabilities of the {len(legend.classes)} "
            f"classes of {legend.source}: it looks like a photograph, or logits. Give labels or probabilities instead; "
            "`kgseg predict` makes them from an image."
        )
    found = f"{path} has values from {values.min():.4g} to {values.max():.4g} that do not add up to 1, 100 or 255"
    if bands.dtype.kind == "u":
        return InputError(f"{found}: it looks like a photograph. Give labels, or a band of probabilities per class.")
    if values.min() < 0 or values.max() > 1:
        return InputError(f"{found}: they look like logits, not probabilities. Apply a softmax across the bands.")
    return InputError(f"{found}, as probabilities do. If they are scores of classes, divide each by the pixel's sum.")


def _has_data(bands: Array, valid: Mask | None) -> Mask:
    nonzero = np.asarray(bands.any(axis=0))
    return nonzero if valid is None else nonzero & valid
