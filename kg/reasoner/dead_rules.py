"""Rules that can never fire with this legend and these inputs, whatever the map shows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from kgseg.kg.reasoner.formulas import Formula, occurrences, substituted, symbols
from kgseg.kg.reasoner.observer import Observer
from kgseg.kg.reasoner.restrictions import Both, Count, Imposed, Match, Value
from kgseg.kg.reasoner.rules import Purpose, Rule
from kgseg.kg.reasoner.swrl import class_atoms
from kgseg.ontology import vocabulary as v
from kgseg.ontology.roles import Role, role_of

_NEVER_OVERLAP = "regions of one map never overlap, so none is {}; use enclosedBy or encloses, or give a --layer"
_NOT_SHOWN = "no map shows {}; use rcc8ec or intersects, or define it by a subproperty, chain or SWRL rule"
_ON_CONTACTS = "only a contact has {0}; write hasContact some ({0} some ...)"
_NOT_ON_CONTACTS = "a contact has no {0}; use hasSharedLength or hasOverlapArea, or contactWith some ({0} some ...)"
_TOUCHING = {(v.EC, False), (v.HAS_CONTACT, False)}
_TO_CONTACTS = {(v.HAS_CONTACT, False), (v.CONTACT_WITH, True)}
_NO_MEMBER = "no region can be a {}; add it to the legend, define it, or give it a --layer"


def why_dead(observer: Observer) -> dict[Rule, str]:
    """Each such rule of the site, with the cause and the fix."""
    reach = _Reach(observer)
    return {
        rule: reach.cause(rule) for rule in observer.theory.book.rules if not (rule.axiom.is_core or reach.fires(rule))
    }


class _Reach:
    """Which truth values each symbol could ever be known to have, for each class. It errs towards "could"."""

    def __init__(self, observer: Observer) -> None:
        self._observer, self._theory = observer, observer.theory
        self._labels = range(len(self._theory.classes))
        self._known: set[tuple[int, str, bool]] = set()
        self._observable: set[tuple[str, bool]] = set()
        self._is_measured_for, self._targets = cache(self._has_values), cache(self._find_targets)
        # A class is concluded from a formula when the rest of that formula can be false.
        waiting = [
            (label, symbol, value, substituted(formula, {symbol: not value}))
            for label in self._labels
            for group in self._theory.groups(label)
            for formula in (*group.taxonomy, *(clause.formula for clause in group.clauses))
            for symbol, value in set(occurrences(formula))
            if symbol in self._theory.symbols.classes
        ]
        self._fillers = {f: [substituted(f, fixed) for fixed in self._theory.fixed] for f in self._theory.fillers}
        size = -1
        while size < len(self._known) + len(self._observable):
            size = len(self._known) + len(self._observable)
            self._observable |= {
                (s, x) for s in self._theory.symbols.restrictions for x in (False, True) if self._shows(s, x)
            }
            waiting = [step for step in waiting if step[:3] not in self._known]
            self._known |= {step[:3] for step in waiting if self._can(step[3], False, step[0])}

    def fires(self, rule: Rule) -> bool:
        """A constraint fires by breaking, and any other rule by classifying a region."""
        is_constraint = rule.purpose == Purpose.CONSTRAINT and rule.sup != v.THING
        formula = self._theory.formulas[rule] if is_constraint else self._theory.symbols.formula(rule.sub)
        labels = [label for label in self._labels if self._theory.applies_to(rule, label)]
        if any(self._can(substituted(formula, self._theory.fixed[i]), not is_constraint, i) for i in labels):
            return True
        scope = self._theory.symbols.formula(rule.scope)
        is_about_someone = any(self._can(substituted(scope, self._theory.fixed[i]), True, i) for i in labels)
        forbidden = {symbol for symbol, positive in occurrences(formula) if not positive} & self._theory.counts.keys()
        return is_about_someone and any(self._sorts_neighbours(self._theory.counts[symbol]) for symbol in forbidden)

    def _sorts_neighbours(self, forbidden: Count) -> bool:
        """Whether forbidding the count can put a neighbour in a class, so that the rule does its work there."""
        found = (occurrence for filler in self._fillers[forbidden.filler] for occurrence in occurrences(filler))
        implies_a_class = any(not positive and symbol in self._theory.symbols.classes for symbol, positive in found)
        return implies_a_class and self._observer.is_shown(forbidden.role)

    def cause(self, rule: Rule) -> str:
        theory, ontology = self._theory, self._theory.ontology
        used = sorted(rule.terms)
        if misspelt := [message for iri, message in ontology.misspellings().items() if iri in used]:
            return misspelt[0]
        for iri in used:
            if iri in ontology.terms.get("ObjectProperty", ()) and not self._observer.is_shown((iri, False)):
                return (_NEVER_OVERLAP if iri in v.OVERLAPS else _NOT_SHOWN).format(ontology.name(iri))
        if reason := self._observer.why_unmeasured(used):
            return reason
        formula = theory.formulas[rule]
        bound = [label for label in self._labels if substituted(formula, theory.fixed[label]) is not True]
        for iri in self._misplaced(formula, [label for label in bound if theory.applies_to(rule, label)]):
            return (_ON_CONTACTS if iri in v.CONTACT_VALUES else _NOT_ON_CONTACTS).format(ontology.name(iri))
        for iri in used:
            if iri in ontology.terms["Class"] and not self._ever(theory.symbols.of(iri), True):
                nearest = ontology.nearest(iri, list(theory.classes))
                hint = f", or did you mean {ontology.prefixed(nearest)}?" if nearest else ""
                return _NO_MEMBER.format(ontology.name(iri)) + hint
        return "it holds for every class of the legend whatever the map shows; check its classes"

    def _can(self, formula: Formula, value: bool, label: int) -> bool:
        if isinstance(formula, bool):
            return formula == value
        if isinstance(formula, str):
            if isinstance(restriction := self._theory.symbols.restrictions.get(formula), Value):
                return self._is_measured_for(restriction.property, label)
            return (formula, value) in self._observable or (label, formula, value) in self._known
        if formula[0] == "not":
            return self._can(formula[1], not value, label)
        answers = (self._can(argument, value, label) for argument in formula[1:])
        return all(answers) if (formula[0] == "and") == value else any(answers)

    def _ever(self, filler: Formula, value: bool, role: Role | None = None) -> bool:
        """Whether anything could be known to satisfy the filler, or not to. With a role, anything that it leads to."""
        left = self._fillers.get(filler) or [substituted(filler, fixed) for fixed in self._theory.fixed]
        return any(self._can(left[label], value, label) for label in (self._targets(role) if role else self._labels))

    def _find_targets(self, role: Role) -> Sequence[int]:
        """The classes that a role can lead to: contacts, the others, or all."""
        observer, roles = self._observer, self._observer.relations.roles
        stated = [r for r in roles.below(role) if r[0] in observer.scene.links or r[0] in observer.derived]
        if not stated or roles.chains_into(role) or observer.derived or roles.reflexive:
            return self._labels
        are_contacts = {narrower in _TO_CONTACTS for narrower in stated}
        return [label for label in self._labels if (self._theory.classes[label] == v.CONTACT) in are_contacts]

    def _has_values(self, data_property: str, label: int) -> bool:
        columns = self._observer.columns(data_property)
        if self._theory.classes[label] == v.CONTACT:
            return not columns.isdisjoint((*v.CONTACT_VALUES, v.IS_CUT))
        return bool(columns.difference(v.CONTACT_VALUES))

    def _misplaced(self, formula: Formula, labels: Sequence[int]) -> Iterator[str]:
        """The data properties that the formula asks of these classes or of their neighbours, which have none."""
        for restriction in map(self._theory.symbols.restrictions.get, symbols(formula)):
            match restriction:
                case Count(role=role, filler=filler):
                    yield from self._misplaced(filler, self._targets(role))
                case Value(property=name) if labels and not any(self._is_measured_for(name, i) for i in labels):
                    yield name

    def _shows(self, symbol: str, value: bool) -> bool:
        observer = self._observer
        match self._theory.symbols.restrictions[symbol]:
            case Count() as count if value:
                is_seen = self._theory.names_shadow(count.filler) or self._ever(count.filler, True, count.role)
                return observer.is_shown(count.role) and is_seen
            case Count() as count:
                wider = () if count.role[0] in v.OVERLAPS else observer.relations.roles.above(count.role)
                is_closed = any(observer.is_closed(replace(count, role=role)) for role in (count.role, *wider))
                is_settled = not symbols(count.filler) or any(
                    self._ever(count.filler, x, count.role) for x in (False, True)
                )
                # Every whole region touches something, but it may have too few of any other kind of neighbour.
                may_lack = count.least > 1 or _TOUCHING.isdisjoint(observer.relations.roles.below(count.role))
                return is_closed and (is_settled or may_lack)
            case Both(role, other):
                return observer.is_shown(role) and observer.is_shown(other or role)
            case Imposed(name):
                return value and observer.is_shown(self._theory.counts[name].role)
            case Match(rule, _):
                atoms = rule[1][1:]
                return (
                    value
                    and all(self._ever(self._theory.symbols.formula(c), True) for c in class_atoms(rule))
                    and all(observer.is_shown(role_of(a[1])) for a in atoms if a[0] == "ObjectPropertyAtom")
                    and all(observer.columns(a[1]) for a in atoms if a[0] == "DataPropertyAtom")
                )
        return False
