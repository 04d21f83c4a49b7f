"""Which land is protected: polygons, or a table with a label for each image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize

from kgseg.bridges.files.alignment import bounds_of, is_placed
from kgseg.bridges.files.paths import raster_stem
from kgseg.bridges.files.vectors import read_vectors
from kgseg.bridges.naturalness.tiling import Tiling
from kgseg.bridges.scenes.layers import Layer, add_layers
from kgseg.bridges.scenes.topology import EQ, NTPP, TPP
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Kind, Links, Scene
from kgseg.ontology import naturalness as nat
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import legend_value
from kgseg.ontology.model import Ontology
from kgseg.ontology.tables import Row, read_table


class ProtectedPolygons:
    """Land that no polygon covers is not protected."""

    # It has a word on every image.
    listed = None

    def __init__(self, path: Path) -> None:
        self.path, self._features = path, read_vectors(path)
        self._trees: dict[tuple[str | None, bool], shapely.STRtree] = {}
        if (shapely.get_dimensions(self._features.geometries) < 2).all():
            raise InputError(f"{path} has only points or lines. Give the protected areas as polygons.")

    def knows(self, grid: Grid) -> bool:
        return True

    def shares(self, tiling: Tiling) -> Array:
        """The share of each tile's pixels that is protected."""
        shares = np.concatenate([tiling.sums(self._mask(grid)) for grid in tiling.grids]) / tiling.pixels
        if not shares.any():
            raise InputError(
                f"No protected area in {self.path} overlaps the images. "
                "Check that both show one place and state the right CRS."
            )
        return np.asarray(shares)

    def add_areas(self, scene: Scene, region_ids: Sequence[Array], grids: Sequence[Grid], ontology: Ontology) -> Scene:
        return add_layers(scene, region_ids, grids, [Layer(self.path, nat.PROTECTED_AREA)], ontology)

    def polygons_on(self, grid: Grid) -> Array:
        """Those that come near a map, in its coordinates."""
        if (key := (grid.crs, is_placed(grid))) not in self._trees:
            placed = self._features.placed(grid).geometries
            self._trees[key] = shapely.STRtree(placed[shapely.get_dimensions(placed) == 2])
        return np.asarray(self._trees[key].geometries[self._trees[key].query(shapely.box(*bounds_of(grid)))])

    def _mask(self, grid: Grid) -> Array:
        mask = np.zeros((grid.height, grid.width), np.uint8)
        if len(polygons := self.polygons_on(grid)):
            rasterize(polygons, out=mask, transform=Affine(*grid.transform))
        return mask


class ProtectedTable:
    """A CSV with `file` and `label`. A file is named by the end of its path, with or without its suffix."""

    def __init__(self, path: Path) -> None:
        self.path, self._rows = path, dict[str, Row]()
        for row in read_table(path, ("file", "label")):
            if legend_value(row["label"]) not in (0, 1):
                raise row.error(f"the label is '{row['label']}'. Write 1 for protected and 0 for not.")
            if _label(self._rows.setdefault(raster_stem(row["file"]), row)) != _label(row):
                raise row.error(f"{row['file']} has the other label on an earlier line. Keep one of the two.")
        self.listed = sorted(self._rows)
        # A row may name folders above the one that was given, if no other row ends alike.
        self._longer: dict[str, list[Row]] = {}
        for name, row in self._rows.items():
            for ending in _endings(name)[1:]:
                self._longer.setdefault(ending, []).append(row)

    def knows(self, grid: Grid) -> bool:
        return bool(self._matches(grid))

    def shares(self, tiling: Tiling) -> Array:
        return np.array([_label(self._row(grid)) for grid in tiling.grids], float)[tiling.map_index]

    def add_areas(self, scene: Scene, region_ids: Sequence[Array], grids: Sequence[Grid], ontology: Ontology) -> Scene:
        """Each image becomes a protected or anthropogenic area, of which its regions are parts."""
        rows, outlines = [self._row(grid) for grid in grids], Tiling(grids, None).outlines()
        for label, class_iri in ((1, nat.PROTECTED_AREA), (0, nat.ANTHROPOGENIC_AREA)):
            maps = np.flatnonzero([_label(row) == label for row in rows])
            # AnthroProtect writes the category II as wdpa-II.
            categories = np.array([rows[index]["category"].removeprefix("wdpa-") * label for index in maps], str)
            values = {v.IS_CUT: np.ones(len(maps), bool), nat.CATEGORY: categories}
            links = _parts_of(maps, scene, grids)
            scene = scene.extended(class_iri, Kind.FEATURE, values, links, maps, list(outlines[maps]))
        return scene

    def polygons_on(self, grid: Grid) -> Array:
        return Tiling([grid], None).outlines()[: _label(self._row(grid))]

    def _matches(self, grid: Grid) -> list[Row]:
        name = raster_stem(grid.name)
        shorter = [self._rows[ending] for ending in _endings(name) if ending in self._rows]
        return shorter[:1] if name in self._rows else self._longer.get(name, shorter[:1])

    def _row(self, grid: Grid) -> Row:
        first, *others = self._matches(grid)
        if any(_label(row) != _label(first) for row in others):
            raise first.error(f"several rows with different labels could mean {grid.name}. Give their common folder.")
        return first


Protection = ProtectedPolygons | ProtectedTable


def read_protection(path: Path) -> Protection:
    return ProtectedTable(path) if path.suffix.lower() in (".csv", ".tsv", ".txt") else ProtectedPolygons(path)


def _label(row: Row) -> int:
    return int(legend_value(row["label"]))


def _endings(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _parts_of(maps: Array, scene: Scene, grids: Sequence[Grid]) -> dict[str, Links]:
    """RCC8 links from the regions of these maps to their outlines, which are to be the scene's next rows."""
    regions = np.flatnonzero(np.isin(scene.map_index[: scene.region_count], maps))
    on_map, bounds = scene.map_index[regions], scene.bounds[regions]
    sizes = np.array([(grid.height, grid.width) for grid in grids])[on_map]
    is_all = scene.values[v.PIXEL_COUNT][regions] == sizes.prod(axis=1)
    at_edge = (bounds[:, :2] == 0).any(axis=1) | (bounds[:, 2:] == sizes).any(axis=1)
    areas = len(scene) + np.searchsorted(maps, on_map)
    chosen = {EQ: is_all, TPP: at_edge & ~is_all, NTPP: ~at_edge}
    return {relation: Links(regions[which], areas[which]) for relation, which in chosen.items() if which.any()}
