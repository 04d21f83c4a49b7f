"""One small ABox for a region: the reference meaning of a finding, written out in OWL."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from copy import copy
from functools import cache, cached_property, partial
from hashlib import blake2b

import numpy as np

from kgseg.kg.reasoner.data_ranges import extent
from kgseg.kg.reasoner.findings import Breach
from kgseg.kg.reasoner.formulas import Formula, symbols
from kgseg.kg.reasoner.refinement import Refinement
from kgseg.kg.reasoner.restrictions import Both, Count, Match, Value
from kgseg.kg.reasoner.rules import Purpose, Rule
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Kind
from kgseg.kg.triples import iri_of
from kgseg.ontology import vocabulary as v
from kgseg.ontology.functional import write
from kgseg.ontology.model import Expression
from kgseg.ontology.numbers import DECIMAL, plain
from kgseg.ontology.pellet import RefusalError, pellet
from kgseg.ontology.profile import decidable_axioms
from kgseg.ontology.roles import Role, data_subproperties, role_of

# What a map or a layer can show, as against shadows and whatever else the axioms call for.
MAPPED = v.RUN + "Mapped"
_RULES_OF_A_SMALL_SITE = 20
_CLASS_AXIOMS = ("SubClassOf", "EquivalentClasses", "DisjointClasses", "DisjointUnion")


class TooHardError(Exception):
    """Pellet gave no answer about an ABox in the time allowed."""


def is_consistent(axioms: list[Expression], seconds: float) -> bool:
    try:
        answer = pellet().ask("is_consistent_within", sorted(set(map(write, axioms))), seconds)
    except RefusalError:
        raise TooHardError from None
    if answer is None:
        raise TooHardError
    return bool(answer)


class Neighbourhoods:
    """A rule that some region breaks binds only those marked as bound by it, so that violations do not spread."""

    def __init__(self, refinement: Refinement, breaches: Iterable[Breach]) -> None:
        self._refinement, self._observer = refinement, refinement.observer
        self._theory, self._scene = refinement.theory, refinement.scene
        self._extent, self._is_cut = cache(partial(extent, self._scene)), cache(self._observer.is_cut)
        self._subproperties = cache(partial(data_subproperties, self._theory.ontology))
        self.exempt: dict[int, set[Rule]] = defaultdict(set)
        # As a neighbour, a row is also spared the rules that clash together with those.
        self._implicated: dict[int, set[Rule]] = defaultdict(set)
        for breach in breaches:
            culprits = [rule for rule in (breach.rule, *breach.with_rules) if rule.purpose > Purpose.DEFINITION]
            for row in () if breach.is_imposed else breach.rows.tolist():
                self.exempt[row].add(breach.rule)
                self._implicated[row].update(culprits, [breach.rule])
        self.is_large = sum(not rule.axiom.is_core for rule in self._theory.book.rules) > _RULES_OF_A_SMALL_SITE
        self._all_broken = set().union(*self._implicated.values())
        self._take_up(self._theory.book.rules, self._theory.fillers)

    def about(self, row: int, rules: Collection[Rule]) -> "Neighbourhoods":
        """ABoxes that Pellet can manage. Of a large site, they hold only the rules that the row has tied to these."""
        if not self.is_large:
            return self
        groups = [{c.rule for c in group.clauses} for group in self._theory.groups(int(self._scene.label[row]))]
        tied = {*rules}.union(*(group for group in groups if not group.isdisjoint(rules)))
        part = copy(self)
        part._take_up([rule for rule in self._theory.book.rules if rule in tied], [])
        return part

    def _take_up(self, rules: list[Rule], fillers: list[Formula]) -> None:
        self.rules, self.broken = rules, [rule for rule in rules if rule in self._all_broken]
        # The core's counts matter only where a site uses the same relation, or a region breaks one.
        formulas = [self._theory.formulas[rule] for rule in rules if rule in self.broken or not rule.axiom.is_core]
        stated = set(symbols(*formulas, *fillers))
        self._stated = {s: r for s, r in self._theory.symbols.restrictions.items() if s in stated}
        self._counts = {s: count for s, count in self._stated.items() if isinstance(count, Count)}
        roles = {(v.EC, False), *(r.role for r in self._stated.values() if isinstance(r, Count | Both))}
        # A relation that no map shows is bounded by the wider ones that it does.
        wider = {other for role in roles if not self._observer.is_shown(role) for other in self._wider(role)}
        self._roles = sorted(roles | set(filter(self._observer.is_shown, wider)))

    def neighbours(self, row: int) -> dict[int, list[Role]]:
        found = defaultdict(list)
        for role in self._roles:
            for other in self._observer.relations.related(role, row).tolist():
                found[other].append(role)
        return found

    def trial(self, row: int, spared: set[Rule], alone: bool) -> list[Expression]:
        """The rules and the ABox of a row that is spared some. `alone`, its neighbours are spared the site's."""
        guarded = [rule for rule in self.rules if rule in self.broken or not rule.axiom.is_core]
        return self.terminology(guarded) + self.assertions(
            row, guarded, spared | self.exempt.get(row, set()), alone=alone
        )

    def terminology(self, guarded: list[Rule]) -> list[Expression]:
        return self._background + [self.rule_axiom(rule, rule in guarded) for rule in self.rules]

    def rule_axiom(self, rule: Rule, is_guarded: bool) -> Expression:
        conditions = [binding(rule)] * is_guarded
        if not all(self._theory.applies_to(rule, label) for label in range(len(self._theory.classes))):
            conditions.append(v.REGION)
        sub, sup = self._relativised(rule.sub), self._relativised(rule.sup)
        return ("SubClassOf", ("ObjectIntersectionOf", sub, *conditions) if conditions else sub, sup)

    def assertions(
        self,
        row: int,
        guarded: list[Rule],
        spared: Collection[Rule],
        with_repeats: bool = False,
        alone: bool = False,
    ) -> list[Expression]:
        neighbours = self.neighbours(row) if with_repeats else self._representatives(row)
        axioms: list[Expression] = []
        for member in dict.fromkeys((row, *neighbours)):
            free = spared if member == row else guarded if alone else self._implicated.get(member, ())
            types = [*self._description(member), *(binding(rule) for rule in guarded if rule not in free)]
            if member != row:
                # A neighbour's own relations are not in this ABox, so it brings along what they imply.
                types += self._fillers(member) + ([] if alone else self._demands(member))
            axioms += [("ClassAssertion", concept, iri_of(member)) for concept in types]
            axioms += self._measurements(member, iri_of(member))
        for other, roles in neighbours.items():
            for iri, is_inverse in roles:
                ends = (iri_of(other), iri_of(row)) if is_inverse else (iri_of(row), iri_of(other))
                axioms.append(("ObjectPropertyAssertion", iri, *ends))
        if len(everyone := dict.fromkeys((row, *neighbours))) > 1:
            axioms.append(("DifferentIndividuals", *map(iri_of, everyone)))
        for role in self._roles:
            if self._observer.is_closed(Count(1, role, True, None)) and not self._is_cut(role)[row]:
                listed, others = [n for n, roles in neighbours.items() if role in roles], ("ObjectComplementOf", MAPPED)
            elif guarded and self._observer.is_shown(role):
                listed, others = list(everyone), _joined("ObjectIntersectionOf", list(map(binding, guarded)))
            else:
                continue
            allowed = _joined("ObjectUnionOf", [("ObjectOneOf", *map(iri_of, listed))] * bool(listed) + [others])
            axioms.append(("ClassAssertion", ("ObjectAllValuesFrom", _expression(role), allowed), iri_of(row)))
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

    @property
    def _data_properties(self) -> list[str]:
        used = {r.property for r in self._stated.values() if isinstance(r, Value)}
        names = {name for iri in used for name in self._subproperties(iri)}
        return sorted(names & set(v.MEASUREMENTS))

    def _representatives(self, row: int) -> dict[int, list[Role]]:
        """The neighbours, without those that repeat more often than any rule can count or demand."""
        unsettled = [c.least for s, c in self._counts.items() if self._observer.truth(s)[row] == Truth.OPEN_CLASS]
        limit = sum(unsettled) + max((count.least for count in self._counts.values()), default=1)
        seen: Counter[object] = Counter()
        kept = {}
        for other, roles in self.neighbours(row).items():
            seen[key := (self.profile(other), *roles)] += 1
            if seen[key] <= limit or other == row:
                kept[other] = roles
        return kept

    def profile(self, row: int) -> tuple[object, ...]:
        """What these rules can tell of a row."""
        fillers = (self._observer.fillers[count.filler][row] for count in self._counts.values())
        truths = (self._observer.truth(symbol)[row] for symbol in self._stated)
        return (self._scene.label[row], *fillers, *truths, frozenset(self.exempt.get(row, ())))

    def _description(self, row: int) -> list[Expression]:
        is_shadow = self._scene.kind[row] == Kind.SHADOW
        types = [self._scene.classes[self._scene.label[row]], ("ObjectComplementOf", MAPPED) if is_shadow else MAPPED]
        for symbol, restriction in self._stated.items():
            if isinstance(restriction, Match | Both) and self._observer.truth(symbol)[row] == Truth.TRUE:
                types.append(_marker(restriction))
        return types

    def _fillers(self, row: int) -> list[Expression]:
        """What the row is known to satisfy or not, beyond what its class says."""
        fixed, types = self._theory.fixed[self._scene.label[row]], []
        for count in self._counts.values():
            if (known := self._observer.fillers[count.filler][row]) and not set(symbols(count.filler)) <= fixed.keys():
                filler = self._relativised(count.filler_expression)
                types.append(filler if known > 0 else ("ObjectComplementOf", filler))
        return types

    def _demands(self, row: int) -> list[Expression]:
        counts = [count for symbol, count in self._counts.items() if self._observer.demanding[symbol][row]]
        forbidden = [("ObjectSomeValuesFrom", _expression(count.role), count.filler_expression) for count in counts]
        return [("ObjectComplementOf", self._relativised(concept)) for concept in forbidden]

    def _measurements(self, row: int, individual: str) -> list[Expression]:
        axioms: list[Expression] = []
        for name in self._data_properties:
            least, greatest = (bound[row] for bound in self._extent(name))
            if not np.isnan(least):
                value = ("Literal", plain(least), DECIMAL)
                at_least = ("DatatypeRestriction", DECIMAL, v.XSD + "minInclusive", value)
                bounded = ("ClassAssertion", ("DataSomeValuesFrom", name, at_least), individual)
                axioms.append(bounded if np.isinf(greatest) else ("DataPropertyAssertion", name, individual, value))
        # A flag or a field has whatever datatype the axioms give it, so it is stated by the ranges that it lies in.
        for symbol, field in self._stated.items():
            truth = self._observer.truth(symbol)[row]
            if isinstance(field, Value) and field.property not in v.MEASUREMENTS and truth <= Truth.TRUE:
                axioms.append(_field_assertion(field, truth == Truth.TRUE, individual))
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
            return (head, *parts) if head == "ObjectComplementOf" else _joined(head, parts)
        amount = arguments[:1] if head.endswith("Cardinality") else []
        role, filler = (*arguments[len(amount) :], v.THING)[:2]
        formula = self._theory.symbols.formula(filler)
        is_spatial = any(map(self._observer.is_shown, (role_of(role), *self._wider(role_of(role)))))
        filler = self._relativised(filler)
        if is_spatial and not self._theory.names_shadow(formula):
            if head == "ObjectAllValuesFrom":
                filler = ("ObjectUnionOf", filler, ("ObjectComplementOf", MAPPED))
            else:
                filler = MAPPED if filler == v.THING else ("ObjectIntersectionOf", filler, MAPPED)
        return (head, *amount, role, filler)

    def _wider(self, role: Role) -> list[Role]:
        return [] if role[0] in (v.DC, *v.OVERLAPS) else self._observer.relations.roles.above(role)


def binding(rule: Rule) -> str:
    return f"{v.RUN}BoundByRule_{_digest((rule.name, rule.sub, rule.sup))}"


def _field_assertion(field: Value, holds: bool, individual: str) -> Expression:
    some = ("DataSomeValuesFrom",) if field.least == 1 else ("DataMinCardinality", field.least)
    concept = (*some, field.property, field.range)
    return ("ClassAssertion", concept if holds else ("ObjectComplementOf", concept), individual)


def _marker(restriction: Match | Both) -> str:
    return f"{v.RUN}Matches_{_digest(restriction)}"


def _digest(item: object) -> str:
    return blake2b(repr(item).encode(), digest_size=4).hexdigest()


def _expression(role: Role) -> Expression:
    return ("ObjectInverseOf", role[0]) if role[1] else role[0]


def _joined(head: str, members: list[Expression]) -> Expression:
    return (head, *members) if len(members) > 1 else members[0]
