"""How well located shadows match the true ones of generated towns, with the sun in 48 directions."""

import numpy as np

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.referee import Referee
from kgseg.bridges.town_plan import Cover
from kgseg.bridges.towns import generate_town
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology

ontology = load_ontology("stockholm")
referee = Referee(ontology, read_legend("stockholm", ontology))
towns = [generate_town(256, 1000 + step, 7.5 * step) for step in range(48)]
true = np.array([town.shadows for town in towns])
labellings = {
    "true labels": lambda town: town.labels,
    "labels 2 pixels off": lambda town: np.roll(town.labels, 2, axis=1),
    "shadows taken for water": lambda town: np.where(town.shadows & (town.heights == 0), Cover.WATER, town.labels),
}

print(f"{'':34}IoU   precision")
for name, labels_of in labellings.items():
    maps = [LabelMap(town.grid, labels_of(town).astype(np.int16) - 1) for town in towns]
    for evidence, dsms in (("", None), (", with DSM", [town.heights for town in towns])):
        review = referee.review(maps, [town.image for town in towns], dsms)
        found = np.array([channels[0] == 1 for channels in review.channels])
        hits = (found & true).sum()
        print(f"{name + evidence:34}{hits / (found | true).sum():.2f}  {hits / found.sum():.2f}")
