"""The one pass over the pixels that CNE needs. Maps go by one at a time, and only sums and regions stay in memory."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from kgseg.bridges.files.rasters import write_labels, write_raster
from kgseg.bridges.naturalness.cover_sources import CoverSource
from kgseg.bridges.naturalness.tiling import Tiling
from kgseg.bridges.scenes.regions import stacked, survey
from kgseg.kg.run import Run
from kgseg.kg.scene import Array, Scene
from kgseg.kg.storage.archives import read_arrays
from kgseg.kg.storage.bands import stored_band
from kgseg.learners.progress import progress_bar
from kgseg.ontology import naturalness as nat
from kgseg.ontology import vocabulary as v
from kgseg.ontology.legend import Legend

# A probability's standard deviation is at most 0.5, and mostly far less. This one and any higher is white.
WHITE_DEVIATION = 0.1
_SUMS = "graph/census.npz"


@dataclass(frozen=True)
class Census:
    regions: Scene
    # For each tile: `counts` of each class (equation 2); and from a network, the sum of each class's `deviations`,
    # and the sum of the predicted class's, `doubt`.
    sums: dict[str, Array]
    # What the run's provenance keeps: the regions' columns, and the source's own record.
    record: dict[str, Any]


class RegionRasters(Sequence[Array]):
    """The region ids of each map of a run, read when they are asked for."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __len__(self) -> int:
        return len(self._run.maps)

    def __getitem__(self, index: Any) -> Any:
        return stored_band(self._run.raster_path("regions", range(len(self))[index]))[:, :]


def take_census(source: CoverSource, tiling: Tiling, legend: Legend, run: Run) -> Census:
    """Write each map's regions, land cover and uncertainty into the run's folder."""
    scenes, sums, first_row = [], [], 0
    with progress_bar("Measuring") as show:
        for index, (grid, (cover, deviation)) in enumerate(zip(run.maps, source.read(run.maps), strict=True)):
            scene, region_ids = survey(cover, legend.classes, None, first_row)
            write_raster(run.raster_path("regions", index), region_ids, grid, nodata=0)
            write_labels(run.raster_path("landcover", index), cover.labels, grid, legend)
            sums.append({"counts": tiling.counts(cover.labels, len(legend.classes))})
            if deviation is not None:
                doubt = np.take_along_axis(deviation, cover.labels[None], axis=0)[0]
                _write_mask(run, index, doubt)
                sums[-1] |= {"deviations": tiling.sums(deviation), "doubt": tiling.sums(doubt)}
                by_region = np.bincount(region_ids[region_ids > 0] - first_row - 1, doubt[region_ids > 0], len(scene))
                scene.values[nat.MEAN_DEVIATION] = (by_region / scene.values[v.PIXEL_COUNT]).round(6)
            scenes.append(replace(scene, probabilities=None) if run.is_folder else scene)
            first_row += len(scene)
            show((index + 1) / len(run.maps), grid.name)
    regions = stacked(scenes)
    totals = {name: np.concatenate([some[name] for some in sums]) for name in sums[0]}
    (run.folder / _SUMS).parent.mkdir(exist_ok=True)
    np.savez(run.folder / _SUMS, allow_pickle=False, **totals)
    return Census(regions, totals, {"measured": list(regions.values)} | source.record())


def recall_census(previous: Run, run: Run) -> Census:
    """The census of an earlier run over the same maps. Its files are copied into the new run's folder."""
    record = previous.provenance["census"]
    (run.folder / _SUMS).parent.mkdir(exist_ok=True)
    shutil.copyfile(previous.folder / _SUMS, run.folder / _SUMS)
    copy_rasters(previous, run, "regions", "landcover", "uncertainty")
    return Census(previous.scene.regions_only(record["measured"]), read_arrays(run.folder / _SUMS), record)


def is_whole(previous: Run) -> bool:
    """Whether nobody has deleted what `recall_census` needs."""
    kinds = ["regions", "landcover", *["uncertainty"] * ("model" in previous.provenance["census"])]
    rasters = (previous.raster_path(kind, index) for kind in kinds for index in range(len(previous.maps)))
    return all(file.is_file() for file in rasters) and bool(read_arrays(previous.folder / _SUMS))


def copy_rasters(previous: Run, run: Run, *kinds: str) -> None:
    for kind in kinds:
        for index in range(len(run.maps)):
            raster, target = previous.raster_path(kind, index), run.raster_path(kind, index)
            for file in (raster, raster.with_suffix(".png"), raster.with_name(raster.name + ".aux.xml")):
                if file.is_file():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, target.with_name(file.name))


def _write_mask(run: Run, index: int, doubt: Array) -> None:
    """The uncertainty-aware mask. In the picture, white is uncertain and nodata is transparent."""
    path = run.raster_path("uncertainty", index)
    write_raster(path, doubt.astype(np.float32), run.maps[index], np.nan, ["standard deviation"])
    grey = np.nan_to_num(doubt / WHITE_DEVIATION).clip(0, 1)
    picture = (255 * np.stack([grey, np.isfinite(doubt)], axis=-1)).round().astype(np.uint8)
    Image.fromarray(picture).save(path.with_suffix(".png"), compress_level=1)
