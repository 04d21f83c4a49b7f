"""All that pixels say of the pieces in some rows of a map. A small map is one such tile, and a large one many."""

from dataclasses import dataclass

import numpy as np

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.contacts import Borders, find_borders
from kgseg.bridges.scenes.rectangles import rectangle_sides
from kgseg.bridges.scenes.spans import Spans, cut_up
from kgseg.kg.geometry.ground import scale_of
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Mask
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import IGNORE
from kgseg.ontology.limits import MAX_MAP_REGIONS, MAX_RUN_REGIONS


@dataclass(frozen=True)
class Tally:
    """Each array has a row for each piece, numbered as in `Spans`."""

    label: Array
    # The piece above its first pixel.
    above: Array
    bounds: Array
    # The width and length of its smallest rectangle.
    sides: Array
    # `pixels`, and where they apply: `area` (if pixels differ in size), `probabilities`, `heights` and `measured`.
    sums: dict[str, Array]
    borders: Borders
    # The pieces in the first and the last row, with their frame.
    outer_rows: Array

    @property
    def is_region(self) -> Mask:
        return np.asarray(self.label != IGNORE)

    def region_ids(self, first_row: int) -> Array:
        """The id of each piece, or 0, if the run has `first_row` regions before these."""
        return np.where(self.is_region, np.cumsum(self.is_region) + first_row, 0).astype(np.int32)


def take_tally(tile: LabelMap, dsm: Array | None, grid: Grid, top: int = 0) -> tuple[Tally, Spans]:
    """Measure the rows of a map on `grid` that begin at `top`."""
    scale = scale_of(grid)
    pieces, spans = cut_up(tile.labels, top, grid.height)
    label = spans.label_of(tile.labels, IGNORE).astype(np.int16)
    # Right below a seam this means nothing yet.
    above = pieces[spans.row[spans.first] - top - (top > 0), spans.left[spans.first] + 1]
    above[0] = 0
    is_region = label != IGNORE
    if (count := np.count_nonzero(is_region)) > MAX_MAP_REGIONS:
        raise InputError(
            f"{grid.name} has {count:,} regions in {len(tile.labels):,} rows. The limit is {MAX_MAP_REGIONS:,} for so "
            "few pixels. Remove specks with gdal_sieve."
        )
    borders, outer_rows = find_borders(pieces, top + (top > 0), scale), pieces[[0, -1]]
    del pieces

    sums = {"pixels": spans.total(spans.length)}
    if not scale.is_uniform:
        pixel_area = scale.at(spans.row + 0.5, spans.left + spans.length / 2)[::2].prod(axis=0)
        sums["area"] = spans.total(spans.length * pixel_area)
    if tile.probabilities is not None:
        sums["probabilities"] = np.stack([spans.summed(band, np.float32) for band in tile.probabilities], axis=1)
    if dsm is not None:
        measured = np.isfinite(dsm)
        sums["heights"] = spans.summed(np.where(measured, dsm, 0), np.float64)
        sums["measured"] = spans.summed(measured, np.int32)
    bounds = spans.bounds()
    sides = rectangle_sides(spans, bounds, sums["pixels"], is_region, scale)
    return Tally(label, above, bounds, sides, sums, borders, outer_rows), spans


def check_run_size(grid: Grid, region_count: int) -> None:
    if region_count > MAX_RUN_REGIONS:
        raise InputError(
            f"{grid.name} takes the run to {region_count:,} regions. The limit is {MAX_RUN_REGIONS:,} for a run. "
            "Remove specks with gdal_sieve, or give fewer or smaller maps at a time."
        )


def best_anchors(spans: Spans, bounds: Array, region_ids: Array, top: int = 0) -> Array:
    """For each piece a score, row and column: the middle of a long span far from the top and bottom of its bounds.

    If possible, the region lies above and below it. `region_ids` begins at row `top`, and has the rows around too.
    """
    width, middle = region_ids.shape[1], spans.left + spans.length // 2
    room = np.minimum(spans.row - bounds[:, 0][spans.piece], (bounds[:, 2] - 1)[spans.piece] - spans.row)
    flat, at = region_ids.ravel(), (spans.row - top).astype(np.intp) * width + middle
    is_inner = (
        (room > 0) & (flat.take(at - width, mode="clip") == flat[at]) & (flat.take(at + width, mode="clip") == flat[at])
    )
    score = np.minimum(spans.length, 2 * room + 1) + is_inner * width
    best = spans.highest(score << 32 | np.arange(len(score))) & 0xFFFFFFFF
    return np.stack([score[best], spans.row[best], middle[best]], axis=1, dtype=np.int32)
