"""One small ABox for a region: the reference meaning of a finding, written out in OWL."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache, cached_property, partial
from hashlib import blake2b

import numpy as np

from kgseg.kg.data_ranges import extent
from kgseg.kg.findings import Breach
from kgseg.kg.formulas import symbols
from kgseg.kg.refinement import Refinement
from kgseg.kg.restrictions import Both, Count, Match, Value
from kgseg.kg.rules import Rule
from kgseg.kg.scene import Kind
from kgseg.kg.truth import Truth
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Expression, signature
from kgseg.ontology.numbers import DECIMAL, plain
from kgseg.ontology.profile import decidable_axioms
from kgseg.ontology.roles import Role, data_subproperties

# What a map or a layer can show, as against shadows and whatever else the axioms call for.
MAPPED = v.RUN + "Mapped"
_LISTED = v.RUN + "Listed"
_CLASS_AXIOMS = ("SubClassOf", "EquivalentClasses", "DisjointClasses", "DisjointUnion")


class Neighbourhoods:
    """A rule that some region breaks binds only those marked as bound by it, so that violations do not spread."""

    def __init__(self, refinement: Refinement, breaches: Iterable[Breach]) -> None:
        self._refinement, self._observer = refinement, refinement.observer
        self._theory, self._scene = refinement.theory, refinement.scene
        self._extent = cache(partial(extent, self._scene))
        self.exempt: dict[int, set[Rule]] = defaultdict(set)
        for breach in breaches:
            for row in () if breach.is_imposed else breach.rows.tolist():
                self.exempt[row].add(breach.rule)
        found = {rule for rules in self.exempt.values() for rule in rules}
        self.broken = [rule for rule in self._theory.book.rules if rule in found]
        restrictions = self._theory.symbols.restrictions
        stated = {
            s
            for rule in self._theory.book.rules
            if not rule.axiom.is_core
            for s in symbols(self._theory.formulas[rule])
        }
        # The core's counts matter only where a site uses the same relation, or a region breaks one.
        stated |= {s for rule in self.broken for s in symbols(self._theory.formulas[rule])}
        stated |= set(symbols(*self._theory.fillers))
        self._stated = {s: restrictions[s] for s in restrictions if s in stated}
        self._roles = sorted({(v.EC, False), *(r.role for r in self._stated.values() if isinstance(r, Count | Both))})

    def neighbours(self, row: int) -> dict[int, list[Role]]:
        found = defaultdict(list)
        for role in self._roles:
            for other in self._observer.relations.related(role, row).tolist():
                found[other].append(role)
        return found

    def profile(self, row: int) -> tuple[object, ...]:
        """All that the rules can tell of a row."""
        return (int(self._scene.label[row]), *(int(self._observer.truth(symbol)[row]) for symbol in self._stated))

    def axioms(self, rows: list[int], spared: Collection[Rule] = (), guard_all: bool = False) -> list[Expression]:
        """The ontology and a separate ABox for each row, which is spared what it breaks and these rules too."""
        guarded = [r for r in self._theory.book.rules if r in self.broken or (guard_all and not r.axiom.is_core)]
        axioms = self.terminology(guarded)
        for row in rows:
            axioms += self.assertions(row, guarded, {*spared, *self.exempt.get(row, ())}, f"_{row + 1}")
        return axioms

    def terminology(self, guarded: list[Rule]) -> list[Expression]:
        return self._background + [self.rule_axiom(rule, rule in guarded) for rule in self._theory.book.rules]

    def rule_axiom(self, rule: Rule, is_guarded: bool) -> Expression:
        conditions = [binding(rule)] * is_guarded
        if not all(self._theory.applies_to(rule, label) for label in range(len(self._theory.classes))):
            conditions.append(v.REGION)
        sub, sup = self._relativised(rule.sub), self._relativised(rule.sup)
        return ("SubClassOf", ("ObjectIntersectionOf", sub, *conditions) if conditions else sub, sup)

    def assertions(
        self, row: int, guarded: list[Rule], spared: Collection[Rule], suffix: str = "", with_repeats: bool = False
    ) -> list[Expression]:
        def name(other: int) -> str:
            return f"{v.RUN}r{other + 1}{suffix}"

        neighbours = self.neighbours(row) if with_repeats else self._representatives(row)
        axioms: list[Expression] = []
        for member in dict.fromkeys((row, *neighbours)):
            free = spared if member == row else self.exempt.get(member, ())
            types = [
                *self._description(member, member == row),
                *(binding(rule) for rule in guarded if rule not in free),
            ]
            axioms += [("ClassAssertion", concept, name(member)) for concept in (_LISTED, *types)]
            axioms += self._measurements(member, name(member))
        for other, roles in neighbours.items():
            for iri, is_inverse in roles:
                ends = (name(other), name(row)) if is_inverse else (name(row), name(other))
                axioms.append(("ObjectPropertyAssertion", iri, *ends))
        if len(everyone := dict.fromkeys((row, *neighbours))) > 1:
            axioms.append(("DifferentIndividuals", *map(name, everyone)))
        for role in self._roles:
            listed = [name(other) for other, roles in neighbours.items() if role in roles]
            allowed = [("ObjectOneOf", *listed)] * bool(listed)
            if self._observer.is_closed(Count(1, role, True, None)) and not self._observer.is_cut(role)[row]:
                closure = _union([*allowed, ("ObjectComplementOf", MAPPED)])
            else:
                unseen = ("ObjectIntersectionOf", v.THING, ("ObjectComplementOf", _LISTED), *map(binding, guarded))
                closure = _union([*allowed, unseen]) if self._observer.is_shown(role) and guarded else v.THING
            if closure != v.THING:
                axioms.append(("ClassAssertion", ("ObjectAllValuesFrom", _expression(role), closure), name(row)))
        return axioms

    @cached_property
    def _background(self) -> list[Expression]:
        book = self._theory.book
        replaced = {rule.axiom.expression for rule in book.rules} | {axiom.expression for axiom, _ in book.undecidable}
        axioms = [
            axiom
            for axiom in decidable_axioms(self._theory.ontology)
            if axiom not in replaced and axiom[0] not in ("DLSafeRule", *_CLASS_AXIOMS)
        ]
        axioms += [("SubClassOf", rule.sub, rule.sup) for rule in book.taxonomy] + self._theory.legend_axioms
        return axioms

    @cached_property
    def _data_properties(self) -> list[str]:
        used = {r.property for r in self._theory.symbols.restrictions.values() if isinstance(r, Value)}
        names = {name for iri in used for name in data_subproperties(self._theory.ontology, iri)}
        return sorted(names & set(v.MEASUREMENTS))

    def _representatives(self, row: int) -> dict[int, list[Role]]:
        """The neighbours, without those that repeat more often than any rule can count or demand."""
        counts = [
            r
            for s, r in self._stated.items()
            if isinstance(r, Count) and self._observer.truth(s)[row] == Truth.OPEN_CLASS
        ]
        limit = sum(count.least for count in counts) + max([1, *(c.least for c in self._theory.counts.values())])
        seen: Counter[object] = Counter()
        kept = {}
        for other, roles in self.neighbours(row).items():
            seen[key := (self.profile(other), *roles)] += 1
            if seen[key] <= limit or other == row:
                kept[other] = roles
        return kept

    def _description(self, row: int, is_focus: bool) -> list[Expression]:
        theory, observer = self._theory, self._observer
        is_shadow = self._scene.kind[row] == Kind.SHADOW
        types = [self._scene.classes[self._scene.label[row]], ("ObjectComplementOf", MAPPED) if is_shadow else MAPPED]
        for symbol, restriction in self._stated.items():
            if (
                isinstance(restriction, Match | Both)
                and observer.truth(symbol)[row] == Truth.TRUE
                and not _is_loop(restriction)
            ):
                types.append(_marker(restriction))
        if is_focus:
            return types
        # A neighbour's own relations are not in this ABox, so it brings along what they imply.
        fixed = theory.fixed[self._scene.label[row]]
        for symbol, count in theory.counts.items():
            if (known := observer.fillers[count.filler][row]) and not set(symbols(count.filler)) <= fixed.keys():
                filler = self._relativised(count.filler_expression)
                types.append(filler if known > 0 else ("ObjectComplementOf", filler))
            if observer.demanding[symbol][row]:
                forbidden = ("ObjectSomeValuesFrom", _expression(count.role), count.filler_expression)
                types.append(("ObjectComplementOf", self._relativised(forbidden)))
        return types

    def _measurements(self, row: int, individual: str) -> list[Expression]:
        axioms: list[Expression] = []
        for name in self._data_properties:
            least, greatest = (bound[row] for bound in self._extent(name))
            if not np.isnan(least):
                value = ("Literal", plain(least), DECIMAL)
                at_least = ("DatatypeRestriction", DECIMAL, v.XSD + "minInclusive", value)
                bounded = ("ClassAssertion", ("DataSomeValuesFrom", name, at_least), individual)
                axioms.append(bounded if np.isinf(greatest) else ("DataPropertyAssertion", name, individual, value))
        # A field has whatever datatype the axioms give it, so it is stated by the ranges that it lies in.
        for symbol, field in self._stated.items():
            if isinstance(field, Value) and field.property not in v.MEASUREMENTS:
                concept = ("DataMinCardinality", field.least, field.property, field.range)
                stated = {Truth.TRUE: concept, Truth.FALSE: ("ObjectComplementOf", concept)}
                if concept := stated.get(self._observer.truth(symbol)[row], ()):
                    axioms.append(("ClassAssertion", concept, individual))
        return axioms

    def _relativised(self, expression: Expression) -> Expression:
        """The expression with its spatial restrictions ranging over what is mapped."""
        if isinstance(expression, Match | Both):
            return _marker(expression)
        if isinstance(expression, str) or expression[0].startswith(("Data", "ObjectOneOf", "ObjectHas")):
            return expression
        head, *arguments = expression
        if not head.endswith(("ValuesFrom", "Cardinality")):
            parts = [self._relativised(argument) for argument in arguments]
            return (head, *parts) if len(parts) > 1 or head == "ObjectComplementOf" else parts[0]
        amount = arguments[:1] if head.endswith("Cardinality") else []
        role, filler = (*arguments[len(amount) :], v.THING)[:2]
        formula = self._theory.symbols.formula(filler)
        role_is_shown = self._observer.is_shown((role, False) if isinstance(role, str) else (role[1], True))
        is_narrower = any(self._observer.is_shown(wider) for wider in self._wider(role))
        filler = self._relativised(filler)
        if (role_is_shown or is_narrower) and not self._theory.names_shadow(formula):
            if head == "ObjectAllValuesFrom":
                filler = ("ObjectUnionOf", filler, ("ObjectComplementOf", MAPPED))
            else:
                filler = MAPPED if filler == v.THING else ("ObjectIntersectionOf", filler, MAPPED)
        return (head, *amount, role, filler)

    def _wider(self, role: Expression) -> list[Role]:
        if signature(role) & {v.DC, *v.OVERLAPS}:
            return []
        return self._observer.relations.roles.above((role, False) if isinstance(role, str) else (role[1], True))


def binding(rule: Rule) -> str:
    return f"{v.RUN}BoundByRule_{_digest((rule.name, rule.sub, rule.sup))}"


def _marker(restriction: Match | Both) -> str:
    return f"{v.RUN}Matches_{_digest(restriction)}"


def _digest(item: object) -> str:
    return blake2b(repr(item).encode(), digest_size=4).hexdigest()


def _is_loop(restriction: Match | Both) -> bool:
    return isinstance(restriction, Both) and restriction.other is None


def _expression(role: Role) -> Expression:
    return ("ObjectInverseOf", role[0]) if role[1] else role[0]


def _union(members: list[Expression]) -> Expression:
    return ("ObjectUnionOf", *members) if len(members) > 1 else members[0]
