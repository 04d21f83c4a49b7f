"""The data sets of the ablation, each with its ontology and the channels that a user of it might name."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kgseg.bridges.learning.datasets import Sample, Source, read_dataset
from kgseg.bridges.towns import generate_town
from kgseg.learners.tiles import Tile
from kgseg.ontology.legend import Legend, read_legend
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.model import Ontology

HERE = Path(__file__).parent
TOWNS = {"train": 48, "val": 16, "test": 32}
DUBAI = {"train": ("Tile 2", "Tile 4", "Tile 7", "Tile 8"), "val": ("Tile 3",), "test": ("Tile 1", "Tile 5")}


@dataclass(frozen=True)
class Corpus:
    splits: dict[str, list[Sample]]
    ontology: Ontology
    legend: Legend
    classes: tuple[str, ...]
    learner: str = "fast"


def dlrsd():
    ontology = load_ontology("urban")
    legend = read_legend("dlrsd", ontology)
    splits = read_dataset(Source(Path(os.environ["KGSEG_DATA"], "dlrsd")), legend, 0.3048).splits
    return Corpus(splits, ontology, legend, ("Vehicle", "SuspectRegion", "rcc8ec some WaterArea"))


def dubai():
    ontology = load_ontology(HERE / "dubai.ttl")
    legend = read_legend(HERE / "dubai.csv", ontology)
    images = read_dataset(Source(Path(os.environ["KGSEG_DATA"], "dubai")), legend).images
    splits = {name: [i for i in images if i.grid.name.startswith(tiles)] for name, tiles in DUBAI.items()}
    return Corpus(splits, ontology, legend, ("Building", "SuspectRegion", "rcc8ec some Road"))


def towns():
    ontology, seeds = load_ontology("stockholm"), iter(range(1, 1000))
    splits = {name: [_town(next(seeds)) for _ in range(count)] for name, count in TOWNS.items()}
    classes = ("Building", "SuspectRegion", "rcc8ec some Road")
    return Corpus(splits, ontology, read_legend("stockholm", ontology), classes, "tiny")


def _town(seed):
    town = generate_town(256, seed)
    return Sample(town.grid, Tile(town.image, labels=town.labels.astype(np.int16) - 1), heights=town.heights)


CORPORA = {"dlrsd": dlrsd, "dubai": dubai, "towns": towns}
