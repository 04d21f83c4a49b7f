"""What the report of a run says and shows."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from kgseg.bridges.views.chips import Illustrator
from kgseg.bridges.views.sheet import Sheet
from kgseg.kg.cne_table import REPORT
from kgseg.kg.colors import class_colors
from kgseg.kg.overview import checks, described, headline
from kgseg.kg.ranking import chances, ranked
from kgseg.kg.run import Run
from kgseg.kg.scene import Kind
from kgseg.kg.summary import summary
from kgseg.kg.verdict import Finding
from kgseg.ontology import vocabulary as v

_OVERVIEW_SIDE = 760
# More marks than this would hide the map.
_MOST_MARKED = 1000
_THEMES = ("labels", "certainty", "shadows", "height")
_CNE_PICTURES = ("cne.png", "naturalness.png", "reliability.png")


def run_facts(run: Run, chips: int, bands: Sequence[int] | None) -> dict[str, Any]:
    illustrator, by_rule = Illustrator(Sheet(run), bands), defaultdict(list)
    standing = [finding for finding in ranked(run) if not finding.accepted]
    for finding in standing:
        by_rule[finding.rule].append(finding)
    odds = chances(run)

    def pictured(finding: Finding) -> dict[str, Any]:
        return described(run, finding, odds) | {"chips": illustrator.chips(finding)}

    view = illustrator.whole(_OVERVIEW_SIDE)
    names = ["image"] * illustrator.backdrop.exists + [name for name in _THEMES if name in illustrator.themes]
    return {
        "headline": headline(run),
        "summary": summary(run),
        "pictures": {name: illustrator.picture(view, name) for name in names},
        "findings_picture": illustrator.findings(view, standing[:_MOST_MARKED]),
        "marked": _MOST_MARKED,
        "is_cropped": view.height / view.scale < illustrator.sheet.height - 1 / view.scale,
        "themes": illustrator.themes,
        "classes": _classes(run, standing),
        "rules": [(account, list(map(pictured, by_rule.pop(account.rule, [])[:chips]))) for account in checks(run)],
        "shadows": _shadows(run),
        "cne": _cne(run),
        "image_problem": illustrator.backdrop.problem,
    }


def _classes(run: Run, findings: list[Finding]) -> list[dict[str, Any]]:
    scene, colors = run.scene, class_colors(run.scene, run.ontology, run.provenance)
    labels, pixels = scene.label[: scene.region_count], scene.column(v.PIXEL_COUNT)[: scene.region_count]
    is_blamed = np.isin(np.arange(scene.region_count) + 1, [finding.blame for finding in findings])
    return [
        {
            "name": run.ontology.name(scene.classes[label]),
            "color": colors[label],
            "regions": int((labels == label).sum()),
            "share": pixels[labels == label].sum() / pixels.sum(),
            "blamed": int(is_blamed[labels == label].sum()),
        }
        for label in np.unique(labels).tolist()
    ]


def _shadows(run: Run) -> dict[str, Any]:
    """How much shadow was located, and how many regions of each class cast some."""
    scene = run.scene
    casters = np.unique(scene.links[v.CAST_BY].target) if v.CAST_BY in scene.links else np.zeros(0, int)
    labels, counts = np.unique(scene.label[casters], return_counts=True)
    pixels = scene.column(v.PIXEL_COUNT)
    return {
        "share": pixels[scene.kind == Kind.SHADOW].sum() / pixels[: scene.region_count].sum(),
        "casters": {run.ontology.name(scene.classes[label]): int(n) for label, n in zip(labels, counts, strict=True)},
    }


def _cne(run: Run) -> dict[str, Any] | None:
    if "census" not in run.provenance:
        return None
    files = [run.folder / name for name in _CNE_PICTURES if (run.folder / name).is_file()]
    pictures = {file.stem: Image.open(file).convert("RGB") for file in files}
    return dict(json.loads((run.folder / REPORT).read_bytes()), pictures=pictures)
