"""Where the shadows lie that the ontology offers as an explanation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgseg.bridges.feedback.levels import (
    WIDEST_OBJECT,
    above_ground,
    class_levels,
    members,
    raised_height,
    told_superclasses,
)
from kgseg.bridges.feedback.sunlight import find_shade, grown
from kgseg.bridges.large.passes import by_strip, masks, selected
from kgseg.kg.grid import Grid
from kgseg.kg.raster import Raster, derived
from kgseg.kg.scene import Array, Mask, Scene
from kgseg.kg.verdict import Verdict
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Ontology, signature

NOT_SHADOW, NO_OPINION, SHADOW = -1, 0, 1


@dataclass(frozen=True)
class Roles:
    """The part that the ontology gives each region. Indexed by region id, with an entry for nodata first."""

    labels: Array
    suspect: Mask
    # Suspect regions that Algorithm 1 explains as shadow.
    explained: Mask
    casting: Mask
    low: Mask
    # A very wide roof passes for terrain in a surface model, but still stands above its neighbours.
    wide_roof: Mask

    def of_map(self, rows: range, region_ids: Raster) -> tuple["Roles", Raster]:
        """The entries of one map, and its ids counted from 1, so that a map costs the same in a batch of any size."""
        entries = np.r_[0, rows.start + 1 : rows.stop + 1]
        local_ids = derived(lambda ids: np.maximum(ids - rows.start, 0, dtype=np.intp), region_ids)
        return Roles(**{name: column[entries] for name, column in vars(self).items()}), local_ids


def locate_shadows(
    scene: Scene,
    verdict: Verdict,
    ontology: Ontology,
    region_ids: Sequence[Raster],
    grids: Sequence[Grid],
    images: Sequence[Raster | None] | None = None,
    dsms: Sequence[Raster | None] | None = None,
) -> list[Raster]:
    """The shadow channel of each map: 1 for shadow, -1 for certainly none, 0 for no opinion."""
    roles = _assign_roles(scene, verdict, ontology)
    raised, absent = raised_height(ontology), [None] * len(grids)
    if not (images or dsms or roles.explained.any()):
        by_id = np.where(roles.casting & ~roles.suspect, NOT_SHADOW, NO_OPINION).astype(np.int8)
        return [derived(by_id.__getitem__, ids) for ids in region_ids]
    maps = zip(region_ids, grids, images or absent, dsms or absent, strict=True)
    return [
        _shadow_channel(*roles.of_map(scene.regions_of(index), ids), image, _heights(dsm, grid), raised)
        for index, (ids, grid, image, dsm) in enumerate(maps)
    ]


def add_shadows(
    scene: Scene,
    verdict: Verdict,
    ontology: Ontology,
    shadow_channels: Sequence[Raster],
    region_ids: Sequence[Raster],
    grids: Sequence[Grid],
    dsms: Sequence[Raster | None] | None = None,
) -> Scene:
    """The scene with an oc:Shadow for each connected piece of shadow, linked to the regions it meets and is cast by."""
    shaded = [index for index, channel in enumerate(shadow_channels) if _has_shadow(channel)]
    if not shaded:
        return scene
    from kgseg.bridges.feedback.shadow_features import with_shadows

    roles, raised, parts = _assign_roles(scene, verdict, ontology), raised_height(ontology), []
    for index in shaded:
        heights = _heights(dsms[index] if dsms else None, grids[index])
        tall, _ = _relief(*roles.of_map(scene.regions_of(index), region_ids[index]), heights, raised)
        (shadow,) = masks(lambda channel: [channel == SHADOW], shadow_channels[index])
        parts.append((index, shadow, tall))
    return with_shadows(scene, parts, region_ids, grids)


def _assign_roles(scene: Scene, verdict: Verdict, ontology: Ontology) -> Roles:
    """A region casts shadow if it belongs to a class that oc:Shadow must be related to, or that explains a shadow."""
    told = told_superclasses(ontology)[v.SHADOW]
    casters = {iri for parent in told if parent[0] == "ObjectSomeValuesFrom" for iri in signature(parent[2])}
    explained, casting = np.zeros((2, scene.region_count + 1), bool)
    for explanation in verdict.explanations:
        if v.SHADOW in explanation.candidates:
            explained[explanation.regions] = True
            casters.add(explanation.neighbour_class)
    for caster in casters:
        casting[1:] |= members(scene, verdict, caster)
    levels = class_levels(scene, verdict, ontology)
    as_high_as_any = levels >= levels[casting[1:]].max(initial=0)
    is_wide = scene.column(v.WIDTH) >= WIDEST_OBJECT
    is_raised = scene.column(v.RELATIVE_ELEVATION) >= raised_height(ontology)
    return Roles(
        labels=np.r_[0, scene.label[: scene.region_count] + 1],
        suspect=np.r_[False, members(scene, verdict, v.SUSPECT_REGION)],
        explained=explained,
        casting=casting,
        low=np.r_[False, ~casting[1:] & ~(as_high_as_any & (levels > 0))],
        wide_roof=casting & np.r_[False, (is_wide & is_raised)[: scene.region_count]],
    )


def _relief(roles: Roles, ids: Raster, heights: Raster | None, raised: float) -> Sequence[Raster]:
    """The pixels that can cast a shadow and those that can lie in one: by height where known, else by class."""

    def tall_and_low(ids: Array, heights: Array | None) -> tuple[Mask, Mask]:
        tall, low = roles.casting.take(ids), roles.low.take(ids)
        if heights is None:
            return tall, low
        measured = np.isfinite(heights) & (ids > 0)
        is_raised = (heights >= raised) | roles.wide_roof.take(ids)
        return np.where(measured, is_raised, tall), np.where(measured, ~is_raised, low)

    return masks(tall_and_low, ids, heights)


def _shadow_channel(roles: Roles, ids: Raster, image: Raster | None, heights: Raster | None, raised: float) -> Raster:
    tall, low = _relief(roles, ids, heights, raised)
    if image is not None:
        dark, shadow = find_shade(image, ids, roles.labels, roles.suspect, tall, low)
        (ruled_out,) = masks(lambda dark, ids: [~dark & (ids > 0)], dark, ids)
    else:
        foot = derived(lambda low, tall: low & grown(tall, 1), low, tall, margin=1)
        is_shadow = roles.explained & (np.bincount(selected(ids, foot), minlength=len(roles.low)) > 0)
        shadow, ruled_out = masks(
            lambda ids, low, tall: [low & is_shadow.take(ids), tall & ~roles.suspect.take(ids)], ids, low, tall
        )
    return derived(lambda yes, no: yes.view(np.int8) - (no & ~yes).view(np.int8), shadow, ruled_out)


def _has_shadow(channel: Raster) -> bool:
    return any(by_strip(lambda rows: channel[rows, :].max() == SHADOW, channel))


def _heights(dsm: Raster | None, grid: Grid) -> Raster | None:
    return None if dsm is None else above_ground(dsm, grid)
