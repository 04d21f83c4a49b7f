"""Scenes drawn as text, judged by axioms in Manchester syntax. A pixel is 1 m, and `?` is nodata."""

import numpy as np
from gis_files import UTM

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.grid import Grid
from kgseg.kg.reasoner.judge import Judge
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.vocabulary import OC

SITE = "https://example.org/site#"
LEGEND = {".": OC + "Ground", "H": SITE + "House", "=": OC + "Road", "~": OC + "WaterArea", "p": OC + "PavedArea"}
_HEADER = f"""
Prefix: : <{SITE}>
Prefix: oc: <{OC}>
Prefix: geo: <http://www.opengis.net/ont/geosparql#>
Prefix: owl: <http://www.w3.org/2002/07/owl#>
Prefix: rdfs: <http://www.w3.org/2000/01/rdf-schema#>
Prefix: xsd: <http://www.w3.org/2001/XMLSchema#>
Ontology: <{SITE[:-1]}>
Import: <{OC[:-1]}>
Class: House SubClassOf: oc:Building
"""


def site(folder, axioms):
    path = folder / "site.omn"
    path.write_text(_HEADER + axioms + "\n", encoding="utf-8")
    return load_ontology(path)


def drawn(drawing, certainty=None, heights=None, with_scale=True):
    """The scene, its raster of region ids and its grid. `certainty` gives that of some classes; others have 0.99."""
    labels = np.array([[[*LEGEND].index(c) if c in LEGEND else -1 for c in line] for line in drawing.split()], np.int16)
    place = {"transform": (1, 0, 500_000, 0, -1, 6_000_000), "crs": UTM} if with_scale else {}
    grid, probabilities = Grid("map.tif", *labels.shape, **place), None
    if certainty is not None:
        own = np.array([certainty.get(character, 0.99) for character in LEGEND], np.float32)[labels]
        is_own = np.arange(len(LEGEND))[:, None, None] == labels
        probabilities = np.where(is_own, own, (1 - own) / (len(LEGEND) - 1))
    scene, (region_ids,) = find_regions([LabelMap(grid, labels, probabilities)], list(LEGEND.values()), [heights])
    return scene, region_ids, grid


class Judged:
    def __init__(self, ontology, scene):
        self.verdict = Judge(ontology).judge(scene)
        self.findings = self.verdict.findings
        self.flagged = sorted({finding.region for finding in self.findings})

    def account(self, words):
        (found,) = [
            account for account in self.verdict.accounts if words in account.rule and account.file == "site.omn"
        ]
        return found

    def counts(self, words):
        account = self.account(words)
        return account.checked, account.broken, account.undecided

    def members(self, name):
        return [row + 1 for row in self.verdict.members.get(SITE + name, ())]


def judged(folder, axioms, drawing, **options):
    return Judged(site(folder, axioms), drawn(drawing, **options)[0])
