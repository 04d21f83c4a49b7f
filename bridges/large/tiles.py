"""Map files as tiles, each of which a worker can read and measure by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

from kgseg.bridges.files.lazy import lazy_heights
from kgseg.bridges.files.maps import Coding, LabelMap, is_polygons, read_map, recognise
from kgseg.bridges.files.rasters import Image, open_raster, read_bands, read_palette
from kgseg.bridges.scenes.seams import seam_reach
from kgseg.bridges.scenes.spans import Spans
from kgseg.bridges.scenes.tallies import Tally, take_tally
from kgseg.kg import raster
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.legend import Legend

# Small maps are quicker whole, so a folder of them may take so many times the memory of one large map.
FOLDER_ALLOWANCE = 8
SAMPLED_TILES, SAMPLED_PIXELS = 4, 2**18


@dataclass(frozen=True)
class Measured:
    tally: Tally
    spans: Spans
    reach: Array
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Tile:
    """Some rows of a map, from edge to edge."""

    path: Path
    grid: Grid
    rows: slice
    legend: Legend
    # None if the tile is the whole map, and so can tell for itself.
    coding: Coding | None
    dsm: Path | None

    def measure(self) -> Measured:
        tile, heights = self._read(), lazy_heights(self.dsm, self.grid)[self.rows, :] if self.dsm else None
        tally, spans = take_tally(tile, heights, self.grid, self.rows.start)
        compact = replace(spans, piece=spans.piece.astype(np.int32))
        return Measured(tally, compact, seam_reach(tally, spans), tile.warnings)

    def _read(self) -> LabelMap:
        if self.coding is None:
            return read_map(self.path, self.legend)
        with open_raster(self.path) as source:
            image = read_bands(source, self.coding.bands, part=_window(source, self.rows))
        name = f"{self.path}, in rows {self.rows.start:,} to {self.rows.stop - 1:,},"
        return self.coding.decode(image, self.legend, name)


def are_large(files: Sequence[Path], field: str | None) -> bool:
    """Whether the maps would take too much memory whole."""
    if any(is_polygons(file, field) for file in files):
        return False
    sizes = [0]
    for file in files:
        with open_raster(file) as source:
            sizes.append(source.height * _row_size(source))
    return max(sizes) > raster.WHOLE_PIXELS or sum(sizes) > FOLDER_ALLOWANCE * raster.WHOLE_PIXELS


def cut_into_tiles(path: Path, grid: Grid, legend: Legend, dsm: Path | None) -> list[Tile]:
    """What kind of map it is, is told once for all its tiles."""
    with open_raster(path) as source:
        strips, coding = raster.cut_rows(grid.height, _row_size(source)), None
        if len(strips) > 1 and source.count == 1:
            coding = Coding(path, palette=read_palette(source), nodata=source.nodata)
        elif len(strips) > 1:
            coding, _ = recognise(source, partial(_sample, source, strips), legend, path, f"A sample of {path}")
    return [Tile(path, grid, rows, legend, coding, dsm) for rows in strips]


def _row_size(source: DatasetReader) -> int:
    """In pixels of a label map that take as much memory: each further band adds about a quarter."""
    return int(source.width * (source.count + 3) // 4)


def _sample(source: DatasetReader, strips: list[slice], bands: Sequence[int] | None) -> Image:
    """Pixels from a few tiles that are not empty, as an image of one row."""
    found: list[Array] = []
    for index in np.random.default_rng(0).permutation(len(strips)):
        image = read_bands(source, bands, part=_window(source, strips[index]))
        pixels = image.pixels.reshape(len(image.pixels), -1) if image.valid is None else image.pixels[:, image.valid]
        if pixels.any():
            found.append(pixels[:, :: max(pixels.shape[1] // SAMPLED_PIXELS, 1)].copy())
        if len(found) == SAMPLED_TILES:
            break
    return Image(image.grid, np.concatenate(found, axis=1)[:, None]) if found else image


def _window(source: DatasetReader, rows: slice) -> Window:
    return Window.from_slices(rows, (0, source.width))
