"""The pictures of a CNE run: the chart, the naturalness map and the reliability diagram."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from kgseg.bridges.files.rasters import open_raster
from kgseg.bridges.naturalness.census import WHITE_DEVIATION
from kgseg.bridges.scenes.topology import in_pixels
from kgseg.kg.cne_table import PatternRow, Report
from kgseg.kg.grid import Grid
from kgseg.kg.run import Run
from kgseg.kg.scene import Array

MAPS_SHOWN = 4
PIXELS_SHOWN = 900
OUTLINE, EDGE = "#1F4E9E", "#555555"


def draw_pictures(run: Run, report: Report, protected: Callable[[Grid], Array]) -> None:
    # A class name with dollar signs is no formula.
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        _draw_chart(report, run.folder / "cne.png")
        _draw_maps(run, report, protected, run.folder / "naturalness.png")
        if report.calibration:
            _draw_reliability(report.calibration, run.folder / "reliability.png")


def _draw_chart(report: Report, path: Path) -> None:
    rows = [row for row in report.patterns if row.values["tiles"]]
    figure = Figure(figsize=(12, 1.5 + 0.36 * len(rows)), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    titles = {"cne": "CNE", "area_cne": "Area-normalised CNE", "coefficient": "Standardised coefficient"}
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        _draw_bars(axes, rows, name)
        axes.set_title(title)
    for position, row in enumerate(rows):
        panels[0].text(0.02, position, row.left_out, va="center", color=EDGE, fontsize=9, style="italic")
    panels[0].set(yticks=range(len(rows)), yticklabels=[row.name for row in rows], ylim=(len(rows) - 0.4, -0.6))
    for axes in panels[:2]:
        axes.set_xlim(0, 1.04)
    panels[2].axvline(0, color=EDGE, linewidth=0.8)
    figure.supxlabel(f"Lines span {report.level:.0%} of {report.resamples:,} resamples of spatial blocks.", fontsize=9)
    figure.savefig(path, dpi=110)


def _draw_bars(axes: Axes, rows: list[PatternRow], name: str) -> None:
    value, low, high = np.array([[row.values[name + end] for end in ("", "_low", "_high")] for row in rows], float).T
    axes.barh(range(len(rows)), value, 0.7, color=[row.color for row in rows], edgecolor=EDGE, linewidth=0.6)
    axes.hlines(range(len(rows)), low, high, color="black")


def _draw_maps(run: Run, report: Report, protected: Callable[[Grid], Array], path: Path) -> None:
    """Land cover, uncertainty and naturalness side by side, for a few maps spread over all of them."""
    shown = np.unique(np.linspace(0, len(run.maps) - 1, MAPS_SHOWN).round().astype(int)).tolist()
    scales = {"naturalness": ("Naturalness (CNE)", "YlGn", 1.0)}
    if report.passes:
        scales = {"uncertainty": ("Uncertainty (standard deviation)", "gray", WHITE_DEVIATION)} | scales
    side, tallness = 3.0 if run.is_folder else 4.6, np.clip(run.maps[0].height / run.maps[0].width, 0.5, 1.5)
    figure = Figure(
        figsize=((side + 0.6) * (1 + len(scales)), side * tallness * len(shown) + 1.2), layout="constrained"
    )
    panels = figure.subplots(len(shown), 1 + len(scales), squeeze=False)
    by_iri = {row.iri: row for row in report.patterns}
    rows = [by_iri[iri] for iri in run.scene.classes[: run.scene.legend_size]]
    colors, present = to_rgba_array([*(row.color for row in rows), "none"]), set()
    for index, (first, *others) in zip(shown, panels, strict=True):
        grid = run.maps[index]
        extent = (0, grid.width, grid.height, 0)
        labels = np.append(-1, run.scene.label)[_overview(run, "regions", index)]
        present |= set(np.unique(labels).tolist())
        first.imshow(colors[labels], extent=extent, interpolation="nearest")
        first.set_ylabel(grid.name[-36:] if run.is_folder else "", fontsize=8)
        for axes, (kind, (_, colormap, highest)) in zip(others, scales.items(), strict=True):
            axes.imshow(_overview(run, kind, index), colormap, vmin=0, vmax=highest, extent=extent)
        rings = shapely.get_rings(shapely.get_parts(in_pixels(protected(grid), grid)))
        for axes in (first, others[-1]):
            outlines = LineCollection([shapely.get_coordinates(ring) for ring in rings], colors=OUTLINE, linewidths=1.6)
            axes.add_collection(outlines, autolim=False)
    for axes in panels.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    for column, title in zip(panels.T, ("Land cover", *(title for title, _, _ in scales.values())), strict=True):
        column[0].set_title(title, fontsize=11)
    for column in panels.T[1:]:
        figure.colorbar(column[0].images[0], ax=list(column), shrink=0.6 / len(shown) ** 0.5)
    key = [Patch(facecolor=row.color, edgecolor=EDGE, label=row.name) for i, row in enumerate(rows) if i in present]
    handles = [*key, Line2D([], [], color=OUTLINE, label="Protected")]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    figure.savefig(path, dpi=100)


def _overview(run: Run, kind: str, index: int) -> Array:
    with open_raster(run.raster_path(kind, index)) as source:
        step = -(-max(source.shape) // PIXELS_SHOWN)
        return np.asarray(source.read(1, out_shape=tuple(-(-length // step) for length in source.shape)))


def _draw_reliability(calibration: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(5, 6), layout="constrained")
    above, below = figure.subplots(2, 1, sharex=True, height_ratios=(4, 1))
    above.plot([0, 1], [0, 1], color=EDGE, linestyle=":", label="perfect calibration")
    above.plot(calibration["confidence"], calibration["accuracy"], "o-", color=OUTLINE, label="this model")
    above.set(title=f"Expected calibration error {calibration['ece']:.4f}", ylabel="Accuracy", xlim=(0, 1.02))
    above.legend(frameon=False)
    shares = 100 * np.divide(calibration["counts"], sum(calibration["counts"]))
    below.bar(calibration["confidence"], shares, 0.04, color=OUTLINE)
    below.set(xlabel="Confidence", ylabel="Pixels, %")
    figure.savefig(path, dpi=110)
