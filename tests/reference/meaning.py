"""Which regions are inconsistent, and what each is a member of, by HermiT on one ABox per region.

The ABox of a region holds it and its neighbours with their classes and measurements, and its own relations closed.

1. Each region is bound by its rules while every other is excused, and brings only the fillers that its own ABox showed
   it to satisfy or not. So a clash is found once, at the region that carries the rule.
2. A region's ABox is asked about without the rules that clash in it, so nothing follows from a clash. Definitions are
   drawn on first, then sufficient conditions, then constraints, and what is known only grows.
3. The others are now excused only from what they break. If more of a region's own rules clash, it is spared those
   too, and all is learnt anew.
4. Last, neighbours also bring what they demand of those around them. A region whose ABox clashes only now is caught
   between rules that are not broken where they are carried.
"""

from dataclasses import dataclass
from itertools import combinations

from reference import swrl
from reference.generator import LEGEND
from reference.hermit import Hermit
from reference.terminology import Terminology, centred, described, excused, individual, matched

DEFINITIONS, SUFFICIENT_CONDITIONS, CONSTRAINTS, DEMANDS = range(4)


@dataclass(frozen=True)
class Answer:
    breaks_a_rule: bool
    is_caught: bool
    classes: frozenset
    # Whether its ABox clashes when nobody is excused: true of a violator's neighbour too.
    is_party_to_a_clash: bool
    # If its rules clash only together with its neighbours': those neighbours, any of whom may carry the clash.
    sharers: tuple = ()
    # What its ABox entails when nobody is excused, if that is consistent.
    strict_classes: frozenset = frozenset()


class Reference:
    def __init__(self, site, survey, legend):
        above, legend_axioms = legend
        self._above = [above.get(LEGEND[region.label], ()) for region in survey.regions]
        self._site, self._terms = site, Terminology(site, survey, legend_axioms)
        self._hermit = Hermit(self._terms.axioms)
        self._regions = range(len(survey.regions))
        self._rules = frozenset(range(len(self._terms.conclusions)))
        self._spared = [set() for _ in self._regions]
        self._stages = [
            [self._stage(c, LEGEND[region.label]) for c in self._terms.conclusions] for region in survey.regions
        ]

    def answers(self):
        self._learn_from_own_rules()
        if self._spare_joint_clashes():
            self._learn_from_own_rules()
        while self._learn(DEMANDS):
            pass
        answers = [self._answer(*each) for each in enumerate(self._aboxes(DEMANDS))]
        self._hermit.close()
        return answers

    def _answer(self, region, abox):
        classes = (name for name in self._site.inferable if abox and abox.entails(name, individual(region), True))
        strict = self._facts(region).union(*(_bound(each, self._rules) for each in self._regions))
        classes, strict = frozenset(classes), self._hermit.abox(strict)
        is_party = not strict.is_consistent()
        names = () if is_party else set(self._site.inferable) - classes
        more = {name for name in names if strict.entails(name, individual(region), True)}
        broken = self._broken(region, CONSTRAINTS)
        sharers = tuple(self._terms.related(region)) if broken and broken == self._spared[region] else ()
        return Answer(bool(broken), not abox, classes, is_party, sharers, classes | more)

    def _stage(self, conclusion, label):
        """A sufficient condition for a class that the region cannot be in is a constraint on it."""
        possible = conclusion and self._hermit.abox(frozenset((c, individual(0), True) for c in (conclusion, label)))
        return SUFFICIENT_CONDITIONS if possible and possible.is_consistent() else CONSTRAINTS

    def _learn_from_own_rules(self):
        self._known = [{} for _ in self._regions]
        for stage in (DEFINITIONS, SUFFICIENT_CONDITIONS, CONSTRAINTS):
            while self._learn(stage):
                pass

    def _spare_joint_clashes(self):
        broken = [self._broken(region, CONSTRAINTS) for region in self._regions]
        joint = [self._broken(region, CONSTRAINTS, self._others_bound(region, broken)) for region in self._regions]
        self._spared = [now - before for now, before in zip(joint, broken, strict=True)]
        return any(self._spared)

    def _learn(self, stage):
        names = dict.fromkeys(self._terms.fillers + self._terms.demands * (stage == DEMANDS))
        news = [
            (known, name, holds)
            for region, (abox, known) in enumerate(zip(self._aboxes(stage), self._known, strict=True))
            for name in names
            for holds in (True, False)
            if abox and name not in known
            if not abox.is_consistent((self._terms.claim(name, not holds), individual(region), True))
        ]
        for known, name, holds in news:
            known[name] = holds
        return bool(news)

    def _aboxes(self, stage):
        """For each region, its ABox without the rules that it breaks; None if that clashes all the same."""
        broken = [self._broken(region, min(stage, CONSTRAINTS)) for region in self._regions]
        for region in self._regions:
            rules = {rule for rule in self._rules if self._stages[region][rule] <= stage} - broken[region]
            facts = self._facts(region, with_demands=stage == DEMANDS) | _bound(region, rules)
            facts |= self._others_bound(region, broken) if stage == DEMANDS else set()
            # A region that breaks no rule is in every class that a reasoner puts above its own, unless seen not to be.
            expected = facts | {(name, individual(region), True) for name in self._above[region]}
            is_sound = stage >= CONSTRAINTS and not broken[region] and self._hermit.abox(expected).is_consistent()
            abox = self._hermit.abox(expected if is_sound else facts)
            yield abox if abox.is_consistent() else None

    def _others_bound(self, region, broken):
        return set().union(*(_bound(other, self._rules - broken[other]) for other in self._regions if other != region))

    def _facts(self, region, with_demands=False):
        terms, me = self._terms, individual(region)
        names = terms.fillers + terms.demands * with_demands
        facts = [(described(region), me, True), (centred(region), me, True)]
        for other in set(terms.related(region)) - {region}:
            claims = [terms.claim(name, holds) for name, holds in self._known[other].items() if name in names]
            facts += [(claim, individual(other), True) for claim in (described(other), *claims)]
        for index, rule in enumerate(self._site.swrl):
            if swrl.matches(rule, region, terms.survey.regions, terms.pairs, lambda r, c: self._known[r].get(c)):
                facts.append((matched(index), me, True))
        return frozenset(facts)

    def _broken(self, region, last_stage, others_bound=frozenset()):
        """The rules that have a part in a minimal clash, given the sound ones of earlier stages."""
        facts = self._facts(region) | others_bound

        def clashes(rules):
            return not self._hermit.abox(facts | _bound(region, rules)).is_consistent()

        kept, broken = set(), set(self._spared[region])
        for stage in () if clashes(kept) else range(last_stage + 1):
            rules = {rule for rule in self._rules if self._stages[region][rule] == stage} - broken
            conflicts = []
            for size in range(1, len(rules) + 1) if clashes(kept | rules) else ():
                for subset in map(set, combinations(rules, size)):
                    if not any(conflict <= subset for conflict in conflicts) and clashes(kept | subset):
                        conflicts.append(subset)
            broken = broken.union(*conflicts)
            kept |= rules - broken
        return broken


def _bound(region, rules):
    return {(excused(rule), individual(region), False) for rule in rules}
