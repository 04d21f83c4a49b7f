"""Any number of maps, read in batches that fit in memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kgseg.bridges.files.anthroprotect import maps_in
from kgseg.bridges.files.maps import LabelMap, find_maps, only_nodata, read_map
from kgseg.bridges.learning.layouts import SPLIT_NAMES
from kgseg.learners.progress import progress_bar
from kgseg.ontology.legend import IGNORE, Legend

# Labels and probabilities together. The referee has a fixed cost per call, so a batch should hold many small maps.
VALUES_PER_BATCH = 2**25


@dataclass(frozen=True)
class MapFiles:
    """The maps that a path stands for, and how to read them."""

    path: Path
    files: Sequence[Path]
    pixel_size: float | None = None
    field: str | None = None
    background: str | None = None

    def read(self, legend: Legend) -> Iterator[LabelMap]:
        """Each map in turn, named by its path within the folder."""
        has_labels = False
        with progress_bar("Reading") as show:
            for number, file in enumerate(self.files):
                name = file.relative_to(self.path).as_posix() if self.path.is_dir() else file.name
                show(number / len(self.files), name)
                found = read_map(file, legend, pixel_size=self.pixel_size, field=self.field, background=self.background)
                has_labels = has_labels or found.labels.max() > IGNORE
                yield replace(found, grid=replace(found.grid, name=name))
        if not has_labels:
            raise only_nodata(self.path, legend)


def find_masks(path: Path, field: str | None = None) -> list[Path]:
    """One mask, those in a folder, or those of a data set without its images."""
    if not path.is_dir():
        return [path]
    files = find_maps(maps_in(path), field)
    return [file for file in files if "masks" in _folders(file, path)] or files


def training_split(files: Sequence[Path], folder: Path) -> list[Path]:
    """The files under a `train` folder, if there is one."""
    return [file for file in files if "train" in map(SPLIT_NAMES.get, _folders(file, folder))] or list(files)


def in_batches(maps: Iterable[LabelMap]) -> Iterator[list[LabelMap]]:
    batch, size = [], 0
    for label_map in maps:
        batch.append(label_map)
        size += label_map.labels.size + (0 if label_map.probabilities is None else label_map.probabilities.size)
        if size >= VALUES_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _folders(file: Path, folder: Path) -> list[str]:
    return [name.casefold() for name in file.relative_to(folder).parent.parts]
