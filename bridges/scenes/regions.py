"""From maps to a scene: the regions, their contacts and their measurements."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.contacts import Contacts, find_contacts
from kgseg.bridges.scenes.rectangles import rectangle_sides
from kgseg.bridges.scenes.spans import Spans, cut_up
from kgseg.kg.components import first_connected
from kgseg.kg.geometry.ground import Scale, scale_of
from kgseg.kg.scene import Array, Kind, Links, Scene, stack_columns, stack_links
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.limits import MAX_MAP_REGIONS, MAX_RUN_REGIONS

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
    return scenes[0] if len(scenes) == 1 else stacked(scenes), rasters


def survey(label_map: LabelMap, classes: tuple[str, ...], dsm: Array | None, first_row: int) -> tuple[Scene, Array]:
    """The regions of one map, with links that count rows from `first_row`."""
    scale = scale_of(label_map.grid)
    pieces, spans = cut_up(label_map.labels)
    if spans.count > MAX_MAP_REGIONS or first_row + spans.count > MAX_RUN_REGIONS:
        raise InputError(
            f"{label_map.grid.name} has {spans.count:,} regions. The limit is {MAX_MAP_REGIONS:,} for a map and "
            f"{MAX_RUN_REGIONS:,} for a run. Remove specks with gdal_sieve, or give fewer or smaller maps at a time."
        )
    contacts = find_contacts(pieces, scale)
    region_ids = pieces.into_region_ids(first_row + 1)
    label = label_map.labels[spans.row[spans.first], spans.left[spans.first]].astype(np.int16)
    bounds = _bounds(spans)
    values = _measurements(spans, contacts, label, bounds, scale)
    probabilities = None
    if label_map.probabilities is not None:
        sums = [_summed(band, spans, np.float32) for band in label_map.probabilities]
        means = np.round(np.stack(sums, axis=1) / values[v.PIXEL_COUNT][:, None], 6)
        values[v.CERTAINTY], probabilities = means[np.arange(spans.count), label], means.astype(np.float32)
    if dsm is not None:
        values |= _heights(dsm, spans, contacts)
    if label_map.feature_ids is not None:
        values[v.FEATURE_ID] = _feature_ids(label_map.feature_ids, region_ids, first_row, spans.count)
    source, target = contacts.source + first_row, contacts.target + first_row
    shared = {v.SHARED_LENGTH: scale.rounded(contacts.length)} if scale.is_known else {}
    links = {
        v.EC: Links(source, target, shared),
        v.ENCLOSED_BY: Links(target[contacts.encloses], source[contacts.encloses]),
    }
    scene = Scene(
        classes=classes,
        legend_size=len(classes),
        label=label,
        kind=np.full(spans.count, Kind.REGION, np.int8),
        values=values,
        links=links,
        map_index=np.zeros(spans.count, np.int32),
        anchor=_anchors(spans, bounds, region_ids),
        bounds=bounds,
        probabilities=probabilities,
    )
    return scene, region_ids


def _measurements(spans: Spans, contacts: Contacts, label: Array, bounds: Array, scale: Scale) -> dict[str, Array]:
    pixel_count = spans.total(spans.length)
    if scale.is_uniform:
        area = pixel_count * scale.samples[::2].prod()
    else:
        area = spans.total(spans.length * scale.at(spans.row + 0.5, spans.left + spans.length / 2)[::2].prod(axis=0))
    width, length = rectangle_sides(spans, bounds, pixel_count, scale)
    alike = label[contacts.source] == label[contacts.target]
    patch = first_connected(spans.count, contacts.source[alike], contacts.target[alike])
    values = {
        v.PIXEL_COUNT: pixel_count,
        v.IS_CUT: contacts.is_cut,
        v.IS_PATCH_CUT: np.bincount(patch, contacts.is_cut)[patch] > 0,
        v.ELONGATION: np.round(length / width, 4),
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


def _heights(dsm: Array, spans: Spans, contacts: Contacts) -> dict[str, Array]:
    measured = np.isfinite(dsm)
    count = _summed(measured, spans, np.int32)
    mean = _summed(np.where(measured, dsm, 0), spans, np.float64) / np.where(count > 0, count, np.nan)
    lowest = np.full(spans.count, np.nan)
    np.fmin.at(lowest, contacts.source, mean[contacts.target])
    np.fmin.at(lowest, contacts.target, mean[contacts.source])
    return {v.MEAN_HEIGHT: mean.round(3), v.RELATIVE_ELEVATION: np.maximum(mean - lowest, 0).round(3)}


def _feature_ids(feature_ids: Array, region_ids: Array, first_row: int, count: int) -> Array:
    """As text, the ids of the polygons that each region was drawn from: the first few, if it merges many."""
    begins = (np.diff(feature_ids, prepend=-1) != 0) & (region_ids > 0) & (feature_ids >= 0)
    rows, ids = np.unique(np.stack([region_ids[begins] - first_row - 1, feature_ids[begins]]), axis=1)
    groups = np.split(ids, np.searchsorted(rows, np.arange(1, count)))[:count]
    return np.array([" ".join(map(str, group[:LISTED_FEATURES])) for group in groups], str)


def _summed(band: Array, spans: Spans, dtype: type[np.generic]) -> Array:
    """The sum of a band over each region."""
    start = spans.row * band.shape[1] + spans.left
    end = start + spans.length
    # Cutting at both ends of every span leaves out any nodata between them. The last cut may not lie past the band.
    cuts = np.stack([start, end], axis=1).ravel()
    return spans.total(np.add.reduceat(band.ravel(), cuts[cuts < band.size], dtype=dtype)[::2])


def _bounds(spans: Spans) -> Array:
    top, bottom = spans.row[spans.first], spans.highest(spans.row) + 1
    return np.stack([top, -spans.highest(-spans.left), bottom, spans.highest(spans.left + spans.length)], axis=1)


def _anchors(spans: Spans, bounds: Array, region_ids: Array) -> Array:
    """The middle of a long span far from the top and bottom; if possible, one with the region above and below it."""
    height, width = region_ids.shape
    middle = spans.left + spans.length // 2
    room = np.minimum(spans.row - bounds[:, 0][spans.region], (bounds[:, 2] - 1)[spans.region] - spans.row)
    flat, at = region_ids.ravel(), spans.row.astype(np.intp) * width + middle
    is_inner = (
        (room > 0) & (flat.take(at - width, mode="clip") == flat[at]) & (flat.take(at + width, mode="clip") == flat[at])
    )
    score = np.minimum(spans.length, 2 * room + 1) + is_inner * height
    best = spans.highest(score << 32 | np.arange(len(score))) & 0xFFFFFFFF
    return np.stack([spans.row[best], middle[best]], axis=1)


def stacked(scenes: list[Scene]) -> Scene:
    """The scenes of single maps as one. Each must have been surveyed from the row at which the one before ends."""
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
