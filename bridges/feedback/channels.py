"""The referee's verdict as three more input channels for the segmenter."""

from collections.abc import Sequence

import numpy as np

from kgseg.bridges.feedback.levels import UNCERTAIN, elevation_levels
from kgseg.kg.raster import AnyRaster, Raster, derived
from kgseg.kg.scene import Array, Scene
from kgseg.kg.verdict import Verdict
from kgseg.ontology.model import Ontology

CHANNEL_NAMES = ("shadow", "elevation", "inconsistency")
_CACHED_PIXELS = 2**16


def render_channels(
    scene: Scene,
    verdict: Verdict,
    ontology: Ontology,
    region_ids: Sequence[AnyRaster],
    shadow_channels: Sequence[Raster],
) -> list[AnyRaster]:
    """An int8 raster of 3 x H x W for each map. Nodata has no opinion on shadow and an uncertain elevation."""
    by_id = np.zeros((2, scene.region_count + 1), np.int8)
    by_id[0, 0], by_id[0, 1:] = UNCERTAIN, elevation_levels(scene, verdict, ontology)
    blamed = [finding.blame for finding in verdict.findings if finding.severity != "info" and not finding.accepted]
    by_id[1, [region for region in blamed if 0 < region <= scene.region_count]] = 1

    def channels(ids: Array, shadow: Array) -> Array:
        planes = np.empty((3, *ids.shape), np.int8)
        planes[0] = shadow
        # A few rows at a time, since `take` wants a copy of the ids, and that should stay in the cache.
        for top in range(0, len(ids), step := _CACHED_PIXELS // max(ids.shape[1], 1) + 1):
            some = ids[top : top + step].astype(np.intp)
            for table, plane in zip(by_id, planes[1:], strict=True):
                table.take(some, out=plane[top : top + step], mode="clip")
        return planes

    return [derived(channels, ids, shadow) for ids, shadow in zip(region_ids, shadow_channels, strict=True)]
