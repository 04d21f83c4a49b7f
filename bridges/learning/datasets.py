"""Labelled images, read once, checked and split."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np
from rasterio import windows

from kgseg.bridges.files.alignment import cropped
from kgseg.bridges.files.anthroprotect import is_anthroprotect
from kgseg.bridges.files.maps import LabelMap, read_map
from kgseg.bridges.files.masks import classes_by_value
from kgseg.bridges.files.rasters import open_raster, read_bands, read_image
from kgseg.bridges.learning import layouts
from kgseg.bridges.learning.evidence import NO_EVIDENCE, Evidence
from kgseg.bridges.learning.layouts import Pair
from kgseg.bridges.learning.splits import SPLITS, draw_splits, split_ground
from kgseg.bridges.learning.spool import Spool
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Mask
from kgseg.learners.progress import progress_bar
from kgseg.learners.tiles import UNLABELLED, Tile, Window, class_counts
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

# With fewer images than this, they are cut into blocks to have something to hold out.
FEWEST_IMAGES = 6


@dataclass(frozen=True)
class Source:
    """A data set's folder; or scenes, as `images` with one file of `labels`."""

    folder: Path | None = None
    images: Sequence[Path] = ()
    labels: Path | None = None
    # For polygons: the field that holds the class, and the class of what no polygon covers.
    field: str | None = None
    background: str | None = None
    bands: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if not (self.folder is None) == bool(self.images) == (self.labels is not None):
            raise InputError("Give either a data set's folder, or --image F together with --labels F.")

    def __str__(self) -> str:
        return str(self.folder or self.labels)


@dataclass(frozen=True)
class Sample:
    """A tile and where it lies."""

    grid: Grid
    tile: Tile
    # Of the pixels, by which a model knows the tiles that it has seen.
    digest: str = ""
    # How many bands the files had before some were chosen.
    file_bands: int = 0
    # A surface model on the same grid, which reaches the network only through the referee.
    heights: Array | None = None

    def with_channels(self, channels: Array | None) -> "Sample":
        return replace(self, tile=replace(self.tile, channels=channels))


@dataclass(frozen=True)
class Dataset:
    # Every labelled image, whole; and the tiles of each split, which may be blocks of them.
    images: list[Sample]
    splits: dict[str, list[Sample]]
    # How it was split, in words; and whether the data set itself names a test split.
    method: str
    has_own_test: bool
    bands: Sequence[int] | None
    warnings: list[str]

    def digests(self) -> tuple[list[str], list[str]]:
        """Those of the images that training sees, wholly or in part; and those of the test tiles."""
        held_out = dict.fromkeys(sample.digest for sample in self.splits["test"])
        used = {sample.digest for sample in self.splits["train"] + self.splits["val"]}
        return [i.digest for i in self.images if i.digest in used or i.digest not in held_out], list(held_out)


def read_dataset(
    source: Source,
    legend: Legend,
    pixel_size: float | None = None,
    seed: int = 0,
    evidence: Evidence = NO_EVIDENCE,
    *,
    test_only: bool = False,
) -> Dataset:
    """With `test_only`, a data set that has a test split of its own is read no further."""
    pairs, warnings, bands = _find(source)
    has_own_test = any(pair.split == "test" for pair in pairs)
    if test_only and has_own_test:
        pairs = [pair for pair in pairs if pair.split == "test"]
    read = _read_pairs(pairs, replace(source, bands=bands), legend, pixel_size, evidence, warnings)
    if not read:
        raise InputError(f"{source} labels no valid pixel of the images. Check the legend, and that they overlap.")
    evidence.check_layers([sample.grid for _, sample in read], source.labels)
    given = {name: [sample for split, sample in read if (split or "train") == name] for name in SPLITS}
    splits, method = _complete(given, len(legend.classes), seed, is_scene=source.folder is None)
    return Dataset([sample for _, sample in read], splits, method, has_own_test, bands, warnings)


def read_sample(
    files: Sequence[Path], bands: Sequence[int] | None, pixel_size: float | None, window: windows.Window | None = None
) -> Sample:
    """An image without labels, or a window of it."""
    image = read_image(files, pixel_size=pixel_size, window=window)
    count = len(image.pixels)
    if bands and not 1 <= min(bands) <= max(bands) <= count:
        chosen = ",".join(map(str, bands))
        raise InputError(f"{files[0]} has the bands 1 to {count}, not {chosen}. Choose among them with --bands.")
    pixels = image.pixels[np.subtract(bands, 1)] if bands else image.pixels
    return Sample(image.grid, Tile(pixels, image.valid), _digest(pixels), count)


def _find(source: Source) -> tuple[list[Pair], list[str], Sequence[int] | None]:
    if source.folder is None:
        assert source.labels is not None
        return layouts.scene_pairs([Path(image) for image in source.images], Path(source.labels)), [], source.bands
    if is_anthroprotect(folder := Path(source.folder)):
        return *layouts.anthroprotect_pairs(folder), source.bands or layouts.ANTHROPROTECT_RGB
    return *layouts.folder_pairs(folder), source.bands


