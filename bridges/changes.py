"""Which findings appeared and went between two runs, matched by rule and place, since ids change with one pixel."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from rasterio.windows import Window

from kgseg.bridges.files.alignment import NoOverlapError, check_overlap
from kgseg.bridges.files.rasters import grid_of, open_raster, read_bands
from kgseg.kg.distinct import distinct
from kgseg.kg.grid import Grid
from kgseg.kg.raster import cut_rows
from kgseg.kg.run import Run
from kgseg.kg.scene import Array, Mask
from kgseg.kg.verdict import Finding


@dataclass(frozen=True)
class Changes:
    appeared: list[Finding]
    # These carry the ids of the earlier run.
    gone: list[Finding]
    unchanged: int


def changes(before: Run, after: Run) -> Changes:
    """A finding is the same one if its rule is, and its region shares a pixel with the other run's."""
    old, new = before.verdict.findings, after.verdict.findings
    old_rules, new_rules = _rules_by_region(old), _rules_by_region(new)
    stayed_old, stayed_new = set(), set()
    for old_region, new_region in _overlapping(before, after, _flags(before), _flags(after)):
        for rule in old_rules[old_region] & new_rules[new_region]:
            stayed_old.add((old_region, rule))
            stayed_new.add((new_region, rule))
    appeared = [finding for finding in new if (finding.region, finding.rule) not in stayed_new]
    gone = [finding for finding in old if (finding.region, finding.rule) not in stayed_old]
    return Changes(appeared, gone, len(new) - len(appeared))


def _overlapping(before: Run, after: Run, old_flags: Mask, new_flags: Mask) -> set[tuple[int, int]]:
    same_shape = {shape.wkb: row + 1 for row, shape in before.scene.geometries.items()}
    pairs = {(same_shape.get(shape.wkb, 0), row + 1) for row, shape in after.scene.geometries.items()}
    if (key := after.provenance.get("regions")) and key == before.provenance.get("regions"):
        return pairs | {
            (region, region) for region in np.flatnonzero(new_flags[: after.scene.region_count + 1]).tolist()
        }
    stems = {PurePosixPath(grid.name).with_suffix(""): index for index, grid in enumerate(before.maps)}
    for index, grid in enumerate(after.maps):
        earlier = 0 if len(before.maps) == len(after.maps) == 1 else stems.get(PurePosixPath(grid.name).with_suffix(""))
        if earlier is not None:
            for rows in cut_rows(grid.height, grid.width):
                old, new = _ids(before, earlier, grid, rows), _ids(after, index, grid, rows)
                both = old_flags[old] & new_flags[new]
                codes = distinct(old[both].astype(np.int64) * len(new_flags) + new[both])
                pairs |= {divmod(code, len(new_flags)) for code in codes.tolist()}
    return pairs


def _ids(run: Run, index: int, onto: Grid, rows: slice) -> Array:
    window = Window.from_slices(rows, (0, onto.width))
    with run.unreplaced(), open_raster(path := run.raster_path("regions", index)) as source:
        check_overlap(grid_of(source), onto, path)
        try:
            return np.asarray(read_bands(source, onto=onto, part=window).pixels[0])
        except NoOverlapError:
            return np.zeros((window.height, window.width), np.int32)


def _flags(run: Run) -> Mask:
    flags = np.zeros(len(run.scene) + 1, bool)
    flags[[finding.region for finding in run.verdict.findings]] = True
    return flags


def _rules_by_region(findings: list[Finding]) -> dict[int, set[str]]:
    rules = defaultdict(set)
    for finding in findings:
        rules[finding.region].add(finding.rule)
    return rules
