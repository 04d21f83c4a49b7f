"""The regions of a run's maps: found afresh, or taken from the last run if nothing that shapes them has changed."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unicodedata import normalize

from kgseg.bridges.files.maps import find_maps, read_maps
from kgseg.bridges.files.rasters import find_rasters, read_heights
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.grid import Grid
from kgseg.kg.run import Run
from kgseg.kg.scene import Array, Scene
from kgseg.kg.storage.bands import stored_band
from kgseg.kg.storage.outputs import sha256
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

# Formats that are whole in one file, apart from sidecars that share its name. A VRT could point anywhere.
_SELF_CONTAINED = (".tif", ".tiff", ".png", ".gpkg", ".shp", ".geojson")


@dataclass(frozen=True)
class Observation:
    grids: tuple[Grid, ...]
    scene: Scene
    region_ids: list[Array]
    dsms: list[Array] | None
    # What to remember in the run: the hash of all that shaped the regions, their columns, and the reader's warnings.
    record: dict[str, Any]
    is_reused: bool = False


def observe(
    path: Path,
    legend: Legend,
    previous: Run | None,
    *,
    dsm: Path | None,
    pixel_size: float | None,
    field: str | None,
    background: str | None,
) -> Observation:
    files = [*(find_maps(path, field) if path.is_dir() else [path]), *(_files_of(dsm) if dsm else ())]
    settings = [version("kgseg"), legend.classes, list(legend.values.items()), pixel_size, field, background]
    key = _key(files, settings)
    if previous and key and previous.provenance.get("regions") == key:
        grids, record = previous.maps, {name: previous.provenance[name] for name in ("regions", "measured", "remarks")}
        # A raster that was deleted or damaged is simply made again.
        with suppress(InputError):
            region_ids = [stored_band(previous.raster_path("regions", index))[:, :] for index in range(len(grids))]
            scene = previous.scene.regions_only(record["measured"])
            return Observation(grids, scene, region_ids, read_dsms(dsm, grids), record, is_reused=True)
    maps = read_maps(path, legend, pixel_size=pixel_size, field=field, background=background)
    grids = tuple(label_map.grid for label_map in maps)
    dsms = read_dsms(dsm, grids)
    scene, region_ids = find_regions(maps, legend.classes, dsms)
    if not scene.region_count:
        raise InputError(
            f"{path} holds only nodata and ignored values, so there is nothing to check. Check the legend."
        )
    remarks = [warning for label_map in maps for warning in label_map.warnings]
    record = {"regions": key, "measured": list(scene.values), "remarks": remarks}
    return Observation(grids, scene, region_ids, dsms, record)


class Companions:
    """The image or DSM of each map: the one file given, or the file of the map's name in a folder."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for file in _files_of(path):
            self._by_stem[normalize("NFC", file.stem)].append(file)

    def of(self, grid: Grid) -> Path:
        if not self._path.is_dir():
            return self._path
        stem = Path(grid.name).with_suffix("")
        files = self._by_stem[normalize("NFC", stem.name)]
        files = [file for file in files if file.relative_to(self._path).with_suffix("") == stem] or files
        if len(files) != 1:
            raise InputError(
                f"{self._path} has {len(files)} files named {stem.name}. Give it one for each map, named alike."
            )
        return files[0]


def read_dsms(dsm: Path | None, grids: Sequence[Grid]) -> list[Array] | None:
    if not dsm:
        return None
    files = Companions(dsm)
    return [read_heights(files.of(grid), grid) for grid in grids]


def _files_of(path: Path) -> list[Path]:
    return find_rasters(path) if path.is_dir() else [path]


def _key(files: list[Path], settings: list[Any]) -> str:
    if not all(file.is_file() and file.suffix.lower() in _SELF_CONTAINED for file in files):
        return ""
    stems = {(file.parent, file.name.partition(".")[0]) for file in files}
    siblings = (path for folder in {parent for parent, _ in stems} for path in folder.iterdir())
    related = sorted(
        path for path in siblings if (path.parent, path.name.partition(".")[0]) in stems and path.is_file()
    )
    content = [list(map(str, files)), [(path.name, sha256(path)) for path in related], settings]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
