"""Pixels of shadow as oc:Shadow individuals, with their outlines, sizes, RCC8 relations and casters."""

from collections.abc import Iterable, Sequence

import cc3d
import numpy as np

from kgseg.bridges.feedback.sunlight import SLACK, estimate_fall, grown
from kgseg.bridges.scenes.layers import measure, relate
from kgseg.kg.geometry.outlines import outlines
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Kind, Links, Mask, Scene, stack_columns, stack_links
from kgseg.ontology import vocabulary as v


def with_shadows(
    scene: Scene, shaded_maps: Iterable[tuple[int, Mask, Mask]], region_ids: Sequence[Array], grids: Sequence[Grid]
) -> Scene:
    """`shaded_maps` has the index, the shadow pixels and the tall pixels of each map with some shadow."""
    tables, links, indices, counts, geometries = [], [], [], [], []
    first_row = len(scene)
    for index, shadow, tall in shaded_maps:
        ids, grid = region_ids[index], grids[index]
        pieces = cc3d.connected_components(shadow, connectivity=4, out_dtype=np.uint32)
        polygons = outlines(pieces, grid)
        shadows, casters = _casters(pieces, tall, ids)
        cast_by = Links(first_row + shadows - 1, casters - 1)
        links.append(relate(polygons, ids, grid, first_row) | {v.CAST_BY: cast_by})
        tables.append(measure(polygons, grid) | _extent(pieces, ids))
        geometries += list(polygons)
        indices.append(index)
        counts.append(len(polygons))
        first_row += len(polygons)
    values, map_index = stack_columns(tables, counts), np.repeat(indices, counts)
    return scene.extended(v.SHADOW, Kind.SHADOW, values, stack_links(links), map_index, geometries)


def _extent(pieces: Array, region_ids: Array) -> dict[str, Array]:
    unseen = np.pad(region_ids == 0, 1, constant_values=True)
    pixel_count = np.bincount(pieces[pieces > 0])
    is_cut = np.bincount(pieces[grown(unseen, 1)[1:-1, 1:-1]], minlength=len(pixel_count))[1:] > 0
    return {v.PIXEL_COUNT: pixel_count[1:].astype(float), v.IS_CUT: is_cut, v.IS_PATCH_CUT: is_cut}


def _casters(pieces: Array, tall: Mask, region_ids: Array) -> Array:
    """Pairs of a shadow and a region id, 2 x n: what is tall on its sunny side, else the nearest thing that is."""
    shadow = pieces > 0
    pixels = np.argwhere(shadow)
    piece, pairs = pieces[shadow].astype(np.intp), [np.empty((2, 0), np.intp)]
    if fall := estimate_fall(tall, shadow, ~shadow & ~tall):
        for step in range(1, SLACK + 2):
            sunward = pixels - np.rint([step * fall.down, step * fall.right]).astype(np.intp)
            at = tuple(sunward.clip(0, np.array(tall.shape) - 1).T)
            pairs.append(np.stack([piece, region_ids[at]])[:, tall[at]])
    orphan = ~np.isin(piece, np.concatenate(pairs, axis=1)[0])
    if orphan.any():
        from scipy.spatial import KDTree

        rim = np.argwhere(tall & grown(~tall, 1))
        distance, nearest = KDTree(rim).query(pixels[orphan])
        order = np.argsort(distance, kind="stable")
        orphans, first = np.unique(piece[orphan][order], return_index=True)
        pairs.append(np.stack([orphans, region_ids[tuple(rim[nearest[order[first]]].T)]]))
    return np.unique(np.concatenate(pairs, axis=1), axis=1)
