"""Regularities of true regions, as axioms with their support and confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import combinations

import numpy as np

from kgseg.kg.explanation.evidence import UNITS
from kgseg.kg.scene import Array, Mask, Scene
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Expression

# What each measurement is called, and the sides on which it is worth a limit.
_LIMITS = {
    v.AREA: ("an area", "min max"),
    v.PIXEL_COUNT: ("a pixel count", "min max"),
    v.WIDTH: ("a width", "min"),
    v.LENGTH: ("a length", "max"),
    v.ELONGATION: ("an elongation", "max"),
    v.COMPACTNESS: ("a compactness", "min"),
}
# A class with few regions and less of the ground than this has had no chance to touch another.
_COMMON_COVER = 0.01


@dataclass(frozen=True)
class Suggestion:
    """`subject SubClassOf demand`, which holds on the share `confidence` of the `support` regions that can tell."""

    kind: str
    label: str
    subject: str
    demand: Expression
    support: int
    confidence: float


class Miner:
    """`members` says which regions are in each class of the legend, those of its subclasses included.

    A cut region can show a contact or an excess, but never that something is lacking.
    """

    def __init__(
        self, scene: Scene, members: Sequence[Mask], names: Sequence[str], min_support: int, min_confidence: float
    ) -> None:
        self.scene, self.members, self.names = scene, members, names
        self.min_support, self.min_confidence = min_support, min_confidence
        contacts, islands = scene.links[v.EC], scene.links[v.ENCLOSED_BY]
        ends = np.r_[contacts.source, contacts.target], np.r_[contacts.target, contacts.source]
        self.touches = [self._related(*ends, member) for member in members]
        self.lies_in = [self._related(islands.source, islands.target, member) for member in members]

    def suggestions(self) -> Iterator[Suggestion]:
        for label, member in enumerate(self.members):
            others = [other for other, rows in enumerate(self.members) if rows.any() and not (rows & member).any()]
            if member.any():
                yield from self._forbidden(label, others)
                yield from self._required(label, others)
                yield from self._limits(label)

    def _forbidden(self, label: int, others: list[int]) -> Iterator[Suggestion]:
        name, pixels = self.names[label], self.scene.values[v.PIXEL_COUNT]
        for other in others:
            count, touches, lies_in = self.members[other].sum(), self.touches[other], self.lies_in[other]
            is_common = count >= self.min_support or pixels[self.members[other]].sum() >= _COMMON_COVER * pixels.sum()
            # Few roads touch an airplane, but only because airplanes are rare: the other side must agree.
            is_mutual = self.touches[label][self.members[other]].sum() <= max((1 - self.min_confidence) * count, 1)
            words, demand = f"{name} touches no {self.names[other]}", self._none(v.EC, other)
            if is_common and is_mutual and (found := self._tested("contact", words, label, demand, ~touches, touches)):
                # One axiom serves both sides, and the class with fewer regions is the likelier object.
                if not self._is_told_by(other, label):
                    yield from found
            elif lies_in.sum() >= self.min_support and self._is_rarely_enclosed(label, other):
                words, demand = f"{name} is never enclosed by {self.names[other]}", self._none(v.ENCLOSED_BY, other)
                yield from self._tested("enclosure", words, label, demand, ~lies_in)

    def _is_told_by(self, other: int, label: int) -> bool:
        decided = self.members[other] & (~self.scene.is_cut | self.touches[label])
        is_first = (self.members[other].sum(), other) < (self.members[label].sum(), label)
        return bool(is_first and self._holds(~self.touches[label][decided]))

    def _is_rarely_enclosed(self, label: int, other: int) -> bool:
        """Even among those that touch the other class, or the axiom would only say that they seldom meet."""
        return self._holds(~self.lies_in[other][self.members[label] & self.touches[other] & ~self.scene.is_cut])

    def _required(self, label: int, others: list[int]) -> Iterator[Suggestion]:
        """An enclosure, else single neighbours, else the best choice of two."""
        name = self.names[label]

        def contact(choice: Sequence[int]) -> list[Suggestion]:
            classes = [self.scene.classes[other] for other in choice]
            demand = ("ObjectSomeValuesFrom", v.EC, classes[0] if len(classes) == 1 else ("ObjectUnionOf", *classes))
            words = f"{name} touches {' or '.join(self.names[other] for other in choice)}"
            return self._tested("contact", words, label, demand, np.any([self.touches[o] for o in choice], axis=0))

        found = []
        for other in others:
            demand = ("ObjectSomeValuesFrom", v.ENCLOSED_BY, self.scene.classes[other])
            words = f"{name} is enclosed by {self.names[other]}"
            found += self._tested("enclosure", words, label, demand, self.lies_in[other]) or contact([other])
        met = [other for other in others if self.touches[other][self.members[label]].any()]
        # A choice between all the other classes would say nothing.
        choices = [] if found or len(others) <= 2 else [s for pair in combinations(met, 2) for s in contact(pair)]
        yield from found or sorted(choices, key=lambda suggestion: -suggestion.confidence)[:1]

    def _limits(self, label: int) -> Iterator[Suggestion]:
        scene, member = self.scene, self.members[label]
        has_scale = not np.isnan(scene.column(v.AREA)).any()
        for measurement, (words, sides) in _LIMITS.items():
            values = scene.column(measurement)
            if np.isnan(values).any() or (measurement == v.PIXEL_COUNT and has_scale):
                continue
            for side in sides.split() if (whole := values[member & ~scene.is_cut]).size else ():
                limit = self._limit(whole, side)
                holds = values >= float(limit) if side == "min" else values <= float(limit)
                # A minimum that a single pixel meets forbids nothing.
                if side == "min" and measurement in v.SIZES and not _exceeds_a_pixel(scene, measurement, float(limit)):
                    continue
                datatype = v.XSD + ("integer" if measurement == v.PIXEL_COUNT else "decimal")
                facet = ("DatatypeRestriction", datatype, f"{v.XSD}{side}Inclusive", ("Literal", limit, datatype))
                bound = f"{'at least' if side == 'min' else 'at most'} {limit}{UNITS.get(measurement, '')}"
                kind = "size" if measurement in v.SIZES else "shape"
                shows = ~holds if (kind, side) == ("size", "max") else None
                demand = ("DataAllValuesFrom", measurement, facet)
                yield from self._tested(
                    kind, f"{self.names[label]} has {words} of {bound}", label, demand, holds, shows
                )

    def _limit(self, values: Array, side: str) -> str:
        """Half the exceptions allowed lie beyond it, and it is rounded outwards to one digit: a margin for new maps."""
        tail = (1 - self.min_confidence) / 2
        if side == "min":
            value, rounding = np.quantile(values, tail, method="lower"), ROUND_FLOOR
        else:
            value, rounding = np.quantile(values, 1 - tail, method="higher"), ROUND_CEILING
        return f"{Context(1, rounding).create_decimal(str(value)):f}"

    def _tested(
        self, kind: str, words: str, label: int, demand: Expression, holds: Mask, cut_shows: Mask | None = None
    ) -> list[Suggestion]:
        """The suggestion if it holds often enough. `cut_shows` marks the cut regions that count all the same."""
        can_tell = ~self.scene.is_cut if cut_shows is None else ~self.scene.is_cut | cut_shows
        if not self._holds(seen := holds[self.members[label] & can_tell]):
            return []
        return [Suggestion(kind, words, self.scene.classes[label], demand, len(seen), float(seen.mean()))]

    def _holds(self, seen: Mask) -> bool:
        return bool(len(seen) >= self.min_support and seen.mean() >= self.min_confidence)

    def _none(self, relation: str, label: int) -> Expression:
        return ("ObjectComplementOf", ("ObjectSomeValuesFrom", relation, self.scene.classes[label]))

    def _related(self, source: Array, target: Array, member: Mask) -> Mask:
        return np.bincount(source[member[target]], minlength=len(self.scene)) > 0


def _exceeds_a_pixel(scene: Scene, measurement: str, limit: float) -> bool:
    pixel_area = np.median(scene.column(v.AREA) / scene.values[v.PIXEL_COUNT])
    return bool(limit > {v.AREA: pixel_area, v.WIDTH: np.sqrt(pixel_area), v.PIXEL_COUNT: 1.0}[measurement])
