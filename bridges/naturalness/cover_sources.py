"""Where CNE gets its land cover: from a network under MC dropout, or from maps that someone else made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from kgseg.bridges.files.anthroprotect import land_cover_of, maps_in
from kgseg.bridges.files.companions import Companions
from kgseg.bridges.files.maps import LabelMap, named_maps, read_map
from kgseg.bridges.files.paths import raster_stem, split_layer
from kgseg.bridges.files.rasters import find_rasters, open_raster, read_grid
from kgseg.bridges.learning.evidence import Evidence
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.kg.storage.outputs import sha256
from kgseg.learners.metrics import Calibration
from kgseg.learners.tiles import UNLABELLED, most_probable
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

if TYPE_CHECKING:
    from kgseg.bridges.learning.datasets import Sample
    from kgseg.bridges.model import Model

# Every file of a folder tends to draw the same remark.
REMARKS_KEPT = 3


class Reading(NamedTuple):
    cover: LabelMap
    # Equation 5, as classes x H x W; None for a map.
    deviation: Array | None


@dataclass
class Maps:
    """A map, or a folder of them."""

    path: Path
    legend: Legend
    pixel_size: float | None = None
    _remarks: list[str] = field(default_factory=list)
    images: ClassVar[Sequence[Path]] = ()

    def fingerprint(self) -> list[Any]:
        return [_stamps([self._root]), self.legend.classes, list(self.legend.values.items()), self.pixel_size]

    def grids(self) -> list[Grid]:
        if not self._root.is_dir():
            return [read_grid(self._root, self._root.name, self.pixel_size)]
        return [read_grid(file, name, self.pixel_size) for name, file in named_maps(self._root, None).items()]

    def read(self, grids: Sequence[Grid]) -> Iterator[Reading]:
        for grid in grids:
            file = self._root / grid.name if self._root.is_dir() else self._root
            cover = read_map(file, self.legend, pixel_size=self.pixel_size)
            self._remarks += cover.warnings
            yield Reading(cover, None)

    def record(self) -> dict[str, Any]:
        return {"remarks": self._remarks[:REMARKS_KEPT]}

    @property
    def _root(self) -> Path:
        return maps_in(self.path)


@dataclass
class Predictions:
    """Images and a model's folder. Torch is imported only once the network is needed."""

    folder: Path
    images: Sequence[Path]
    # True land cover, for the calibration alone: a raster over the images, or a folder with one for each.
    labels: Path | None
    bands: Sequence[int] | None
    pixel_size: float | None
    passes: int
    seed: int
    evidence: Evidence
    _calibration: Calibration = field(default_factory=Calibration)
    _remarks: list[str] = field(default_factory=list)
    _seen: int = 0

    def fingerprint(self) -> list[Any]:
        """All that the network's output depends on."""
        model = [sha256(file) for file in sorted(self.folder.rglob("*")) if file.is_file()]
        files = _stamps([*self.images, *filter(None, [self.labels, self.evidence.dsm])])
        layers = [(str(layer), _stamps(_with_parts(layer.path))) for layer in self.evidence.layers]
        return [model, files, layers, self.bands, self.pixel_size, self.passes, self.seed]

    def grids(self) -> list[Grid]:
        pixel_size = self._model.inputs.pixel_size if self.pixel_size is None else self.pixel_size
        return [read_grid(files[0], name, pixel_size) for name, files in self._scenes.items()]

    def read(self, grids: Sequence[Grid]) -> Iterator[Reading]:
        from kgseg.bridges.predict import uncertainty

        self.evidence.check_layers(grids, self.labels)
        moments = uncertainty(self._model, self._samples(grids), self.passes, self.seed, self.evidence)
        for grid, found in zip(grids, moments, strict=True):
            labels = most_probable(found.mean)
            labels[np.isnan(found.mean[0])] = UNLABELLED
            if (truth := self._truth(grid)) is not None:
                self._calibration.add(truth, found.mean)
            yield Reading(LabelMap(grid, labels, found.mean), found.deviation)

    def record(self) -> dict[str, Any]:
        """What is to be kept with the run, once all images are read."""
        record = {"model": self._model.identity, "passes": self.passes, "remarks": self._remarks[:REMARKS_KEPT]}
        if not (calibration := self._calibration).counts.any():
            return record
        used = calibration.counts > 0
        bins = {name: getattr(calibration, name)[used].tolist() for name in ("confidence", "accuracy", "counts")}
        return record | {"calibration": {"ece": calibration.expected_error, "seen_images": self._seen} | bins}

    @cached_property
    def _model(self) -> "Model":
        from kgseg.bridges.model import load_model

        return load_model(self.folder)

    @cached_property
    def _scenes(self) -> dict[str, tuple[Path, ...]]:
        from kgseg.bridges.predict import find_images

        return {name + files[0].suffix: files for name, files in find_images(self._model, self.images).items()}

    def _samples(self, grids: Sequence[Grid]) -> Iterator["Sample"]:
        from kgseg.bridges.predict import read_input

        seen = set(self._model.seen)
        for grid in grids:
            sample = read_input(self._model, self._scenes[grid.name], self.bands, self.pixel_size)
            self._seen += sample.digest in seen
            yield replace(sample, heights=self.evidence.heights(raster_stem(grid.name), sample.grid))

    @cached_property
    def _label_files(self) -> Companions | None:
        return Companions(self.labels) if self.labels else None

    def _truth(self, grid: Grid) -> Array | None:
        if self._label_files:
            return read_map(self._label_files.of(grid), self._model.legend, onto=grid).labels
        own = land_cover_of(self._scenes[grid.name][0])
        try:
            return read_map(own, self._model.legend, onto=grid).labels if own else None
        except InputError as error:
            # Nobody asked for these labels, so they must not stop the run.
            self._remarks.append(f"Some labels are left out of the calibration: {error}")
            return None


CoverSource = Maps | Predictions


def _with_parts(layer: Path) -> list[Path]:
    """A Shapefile keeps its fields and its CRS in files of their own."""
    file, _ = split_layer(Path(layer))
    return [file, *filter(Path.exists, (file.with_suffix(".dbf"), file.with_suffix(".prj")))]


def _stamps(paths: Sequence[Path]) -> list[Any]:
    """The size and time of each raster and its sidecars, since hashing a whole data set would take minutes."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        for raster in find_rasters(path) if path.is_dir() else [path]:
            with_sources = [raster]
            if raster.suffix.lower() == ".vrt":
                with open_raster(raster) as source:
                    with_sources = [Path(file) for file in source.files]
            sidecars = (Path(f"{raster}.aux.xml"), Path(f"{raster}.msk"), raster.with_suffix(".tfw"))
            files += filter(Path.exists, (*with_sources, *sidecars))
    return [(str(file.absolute()), (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
