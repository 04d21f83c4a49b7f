"""Pixels of shadow as oc:Shadow individuals, with their outlines, sizes, RCC8 relations and casters."""

from collections.abc import Iterable, Sequence

import numpy as np

from kgseg.bridges.feedback.sunlight import SLACK, Fall, estimate_fall, grown, rim_of
from kgseg.bridges.large.passes import by_strip, components, masks, positions, selected
from kgseg.bridges.scenes.layers import measure, relate
from kgseg.kg.distinct import distinct
from kgseg.kg.geometry.outlines import outlines
from kgseg.kg.grid import Grid
from kgseg.kg.raster import Raster, derived
from kgseg.kg.scene import Array, Kind, Links, Mask, Scene, stack_columns, stack_links
from kgseg.ontology import vocabulary as v


def with_shadows(
    scene: Scene, shaded_maps: Iterable[tuple[int, Raster, Raster]], region_ids: Sequence[Raster], grids: Sequence[Grid]
) -> Scene:
    """`shaded_maps` has the index, the shadow pixels and the tall pixels of each map with some shadow."""
    tables, links, indices, counts, geometries = [], [], [], [], []
    first_row = len(scene)
    for index, shadow, tall in shaded_maps:
        ids, grid = region_ids[index], grids[index]
        pieces = components(shadow)
        polygons = outlines(pieces, grid)
        shadows, casters = _casters(pieces, len(polygons), shadow, tall, ids)
        cast_by = Links(first_row + shadows - 1, casters - 1)
        links.append(relate(polygons, scene, index, ids, grid, first_row) | {v.CAST_BY: cast_by})
        tables.append(measure(polygons, grid) | _extent(pieces, shadow, ids))
        geometries += list(polygons)
        indices.append(index)
        counts.append(len(polygons))
        first_row += len(polygons)
    values, map_index = stack_columns(tables, counts), np.repeat(indices, counts)
    return scene.extended(v.SHADOW, Kind.SHADOW, values, stack_links(links), map_index, geometries)


def _extent(pieces: Raster, shadow: Raster, region_ids: Raster) -> dict[str, Array]:
    def beside_unseen(ids: Array) -> Mask:
        return grown(np.pad(ids == 0, 1, constant_values=True), 1)[1:-1, 1:-1]

    pixel_count = np.bincount(selected(pieces, shadow))
    at_edge = selected(pieces, derived(beside_unseen, region_ids, margin=1))
    is_cut = np.bincount(at_edge, minlength=len(pixel_count))[1:] > 0
    return {v.PIXEL_COUNT: pixel_count[1:].astype(float), v.IS_CUT: is_cut, v.IS_PATCH_CUT: is_cut}


def _casters(pieces: Raster, count: int, shadow: Raster, tall: Raster, region_ids: Raster) -> Array:
    """Pairs of a shadow and a region id, 2 x n: what is tall on its sunny side, else the nearest thing that is."""
    pairs = [np.empty((2, 0), np.intp)]
    if fall := estimate_fall(tall, shadow, derived(lambda shadow, tall: ~shadow & ~tall, shadow, tall)):
        pairs += by_strip(lambda rows: _sunward(rows, fall, pieces, tall, region_ids), pieces)
    is_orphan = np.arange(count + 1) > 0
    is_orphan[np.concatenate(pairs, axis=1)[0]] = False
    if is_orphan.any():
        from scipy.spatial import KDTree

        (orphaned,), rim = masks(lambda window: [is_orphan[window]], pieces), rim_of(tall)
        pixels, rim_pixels = (np.stack(np.divmod(positions(mask), tall.shape[1]), axis=1) for mask in (orphaned, rim))
        distance, nearest = KDTree(rim_pixels).query(pixels)
        order = np.argsort(distance, kind="stable")
        orphans, first = np.unique(selected(pieces, orphaned)[order], return_index=True)
        pairs.append(np.stack([orphans, selected(region_ids, rim)[nearest[order[first]]]]))
    return np.unique(np.concatenate(pairs, axis=1), axis=1)


def _sunward(rows: slice, fall: Fall, pieces: Raster, tall: Raster, region_ids: Raster) -> Array:
    """The pairs of a shadow in these rows and a tall region within a few steps towards the sun."""
    steps = SLACK + 1
    top = max(rows.start - steps, 0)
    own, is_tall, ids = pieces[rows, :], tall[top : rows.stop + steps, :], region_ids[top : rows.stop + steps, :]
    pixels, piece, pairs = np.argwhere(own) + np.array([rows.start - top, 0]), own[own > 0].astype(np.intp), []
    for step in range(1, steps + 1):
        sunward = pixels - np.rint([step * fall.down, step * fall.right]).astype(np.intp)
        at = tuple(sunward.clip(0, np.array(ids.shape) - 1).T)
        pairs.append((piece << 32 | ids[at])[is_tall[at]])
    return np.stack(np.divmod(distinct(*pairs), 2**32))
