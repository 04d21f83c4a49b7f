"""What a run can show over its image: labels, certainty, the channels, and what CNE measured."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from kgseg.bridges.feedback.channels import CHANNEL_NAMES
from kgseg.bridges.feedback.levels import UNCERTAIN, elevation_levels
from kgseg.bridges.views.sheet import Sheet, View
from kgseg.kg.colors import CHANNEL_KEYS, Key, class_colors
from kgseg.kg.scene import Array, Kind
from kgseg.ontology import vocabulary as v

# Each ramp runs from light to dark or back, so that it reads without its hues.
_DOUBT = ("#FFF7E0", "#FDB863", "#B0467F", "#2D0B59")
_NATURE = ("#FFFFE5", "#ADDD8E", "#238B55", "#003D29")
# Okabe and Ito's palette for colour-blind readers; and for more classes than it has, a ramp from blue to brown.
_SAFE = ("#009E73", "#F0E442", "#000000", "#56B4E9", "#D55E00", "#0072B2", "#E69F00", "#CC79A7")
_SAFE_RAMP = ("#0B1140", "#2166AC", "#9ECAE1", "#FFF7BC", "#E6A817", "#6B3A05")
_RAMP_STEPS = 256
_NO_MAP = np.int8(-128)


@dataclass(frozen=True)
class Theme:
    title: str
    # Names and colours. Those of a ramp are evenly spaced along it, and may have no name.
    key: list[tuple[str, str]]
    is_ramp: bool
    # Gives H x W x 4 bytes: red, green, blue and alpha.
    paint: Callable[[View], Array]


def themes(sheet: Sheet) -> dict[str, Theme]:
    """Those that this run has the data for."""
    run, scene = sheet.run, sheet.run.scene
    count = scene.region_count

    def by_region(values: Array, blank: float) -> Callable[[View], Array]:
        by_id = np.append(blank, values[:count])
        return lambda view: by_id.take(sheet.region_ids(view), mode="clip")

    def channel(name: str) -> Callable[[View], Array]:
        return partial(sheet.band, kind="channels", blank=_NO_MAP, number=CHANNEL_NAMES.index(name) + 1)

    def measured(kind: str) -> Callable[[View], Array]:
        return partial(sheet.band, kind=kind, blank=np.float32(np.nan))

    colors = class_colors(scene, run.ontology, run.provenance)
    present = np.unique(scene.label[:count]).tolist()
    classes = {label: (run.ontology.name(scene.classes[label]), colors[label]) for label in present}
    labels = by_region(scene.label, -1)
    found = {
        "labels": _classed("Labels", classes, labels),
        "safe-labels": _classed("Safe colours", _safe(classes), labels),
    }
    if np.isfinite(certainty := scene.column(v.CERTAINTY)).any():
        lowest = float(np.floor(10 * min(np.nanmin(certainty), 0.5)) / 10)
        found["certainty"] = _ramped("Certainty", _DOUBT[::-1], lowest, 1, by_region(certainty, np.nan))
    if (scene.kind == Kind.SHADOW).any():
        found["shadows"] = _classed("Shadows", CHANNEL_KEYS["shadow"], channel("shadow"))
    if (elevation_levels(scene, run.verdict, run.ontology) != UNCERTAIN).any():
        found["height"] = _classed("Height", CHANNEL_KEYS["elevation"], channel("elevation"))
    if run.raster_path("uncertainty", 0).is_file():
        from kgseg.bridges.naturalness.census import WHITE_DEVIATION

        found["uncertainty"] = _ramped("Uncertainty", _DOUBT, 0, WHITE_DEVIATION, measured("uncertainty"))
    if run.raster_path("naturalness", 0).is_file():
        found["naturalness"] = _ramped("Naturalness", _NATURE, 0, 1, measured("naturalness"))
    return found


def colored(values: Array, key: Key) -> Array:
    """Each value in its colour, and clear where the key lacks it."""
    lowest = min(key)
    table = np.zeros((max(key) - lowest + 3, 4), np.uint8)
    table[[value - lowest + 1 for value in key]] = [_rgba(color) for _, color in key.values()]
    return table.take(values.astype(np.intp) - lowest + 1, axis=0, mode="clip")


def _rgba(color: str) -> tuple[int, ...]:
    return (*bytes.fromhex(color[1:]), 255)


def _classed(title: str, key: Key, values: Callable[[View], Array]) -> Theme:
    return Theme(title, list(key.values()), False, lambda view: colored(values(view), key))


def _ramped(title: str, colors: tuple[str, ...], low: float, high: float, values: Callable[[View], Array]) -> Theme:
    table = np.vstack([_ramp(colors, _RAMP_STEPS), np.zeros(4, np.uint8)])

    def paint(view: View) -> Array:
        steps = ((values(view) - low) / (high - low)).clip(0, 1) * (_RAMP_STEPS - 1)
        return np.asarray(table.take(np.nan_to_num(steps, nan=_RAMP_STEPS).astype(np.intp), axis=0))

    names = [f"{low:g}", *[""] * (len(colors) - 2), f"{high:g}"]
    return Theme(title, list(zip(names, colors, strict=True)), True, paint)


def _safe(classes: Key) -> Key:
    """The same classes, in colours that need no telling of red from green."""
    ramp = [f"#{color[:3].tobytes().hex()}" for color in _ramp(_SAFE_RAMP, len(classes))]
    colors = _SAFE if len(classes) <= len(_SAFE) else ramp
    return {label: (name, color) for (label, (name, _)), color in zip(classes.items(), colors, strict=False)}


def _ramp(colors: tuple[str, ...], steps: int) -> Array:
    places, stops = np.linspace(0, len(colors) - 1, steps), np.array([_rgba(color) for color in colors])
    parts = [np.interp(places, range(len(colors)), part).round() for part in stops.T]
    return np.asarray(np.transpose(parts), np.uint8)
