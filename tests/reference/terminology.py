"""A site and a map as one TBox for HermiT, from which the ABox of any region can be put together by naming classes.

A rule binds every individual, seen or not, except a region that is `excused` from it.
"""

import re
from itertools import combinations, product

from reference import generator as g
from reference.hermit import Hermit
from reference.relations import relations

TEST = "urn:test:"
_DECIMAL = g.XSD + "decimal"
# As much of OntoCity as the generated axioms can feel.
_CORE = [
    ("SubClassOf", g.OC + "Building", g.OC + "ManmadeRegion"),
    ("SubClassOf", g.OC + "Road", g.OC + "ManmadeRegion"),
    ("SubClassOf", g.OC + "ManmadeRegion", g.REGION),
    ("SubClassOf", g.OC + "WaterArea", g.REGION),
    ("SymmetricObjectProperty", g.EC),
    ("SymmetricObjectProperty", g.INTERSECTS),
    ("SubObjectPropertyOf", g.EC, g.INTERSECTS),
    ("SubObjectPropertyOf", g.ENCLOSED_BY, g.EC),
    ("InverseObjectProperties", g.ENCLOSED_BY, g.ENCLOSES),
    ("FunctionalDataProperty", g.OC + "isCut"),
    ("DataPropertyRange", g.OC + "isCut", g.XSD + "boolean"),
    *(("FunctionalDataProperty", g.OC + name) for name in g.THRESHOLDS),
    *(("DataPropertyRange", g.OC + name, _DECIMAL) for name in g.THRESHOLDS),
    ("DataPropertyRange", g.OC + "hasPixelCount", g.XSD + "integer"),
    ("DisjointClasses", *g.LEGEND[:3]),
]


def individual(region):
    return f"{TEST}r{region}"


def described(region):
    """The class and the measurements of this region."""
    return f"{TEST}Described{region}"


def centred(region):
    """The relations of this region, closed where they were observable."""
    return f"{TEST}Centred{region}"


def excused(rule):
    return f"{TEST}Excused{rule}"


def matched(swrl_rule):
    return f"{TEST}Matched{swrl_rule}"


