"""From the values or colours of a mask to the classes of a legend."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from kgseg.kg.scene import Array, Mask
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import IGNORE, Legend, is_color

UNLISTED = -2
# More unlisted values than any class table has are the shades of a picture.
MANY_VALUES = 64
SAMPLED_ABOVE, SAMPLE_STEP = 2**22, 32
RESAMPLING_FIX = "Export the labels again with nearest-neighbour resampling, as GeoTIFF or PNG."


class UnlistedValues(InputError):
    """A mask holds values that the legend does not list."""


class NotAMask(UnlistedValues):
    """There are too many of them to be an oversight."""


def classes_by_value(band: Array, valid: Mask | None, palette: Array | None, legend: Legend, path: Path | str) -> Array:
    """The class index of each pixel of one band. A palette's colour counts before the number that stands for it."""
    # What `write_labels` makes up for a class with no number reads back by its colour.
    colors = _color_table(legend) if any(isinstance(value, str) for value in legend.values) else {}

    def color_of(value: float) -> int:
        if palette is not None and 0 <= value < len(palette):
            return int.from_bytes(palette[int(value), :3].tobytes())
        return int(value) * 0x010101 if band.dtype == np.uint8 else -1

    def class_of(value: float) -> int:
        if palette is not None and _hex(color_of(value)) in legend.values:
            return legend.values[_hex(color_of(value))]
        return legend.values.get(value, colors.get(color_of(value), UNLISTED))  # type: ignore[call-overload, no-any-return]

    def describe(value: float) -> str:
        if palette is not None and any(map(is_color, legend.values)):
            return _hex(color_of(value))
        return str(int(value))

    runs = _Runs(band, valid)
    if band.dtype.kind == "f" and (fractions := runs.distinct[runs.distinct % 1 != 0]).size:
        raise _not_whole(fractions, runs.distinct, legend, path)
    classes = np.full(len(runs.distinct), UNLISTED, np.int16)
    if len(runs.distinct) <= 2**16:
        classes[:] = [class_of(value) for value in runs.distinct.tolist()]
    return runs.labelled(classes, describe, legend, path)


def classes_by_color(bands: Array, valid: Mask | None, legend: Legend, path: Path | str) -> Array:
    """The class index of each pixel of a red, a green and a blue band of bytes."""
    if bands[0].size > SAMPLED_ABOVE and bands.shape[1] > SAMPLE_STEP:
        # A few rows give a large photograph away, long before all its colours are sorted.
        try:
            classes_by_color(bands[:, ::SAMPLE_STEP], None if valid is None else valid[::SAMPLE_STEP], legend, path)
        except UnlistedValues as error:
            if isinstance(error, NotAMask):
                raise
    packed = bands[0].astype(np.uint32) << 16 | bands[1].astype(np.uint32) << 8 | bands[2]
    runs = _Runs(packed, valid)
    classes = np.full(len(runs.distinct), UNLISTED, np.int16)
    for color, index in _color_table(legend).items():
        classes[runs.distinct == color] = index
    return runs.labelled(classes, _hex, legend, path)


class _Runs:
    """A band as runs of equal values, of which a mask has far fewer than pixels."""

    def __init__(self, band: Array, valid: Mask | None) -> None:
        flat = band.ravel() if valid is None else band[valid]
        starts = np.flatnonzero(np.concatenate([np.ones(min(flat.size, 1), bool), flat[1:] != flat[:-1]]))
        self.shape, self.valid = band.shape, valid
        self.values, self.lengths = flat[starts], np.diff(starts, append=flat.size)
        ordered = np.sort(self.values, kind="stable" if flat.itemsize < 4 else None)
        self.distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])

    def labelled(self, classes: Array, describe: Callable[[int], str], legend: Legend, path: Path | str) -> Array:
        """The raster of class indices, given the class of each distinct value."""
        if (classes == UNLISTED).any():
            raise self._refusal(classes != UNLISTED, describe, legend, path)
        flat = np.repeat(classes[np.searchsorted(self.distinct, self.values)], self.lengths)
        if self.valid is None:
            return flat.reshape(self.shape)
        labels = np.full(self.shape, IGNORE, np.int16)
        labels[self.valid] = flat
        return labels

    def _refusal(self, is_listed: Mask, describe: Callable[[int], str], legend: Legend, path: Path | str) -> InputError:
        unlisted, stray = self.distinct[~is_listed], ~np.isin(self.values, self.distinct[is_listed])
        lengths = self.lengths[stray]
        is_rare, is_scattered = lengths.sum() < self.lengths.sum() / 2, np.median(lengths) <= 2
        many = f"{path} has more than {MANY_VALUES} values that {legend.source} does not list"
        if len(unlisted) > MANY_VALUES and is_rare and is_scattered:
            return NotAMask(f"{many}, as if spoilt by interpolation or JPEG compression. {RESAMPLING_FIX}")
        if len(unlisted) > MANY_VALUES:
            return NotAMask(
                f"{many}: it looks like a photograph, a measurement or a mask spoilt by JPEG compression. "
                "Give labels as GeoTIFF or PNG; `kgseg predict` makes them from an image."
            )
        counts = np.bincount(np.searchsorted(unlisted, self.values[stray]), lengths).astype(int)
        named = [f"{describe(unlisted[i])} ({counts[i]:,} pixels)" for i in np.argsort(-counts, kind="stable")[:8]]
        if len(unlisted) == 1:
            return UnlistedValues(
                f"{path} has value {named[0]}, which {legend.source} does not list.\n"
                f"Add a row for {describe(unlisted[0])}, or leave its class empty to ignore it."
            )
        more = f" and {len(unlisted) - len(named)} more" if len(unlisted) > len(named) else ""
        blurred = f"\nThey lie in thin lines, as interpolation leaves them. {RESAMPLING_FIX}"
        return UnlistedValues(
            f"{path} has values {', '.join(named)}{more}, which {legend.source} does not list.\n"
            f"Add a row for each, or leave its class empty to ignore it.{blurred if is_rare and is_scattered else ''}"
        )


def _color_table(legend: Legend) -> dict[int, int]:
    """The class of each colour: the legend's colour values, and any colour in which just one class is shown."""
    shown = {color: index for index, color in enumerate(legend.colors) if legend.colors.count(color) == 1}
    listed = {str(value): index for value, index in legend.values.items() if is_color(value)}
    return {int(color[1:], 16): index for color, index in (shown | listed).items()}


def _hex(color: int) -> str:
    return f"#{color:06X}"


def _not_whole(fractions: Array, values: Array, legend: Legend, path: Path | str) -> InputError:
    found = f"{path} has values that are not whole numbers, such as {fractions[len(fractions) // 2]:.6g}"
    if values[0] >= 0 and values[-1] <= 1:
        return InputError(
            f"{found}. If they are probabilities, give a band for each of the {len(legend.classes)} classes of "
            f"{legend.source}. If they are labels spoilt by interpolation, resample by nearest neighbour."
        )
    return InputError(f"{found}: they are measurements, or labels spoilt by interpolation. {RESAMPLING_FIX}")
