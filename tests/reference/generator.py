"""Seeded small maps, and site ontologies with axioms of every kind."""

import random
from dataclasses import dataclass, field

import numpy as np

from reference.hermit import functional

SITE = "https://example.org/site#"
OC = "https://w3id.org/kgseg/ontocity#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SWRLB = "http://www.w3.org/2003/11/swrlb#"
THING, NOTHING = "http://www.w3.org/2002/07/owl#Thing", "http://www.w3.org/2002/07/owl#Nothing"
EC = "http://www.opengis.net/ont/geosparql#rcc8ec"
REGION, INTERSECTS, ENCLOSED_BY, ENCLOSES = OC + "Region", OC + "intersects", OC + "enclosedBy", OC + "encloses"
HAS_CONTACT, CONTACT_WITH = OC + "hasContact", OC + "contactWith"

LEGEND = (OC + "Building", OC + "Road", OC + "WaterArea", SITE + "Field", SITE + "Lake")
# Lake is a legend class under another, and Meadow is what a field may turn out to be.
HIERARCHY = [
    ("SubClassOf", SITE + "Field", REGION),
    ("SubClassOf", SITE + "Lake", OC + "WaterArea"),
    ("SubClassOf", SITE + "Meadow", SITE + "Field"),
]
FREE = (SITE + "Free1", SITE + "Free2")
THRESHOLDS = {
    "hasArea": (2.25, 4, 4.5, 9, 20),
    "hasPixelCount": (1, 2, 4, 8),
    "hasPerimeter": (6, 9, 12, 20),
    "hasCompactness": (0.5, 0.7),
    "hasMeanHeight": (1, 2.5, 4),
    "hasSharedLength": (0, 1.5, 3, 5),
}
MEASUREMENTS = tuple(THRESHOLDS)[:-1]
FACETS = ("minInclusive", "minExclusive", "maxInclusive", "maxExclusive")
COMPARISONS = ("greaterThan", "greaterThanOrEqual", "lessThan", "lessThanOrEqual")


def random_map(seed):
    """Labels (-1 is nodata) with rectangles painted over each other, and perhaps heights with gaps."""
    rng = random.Random(f"map {seed}")
    height, width = rng.randint(5, 7), rng.randint(5, 7)
    labels = np.full((height, width), rng.randrange(len(LEGEND)), np.int16)
    for _ in range(rng.randint(4, 8)):
        margin = int(rng.random() < 0.8)
        top, left = rng.randrange(margin, height - margin), rng.randrange(margin, width - margin)
        bottom, right = min(top + rng.randint(1, 3), height - margin), min(left + rng.randint(1, 3), width - margin)
        labels[top:bottom, left:right] = rng.randrange(len(LEGEND))
    if rng.random() < 0.2:
        top, left = rng.randint(1, height - 4), rng.randint(1, width - 4)
        labels[top : top + 3, left : left + 3], labels[top + 1, left + 1] = rng.sample(range(len(LEGEND)), 2)
    if rng.random() < 0.25:
        labels[rng.randrange(height), rng.randrange(width)] = -1
    heights = np.array([[rng.choice((0, 1, 4, 6, np.nan)) for _ in range(width)] for _ in range(height)], np.float32)
    return labels, heights if rng.random() < 0.6 else None


def literal(value, datatype="decimal"):
    return f'"{int(value) if datatype == "integer" else value}"^^<{XSD}{datatype}>'


def variable(name):
    return ("Variable", "urn:swrl#" + name)


