"""A map with the baseline's rules: what kgseg, the stock stack and the floor each take for it."""

import csv
import json
import shutil
import sys
from functools import cached_property
from pathlib import Path

from timing import kgseg, timed

BENCHMARKS = Path(__file__).parents[1]
BASELINE = BENCHMARKS / "baseline"
sys.path.append(str(BASELINE))

import scene  # noqa: E402

SIMPLE_QUERY = "SELECT (COUNT(?r) AS ?n) { ?r a oc:Building }"
GEOMETRY_QUERY = "SELECT ?wkt { ?r a oc:Building ; geo:hasGeometry/geo:asWKT ?wkt }"
EDIT = """
:Track rdfs:subClassOf [ a owl:Restriction ; owl:onProperty geo:rcc8ec ; owl:maxQualifiedCardinality {} ;
    owl:onClass oc:Road ] .
"""
STOCK_NAMES = {
    "house by water": "House SubClassOf not (rcc8ec some WaterArea)",
    "house by track": "House SubClassOf not (intersects some RailRoad)",
    "track by water": "Track SubClassOf not (intersects some WaterArea)",
    "house without access": "House SubClassOf rcc8ec some (VegetationArea or Road)",
    "house too small": "HouseSize (hasArea)",
}


class Site:
    """A folder with a map of the values in the baseline's legend, a copy of its ontology, and then a run."""

    def __init__(self, folder, labels):
        folder.mkdir()
        self.folder, self.shape, self._edits = folder, labels.shape, 0
        self.map, self.run = folder / "map.tif", folder / "run"
        self.ontology = shutil.copyfile(BASELINE / "site.ttl", folder / "site.ttl")
        self.legend, self.shapes = BASELINE / "legend.csv", BASELINE / "shapes.ttl"
        self.rules = "--ontology", self.ontology, "--legend", self.legend, "--shapes", self.shapes
        scene.write(self.map, labels)

    @property
    def summary(self):
        return json.loads((self.run / "summary.json").read_bytes())

    @property
    def description(self):
        facts, (height, width) = self.summary, self.shape
        counts = f"{facts['regions']:,} regions, {sum(facts['findings'].values()):,} findings"
        return f"{width:,} × {height:,} pixels, {counts}"

    def flagged(self, count=1):
        """Regions that break an axiom, from all over the map; region 1 if none does."""
        with (self.run / "findings.csv").open(encoding="utf-8", newline="") as stream:
            regions = [row["region"] for row in csv.DictReader(stream) if row["source"] == "owl"] or ["1"]
        return [regions[(2 * part + 1) * len(regions) // (2 * count)] for part in range(count)]

    def first_run(self, *options):
        shutil.rmtree(self.run, ignore_errors=True)
        return self.reason(*options)

    def reason(self, *options):
        return kgseg("reason", self.map, "-o", self.run, *self.rules, *options)

    def edit(self):
        """Save the ontology with an axiom that no earlier run has seen."""
        self._edits += 1
        self.ontology.write_text((BASELINE / "site.ttl").read_text() + EDIT.format(self._edits + 2))

    def after_edit(self):
        self.edit()
        return self.reason()

    def query(self, text):
        return kgseg("query", self.run, text, "--format", "csv")

    def floor(self):
        return timed(sys.executable, BASELINE / "floor.py", self.map, self.folder / "floor.tif")

    def stock_stack(self):
        """Its cost, provided that its counts are those of the run."""
        cost = timed(sys.executable, BASELINE / "stock_stack.py", self.map, self.folder / "stock")
        broken = {rule["rule"]: rule["broken"] for rule in self.summary["rules"]}
        ours, theirs = {name: broken[rule] for name, rule in STOCK_NAMES.items()}, json.loads(cost.printed)["broken"]
        if ours != theirs:
            sys.exit(f"The counts differ on {self.folder.name}: {ours} beside the stock stack's {theirs}")
        return cost


class Bench:
    """What every group is given: the settings, and a scratch folder."""

    def __init__(self, folder, size, seed, repeats, is_quick):
        self.folder, self.size, self.seed, self.repeats, self.is_quick = folder, size, seed, repeats, is_quick

    @cached_property
    def labels(self):
        return scene.labels(self.size, self.seed)

    def part(self, name, share):
        """A site with a corner of the generated map, whose side is this share of the whole."""
        side = round(self.size * share)
        return self.site(name, self.labels[:side, :side])

    def site(self, name, labels):
        return Site(self.folder / name, labels)
