"""A project small enough to read: a drawn map, a legend, and rules in Manchester syntax."""

import csv

from affine import Affine
from gis_files import write_bands

from kgseg.bridges.reason import reason_and_compare

VALUES = {"?": 0, ".": 1, "=": 2, "H": 3, "~": 4}
LEGEND = "value,class\n1,oc:VegetationArea\n2,oc:Road\n3,House\n4,oc:WaterArea\n"
HEADER = """Prefix: : <https://example.org/site#>
Prefix: oc: <https://w3id.org/kgseg/ontocity#>
Prefix: geo: <http://www.opengis.net/ont/geosparql#>
Ontology: <https://example.org/site>
Import: <https://w3id.org/kgseg/ontocity>
Class: House SubClassOf: oc:Building
"""
DRY = "Class: House SubClassOf: not (geo:rcc8ec some oc:WaterArea)\n"
DRY_NAME = "House SubClassOf not (rcc8ec some WaterArea)"
ACCESS = 'Class: House SubClassOf: Annotations: rdfs:label "Access", oc:severity "warning" geo:rcc8ec some oc:Road\n'
# Pixels of 2 m. r1 grass, r2 a house on the road, r3 a lake, r4 a house in the lake, r5 the road.
LAKESIDE = """
...........
.HH..~~~~~.
.HH..~~H~~.
.HH..~~~~~.
===========
"""
WEST, NORTH = 500_000, 6_000_000


class Project:
    def __init__(self, folder, rules=DRY, drawing=LAKESIDE):
        self.folder, self.run = folder, folder / "run"
        self.map, self.site, self.legend = folder / "map.tif", folder / "site.owl", folder / "legend.csv"
        self.legend.write_text(LEGEND)
        self.write_rules(rules)
        self.draw(drawing)
        self.command = ("reason", self.map, "-o", self.run, "--ontology", self.site, "--legend", self.legend)

    def write_rules(self, rules):
        self.site.write_text(HEADER + rules, encoding="utf-8")

    def draw(self, drawing, path=None):
        pixels = [[VALUES[cell] for cell in line] for line in drawing.split()]
        write_bands(path or self.map, pixels, transform=Affine(2, 0, WEST, 0, -2, NORTH), nodata=0)

    def reason(self, map_path=None, output=None, **options):
        options = {"ontology": self.site, "legend": self.legend} | options
        return reason_and_compare(map_path or self.map, output or self.run, **options)

    def findings(self):
        with (self.run / "findings.csv").open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream))

    def contents(self):
        return {path: path.read_bytes() for path in self.run.rglob("*") if path.is_file()}
