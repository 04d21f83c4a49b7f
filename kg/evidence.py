"""What was observed of a region, as the neighbours involved and in words."""

from functools import cache

import numpy as np

from kgseg.kg.data_ranges import column, extent
from kgseg.kg.observer import Observer
from kgseg.kg.relations import TooManyPairsError
from kgseg.kg.restrictions import Both, Count, Imposed, Match, Value
from kgseg.kg.scene import Array, Kind, Scene
from kgseg.kg.truth import Truth
from kgseg.ontology import vocabulary as v
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Ontology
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
        self._class_names = [self._ontology.name(iri) for iri in self._scene.classes]
        self._witnesses, self._render = cache(self._find_witnesses), cache(lambda e: render(e, self._ontology))
        self._partner = partners(self._scene)[1]

    def involved(self, symbol: str, rows: Array) -> list[list[int]]:
        """For each row, the rows that make this restriction true of it."""
        source, target = self._witnesses(symbol)
        starts, stops = np.searchsorted(source, rows).tolist(), np.searchsorted(source, rows, side="right").tolist()
        return [target[start:stop].tolist() for start, stop in zip(starts, stops, strict=True)]

    def phrases(self, symbol: str, rows: Array) -> list[str]:
        """For each row of one type, the observation as the rest of a sentence about it."""
        holds = self._observer.truth(symbol)[rows[0]] == Truth.TRUE
        match self._theory.symbols.restrictions[symbol]:
            case Count(least, role, _, filler) if not holds:
                amount = "no" if least == 1 else f"fewer than {least}"
                return [f"{self._verb(role)} {amount} {self._filler(filler)}"] * len(rows)
            case Count(_, role, _, filler):
                verb, distant = self._verb(role), f"some {self._filler(filler)}"
                return [f"{verb} {self._listed(others) or distant}" for others in self.involved(symbol, rows)]
            case Value(property=name):
                return self._values(name, rows)
            case Both(role, None) if not holds:
                return [f"is not in {self._ontology.name(role[0])} with itself"] * len(rows)
            case Both(role, _):
                return [f"{self._verb(role)} {self._listed(others)}" for others in self.involved(symbol, rows)]
            case Imposed(name) if holds:
                filler = self._render(_opposite(self._theory.counts[name].filler_expression))
                return [f"must be {filler} for {self._listed(others)}" for others in self.involved(symbol, rows)]
        partners = (self._listed(others) for others in self.involved(symbol, rows))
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
        source, target = np.divmod(np.unique(source * len(self._scene) + self._partner[target]), len(self._scene))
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

    def _verb(self, role: Role) -> str:
        name = self._ontology.name(role[0])
        return f"is {name} of" if role[1] else _VERBS.get(role[0], name)

    def _filler(self, filler: object) -> str:
        return (
            "region"
            if filler == v.THING
            else self._render(filler)
            if isinstance(filler, str)
            else f"({self._render(filler)})"
        )

    def _listed(self, rows: list[int]) -> str:
        named = [f"r{row + 1} ({self._class_names[self._scene.label[row]]})" for row in rows[:_NAMED_IN_A_MESSAGE]]
        return ", ".join(named) + (f" and {len(rows) - len(named):,} more" if len(rows) > len(named) else "")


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


def _opposite(expression: object) -> object:
    is_complement = isinstance(expression, tuple) and expression[0] == "ObjectComplementOf"
    return expression[1] if isinstance(expression, tuple) and is_complement else ("ObjectComplementOf", expression)