class Terminology:
    def __init__(self, site, survey, legend_axioms):
        self.survey = survey
        self.pairs, self._closed = relations(site, survey)
        self.axioms = [*_background(site), *legend_axioms]
        self._defined = {definition[1] for definition in site.definitions}
        # For each rule, the class that it is a sufficient condition for, or None.
        self.conclusions = []
        for sub, sup in _inclusions(site):
            self._add_rule(_numeric(sub), _numeric(sup))

        stated = [part for axiom in (*site.definitions, *_stated_rules(site)) for part in _parts(_numeric(axiom))]
        restrictions = [part for part in dict.fromkeys(stated) if _is_restriction(part)]
        about_contacts = [part for part in restrictions if part[1] in (g.CONTACT_WITH, g.OC + "hasSharedLength")]
        spatial = [part for part in restrictions if part[0].startswith("Object")]
        asked = [atom[1] for rule in site.swrl for atom in rule[1][1:] if atom[0] == "ClassAtom"]
        self._claims = {}
        # What a neighbour is known by: the fillers, and in the end also what it demands of those around it.
        self.fillers = self._named([*(part[-1] for part in spatial if part[1] != g.HAS_CONTACT), *asked])
        self.demands = self._named([bound for part in spatial if part not in about_contacts for bound in _bounds(part)])
        used = [part[-2] for part in spatial if part[-2] in self.pairs]
        self.roles = list(dict.fromkeys([g.EC, g.ENCLOSED_BY, g.ENCLOSES, *used, *map(_inverse, used)]))
        self._measured = {part[1] for part in restrictions if part[0].startswith("Data")}
        self._add_regions(with_contacts=bool(about_contacts))

    def related(self, region):
        return sorted({target for role in self.roles for source, target in self.pairs[role] if source == region})

    def _add_rule(self, sub, sup):
        if _is_hierarchy(sub, sup, self._defined):
            self.axioms.append(("SubClassOf", sub, sup))
            return
        classifies = isinstance(sup, str) and sup != g.NOTHING and (not isinstance(sub, str) or sub.startswith(TEST))
        self.axioms.append(("SubClassOf", sub, ("ObjectUnionOf", sup, excused(len(self.conclusions)))))
        self.conclusions.append(sup if classifies else None)

    def claim(self, expression, holds):
        """A class whose members satisfy the expression, or do not. It costs HermiT far less than a definition."""
        return self._claims[expression, holds]

    def _named(self, expressions):
        expressions = [expression for expression in dict.fromkeys(expressions) if expression != g.THING]
        for expression, holds in product(expressions, (True, False)):
            name = self._claims.setdefault((expression, holds), f"{TEST}Claim{len(self._claims)}")
            self.axioms.append(("SubClassOf", name, expression if holds else ("ObjectComplementOf", expression)))
        return expressions

    def _add_regions(self, with_contacts):
        regions = self.survey.regions
        everyone = [individual(index) for index in range(len(regions))]
        self.axioms += [("SubClassOf", excused(rule), _one_of(everyone)) for rule in range(len(self.conclusions))]
        for index, region in enumerate(regions):
            facts = [g.LEGEND[region.label], *self._measurements(region.values, region.bounds)]
            if g.OC + "isCut" in self._measured:
                facts.append(("DataHasValue", g.OC + "isCut", g.literal(str(region.is_cut).lower(), "boolean")))
            self.axioms += [("SubClassOf", described(index), fact) for fact in facts]
            links = [fact for role in self.roles for fact in self._links(index, role)]
            # What the region has not been seen to reach is none of the map's other regions.
            strangers = [individual(other) for other in range(len(regions)) if other not in self.related(index)]
            elsewhere = ("ObjectComplementOf", _one_of(strangers))
            links += [("ObjectAllValuesFrom", role, elsewhere) for role in dict.fromkeys([g.INTERSECTS, *self.roles])]
            links += self._contacts(index) if with_contacts else []
            self.axioms += [("SubClassOf", centred(index), link) for link in links]
        self.axioms += [("Declaration", ("NamedIndividual", name)) for name in everyone]
        self.axioms += [("DifferentIndividuals", *everyone)] * (len(everyone) > 1)

    def _measurements(self, values, bounds):
        facts = [("DataHasValue", g.OC + name, g.literal(value)) for name, value in values.items()]
        for name, bound in bounds.items():
            at_least = ("DatatypeRestriction", _DECIMAL, ("Facet", g.XSD + "minInclusive", g.literal(bound)))
            facts.append(("DataSomeValuesFrom", g.OC + name, at_least))
        return [fact for fact in facts if fact[1] in self._measured]

    def _links(self, region, role):
        others = [individual(target) for source, target in sorted(self.pairs[role]) if source == region]
        links = [("ObjectHasValue", role, other) for other in others]
        return links + [("ObjectAllValuesFrom", role, _one_of(others))] * (region in self._closed[role])

    def _contacts(self, region):
        """A contact is seen whole if either party is. Two contacts are never counted, so they need no names."""
        contacts, regions = [], self.survey.regions
        for other in sorted(target for source, target in self.survey.touching if source == region):
            length = {"hasSharedLength": self.survey.shared_length(region, other)}
            is_cut = regions[region].is_cut and regions[other].is_cut
            contacts.append(name := f"{TEST}Contact{region}_{other}")
            facts = [
                ("ObjectHasValue", g.CONTACT_WITH, individual(other)),
                ("ObjectAllValuesFrom", g.CONTACT_WITH, _one_of([individual(other)])),
                *self._measurements({} if is_cut else length, length if is_cut else {}),
            ]
            self.axioms += [("SubClassOf", name, fact) for fact in facts]
        links = [("ObjectSomeValuesFrom", g.HAS_CONTACT, contact) for contact in contacts]
        closure = ("ObjectAllValuesFrom", g.HAS_CONTACT, ("ObjectUnionOf", g.NOTHING, g.NOTHING, *contacts))
        return links if regions[region].is_cut else [*links, closure]