def _read_pairs(
    pairs: Sequence[Pair],
    source: Source,
    legend: Legend,
    pixel_size: float | None,
    evidence: Evidence,
    warnings: list[str],
) -> list[tuple[str | None, Sample]]:
    spool = Spool()
    read: list[tuple[str | None, Sample]] = []
    remarks: list[str] = []
    with progress_bar("Reading") as show:
        for number, pair in enumerate(pairs):
            show(number / len(pairs), pair.name)
            sample = read_sample(pair.image, source.bands, pixel_size)
            if read and sample.file_bands != (first := read[0][1]).file_bands:
                raise InputError(
                    f"{pair.image[0]} has {sample.file_bands} bands, but {first.grid.name} has {first.file_bands}. "
                    "Give every image the same bands."
                )
            truth = _read_truth(pair, sample.grid, source, legend)
            remarks += truth.warnings
            tile = _restricted(replace(sample.tile, labels=truth.labels), sample.tile.valid)
            assert tile.labels is not None
            if (tile.labels != UNLABELLED).any():
                valid = None if tile.valid is None else spool.keep(tile.valid)
                tile = Tile(spool.keep(tile.pixels), valid, spool.keep(tile.labels))
                grid, heights = replace(sample.grid, name=pair.name), evidence.heights(pair.name, sample.grid)
                heights = None if heights is None else spool.keep(heights)
                read.append((pair.split, replace(sample, grid=grid, tile=tile, heights=heights)))
    warnings += remarks[:3] + [f"There are {len(remarks) - 3:,} more warnings about labels."] * (len(remarks) > 3)
    if len(read) < len(pairs):
        warnings.append(f"Left out {len(pairs) - len(read):,} of the images: they have no labelled pixel.")
    return read


def _read_truth(pair: Pair, grid: Grid, source: Source, legend: Legend) -> LabelMap:
    if pair.label_band is None:
        return read_map(pair.labels, legend, field=source.field, onto=grid, background=source.background)
    with open_raster(pair.labels) as file:
        band = read_bands(file, [pair.label_band], onto=grid)
    return LabelMap(grid, classes_by_value(band.pixels[0], band.valid, None, legend, pair.labels))


def _complete(
    given: dict[str, list[Sample]], classes: int, seed: int, is_scene: bool
) -> tuple[dict[str, list[Sample]], str]:
    """Hold out validation data if there is none, and test data too if the data set has no split at all."""
    pool = given["train"]
    if given["val"] or not pool:
        return given, "as given"
    wanted = 2 if given["test"] else 3
    if is_scene or len(pool) < FEWEST_IMAGES:
        drawn, method = _by_blocks(pool, classes, seed), "by blocks of ground"
    else:
        _, folders = np.unique([str(PurePosixPath(sample.grid.name).parent) for sample in pool], return_inverse=True)
        by_folder = folders.max() + 1 >= wanted
        units, method = (folders, "by whole folders") if by_folder else (np.arange(len(pool)), "by whole images")
        counts = np.zeros((units.max() + 1, classes))
        np.add.at(counts, units, [class_counts(sample.tile.labels, classes) for sample in pool])
        drawn = list(zip(draw_splits(counts, seed, wanted)[units], pool, strict=True))
    splits = {name: [sample for split, sample in drawn if SPLITS[split % wanted] == name] for name in SPLITS}
    return splits | {"test": given["test"] or splits["test"]}, method


def _by_blocks(scenes: Sequence[Sample], classes: int, seed: int) -> list[tuple[int, Sample]]:
    labels = [scene.tile.labels for scene in scenes if scene.tile.labels is not None]
    ground = split_ground([scene.grid for scene in scenes], labels, classes, seed)
    blocks = [
        (split, _block(scene, window, usable))
        for scene, parts in zip(scenes, ground, strict=True)
        for window, split, usable in parts
    ]
    return [(split, block) for split, block in blocks if class_counts(block.tile.labels, classes).any()]


def _block(scene: Sample, window: Window, usable: Mask) -> Sample:
    whole, (rows, columns) = scene.tile, window
    assert whole.labels is not None
    valid = usable if whole.valid is None else usable & whole.valid[window]
    tile = _restricted(Tile(whole.pixels[:, *window], labels=whole.labels[window]), None if valid.all() else valid)
    grid = cropped(scene.grid, windows.Window(columns.start, rows.start, *reversed(tile.shape)))
    grid = replace(grid, name=f"{grid.name}_{rows.start}_{columns.start}")
    heights = None if scene.heights is None else scene.heights[window]
    return replace(scene, grid=grid, tile=tile, digest=_digest(tile.pixels), heights=heights)


def _restricted(tile: Tile, valid: Mask | None) -> Tile:
    assert tile.labels is not None
    return tile if valid is None else replace(tile, valid=valid, labels=np.where(valid, tile.labels, UNLABELLED))


def _digest(pixels: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()[:16]
