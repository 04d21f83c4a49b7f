"""What was observed of a region, as the neighbours involved and in words."""

from functools import cache

import numpy as np

from kgseg.kg.reasoner.data_ranges import column, extent
from kgseg.kg.reasoner.observer import Observer
from kgseg.kg.reasoner.relations import TooManyPairsError
from kgseg.kg.reasoner.restrictions import Both, Count, Imposed, Match, Value
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Array, Kind, Scene
from kgseg.ontology import vocabulary as v
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Expression, Ontology
from kgseg.ontology.roles import Role, data_subproperties, inverse

_VERBS = {v.EC: "touches", v.ENCLOSED_BY: "is enclosed by", v.OC + "encloses": "encloses", v.HAS_CONTACT: "meets"}
UNITS = dict.fromkeys((v.AREA, v.PATCH_AREA, v.OVERLAP_AREA), " m²") | dict.fromkeys(
    (v.PERIMETER, v.WIDTH, v.LENGTH, v.SHARED_LENGTH, v.MEAN_HEIGHT, v.RELATIVE_ELEVATION), " m"
)
_NAMED_IN_A_MESSAGE = 3
# Beyond this many rows, the pairs of a transitive property are not listed just to name witnesses.
_ROWS_FOR_CHAINS = 2000


class Evidence:
    def __init__(self, observer: Observer) -> None:
        self._observer, self._scene, self._theory = observer, observer.scene, observer.theory
        self._ontology = self._theory.ontology
        names = np.array([self._ontology.name(iri) for iri in self._scene.classes], object)
        self._class_names: list[str] = names[self._scene.label].tolist()
        self._verb = cache(self._find_verb)
        self._witnesses, self._render = cache(self._find_witnesses), cache(lambda e: render(e, self._ontology))
        self._partner = partners(self._scene)[1]

    def involved(self, symbol: str, rows: Array) -> list[list[int]]:
        """For each row, the rows that make this restriction true of it."""
        source, target = self._witnesses(symbol)
        starts, stops = np.searchsorted(source, rows).tolist(), np.searchsorted(source, rows, side="right").tolist()
        return [target[start:stop].tolist() for start, stop in zip(starts, stops, strict=True)]

    def phrases(self, symbol: str, rows: Array, involved: list[list[int]] | None = None) -> list[str]:
        """For each row of one type, the observation as the rest of a sentence about it."""
        involved = involved or self.involved(symbol, rows)
        holds = self._observer.truth(symbol)[rows[0]] == Truth.TRUE
        match self._theory.symbols.restrictions[symbol]:
            case Count(least, role, _, filler) if not holds:
                verb = self._verb(role, only_regions=not (self._scene.kind == Kind.FEATURE).any())
                return [f"{verb} {self._too_few(least, filler)}"] * len(rows)
            case Count(_, role, _, filler):
                distant = f"{self._verb(role)} something that is {self._render(filler)}"
                return [self._meeting(role, others) if others else distant for others in involved]
            case Value(property=name):
                return self._values(name, rows)
            case Both(role, None) if not holds:
                return [f"is not in {self._ontology.name(role[0])} with itself"] * len(rows)
            case Both(role, _):
                return [self._meeting(role, others) for others in involved]
            case Imposed(name) if holds:
                filler = self._render(_opposite(self._theory.counts[name].filler_expression))
                return [f"must be {filler} for {self._listed(others)}" for others in involved]
        partners = map(self._listed, involved)
        return [
            f"matches the rule's body with {listed}" if listed else "matches the rule's body" for listed in partners
        ]

    def _find_witnesses(self, symbol: str) -> tuple[Array, Array]:
        observer = self._observer
        source = target = np.empty(0, np.int64)
        match self._theory.symbols.restrictions[symbol]:
            case Count() as count:
                source, target = self._pairs(count.role)
                chosen = observer.candidates(count)[target] & (observer.truth(symbol)[source] == Truth.TRUE)
                source, target = source[chosen], target[chosen]
            case Imposed(name):
                source, target = self._pairs(inverse(self._theory.counts[name].role))
                source, target = source[observer.demanding[name][target]], target[observer.demanding[name][target]]
            case Both(role, other):
                source, target = observer.shared(role, other)
            case Match(rule, variable) if found := observer.bindings.get(rule):
                columns = np.array(list(found.rows.values()))[:, found.truth == Truth.TRUE]
                source, target = np.tile(found.rows[variable][found.truth == Truth.TRUE], len(columns)), columns.ravel()
        source, target = observer.relations.distinct([(source, self._partner[target])])
        return source[source != target], target[source != target]

    def _pairs(self, role: Role) -> tuple[Array, Array]:
        relations = self._observer.relations
        recurs = any(relations.roles.chains_into(step) for steps in relations.roles.chains_into(role) for step in steps)
        try:
            return relations.direct(role) if recurs and len(self._scene) > _ROWS_FOR_CHAINS else relations.pairs(role)
        except TooManyPairsError:
            return relations.direct(role)

    def _values(self, name: str, rows: Array) -> list[str]:
        name = min(data_subproperties(self._ontology, name) & self._scene.values.keys(), default=name)
        values, label = column(self._scene, name)[rows], self._ontology.name(name)
        if values.dtype.kind != "f":
            return [f"{label} {value if isinstance(value, str) else str(value).lower()}" for value in values.tolist()]
        bounds = np.where(np.isinf(extent(self._scene, name)[1][rows]), "at least ", "")
        return [f"{label} {bound}{figure(x)}{UNITS.get(name, '')}" for bound, x in zip(bounds, values, strict=True)]

    def _find_verb(self, role: Role, only_regions: bool = False) -> str:
        roles = self._observer.relations.roles
        if only_regions and role[0] == v.INTERSECTS:
            return _VERBS[v.EC]
        if not role[1]:
            return _VERBS.get(role[0]) or self._ontology.name(role[0])
        synonyms = [other for other in roles.above(role) if not other[1] and other in roles.below(role)]
        return self._verb(synonyms[0]) if synonyms else f"is {self._ontology.name(role[0])} of"

    def _meeting(self, role: Role, others: list[int]) -> str:
        return f"{self._verb(role, max(others, default=0) < self._scene.region_count)} {self._listed(others)}"

    def _too_few(self, least: int, filler: Expression) -> str:
        if filler == v.THING:
            return "no region" if least == 1 else f"fewer than {least} regions"
        names = filler[1:] if filler[0] == "ObjectUnionOf" else [filler]
        if all(isinstance(name, str) for name in names):
            return f"{'no' if least == 1 else f'fewer than {least}'} {self._render(filler)}"
        return f"{'nothing that is' if least == 1 else f'fewer than {least} that are'} {self._render(filler)}"

    def _listed(self, rows: list[int]) -> str:
        named = ", ".join([f"r{row + 1} ({self._class_names[row]})" for row in rows[:_NAMED_IN_A_MESSAGE]])
        return named if len(rows) <= _NAMED_IN_A_MESSAGE else f"{named} and {len(rows) - _NAMED_IN_A_MESSAGE:,} more"


