"""How high each region is, by the ontology's height classes or by a surface model."""

from collections import defaultdict
from itertools import permutations, product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kgseg.kg.geometry.ground import scale_of
from kgseg.kg.grid import Grid
from kgseg.kg.raster import AnyRaster, derived
from kgseg.kg.scene import Array, Mask, Scene
from kgseg.kg.verdict import Verdict
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Expression, Ontology

UNCERTAIN = -1
# Metres, for telling the terrain from what stands on it.
TERRAIN_CELL = 2.0
WIDEST_OBJECT = 40.0


def elevation_levels(scene: Scene, verdict: Verdict, ontology: Ontology) -> Array:
    """Each region's value in the elevation channel. A measured height outranks the class of a region."""
    levels = class_levels(scene, verdict, ontology)
    levels[members(scene, verdict, v.SUSPECT_REGION)] = UNCERTAIN
    heights = scene.column(v.RELATIVE_ELEVATION)[: scene.region_count]
    minimums = _numbers(ontology, v.MINIMUM_HEIGHT)
    for height_class, level in _height_classes(ontology).items():
        levels[heights >= minimums.get(height_class, -np.inf)] = level
    return levels


def class_levels(scene: Scene, verdict: Verdict, ontology: Ontology) -> Array:
    """The highest level that is entailed for each region, leaving out any that its class overrides."""
    levels = np.full(scene.region_count, UNCERTAIN, np.int8)
    height_classes, labels = _height_classes(ontology), scene.label[: scene.region_count]
    parents = told_superclasses(ontology)
    overridden = [_overridden(parents, iri, set(height_classes)) for iri in scene.classes]
    for height_class, level in height_classes.items():
        applies = np.array([height_class not in others for others in overridden])
        levels[members(scene, verdict, height_class) & applies[labels]] = level
    return levels


def raised_height(ontology: Ontology) -> float:
    """Metres above the ground from which something is no longer low."""
    return min(_numbers(ontology, v.MINIMUM_HEIGHT).values(), default=np.inf)


def above_ground(dsm: AnyRaster, grid: Grid) -> AnyRaster:
    """Metres above the terrain, taken to be what is left when all that is narrower than `WIDEST_OBJECT` is cut off."""
    across, _, down = scale_of(grid).samples.mean(axis=(1, 2))
    pixel = float(np.sqrt(across * down))
    step = max(1, round(TERRAIN_CELL / pixel))
    reach = max(1, round(WIDEST_OBJECT / 2 / (step * pixel)))

    def heights(surface: Array) -> Array:
        # Padding keeps a slope from counting as an object at the map's upper edge.
        terrain = np.pad(surface[::step, ::step], 2 * reach, mode="edge")
        for extreme, axis in product((np.fmin, np.fmax), (0, 1)):
            terrain = extreme.reduce(sliding_window_view(terrain, 2 * reach + 1, axis), axis=-1)
        return np.asarray(surface - terrain.repeat(step, 0).repeat(step, 1)[: surface.shape[0], : surface.shape[1]])

    return derived(heights, dsm, margin=(2 * reach + 1) * step, cell=step)


def members(scene: Scene, verdict: Verdict, class_iri: str) -> Mask:
    """Which regions belong to a class, asserted or inferred."""
    is_member = np.zeros(scene.region_count, bool)
    rows = verdict.members.get(class_iri, np.empty(0, int))
    is_member[rows[rows < scene.region_count]] = True
    return is_member


def told_superclasses(ontology: Ontology) -> dict[Expression, list[Expression]]:
    """What each class is asserted to be, with every intersection taken apart."""

    def conjuncts(expression: Expression) -> list[Expression]:
        if expression[0] != "ObjectIntersectionOf":
            return [expression]
        return [conjunct for part in expression[1:] for conjunct in conjuncts(part)]

    superclasses: dict[Expression, list[Expression]] = defaultdict(list)
    for kind, *classes in (axiom.expression for axiom in ontology.axioms):
        if kind == "SubClassOf":
            superclasses[classes[0]] += conjuncts(classes[1])
        elif kind == "EquivalentClasses":
            for one, other in permutations(classes, 2):
                superclasses[one] += conjuncts(other)
    return superclasses


def _overridden(parents: dict[Expression, list[Expression]], class_iri: str, height_classes: set[str]) -> set[str]:
    """Height classes that are inherited only from beyond the nearest one, as a low lawn inherits vegetation's."""
    nearest: set[str] = set()
    seen, generation = {class_iri}, {class_iri}
    while generation:
        nearest = nearest or generation & height_classes
        generation = {parent for iri in generation for parent in parents.get(iri, ())} - seen
        seen |= generation
    return (seen & height_classes) - nearest


def _height_classes(ontology: Ontology) -> dict[str, int]:
    """Lowest first."""
    levels = _numbers(ontology, v.ELEVATION_LEVEL)
    for iri, level in levels.items():
        if level not in range(128):
            raise InputError(
                f"{ontology.source} gives {ontology.name(iri)} the elevationLevel {level:g}. "
                "Make it a whole number from 0 to 127."
            )
    return {iri: int(levels[iri]) for iri in sorted(levels, key=levels.__getitem__)}


def _numbers(ontology: Ontology, annotation_property: str) -> dict[str, float]:
    """The number that each annotated class carries."""
    numbers = {}
    for iri in ontology.annotations:
        if (text := ontology.annotation(iri, annotation_property)) is not None:
            try:
                numbers[iri] = float(text)
            except ValueError:
                raise InputError(
                    f"{ontology.source} gives {ontology.name(iri)} the {ontology.name(annotation_property)} "
                    f"'{text}'. Make it a number, with no unit."
                ) from None
    return numbers
