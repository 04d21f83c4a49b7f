"""The regions of maps of any size. Workers measure the tiles, and only their tallies and spans come back."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from kgseg.bridges.files.rasters import no_heights
from kgseg.bridges.large.passes import from_spans
from kgseg.bridges.large.tiles import Measured, Tile
from kgseg.bridges.large.workers import Workers, in_threads
from kgseg.bridges.scenes.regions import scene_of, stacked
from kgseg.bridges.scenes.seams import joined
from kgseg.bridges.scenes.tallies import best_anchors, check_run_size
from kgseg.kg.geometry.ground import scale_of
from kgseg.kg.raster import LazyRaster, Raster
from kgseg.kg.scene import Array, Scene
from kgseg.learners.progress import progress_bar


def survey_tiles(maps: Sequence[Sequence[Tile]], workers: Workers) -> tuple[Scene, list[Raster], list[str]]:
    """What `find_regions` gives for the whole maps, and the warnings from reading them."""
    scenes, count = [], 0
    rasters: list[Raster] = []
    warnings: dict[str, None] = {}
    results = _measured([tile for tiles in maps for tile in tiles], workers)
    for tiles in maps:
        parts = [next(results) for _ in tiles]
        scene, region_ids = _survey(tiles, parts, count)
        scenes.append(scene)
        rasters.append(region_ids)
        warnings |= dict.fromkeys(warning for part in parts for warning in part.warnings)
        count += len(scene)
    # Running the generator to its end takes down the progress bar.
    next(results, None)
    return stacked(scenes), rasters, list(warnings)


def _measured(tiles: Sequence[Tile], workers: Workers) -> Iterator[Measured]:
    count = 0
    with progress_bar("Finding regions") as show:
        for done, (tile, part) in enumerate(zip(tiles, workers([tile.measure for tile in tiles]), strict=True), 1):
            # Those at a seam may yet merge, so this is a lower bound, which stops a hopeless run early.
            count += int(part.tally.is_region.sum()) - len(np.unique(part.reach[0]))
            check_run_size(tile.grid, count)
            show(done / len(tiles), tile.grid.name)
            yield part


def _survey(tiles: Sequence[Tile], parts: list[Measured], first_row: int) -> tuple[Scene, LazyRaster]:
    grid, rows = tiles[0].grid, [tile.rows for tile in tiles]
    tally, numbers = joined([part.tally for part in parts], [part.reach for part in parts], rows, scale_of(grid))
    if tiles[0].dsm and not tally.sums["measured"][1:].any():
        raise no_heights(tiles[0].dsm, grid)
    ids = tally.region_ids(first_row)
    values = [ids[own][part.spans.piece] for own, part in zip(numbers, parts, strict=True)]
    region_ids = from_spans((grid.height, grid.width), values, [part.spans.length for part in parts])

    def anchors(index: int) -> Array:
        top = max(rows[index].start - 1, 0)
        around = region_ids[top : rows[index].stop + 1, :]
        return best_anchors(parts[index].spans, tally.bounds[numbers[index]], around, top)

    candidates = np.concatenate(list(in_threads([partial(anchors, index) for index in range(len(tiles))])))
    piece = np.concatenate(numbers)
    best = np.lexsort((*candidates.T[::-1], piece))[np.cumsum(np.bincount(piece)) - 1]
    return scene_of(tally, candidates[best], tiles[0].legend.classes, grid, first_row), region_ids
