"""What-if scenes, made from columns alone: the surroundings of a region, and regions given another class."""

from dataclasses import replace

import numpy as np

from kgseg.kg.components import first_connected
from kgseg.kg.scene import Array, Kind, Links, Mask, Scene, stack_links
from kgseg.ontology import vocabulary as v


def within(scene: Scene, rows: Array, hops: int) -> Mask:
    """The rows that at most this many links join to the given ones."""
    near = np.zeros(len(scene), bool)
    near[rows] = True
    for _ in range(hops):
        reached = near.copy()
        for links in scene.links.values():
            reached[links.source[near[links.target]]] = True
            reached[links.target[near[links.source]]] = True
        near = reached
    return near


def patches(scene: Scene, masks: list[Mask]) -> tuple[Scene, list[Array]]:
    """A separate copy of each set of rows in one scene, and for each the new row of every old one, or -1.

    A row that loses a neighbour counts as cut.
    """
    chosen = [np.flatnonzero(mask) for mask in masks]
    old = np.concatenate(chosen)
    order = np.argsort(scene.kind[old], kind="stable")
    new = np.split(np.argsort(order), np.cumsum([len(rows) for rows in chosen])[:-1])
    old, is_cut = old[order], scene.is_cut[old[order]]
    lookups: list[Array] = []
    groups: list[dict[str, Links]] = []
    for rows, new_rows in zip(chosen, new, strict=True):
        lookups.append(lookup := np.full(len(scene), -1, np.int32))
        lookup[rows] = new_rows
        groups.append({})
        for relation, links in scene.links.items():
            source, target = lookup[links.source], lookup[links.target]
            is_cut[np.maximum(source, target)[(source < 0) != (target < 0)]] = True
            groups[-1][relation] = _kept(Links(source, target, links.values), (source >= 0) & (target >= 0))
    copied = _rows(scene, old)
    return replace(copied, values=copied.values | {v.IS_CUT: is_cut}, links=stack_links(groups)), lookups


def relabelled(scene: Scene, rows: Array, labels: Array) -> tuple[Scene, Array]:
    """The scene with these regions in other classes, and the new row of every old one.

    Regions that now share a class and an edge become one. Its sizes add up, and its shape is left unmeasured.
    """
    label = scene.label.copy()
    label[rows] = labels
    contacts = scene.links[v.EC]
    is_alike = (label[contacts.source] == label[contacts.target]) & (scene.kind[contacts.target] == Kind.REGION)
    is_changed = label != scene.label
    length = contacts.values.get(v.SHARED_LENGTH, np.full(len(is_alike), np.nan))
    joins = is_alike & (length != 0) & (is_changed[contacts.source] | is_changed[contacts.target])
    whole, patch = (first_connected(len(scene), contacts.source[x], contacts.target[x]) for x in (joins, is_alike))
    first, new = np.unique(whole, return_inverse=True)
    is_merged = np.bincount(new) > 1

    merged = _rows(replace(scene, label=label), first)
    values = {name: np.where(is_merged, np.nan, x) if x.dtype.kind == "f" else x for name, x in merged.values.items()}
    values |= {name: np.bincount(new, scene.values[name]) for name in (v.PIXEL_COUNT, v.AREA) if name in values}
    values[v.IS_CUT] = np.bincount(new, scene.is_cut) > 0
    if v.PATCH_AREA in values:
        was_cut = scene.is_cut | (scene.values[v.IS_PATCH_CUT] & ~is_changed)
        values[v.PATCH_AREA] = np.bincount(patch, scene.values[v.AREA])[patch[first]]
        values[v.IS_PATCH_CUT] = np.bincount(patch, was_cut)[patch[first]] > 0
    if scene.probabilities is not None:
        count = scene.region_count
        mass = scene.probabilities[np.arange(count), label[:count]] * scene.values[v.PIXEL_COUNT][:count]
        values[v.CERTAINTY][: merged.region_count] = (
            np.bincount(new[:count], mass) / values[v.PIXEL_COUNT][: merged.region_count]
        )
    links = {
        name: _merged(Links(new[old.source], new[old.target], old.values), name) for name, old in scene.links.items()
    }
    return replace(merged, values=values, links=links), new


def _rows(scene: Scene, rows: Array) -> Scene:
    regions = rows[rows < scene.region_count]
    return replace(
        scene,
        label=scene.label[rows],
        kind=scene.kind[rows],
        values={name: column[rows] for name, column in scene.values.items()},
        map_index=scene.map_index[rows],
        anchor=scene.anchor[regions],
        bounds=scene.bounds[regions],
        probabilities=None if scene.probabilities is None else scene.probabilities[regions],
        geometries={},
    )


def _kept(links: Links, kept: Array) -> Links:
    return Links(links.source[kept], links.target[kept], {name: x[kept] for name, x in links.values.items()})


def _merged(links: Links, relation: str) -> Links:
    """The links without loops, each pair once, with what its repeats shared added up."""
    links = _kept(links, links.source != links.target)
    ends = np.column_stack([links.source, links.target])
    pairs, position = np.unique(np.sort(ends) if relation == v.EC else ends, axis=0, return_inverse=True)
    return Links(pairs[:, 0], pairs[:, 1], {name: np.bincount(position, x) for name, x in links.values.items()})
