"""What the referee knows beside the image: a surface model and vector layers."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import shapely
from rasterio.windows import Window

from kgseg.bridges.files.alignment import bounds_of, check_overlap, no_overlap
from kgseg.bridges.files.companions import Companions
from kgseg.bridges.files.paths import split_layer
from kgseg.bridges.files.rasters import read_grid, read_heights
from kgseg.bridges.files.vectors import read_vectors
from kgseg.bridges.scenes.layers import Layer
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Ontology


@dataclass(frozen=True)
class Evidence:
    # One file for all images, or a folder with a file named like each.
    dsm: Path | None = None
    layers: Sequence[Layer] = ()

    def layer_classes(self, ontology: Ontology) -> list[str]:
        return sorted({ontology.resolve(layer.class_name) for layer in self.layers})

    def layers_digest(self, ontology: Ontology) -> str:
        """Of the layers' classes and features, whichever files hold them."""
        digest = hashlib.sha256()
        for layer in self.layers:
            features = read_vectors(layer.path)
            columns = {name: values.tolist() for name, values in features.fields.items()}
            described = ontology.resolve(layer.class_name), features.crs, features.ids.tolist(), columns
            digest.update(repr(described).encode() + b"".join(shapely.to_wkb(features.geometries)))
        return digest.hexdigest()

    def heights(self, name: str, grid: Grid, window: Window | None = None) -> Array | None:
        """The surface model on an image's grid, or on a window of it. `name` is the image's, with no suffix."""
        if not self._dsms:
            return None
        path = self._dsms.of(replace(grid, name=f"{name}.tif"))
        if window:
            # A window may lie beside the surface model, but the image may not. Read whole, it is refused anyway.
            check_overlap(read_grid(path), grid, path)
        return read_heights(path, grid, window)

    def check_layers(
        self, grids: Sequence[Grid], labels: Path | None = None, warn: Callable[[str], None] | None = None
    ) -> None:
        """Refuse a layer that is the images' ground truth; and, unless it can `warn`, one that lies beside them all."""
        for layer in self.layers:
            if labels and _identity(layer.path) == _identity(labels):
                raise InputError(f"{layer.path} is the ground truth, which must reach no channel. Give another layer.")
            features = read_vectors(layer.path)
            extent = replace(features, geometries=shapely.envelope([shapely.geometrycollections(features.geometries)]))
            if any(extent.placed(grid).geometries[0].intersects(shapely.box(*bounds_of(grid))) for grid in grids):
                continue
            if not warn:
                raise no_overlap(layer.path, grids[0])
            warn(f"{layer.path} has no feature near {grids[0].name}. If it should, check the CRS of both.")

    @cached_property
    def _dsms(self) -> Companions | None:
        return Companions(Path(self.dsm)) if self.dsm else None


NO_EVIDENCE = Evidence()


def _identity(path: Path) -> tuple[Path, str | None]:
    file, layer = split_layer(Path(path))
    return file.resolve(), layer
