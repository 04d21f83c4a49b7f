"""From maps to a scene: the regions, their contacts and their measurements."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.contacts import Contacts, find_contacts
from kgseg.bridges.scenes.tallies import Tally, best_anchors, check_run_size, take_tally
from kgseg.kg.components import first_connected
from kgseg.kg.geometry.ground import Scale, scale_of
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Kind, Links, Scene, stack_columns, stack_links
from kgseg.ontology import vocabulary as v

LISTED_FEATURES = 10


def find_regions(
    maps: Sequence[LabelMap], classes: Sequence[str], dsms: Sequence[Array | None] | None = None
) -> tuple[Scene, list[Array]]:
    """The scene of all maps, and for each an int32 raster of region ids, which run on from map to map."""
    scenes, rasters, count = [], [], 0
    for label_map, dsm in zip(maps, [None] * len(maps) if dsms is None else dsms, strict=True):
        scene, region_ids = survey(label_map, tuple(classes), dsm, count)
        scenes.append(scene)
        rasters.append(region_ids)
        count += len(scene)
    return stacked(scenes), rasters


def survey(label_map: LabelMap, classes: tuple[str, ...], dsm: Array | None, first_row: int) -> tuple[Scene, Array]:
    """The regions of one map, with links that count rows from `first_row`."""
    tally, spans = take_tally(label_map, dsm, label_map.grid)
    region_ids = spans.painted(tally.region_ids(first_row))
    scene = scene_of(tally, best_anchors(spans, tally.bounds, region_ids), classes, label_map.grid, first_row)
    if label_map.feature_ids is not None:
        scene.values[v.FEATURE_ID] = _feature_ids(label_map.feature_ids, region_ids, first_row, len(scene))
    return scene, region_ids


def scene_of(tally: Tally, anchors: Array, classes: tuple[str, ...], grid: Grid, first_row: int) -> Scene:
    """The regions in the tally of a whole map."""
    scale, is_region = scale_of(grid), tally.is_region
    label, sums = tally.label[is_region], {name: column[is_region] for name, column in tally.sums.items()}
    check_run_size(grid, first_row + len(label))
    contacts = find_contacts(tally.borders, is_region, tally.above)
    values, probabilities = _measurements(sums, tally.sides[is_region], contacts, label, scale), None
    if "probabilities" in sums:
        means = np.round(sums["probabilities"] / sums["pixels"][:, None], 6)
        values[v.CERTAINTY], probabilities = means[np.arange(len(label)), label], means.astype(np.float32)
    if "heights" in sums:
        values |= _heights(sums["heights"] / np.where(sums["measured"] > 0, sums["measured"], np.nan), contacts)
    source, target = contacts.source + first_row, contacts.target + first_row
    shared = {v.SHARED_LENGTH: scale.rounded(contacts.length)} if scale.is_known else {}
    links = {
        v.EC: Links(source, target, shared),
        v.ENCLOSED_BY: Links(target[contacts.encloses], source[contacts.encloses]),
    }
    return Scene(
        classes=classes,
        legend_size=len(classes),
        label=label,
        kind=np.full(len(label), Kind.REGION, np.int8),
        values=values,
        links=links,
        map_index=np.zeros(len(label), np.int32),
        anchor=anchors[is_region, 1:],
        bounds=tally.bounds[is_region],
        probabilities=probabilities,
    )


def _measurements(
    sums: dict[str, Array], sides: Array, contacts: Contacts, label: Array, scale: Scale
) -> dict[str, Array]:
    area = sums["pixels"] * scale.samples[::2].prod() if scale.is_uniform else sums["area"]
    width, length = sides.T
    alike = label[contacts.source] == label[contacts.target]
    patch = first_connected(len(label), contacts.source[alike], contacts.target[alike])
    values = {
        v.PIXEL_COUNT: sums["pixels"],
        v.IS_CUT: contacts.is_cut,
        v.IS_PATCH_CUT: np.bincount(patch, contacts.is_cut)[patch] > 0,
        # A ratio such as 33 / 32 lies right between two roundings, and float noise must not choose.
        v.ELONGATION: np.round(length / width, 9).round(4),
        v.COMPACTNESS: np.round(4 * np.pi * area / contacts.perimeter**2, 4),
    }
    sizes = {
        v.AREA: area,
        v.PATCH_AREA: np.bincount(patch, area)[patch].astype(float),
        v.PERIMETER: contacts.perimeter,
        v.WIDTH: width,
        v.LENGTH: length,
    }
    return values | {name: scale.rounded(size) for name, size in sizes.items() if scale.is_known}


def _heights(mean: Array, contacts: Contacts) -> dict[str, Array]:
    lowest = np.full(len(mean), np.nan)
    np.fmin.at(lowest, contacts.source, mean[contacts.target])
    np.fmin.at(lowest, contacts.target, mean[contacts.source])
    return {v.MEAN_HEIGHT: mean.round(3), v.RELATIVE_ELEVATION: np.maximum(mean - lowest, 0).round(3)}


def _feature_ids(feature_ids: Array, region_ids: Array, first_row: int, count: int) -> Array:
    """As text, the ids of the polygons that each region was drawn from: the first few, if it merges many."""
    begins = (np.diff(feature_ids, prepend=-1) != 0) & (region_ids > 0) & (feature_ids >= 0)
    rows, ids = np.unique(np.stack([region_ids[begins] - first_row - 1, feature_ids[begins]]), axis=1)
    groups = np.split(ids, np.searchsorted(rows, np.arange(1, count)))[:count]
    return np.array([" ".join(map(str, group[:LISTED_FEATURES])) for group in groups], str)


def stacked(scenes: list[Scene]) -> Scene:
    """The scenes of single maps as one. Each must have been surveyed from the row at which the one before ends."""
    if len(scenes) == 1:
        return scenes[0]
    counts = [len(scene) for scene in scenes]
    probabilities = None
    if any(scene.probabilities is not None for scene in scenes):
        probabilities = np.concatenate(
            [
                np.full((len(s), s.legend_size), np.nan, np.float32) if s.probabilities is None else s.probabilities
                for s in scenes
            ]
        )
    return replace(
        scenes[0],
        label=np.concatenate([scene.label for scene in scenes]),
        kind=np.concatenate([scene.kind for scene in scenes]),
        values=stack_columns([scene.values for scene in scenes], counts),
        links=stack_links([scene.links for scene in scenes]),
        map_index=np.repeat(np.arange(len(scenes), dtype=np.int32), counts),
        anchor=np.concatenate([scene.anchor for scene in scenes]),
        bounds=np.concatenate([scene.bounds for scene in scenes]),
        probabilities=probabilities,
    )
