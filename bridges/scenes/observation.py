"""The regions of a run's maps: found afresh, or taken from the last run if nothing that shapes them has changed."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kgseg.bridges.files.companions import companions_of, files_of, read_dsms
from kgseg.bridges.files.lazy import lazy_heights, lazy_image
from kgseg.bridges.files.maps import LabelMap, is_polygons, named_maps, only_nodata, read_maps
from kgseg.bridges.files.rasters import read_grid, read_image
from kgseg.bridges.large.passes import compacted
from kgseg.bridges.large.tiles import are_large, cut_into_tiles
from kgseg.bridges.large.workers import hired
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.grid import Grid
from kgseg.kg.raster import LazyRaster, Raster
from kgseg.kg.run import Run
from kgseg.kg.scene import Scene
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
    # The rasters are lazy if the maps are large.
    region_ids: list[Raster]
    dsms: Sequence[Raster] | None
    # What to remember in the run: the hash of all that shaped the regions, their columns, and the reader's warnings.
    record: dict[str, Any]
    is_reused: bool = False

    def images(self, path: Path) -> list[Raster]:
        """The image behind each map."""
        pairs = zip(companions_of(path, self.grids), self.grids, strict=True)
        is_lazy = isinstance(self.region_ids[0], LazyRaster)
        return [lazy_image(file, grid) if is_lazy else read_image(file, onto=grid).pixels for file, grid in pairs]


def observe(
    path: Path,
    legend: Legend,
    previous: Run | None,
    *,
    dsm: Path | None,
    pixel_size: float | None,
    field: str | None,
    background: str | None,
    scheduler: str | None = None,
) -> Observation:
    files = named_maps(path, field)
    if scheduler and any(is_polygons(file, field) for file in files.values()):
        raise InputError(f"{path} holds polygons, which are drawn in one piece. Leave out --scheduler.")
    is_large = bool(scheduler) or are_large(list(files.values()), field)
    settings = [version("kgseg"), legend.classes, list(legend.values.items()), pixel_size, field, background]
    key = _key([*files.values(), *(files_of(dsm) if dsm else ())], settings)
    if previous and key and previous.provenance.get("regions") == key:
        # A raster that was deleted or damaged is simply made again.
        with suppress(InputError):
            return _recalled(previous, dsm, is_large)
    if is_large:
        seen = _in_tiles(files, legend, dsm, pixel_size, scheduler)
    else:
        seen = _whole(read_maps(path, legend, pixel_size=pixel_size, field=field, background=background), legend, dsm)
    if not seen.scene.region_count:
        raise only_nodata(path, legend)
    return replace(seen, record={"regions": key, "measured": list(seen.scene.values)} | seen.record)


def _whole(maps: list[LabelMap], legend: Legend, dsm: Path | None) -> Observation:
    grids = tuple(label_map.grid for label_map in maps)
    dsms = read_dsms(dsm, grids)
    scene, region_ids = find_regions(maps, legend.classes, dsms)
    remarks = [warning for label_map in maps for warning in label_map.warnings]
    return Observation(grids, scene, [*region_ids], dsms, {"remarks": remarks})


def _in_tiles(
    files: dict[str, Path], legend: Legend, dsm: Path | None, pixel_size: float | None, scheduler: str | None
) -> Observation:
    from kgseg.bridges.large.survey import survey_tiles

    if scheduler:
        # Workers have working directories of their own.
        files, dsm = {name: file.absolute() for name, file in files.items()}, dsm and dsm.absolute()
    grids = tuple(read_grid(file, name, pixel_size) for name, file in files.items())
    dsms, dsm_files = _lazy_dsms(dsm, grids), companions_of(dsm, grids) if dsm else [None] * len(grids)
    tiles = [cut_into_tiles(files[grid.name], grid, legend, file) for grid, file in zip(grids, dsm_files, strict=True)]
    with hired(scheduler) as workers:
        scene, region_ids, remarks = survey_tiles(tiles, workers)
    return Observation(grids, scene, region_ids, dsms, {"remarks": remarks})


def _recalled(run: Run, dsm: Path | None, is_large: bool) -> Observation:
    record = {name: run.provenance[name] for name in ("regions", "measured", "remarks")}
    stored = [stored_band(run.raster_path("regions", index)) for index in range(len(run.maps))]
    region_ids: list[Raster] = [compacted(ids) if is_large else ids[:, :] for ids in stored]
    dsms = _lazy_dsms(dsm, run.maps) if is_large else read_dsms(dsm, run.maps)
    return Observation(run.maps, run.scene.regions_only(record["measured"]), region_ids, dsms, record, is_reused=True)


def _lazy_dsms(dsm: Path | None, grids: Sequence[Grid]) -> list[LazyRaster] | None:
    return list(map(lazy_heights, companions_of(dsm, grids), grids)) if dsm else None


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
