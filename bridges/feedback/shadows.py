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
from kgseg.kg.grid import Grid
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

    def of_map(self, region_ids: Array) -> tuple["Roles", Array]:
        """The entries of one map, and its ids counted from 1, so that a map costs the same in a batch of any size."""
        last = int(region_ids.max())
        first = int(region_ids.min(initial=last + 1, where=region_ids > 0))
        entries = np.r_[0, first : last + 1]
        local_ids = np.maximum(region_ids - (first - 1), 0, dtype=np.intp)
        return Roles(**{name: column[entries] for name, column in vars(self).items()}), local_ids


def locate_shadows(
    scene: Scene,
    verdict: Verdict,
    ontology: Ontology,
    region_ids: Sequence[Array],
    grids: Sequence[Grid],
    images: Sequence[Array | None] | None = None,
    dsms: Sequence[Array | None] | None = None,
) -> list[Array]:
    """The shadow channel of each map: 1 for shadow, -1 for certainly none, 0 for no opinion."""
    roles = _assign_roles(scene, verdict, ontology)
    raised, absent = raised_height(ontology), [None] * len(grids)
    if not (images or dsms or roles.explained.any()):
        by_id = np.where(roles.casting & ~roles.suspect, NOT_SHADOW, NO_OPINION).astype(np.int8)
        return [by_id[ids] for ids in region_ids]
    return [
        _shadow_channel(*roles.of_map(ids), image, _heights(dsm, grid), raised)
        for ids, grid, image, dsm in zip(region_ids, grids, images or absent, dsms or absent, strict=True)
    ]


def add_shadows(
    scene: Scene,
    verdict: Verdict,
    ontology: Ontology,
    shadow_channels: Sequence[Array],
    region_ids: Sequence[Array],
    grids: Sequence[Grid],
    dsms: Sequence[Array | None] | None = None,
) -> Scene:
    """The scene with an oc:Shadow for each connected piece of shadow, linked to the regions it meets and is cast by."""
    shaded = [index for index, channel in enumerate(shadow_channels) if channel.max() == SHADOW]
    if not shaded:
        return scene
    from kgseg.bridges.feedback.shadow_features import with_shadows

    roles, raised, parts = _assign_roles(scene, verdict, ontology), raised_height(ontology), []
    for index in shaded:
        heights = _heights(dsms[index] if dsms else None, grids[index])
        tall, _ = _relief(*roles.of_map(region_ids[index]), heights, raised)
        parts.append((index, shadow_channels[index] == SHADOW, tall))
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


def _relief(roles: Roles, ids: Array, heights: Array | None, raised: float) -> tuple[Mask, Mask]:
    """The pixels that can cast a shadow and those that can lie in one: by height where known, else by class."""
    tall, low = roles.casting.take(ids), roles.low.take(ids)
    if heights is None:
        return tall, low
    measured = np.isfinite(heights) & (ids > 0)
    is_raised = (heights >= raised) | roles.wide_roof.take(ids)
    return np.where(measured, is_raised, tall), np.where(measured, ~is_raised, low)


def _shadow_channel(roles: Roles, ids: Array, image: Array | None, heights: Array | None, raised: float) -> Array:
    tall, low = _relief(roles, ids, heights, raised)
    if image is not None:
        dark, shadow = find_shade(image, ids, roles.labels, roles.suspect, tall, low)
        ruled_out = ~dark & (ids > 0)
    else:
        beside_taller = np.bincount(ids[low & grown(tall, 1)], minlength=len(roles.low)) > 0
        shadow, ruled_out = low & (roles.explained & beside_taller).take(ids), tall & ~roles.suspect.take(ids)
    return np.asarray(shadow.view(np.int8) - (ruled_out & ~shadow).view(np.int8))


def _heights(dsm: Array | None, grid: Grid) -> Array | None:
    return None if dsm is None else above_ground(dsm, grid)
