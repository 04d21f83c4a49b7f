"""Each restriction, observed of every row at once as true, false or open. This counts; it concludes nothing."""

from collections.abc import Collection, Iterable

import numpy as np

from kgseg.kg.reasoner.data_ranges import observe_range
from kgseg.kg.reasoner.formulas import Formula, substituted
from kgseg.kg.reasoner.relations import Relations, TooManyPairsError
from kgseg.kg.reasoner.restrictions import Both, Count, Imposed, Match, Value
from kgseg.kg.reasoner.swrl import Bindings, class_atoms, match_body
from kgseg.kg.reasoner.theory import Theory
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Array, Kind, Mask, Scene
from kgseg.kg.unmeasured import not_measured
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Expression
from kgseg.ontology.roles import Role, data_subproperties, inverse, role_of

_GEOMETRIES = {v.THING, v.SF + "Polygon", v.GEO + "Geometry"}


class Observer:
    """Holds what Pellet has said so far of each row's fillers, since observations depend on that."""

    def __init__(self, scene: Scene, theory: Theory) -> None:
        self.scene, self.theory = scene, theory
        self.relations = Relations(theory.ontology, scene)
        # For each filler and row: 1 satisfies it, -1 cannot, 0 open.
        self.fillers = {filler: self._by_class(filler) for filler in theory.fillers}
        # For each count, the rows whose rules forbid it.
        self.demanding = {symbol: np.zeros(len(scene), bool) for symbol in theory.counts}
        self.bindings: dict[Expression, Bindings] = {}
        self.derived: dict[str, Array] = {}
        self._uncertain: dict[str, Mask] = {}
        shown = [v.EC, v.ENCLOSED_BY, v.HAS_CONTACT, v.CONTACT_WITH, v.CAST_BY, *scene.links]
        self._shown = {*shown, *(v.OVERLAPS if (scene.kind == Kind.FEATURE).any() else ())}
        self._truths: dict[str, Array] = {}
        self._asked_by_swrl = {
            theory.symbols.formula(concept) for axiom in theory.book.swrl for concept in class_atoms(axiom.expression)
        }
        self._derive()

    def truth(self, symbol: str) -> Array:
        """A `Truth` for every row."""
        if symbol not in self._truths:
            self._truths[symbol] = self._truth(symbol)
        return self._truths[symbol]

    def refresh(self, fillers: Collection[Formula], demanded: Collection[str]) -> set[str]:
        """Observe again after these fillers and demands grew. Returns the symbols whose truth changed."""
        restrictions = self.theory.symbols.restrictions
        stale = {symbol for symbol, count in self.theory.counts.items() if count.filler in fillers}
        stale |= {symbol for symbol, count in self.theory.imposed.items() if count in demanded}
        if not self._asked_by_swrl.isdisjoint(fillers):
            self._derive()
            affected = (Match, Count, Both, Imposed) if self.derived else (Match,)
            stale |= {symbol for symbol, restriction in restrictions.items() if isinstance(restriction, affected)}
        before = {symbol: self._truths.pop(symbol) for symbol in stale & self._truths.keys()}
        return {symbol for symbol, truth in before.items() if (self.truth(symbol) != truth).any()}

    def imposed_on(self, count_symbol: str, demanding: Mask) -> Mask:
        """The rows that may not satisfy the count's filler, because these rows forbid the count."""
        count = self.theory.counts[count_symbol]
        return self.relations.reaching(inverse(count.role), demanding) & self.candidates(count, -1)

    def is_shown(self, role: Role, _entered: frozenset[Role] = frozenset()) -> bool:
        """Whether the map, a layer or a rule says who is in this relation."""
        roles = self.relations.roles
        if any(name in self._shown or name in self.derived for name, _ in roles.below(role)):
            return True
        chains = () if role in _entered else roles.chains_into(role)
        return any(all(self.is_shown(step, _entered | {role}) for step in steps) for steps in chains)

    def columns(self, data_property: str) -> set[str]:
        """The measurements and fields whose values the property has."""
        return data_subproperties(self.theory.ontology, data_property) & {*self.scene.values, v.REGION_ID}

    def why_unmeasured(self, iris: Iterable[str]) -> str:
        """Why nothing has a value for the first such data property among these terms; empty if there is none."""
        ontology = self.theory.ontology
        lacking = [iri for iri in iris if iri in ontology.terms.get("DataProperty", ()) and not self.columns(iri)]
        return not_measured(min(lacking), ontology) if lacking else ""

    def is_closed(self, count: Count) -> bool:
        """Whether a neighbour that is missing from the scene is missing from the world."""
        has_dc = (v.DC, False) in self.relations.roles.below(count.role)
        return self.is_shown(count.role) and not has_dc and not self.theory.names_shadow(count.filler)

    def is_cut(self, role: Role, _entered: frozenset[Role] = frozenset()) -> Mask:
        """The rows that may have this relation to something that was not seen."""
        roles, unseen = self.relations.roles, self.scene.is_cut.copy()
        if role[0] == v.CONTACT_WITH and not role[1]:
            return np.zeros(len(self.scene), bool)
        for name, _ in roles.below(role):
            unseen |= self._uncertain.get(name, False)
        for steps in () if role in _entered else roles.chains_into(role):
            beyond = np.zeros(len(self.scene), bool)
            for step in reversed(steps):
                beyond = self.is_cut(step, _entered | {role}) | self.relations.reaching(step, beyond)
            unseen |= beyond
        return unseen

    def candidates(self, count: Count, least: int = 1) -> Mask:
        """The rows that satisfy the filler (1) or could (0). Shadows count only where the filler names them."""
        is_counted = self.theory.names_shadow(count.filler) | (self.scene.kind != Kind.SHADOW)
        return np.asarray(is_counted & (self.fillers[count.filler] >= least))

    def _truth(self, symbol: str) -> Array:
        match self.theory.symbols.restrictions[symbol]:
            case Count() as count:
                return self._count(count)
            case Value() as value:
                return self._value(value)
            case Both(role, other):
                truth = np.full(len(self.scene), Truth.FALSE if other is None else Truth.CUT_SEEN_FALSE, np.int8)
                truth[self.shared(role, other)[0]] = Truth.TRUE
                return truth
            case Match(rule, variable) if found := self.bindings.get(rule):
                truth = np.full(len(self.scene), Truth.NOT_MATCHED, np.int8)
                for value in np.unique(found.truth)[::-1]:
                    truth[found.rows[variable][found.truth == value]] = value
                return truth
            case Imposed(name):
                return self.imposed_on(name, self.demanding[name]).astype(np.int8)
        return np.full(len(self.scene), Truth.UNOBSERVABLE, np.int8)

    def shared(self, role: Role, other: Role | None) -> tuple[Array, Array]:
        source, target = self.relations.direct(role)
        in_both = source == target
        if other:
            other_source, other_target = self.relations.direct(other)
            in_both = np.isin(source * len(self.scene) + target, other_source * len(self.scene) + other_target)
        return source[in_both], target[in_both]

    def _count(self, count: Count) -> Array:
        if count.role == (v.GEO + "hasGeometry", False) and count.least == 1 and count.filler_expression in _GEOMETRIES:
            return np.full(len(self.scene), Truth.TRUE, np.int8)
        possible = self.candidates(count, 0)
        truth = np.where(self.is_cut(count.role), Truth.CUT_SEEN_FALSE, Truth.FALSE).astype(np.int8)
        if self.theory.names_shadow(count.filler):
            truth[:] = Truth.UNSEEN_SHADOW
        elif not self.is_closed(count):
            truth[:] = Truth.UNOBSERVABLE if count.role[0] == v.DC else Truth.UNSEEN_RELATION
            # A relation that is not shown can still hold only between those that a wider, shown one relates.
            for wider in self.relations.roles.above(count.role):
                if count.role[0] not in v.OVERLAPS and self.is_closed(Count(1, wider, count.filler, None)):
                    truth[~self._has(count.least, wider, possible) & ~self.is_cut(wider)] = Truth.FALSE
        truth[self._has(count.least, count.role, possible)] = Truth.OPEN_CLASS
        truth[self._has(count.least, count.role, self.candidates(count))] = Truth.TRUE
        return truth

    def tally(self, role: Role, targets: Mask) -> Array:
        """How many of the targets each row has the role to. Along a chain, only whether there is one is known."""
        if self.relations.roles.chains_into(role):
            return self.relations.reaching(role, targets).astype(int)
        source, target = self.relations.direct(role)
        return np.bincount(source[targets[target]], minlength=len(self.scene))

    def _has(self, least: int, role: Role, targets: Mask) -> Mask:
        return self.relations.reaching(role, targets) if least == 1 else self.tally(role, targets) >= least

    def _value(self, value: Value) -> Array:
        ontology, names = self.theory.ontology, sorted(self.columns(value.property))
        truths = [observe_range(self.scene, ontology, name, value.range) for name in names or [value.property]]
        if value.least > 1:
            # Measurements are single-valued, so there are no more values than columns.
            is_too_many = 0 < len(names) < value.least
            return np.full(len(self.scene), Truth.FALSE if is_too_many else Truth.UNOBSERVABLE, np.int8)
        in_any = np.any(np.equal(truths, Truth.TRUE), axis=0)
        return np.where(in_any, Truth.TRUE, np.max(truths, axis=0)).astype(np.int8)

    def _derive(self) -> None:
        """Match the SWRL rules until they add no more pairs to any property."""
        while self.theory.book.swrl:
            before = sum(map(len, self.derived.values()))
            self._match_rules()
            if sum(map(len, self.derived.values())) == before:
                break
            self.relations = Relations(self.theory.ontology, self.scene, self.derived)

    def _match_rules(self) -> None:
        derived: dict[str, list[Array]] = {}
        for rule in (axiom.expression for axiom in self.theory.book.swrl):
            heads = [atom[1:] for atom in rule[2][1:] if atom[0] == "ObjectPropertyAtom"]
            try:
                found = self.bindings[rule] = self._bindings(rule)
            except TooManyPairsError:
                self._uncertain |= {role_of(role)[0]: np.ones(len(self.scene), bool) for role, _, _ in heads}
                continue
            for role, one, other in heads:
                name, is_inverse = role_of(role)
                pairs = np.column_stack([found.rows[one], found.rows[other]])[:, :: -1 if is_inverse else 1]
                derived.setdefault(name, []).append(pairs[found.truth == Truth.TRUE])
                uncertain = self._near_the_unseen(rule)
                uncertain[pairs[found.truth != Truth.TRUE]] = True
                self._uncertain[name] = uncertain | (self._uncertain[name] if len(derived[name]) > 1 else False)
        self.derived = {name: np.unique(np.concatenate(groups), axis=0) for name, groups in derived.items()}

    def _bindings(self, rule: Expression) -> Bindings:
        formula = self.theory.symbols.formula

        def membership(concept: Expression) -> Array:
            return self.fillers[formula(concept)]

        found = match_body(rule, self.scene, self.theory.ontology, self.relations, membership)
        for variable in list(found.rows):
            if not any(self.theory.names_shadow(formula(concept)) for concept in class_atoms(rule, variable)):
                found.keep(self.scene.kind[found.rows[variable]] != Kind.SHADOW)
        return found

    def _near_the_unseen(self, rule: Expression) -> Mask:
        """The rows from which a body could lead off the map, or to a size that is only a lower bound."""
        steps = [role_of(atom[1]) for atom in rule[1][1:] if atom[0] == "ObjectPropertyAtom"]
        measures = any(atom[0] == "DataPropertyAtom" for atom in rule[1][1:])
        near = np.zeros(len(self.scene), bool)
        for role in (*steps, *map(inverse, steps)):
            near |= self.is_cut(role) | (not self.is_shown(role))
        for _ in range(len(steps) - 1 + measures):
            near = np.any([near, *(self.relations.reaching(r, near) for r in (*steps, *map(inverse, steps)))], axis=0)
        return near

    def _by_class(self, filler: Formula) -> Array:
        values = [substituted(filler, fixed) for fixed in self.theory.fixed]
        return np.array([(value is True) - (value is False) for value in values], np.int8)[self.scene.label]