def read_legend(site):
    """The classes above each class of the legend, and its disjointness axioms. None if one can have no member.

    Classes of the legend are disjoint unless one is known to have both above it.
    """

    def subsumptions(axioms):
        hermit = Hermit([*_background(site), *map(_numeric, axioms), ("Declaration", ("NamedIndividual", TEST))])
        aboxes = {name: hermit.abox(frozenset({(name, TEST, True)})) for name in g.LEGEND}
        return {
            name: {other for other in (*g.LEGEND, *site.inferable) if abox.entails(other, TEST, True)}
            for name, abox in aboxes.items()
            if abox.is_consistent()
        }

    defined = {definition[1] for definition in site.definitions}
    hierarchy = [rule for rule in _stated_rules(site) if _is_hierarchy(*rule[1:], defined)]
    above = subsumptions(hierarchy) | subsumptions(_stated_rules(site))
    pairs = [pair for pair in combinations(g.LEGEND, 2) if not any(line >= {*pair} for line in above.values())]
    axioms = [("DisjointClasses", *pair) for pair in pairs]
    return (above, axioms) if len(subsumptions(hierarchy + axioms)) == len(g.LEGEND) else None


def _background(site):
    return [*_CORE, *g.HIERARCHY, *site.properties, *map(_numeric, site.definitions)]


def _is_hierarchy(sub, sup, defined):
    """Whether a rule only sorts primitive classes. Such a rule is part of what a class means, and has no excuse."""
    parts = list(_parts(("", sub, sup)))
    return not any(_is_restriction(part) or part in defined or str(part).startswith(TEST) for part in parts)


def _inverse(role):
    return ("ObjectInverseOf", role) if isinstance(role, str) else role[1]


def _inclusions(site):
    for axiom in site.rules:
        match axiom:
            case ("SubClassOf", sub, sup):
                yield from ((sub, conjunct) for conjunct in _conjuncts(sup))
            case ("DisjointClasses", one, other):
                yield one, ("ObjectComplementOf", other)
            case (kind, role, sup):
                role = role if kind == "ObjectPropertyDomain" else _inverse(role)
                yield ("ObjectSomeValuesFrom", role, g.THING), sup
    for index, (_, _, (_, (_, head, _))) in enumerate(site.swrl):
        yield matched(index), head


def _stated_rules(site):
    return [("SubClassOf", *inclusion) for inclusion in _inclusions(site)]


def _conjuncts(expression):
    is_conjunction = expression[0] == "ObjectIntersectionOf"
    return [part for each in expression[1:] for part in _conjuncts(each)] if is_conjunction else [expression]


def _bounds(restriction):
    if restriction[0] != "ObjectExactCardinality":
        return [restriction]
    return [(kind, *restriction[1:]) for kind in ("ObjectMinCardinality", "ObjectMaxCardinality")]


def _numeric(expression):
    """A double or an integer on a measurement means a numeric comparison."""
    if isinstance(expression, tuple):
        return tuple(map(_numeric, expression))
    return re.sub(r"#(double|integer)\b", "#decimal", expression) if isinstance(expression, str) else expression


def _parts(expression):
    yield expression
    for argument in expression[1:] if isinstance(expression, tuple) else ():
        yield from _parts(argument)


def _is_restriction(part):
    return isinstance(part, tuple) and part[0].endswith(("ValuesFrom", "Cardinality", "HasValue"))


def _one_of(individuals):
    return ("ObjectOneOf", *individuals) if individuals else g.NOTHING
