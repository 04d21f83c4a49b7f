"""What it costs to give a region another class, in log probability."""

from dataclasses import dataclass

import numpy as np

from kgseg.kg.scene import Array, Mask, Scene
from kgseg.ontology import vocabulary as v

# A map of labels alone is taken to be wrong this often, in favour of the classes around a region.
_LABEL_DOUBT = 0.25
# Probabilities are never quite 0: this much of the guess from the surroundings breaks ties between them.
_FLOOR = 1e-3
# Below this probability, a class is no more than a way out for a region that breaks a rule itself.
PLAUSIBLE = 0.05
_LEAST_PER_PIXEL = 0.01


@dataclass(frozen=True)
class Costs:
    """Regions by classes. Staying as it is costs a region nothing."""

    of_change: Array
    is_plausible: Mask


def change_costs(scene: Scene) -> Costs:
    count = scene.region_count
    own = np.arange(count), scene.label[:count]
    chances = _LABEL_DOUBT * (_border_shares(scene) + 0.01)
    chances[own] = 1 - _LABEL_DOUBT
    if scene.probabilities is not None:
        chances = np.where(np.isnan(scene.probabilities), chances, scene.probabilities + _FLOOR * chances)
    costs = cost_of(scene.values[v.PIXEL_COUNT][:count, None], chances[own][:, None], chances)
    is_plausible = chances >= PLAUSIBLE
    costs[own], is_plausible[own] = 0, True
    return Costs(costs, is_plausible)


def cost_of(pixels: Array | int, old_chance: Array | float, new_chance: Array | float) -> Array:
    """Even a change to a likelier class costs a little, so that nothing changes without a reason."""
    return np.asarray(pixels * np.maximum(np.log(np.divide(old_chance, new_chance)), _LEAST_PER_PIXEL))


def _border_shares(scene: Scene) -> Array:
    """How much of each region's border each class has. With no scale, a contact counts as its smaller side."""
    contacts, pixels = scene.links[v.EC], scene.values[v.PIXEL_COUNT]
    inner = np.maximum(contacts.source, contacts.target) < scene.region_count
    source, target = contacts.source[inner], contacts.target[inner]
    length = np.sqrt(np.minimum(pixels[source], pixels[target]))
    if v.SHARED_LENGTH in contacts.values:
        length = np.where(np.isnan(measured := contacts.values[v.SHARED_LENGTH][inner]), length, measured)
    border = np.zeros((scene.region_count, scene.legend_size))
    np.add.at(border, (np.r_[source, target], scene.label[np.r_[target, source]]), np.r_[length, length])
    return np.asarray(border / np.maximum(border.sum(axis=1, keepdims=True), 1e-12))
