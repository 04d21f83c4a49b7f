"""Every command that runs a network: the `tiny` learner, for two short rounds, on generated towns."""

from functools import partial

from pairs import Pair, by_size, of_one_size

import kgseg
from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.towns import generate_town

SITE, TOWN_PIXELS, TILE_PIXELS, STEPS = "stockholm", 256, 128, 10
# The towns in each split.
SMALL, LARGE = 4, 16


def measure(bench):
    output, counts = bench.folder / "output", (SMALL, SMALL + 2 if bench.is_quick else LARGE)
    sized = by_size(*(_pairs(bench.folder / f"towns{count}", count, bench.seed, output) for count in counts), output)
    others = {
        "`doctor`": Pair(("doctor",), kgseg.doctor),
        "`demo`": Pair(("demo", "-o", output), partial(kgseg.demo, output)),
    }
    heading = f"Small is {counts[0]} towns of {TOWN_PIXELS} × {TOWN_PIXELS} pixels in each split; large is {counts[1]}."
    return f"{heading} A round has {STEPS} steps.\n\n{sized}\n\n{of_one_size(others, output)}"


def _pairs(folder, count, seed, output):
    towns, model, protected = folder / "towns", folder / "model", folder / "protected.csv"
    images, new_model, run = towns / "test" / "images", output / "model", output / "run"
    _write_towns(towns, count, seed)
    rows = (f"{file.name},{number % 2}\n" for number, file in enumerate(sorted(images.iterdir())))
    protected.write_text("file,label\n" + "".join(rows))
    settings = kgseg.Settings(learner="tiny", rounds=2, steps=STEPS, pretrained=False)
    options = "--ontology", SITE, "--learner", "tiny", "--rounds", 2, "--steps", STEPS, "--no-pretrained"

    def train_for_the_others():
        kgseg.train(towns, model, ontology=SITE, settings=settings)

    return {
        "`train`": Pair(("train", towns, "-o", new_model, *options), train_for_the_others),
        "`predict`": Pair(("predict", model, images, "-o", output), partial(kgseg.predict, model, images, output)),
        "`evaluate`": Pair(("evaluate", model, towns), partial(kgseg.evaluate, model, towns)),
        "`cne`": Pair(
            ("cne", model, images, "-o", run, "--protected", protected, "--tile", TILE_PIXELS),
            partial(kgseg.cne, model, images, run, kgseg.Question(protected, TILE_PIXELS)),
        ),
    }


def _write_towns(folder, count, seed):
    for number, split in enumerate(("train", "val", "test") * count):
        town = generate_town(TOWN_PIXELS, seed + number)
        write_raster(folder / split / "images" / town.grid.name, town.image, town.grid)
        write_raster(folder / split / "masks" / town.grid.name, town.labels, town.grid)