@dataclass
class Site:
    """One random ontology. `rules` are the class axioms that a region can break."""

    rng: random.Random
    properties: list = field(default_factory=list)
    definitions: list = field(default_factory=list)
    rules: list = field(default_factory=list)
    swrl: list = field(default_factory=list)
    classes: list = field(default_factory=lambda: [*LEGEND, *LEGEND, SITE + "Meadow", OC + "ManmadeRegion"])
    roles: list = field(default_factory=lambda: [EC, EC, EC, INTERSECTS, ENCLOSED_BY, ENCLOSES])
    uncountable: set = field(default_factory=set)
    inferable: list = field(default_factory=list)

    def text(self):
        declared = [("Class", iri) for iri in {*self.classes, *FREE} if iri.startswith(SITE)]
        declared += [("ObjectProperty", iri) for iri in set(self.roles) if iri.startswith(SITE)]
        axioms = [("Declaration", entity) for entity in sorted(declared)]
        axioms += [*HIERARCHY, *self.properties, *self.definitions, *self.rules, *self.swrl]
        lines = [f"Ontology(<{SITE[:-1]}>", f"Import(<{OC[:-1]}>)", *map(functional, axioms), ")"]
        return "\n".join(lines)

    def add_property(self):
        kind = self.rng.choice(("wider", "narrower", "inverse", "symmetric", "transitive", "chain"))
        role, below = SITE + kind, self.rng.choice((EC, ENCLOSED_BY, ENCLOSES))
        if role in self.roles:
            return
        includes = ("SubObjectPropertyOf", below, role)
        chain = ("ObjectPropertyChain", below, self.rng.choice((EC, ENCLOSED_BY, ENCLOSES)))
        self.properties += {
            "wider": [includes],
            "narrower": [("SubObjectPropertyOf", role, below)],
            "inverse": [("InverseObjectProperties", role, below)],
            "symmetric": [includes, ("SymmetricObjectProperty", role)],
            "transitive": [includes, ("TransitiveObjectProperty", role)],
            "chain": [("SubObjectPropertyOf", chain, role)],
        }[kind]
        self.roles += [role] * 3
        if kind in ("transitive", "chain"):
            self.uncountable.add(role)

    def add_definition(self):
        name = f"{SITE}Defined{len(self.definitions)}"
        genus = self.rng.choice((REGION, REGION, self.named()))
        self.definitions.append(("EquivalentClasses", name, ("ObjectIntersectionOf", genus, self.restriction(1))))
        self.add_inferable(name)

    def add_inferable(self, name):
        self.classes += [name] * 3
        self.inferable.append(name)

    def add_rule(self):
        rng, carrier = self.rng, self.rng.choice((*LEGEND, *self.inferable))
        kind = rng.choices(
            ("plain", "general", "sufficient", "domain", "range", "disjoint", "opposed"), (12, 4, 2, 1, 1, 1, 1)
        )[0]
        own_roles = [role for role in self.roles if role.startswith(SITE)]
        if kind == "plain":
            self.rules.append(("SubClassOf", carrier, self.expression(2)))
        elif kind in ("general", "sufficient"):
            left = ("ObjectIntersectionOf", rng.choice((REGION, carrier)), self.restriction(1))
            self.rules.append(("SubClassOf", left, self.expression(1) if kind == "general" else self.named()))
        elif kind in ("domain", "range"):
            role = rng.choice((ENCLOSED_BY, ENCLOSES, *own_roles))
            self.rules.append(("ObjectProperty" + kind.title(), role, self.expression(0)))
        elif kind == "disjoint":
            self.rules.append(("DisjointClasses", carrier, self.restriction(1)))
        else:
            one, other = rng.sample(LEGEND[:4], 2)
            self.rules.append(("SubClassOf", one, ("ObjectAllValuesFrom", EC, FREE[0])))
            self.rules.append(("SubClassOf", other, ("ObjectAllValuesFrom", EC, ("ObjectComplementOf", FREE[0]))))

    def add_swrl(self):
        rng = self.rng
        x, y, a, b, c = map(variable, "xyabc")
        measurement = rng.choice(MEASUREMENTS)
        threshold = literal(rng.choice(THRESHOLDS[measurement]))
        body = [("ClassAtom", rng.choice((REGION, self.named())), x), ("DataPropertyAtom", OC + measurement, x, a)]
        is_pair = rng.random() < 0.7
        if is_pair:
            body += [("ObjectPropertyAtom", rng.choice((EC, EC, ENCLOSED_BY)), x, y)]
            body += [("ClassAtom", rng.choice((REGION, self.named())), y)]
            if rng.random() < 0.7:
                body.append(("DataPropertyAtom", OC + measurement, y, b))
                threshold = b
        if rng.random() < 0.4:
            operation = rng.choice(("add", "subtract", "multiply"))
            body.append(("BuiltInAtom", SWRLB + operation, c, a, literal(rng.choice((2, 1.5)))))
            a = c
        body.append(("BuiltInAtom", SWRLB + rng.choice(COMPARISONS), a, threshold))
        name = f"{SITE}Derived{len(self.swrl)}"
        head = rng.choice((name, name, name, NOTHING, rng.choice(LEGEND)))
        self.swrl.append(("DLSafeRule", ("Body", *body), ("Head", ("ClassAtom", head, x))))
        if head == name:
            self.add_inferable(name)

    def named(self):
        return self.rng.choice(self.classes)

    def expression(self, depth):
        rng = self.rng
        kind = rng.choices(
            ("named", "restriction", "not", "or", "and"), (2, 6, 2, 1.5, 1) if depth else (6, 0, 2, 2, 0)
        )[0]
        if kind == "named":
            return self.named()
        if kind == "restriction":
            return self.restriction(depth - 1)
        if kind == "not":
            return ("ObjectComplementOf", self.restriction(depth - 1) if depth else self.named())
        operands = [self.expression(depth - 1) if depth else self.named() for _ in range(2)]
        if operands[0] == operands[1]:
            return operands[0]
        return ("ObjectUnionOf" if kind == "or" else "ObjectIntersectionOf", *operands)

    def restriction(self, depth):
        rng = self.rng
        kind = rng.choices(("Some", "All", "count", "data", "contact"), (6, 4, 3, 4, 1))[0]
        if kind == "data":
            return self.data_restriction(rng.choice(MEASUREMENTS))
        filler = self.expression(depth if rng.random() < 0.4 else 0)
        if kind == "contact":
            partner = ("ObjectSomeValuesFrom", CONTACT_WITH, filler)
            contact = ("ObjectIntersectionOf", partner, self.data_restriction("hasSharedLength"))
            return ("ObjectSomeValuesFrom", HAS_CONTACT, contact)
        name = rng.choice(self.roles)
        role = ("ObjectInverseOf", name) if rng.random() < 0.1 else name
        if kind == "count" and name not in self.uncountable:
            bound = rng.choice(("Min", "Max", "Max", "Exact"))
            filler = rng.choice((filler, filler, filler, THING))
            return (f"Object{bound}Cardinality", rng.randint(1 if bound == "Min" else 0, 2), role, filler)
        return ("ObjectAllValuesFrom" if kind == "All" else "ObjectSomeValuesFrom", role, filler)

    def data_restriction(self, measurement):
        rng = self.rng
        if measurement != "hasSharedLength" and rng.random() < 0.1:
            return ("DataHasValue", OC + "isCut", literal(rng.choice(("true", "false")), "boolean"))
        values = [rng.choice(THRESHOLDS[measurement])]
        facets = [rng.choice(FACETS)]
        if rng.random() < 0.2:
            values, facets = (
                sorted(rng.sample(THRESHOLDS[measurement], 2)),
                [rng.choice(FACETS[:2]), rng.choice(FACETS[2:])],
            )
        datatype = rng.choice(("decimal", "double", "integer" if all(v == int(v) for v in values) else "decimal"))
        bounds = [("Facet", XSD + facet, literal(value, datatype)) for facet, value in zip(facets, values, strict=True)]
        data_range = ("DatatypeRestriction", XSD + datatype, *bounds)
        if rng.random() < 0.1:
            data_range = ("DataComplementOf", data_range)
        return (
            rng.choice(("DataSomeValuesFrom", "DataSomeValuesFrom", "DataAllValuesFrom")),
            OC + measurement,
            data_range,
        )


def random_site(seed):
    site = Site(rng := random.Random(f"site {seed}"))
    if rng.random() < 0.35:
        site.classes += FREE * 2
        site.inferable += FREE
    for _ in range(rng.choice((0, 0, 1, 2))):
        site.add_property()
    for _ in range(rng.choice((0, 1, 1, 2, 3))):
        rng.choice((site.add_definition, site.add_definition, site.add_definition, site.add_swrl))()
    for _ in range(rng.randint(1, 4)):
        site.add_rule()
    return site
