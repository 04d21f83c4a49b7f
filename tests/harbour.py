"""Drawn maps in the classes of `urban`, with or without a network's doubts."""

import csv

import numpy as np
import rasterio
from affine import Affine
from gis_files import write_bands

SIGNS = ".:-#~AcS"
WEST, NORTH = 500_000, 6_000_000
TRANSFORM = Affine(2, 0, WEST, 0, -2, NORTH)
URBAN = {"ontology": "urban", "legend": "urban"}


def classes_of(drawing):
    """`?` is nodata."""
    return np.array([[SIGNS.find(sign) for sign in line] for line in drawing.split()])


def write_map(path, drawing):
    return write_bands(path, classes_of(drawing) + 1, transform=TRANSFORM, nodata=0)


def write_probabilities(path, drawing, **doubts):
    """A sign of `SIGNS` is all but certain. Any other letter is a keyword that gives its chances by sign."""
    chances = {sign: {sign: 0.993} for sign in SIGNS} | doubts
    planes = [[[chances[cell].get(sign, 0.001) for cell in line] for line in drawing.split()] for sign in SIGNS]
    return write_bands(path, planes / np.sum(planes, axis=0), "float32", transform=TRANSFORM)


def drawing_of(path):
    with rasterio.open(path) as source:
        values = source.read(1, masked=True).filled(0)
    return "\n".join("".join(f"?{SIGNS}"[value] for value in line) for line in values)


def tidy(drawing):
    return "\n".join(drawing.split())


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))
