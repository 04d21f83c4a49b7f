"""A small refereed map for the tests of the graph, shapes, queries and exports."""

from functools import cache
from pathlib import Path

import numpy as np

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.graph import Graph
from kgseg.kg.grid import Grid
from kgseg.kg.verdict import Explanation, Finding, Verdict
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.vocabulary import EC, OC, SHADOW, SUSPECT_REGION

SITE = "https://example.org/site#"
BASELINE = Path(__file__).parents[1] / "benchmarks" / "baseline"
CLASSES = {".": OC + "VegetationArea", "=": OC + "Road", "H": SITE + "House", "~": OC + "WaterArea"}
# Pixels of 2 m. r1 grass, r2 a house of 24 m², r3 water, r4 a house of 4 m² in the water, r5 road, r6 a cut house.
DRAWING = """
............
.HHH..~~~~~.
.HHH..~~H~~.
......~~~~~.
==========HH
"""
SWEREF = {"transform": (2.0, 0.0, 670_000.0, 0.0, -2.0, 6_585_000.0), "crs": "EPSG:3006"}


@cache
def site():
    return load_ontology(BASELINE / "site.ttl")


def drawn(drawing=DRAWING):
    return np.array([[list(CLASSES).index(pixel) for pixel in line] for line in drawing.split()], np.int16)


def village(labels=None, place=SWEREF, copies=1):
    """The graph of a label array, with the classes that the site's subclass axioms give, and one OWL finding."""
    labels = drawn() if labels is None else labels
    maps = [LabelMap(Grid(f"map{number}.tif", *labels.shape, **place), labels) for number in range(copies)]
    scene, region_ids = find_regions(maps, list(CLASSES.values()))
    members = {}
    for index, iri in enumerate(scene.classes):
        for ancestor in _ancestors(iri):
            members[ancestor] = np.union1d(members.get(ancestor, []), np.flatnonzero(scene.label == index)).astype(int)
    verdict = Verdict([], [], members)
    if labels.shape == drawn().shape:
        finding = Finding(4, "owl", "violation", 'No "wet" houses', (3,), 4, "=touches r3\nall round")
        suspects = Explanation(EC, SITE + "House", np.array([3]), (SHADOW,))
        verdict = Verdict([finding], [], members | {SUSPECT_REGION: np.array([2])}, explanations=[suspects])
    provenance = {"inputs": [{"role": "map", "path": "map0.tif", "sha256": "ab"}], "versions": {"kgseg": "0.1.0"}}
    return Graph([m.grid for m in maps], scene, site(), verdict, region_ids.__getitem__, {}, provenance)


def _ancestors(iri):
    parents = [a.expression[2] for a in site().axioms if a.expression[:2] == ("SubClassOf", iri)]
    return {iri}.union(*(_ancestors(parent) for parent in parents if isinstance(parent, str)))
