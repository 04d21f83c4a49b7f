"""The rasters of a CNE run that follow from its facts: naturalness, and the referee's channels."""

import hashlib

import numpy as np

from kgseg.bridges.feedback.channels import CHANNEL_NAMES, render_channels
from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.naturalness.census import RegionRasters, copy_rasters
from kgseg.kg.run import Run
from kgseg.kg.scene import Array
from kgseg.ontology import naturalness as nat


def paint_rasters(run: Run, previous: Run | None) -> dict[str, str]:
    """Write each kind, or copy it from an earlier run of the same regions. Returns a hash of each one's values."""
    count = run.scene.region_count
    every_id = np.arange(count + 1)[None]
    # Shadows are not located here, so that channel has no opinion.
    (channels,) = render_channels(run.scene, run.verdict, run.ontology, [every_id], [np.zeros_like(every_id, np.int8)])
    naturalness = np.append(np.nan, run.scene.values[nat.NATURALNESS][:count]).astype(np.float32)
    return {
        "channels": _paint(run, previous, "channels", channels[:, 0], CHANNEL_NAMES),
        "naturalness": _paint(run, previous, "naturalness", naturalness[None], ("naturalness",)),
    }


def _paint(run: Run, previous: Run | None, kind: str, by_id: Array, names: tuple[str, ...]) -> str:
    digest = hashlib.sha256(by_id.tobytes()).hexdigest()
    if (
        previous
        and previous.provenance["painted"][kind] == digest
        and all(previous.raster_path(kind, index).is_file() for index in range(len(run.maps)))
    ):
        copy_rasters(previous, run, kind)
        return digest
    nodata = np.nan if by_id.dtype.kind == "f" else None
    for index, region_ids in enumerate(RegionRasters(run)):
        write_raster(run.raster_path(kind, index), by_id.take(region_ids, axis=1), run.maps[index], nodata, names)
    return digest
