"""What a run can show over its image: labels, certainty, the channels, and what CNE measured."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from kgseg.bridges.channels import CHANNEL_NAMES
from kgseg.bridges.sheet import Sheet, View
from kgseg.kg.colors import CHANNEL_KEYS, Key, class_colors
from kgseg.kg.scene import Array
from kgseg.ontology import vocabulary as v

# Each ramp runs from light to dark or back, so that it reads without its hues.
_DOUBT = ("#FFF7E0", "#FDB863", "#B0467F", "#2D0B59")
_NATURE = ("#FFFFE5", "#ADDD8E", "#238B55", "#003D29")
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
    found = {"labels": _classed("Labels", classes, by_region(scene.label, -1))}
    if np.isfinite(certainty := scene.column(v.CERTAINTY)).any():
        lowest = float(np.floor(10 * min(np.nanmin(certainty), 0.5)) / 10)
        found["certainty"] = _ramped("Certainty", _DOUBT[::-1], lowest, 1, by_region(certainty, np.nan))
    found["shadows"] = _classed("Shadows", CHANNEL_KEYS["shadow"], channel("shadow"))
    found["height"] = _classed("Height", CHANNEL_KEYS["elevation"], channel("elevation"))
    if run.raster_path("uncertainty", 0).is_file():
        from kgseg.bridges.census import WHITE_DEVIATION

        found["uncertainty"] = _ramped("Uncertainty", _DOUBT, 0, WHITE_DEVIATION, measured("uncertainty"))
    if run.raster_path("naturalness", 0).is_file():
        found["naturalness"] = _ramped("Naturalness", _NATURE, 0, 1, measured("naturalness"))
    return found


def colored(values: Array, key: Key) -> Array:
    """Each value in its colour, and clear where the key lacks it."""
    lowest = min(key)
    table = np.zeros((max(key) - lowest + 3, 4), np.uint8)
    table[[value - lowest + 1 for value in key]] = [rgba(color) for _, color in key.values()]
    return table.take(values.astype(np.intp) - lowest + 1, axis=0, mode="clip")


def rgba(color: str) -> tuple[int, ...]:
    return (*bytes.fromhex(color[1:]), 255)


def _classed(title: str, key: Key, values: Callable[[View], Array]) -> Theme:
    return Theme(title, list(key.values()), False, lambda view: colored(values(view), key))


def _ramped(title: str, colors: tuple[str, ...], low: float, high: float, values: Callable[[View], Array]) -> Theme:
    places, stops = np.linspace(0, len(colors) - 1, _RAMP_STEPS), np.array([rgba(color) for color in colors])
    ramp = np.stack([np.interp(places, range(len(colors)), part) for part in stops.T], axis=1)
    table = np.vstack([ramp, np.zeros(4)]).round().astype(np.uint8)

    def paint(view: View) -> Array:
        steps = ((values(view) - low) / (high - low)).clip(0, 1) * (_RAMP_STEPS - 1)
        return table.take(np.nan_to_num(steps, nan=_RAMP_STEPS).astype(np.intp), axis=0)

    names = [f"{low:g}", *[""] * (len(colors) - 2), f"{high:g}"]
    return Theme(title, list(zip(names, colors, strict=True)), True, paint)
