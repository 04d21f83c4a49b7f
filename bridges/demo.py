"""The whole loop on generated towns, with nothing to download."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.learning.loop import Settings
from kgseg.bridges.predict import predict
from kgseg.bridges.reason import reason
from kgseg.bridges.towns import generate_town
from kgseg.bridges.train import Training, train
from kgseg.bridges.views.picture import draw_run
from kgseg.kg.run import Run
from kgseg.kg.storage.folders import replacing
from kgseg.ontology.legend import read_legend

SITE = "stockholm"
TOWNS = {"train": 24, "val": 4, "test": 4}
TOWN_SIZE, SHOWN_SIZE = 256, 384
# Short on purpose: a few hundred steps solve these towns, and leave the referee nothing to find.
SETTINGS = Settings(learner="tiny", rounds=2, steps=50)


@dataclass(frozen=True)
class Demo:
    training: Training
    run: Run
    picture: Path


def demo(output: Path | str, settings: Settings = SETTINGS, tell: Callable[[str], None] = lambda news: None) -> Demo:
    """Generate towns, train on them, then predict and referee a new one, all within `output`."""
    output, shown = Path(output), generate_town(SHOWN_SIZE, 0)
    tell(f"Generating {sum(TOWNS.values())} towns")
    with replacing(output, "demo", 1) as fresh:
        splits = [split for split, count in TOWNS.items() for _ in range(count)]
        for seed, split in enumerate(splits, 1):
            town = generate_town(TOWN_SIZE, seed)
            write_raster(fresh / "towns" / split / "images" / town.grid.name, town.image, town.grid)
            write_raster(fresh / "towns" / split / "masks" / town.grid.name, town.labels, town.grid)
        write_raster(fresh / "town.tif", shown.image, shown.grid)
        write_raster(fresh / "heights.tif", shown.heights, shown.grid)
    training = train(output / "towns", output / "model", ontology=SITE, settings=settings, tell=tell)

    tell("Predicting and refereeing a new town")
    image, heights = output / "town.tif", output / "heights.tif"
    predict(output / "model", image, output / "prediction", probabilities=True)
    run = reason(output / "prediction/probabilities/town.tif", output / "run", ontology=SITE, image=image, dsm=heights)
    draw_run(run, shown.image, read_legend(SITE, run.ontology), output / "demo.png")
    return Demo(training, run, output / "demo.png")