def partners(scene: Scene) -> tuple[Array, Array]:
    """Two rows for each row: itself twice, or for a contact its owner and the other party."""
    owner, partner = np.arange(len(scene)), np.arange(len(scene))
    if (scene.kind == Kind.CONTACT).any():
        owner[scene.links[v.HAS_CONTACT].target] = scene.links[v.HAS_CONTACT].source
        partner[scene.links[v.CONTACT_WITH].source] = scene.links[v.CONTACT_WITH].target
    return owner, partner


def figure(value: float) -> str:
    """
    >>> figure(91200.0), figure(0.256)
    ('91,200', '0.256')
    """
    return f"{value:,.4f}".rstrip("0").rstrip(".")


def summary_of(scene: Scene, ontology: Ontology, row: int) -> str:
    """Such as `Building, 38 m², certainty 0.55`."""
    area, pixels, certainty = (scene.column(name)[row] for name in (v.AREA, v.PIXEL_COUNT, v.CERTAINTY))
    words = [ontology.name(scene.classes[scene.label[row]])]
    if not np.isnan(area):
        words.append(f"{figure(round(area, 0 if area >= 100 else 2))} m²")
    elif not np.isnan(pixels):
        words.append(f"{pixels:,.0f} pixel{'s' * int(pixels != 1)}")
    return ", ".join(words if np.isnan(certainty) else [*words, f"certainty {certainty:.2f}"])


def _opposite(expression: Expression) -> Expression:
    return expression[1] if expression[0] == "ObjectComplementOf" else ("ObjectComplementOf", expression)
