"""A picture of one refereed map: image, prediction, findings and the three channels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from kgseg.bridges.feedback.channels import CHANNEL_NAMES
from kgseg.bridges.files.rasters import read_image
from kgseg.kg.colors import CHANNEL_KEYS, SEVERITY_COLORS, Key
from kgseg.kg.run import Run
from kgseg.kg.scene import Array
from kgseg.ontology.legend import Legend

NAMED_VIOLATIONS = 12


def draw_run(run: Run, image: Array, legend: Legend, path: Path) -> None:
    """Draw a run over one map, beside its 8-bit colour image."""
    (region_ids,), channels = (read_image(run.raster_path(kind, 0)).pixels for kind in ("regions", "channels"))
    figure = Figure(figsize=(13.5, 10.2), layout="constrained")
    (photograph, prediction, findings), below = figure.subplots(2, 3)
    photograph.imshow(np.moveaxis(image, 0, -1))
    photograph.set_title("Image")
    labels = np.append(-1, run.scene.label)[region_ids]
    _draw_classes(prediction, "Prediction", labels, dict(enumerate(zip(legend.names, legend.colors, strict=True))))
    _draw_findings(findings, run, image, region_ids)
    for axes, name, channel in zip(below, CHANNEL_NAMES, channels, strict=True):
        _draw_classes(axes, f"{name.capitalize()} channel", channel, CHANNEL_KEYS[name])
    for axes in figure.axes:
        axes.set(xticks=[], yticks=[])
    figure.savefig(path, dpi=110)


def _draw_classes(axes: Axes, title: str, values: Array, key: Key) -> None:
    colors = np.ones((*values.shape, 3))
    for value, (_, color) in key.items():
        colors[values == value] = to_rgb(color)
    axes.imshow(colors, interpolation="nearest")
    axes.set_title(title)
    _draw_key(axes, dict(key.values()))


def _draw_findings(axes: Axes, run: Run, image: Array, region_ids: Array) -> None:
    """Blamed regions on a pale image, ringed because many are specks."""
    axes.imshow(image.mean(axis=0), cmap="gray", vmin=-200, vmax=230)
    key = {}
    for severity in ("warning", "violation"):
        color = SEVERITY_COLORS[severity]
        blames = [finding.blame for finding in run.verdict.findings if finding.severity == severity]
        blamed = np.unique(np.array([region for region in blames if region <= run.scene.region_count], int))
        overlay = np.zeros((*region_ids.shape, 4))
        overlay[np.isin(region_ids, blamed)] = (*to_rgb(color), 0.85)
        axes.imshow(overlay, interpolation="nearest")
        rows, columns = run.scene.anchor[blamed - 1].T
        axes.scatter(columns, rows, s=150, facecolors="none", edgecolors=color)
        key[f"{severity}s: {len(blames)}"] = color
        for region in blamed[:NAMED_VIOLATIONS] if severity == "violation" else ():
            row, column = run.scene.anchor[region - 1]
            offset = (-28 if column > region_ids.shape[1] / 2 else 8, -14 if row < region_ids.shape[0] / 2 else 7)
            axes.annotate(f"r{region}", (column, row), offset, textcoords="offset points", fontsize=9)
    axes.set(title="Findings: the regions to blame", xlim=(0, region_ids.shape[1]), ylim=(region_ids.shape[0], 0))
    _draw_key(axes, dict(reversed(key.items())))


def _draw_key(axes: Axes, colors: Mapping[str, str]) -> None:
    patches = [Patch(facecolor=color, edgecolor="#888888", label=name) for name, color in colors.items()]
    columns = len(patches) if len(patches) <= 5 else 4
    style: dict[str, Any] = {
        "frameon": False,
        "fontsize": 9,
        "handlelength": 1,
        "handletextpad": 0.4,
        "columnspacing": 1,
    }
    axes.legend(handles=patches, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, **style)
