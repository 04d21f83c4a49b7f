"""A landscape in which it is known which land covers mark the park, and a model that sees them."""

import numpy as np
import shapely
import torch
from gis_files import METRE, write_bands, write_vectors

from kgseg.bridges.model import Inputs, Model, save_model
from kgseg.bridges.starter import init_naturalness
from kgseg.learners.network import Segmenter
from kgseg.learners.registry import BUILT_IN, Learner
from kgseg.learners.tiles import Scaling
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology

TILE, ROWS, COLUMNS = 16, 16, 24
# The mean number of a tile's 64 cells that each cover has, inside the park and outside. Forest has the rest.
COVERS = {
    "Moors and heathland": (11, 5),
    "Peat bogs": (9, 6),
    "Water bodies": (8, 8),
    "Non-irrigated arable land": (4, 10),
    "Glaciers and perpetual snow": (0.06, 0),
    "Coniferous forest": None,
    "Vineyards": (0, 0),
}
MOORS, BOGS, WATER, ARABLE, GLACIERS, FOREST, VINEYARDS = NAMES = list(COVERS)


def landscape(seed=0):
    """Class indices, with the park in the western half; and whether each tile is in it."""
    random = np.random.default_rng(seed)
    is_inside = np.tile(np.arange(COLUMNS) < COLUMNS // 2, ROWS)
    tiles = []
    for inside in is_inside:
        counts = [random.poisson(means[0 if inside else 1]) if means else 0 for means in COVERS.values()]
        counts[NAMES.index(FOREST)] = 64 - sum(counts)
        tiles.append(np.repeat(np.arange(len(COVERS)), counts).reshape(8, 8).repeat(2, 0).repeat(2, 1))
    return np.reshape(tiles, (ROWS, COLUMNS, TILE, TILE)).swapaxes(1, 2).reshape(ROWS * TILE, -1), is_inside


def image_of(labels):
    """A band for each class."""
    return (labels == np.arange(len(COVERS))[:, None, None]).astype(np.uint8)


def park(west=0, east=COLUMNS // 2 * TILE):
    return shapely.box(*METRE @ (west, ROWS * TILE), *METRE @ (east, 0))


def write_landscape(folder):
    labels, _ = landscape()
    write_bands(folder / "cover.tif", labels + 1)
    write_bands(folder / "image.tif", image_of(labels), photometric="minisblack")
    write_vectors(folder / "park.gpkg", [park()], IUCN_CAT=["II"])
    rows = "".join(f"{value},{name}\n" for value, name in enumerate(NAMES, 1))
    (folder / "legend.csv").write_text("value,class\n" + rows)


def edited(folder, name, old, new):
    """A user's copy of the naturalness files, with a change in one of them."""
    init_naturalness(folder)
    text = (folder / name).read_text(encoding="utf-8")
    assert old in text
    (folder / name).write_text(text.replace(old, new), encoding="utf-8")
    return folder


def seer(dropout):
    """A learner whose weights are set by hand: eight features vote for each class."""

    def network(bands, classes, pretrained):
        trunk, head = torch.nn.Conv2d(bands, 8 * bands, 1, bias=False), torch.nn.Conv2d(8 * bands, classes, 1)
        votes = torch.eye(classes).repeat_interleave(8, 0)[..., None, None]
        trunk.weight.data, head.weight.data = votes, 0.5 * votes.transpose(0, 1)
        head.bias.data.zero_()
        return Segmenter(trunk, torch.nn.Dropout(dropout), head)

    return Learner(network)


LEARNERS = {"seer": seer(0.1), "sure": seer(0)}


def write_model(folder, learner):
    ontology, count = load_ontology("corine"), len(COVERS)
    inputs = Inputs(count, None, "uint8", Scaling([0] * count, [1] * count), [], None, 512)
    network = BUILT_IN[learner].build(count, 0, count, False)
    legend = read_legend(folder / "legend.csv", ontology)
    save_model(Model(learner, inputs, ontology, legend, [network], 0, [], []), folder / learner, {})
    return folder / learner
