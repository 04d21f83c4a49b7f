"""Time `predict` beside a plain float32 loop over the same network, from image files to label files.

With no arguments, the default learner is first trained briefly on generated towns.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import rasterio
import torch

from kgseg.bridges.files.maps import read_map
from kgseg.bridges.files.rasters import find_rasters, write_raster
from kgseg.bridges.learning.loop import Settings
from kgseg.bridges.model import load_model
from kgseg.bridges.predict import predict
from kgseg.bridges.towns import generate_town
from kgseg.bridges.train import train
from kgseg.learners.hardware import best_device
from kgseg.learners.metrics import Confusion

SIDE = 256


def plain_loop(model, files, output):
    """Round 1 as one would write it with smp and rasterio. Sides must be multiples of 32."""
    device, scaling = best_device(), model.inputs.scaling
    network = model.networks[0].to(device)
    mean, deviation = (np.float32(values)[:, None, None] for values in (scaling.mean, scaling.deviation))
    values = np.uint8(model.legend.first_values)
    output.mkdir()
    for file in files:
        with rasterio.open(file) as source:
            pixels, place = source.read(), {"crs": source.crs, "transform": source.transform}
        inputs = np.pad((pixels - mean) / deviation, [(0, len(model.inputs.channels)), (0, 0), (0, 0)])
        with torch.inference_mode():
            labels = network(torch.from_numpy(inputs)[None].to(device)).argmax(dim=1).cpu().numpy()
        size = {"count": 1, "height": labels.shape[1], "width": labels.shape[2], "dtype": "uint8"}
        with rasterio.open(output / f"{file.stem}.tif", "w", driver="GTiff", **size, **place) as target:
            target.write(values[labels])


def accuracy(model, maps, masks):
    confusion = Confusion(len(model.legend.classes))
    for mask in masks:
        confusion.add(*(read_map(path, model.legend).labels for path in (mask, maps / f"{mask.stem}.tif")))
    return confusion.accuracy


def trained_on_towns(folder, images, steps):
    for seed, split in enumerate(["train"] * 8 + ["val"] + ["new"] * images):
        town, place = generate_town(SIDE, seed), folder / ("" if split == "new" else "towns") / split
        write_raster(place / "images" / town.grid.name, town.image, town.grid)
        write_raster(place / "masks" / town.grid.name, town.labels, town.grid)
    settings = Settings(rounds=2, steps=steps, pretrained=False)
    train(folder / "towns", folder / "model", ontology="stockholm", settings=settings)
    return folder / "model", folder / "new" / "images"


def compare(model_folder, files, masks, folder, repeats):
    # The plain loop has a model of its own, since `predict` changes the layout of the weights.
    model, untouched = load_model(model_folder), load_model(model_folder)
    first, rounds = replace(model, networks=model.networks[:1]), len(model.networks)
    cases = {
        "Plain float32 loop, round 1": (plain_loop, untouched, 1),
        "`predict`, round 1 alone": (predict, first, 1),
        f"`predict`, {rounds} rounds and the referee between them": (predict, model, rounds),
    }
    outputs, seconds, maps = (folder / f"maps-{number}" for number in count()), {name: [] for name in cases}, {}
    for function, given, _ in cases.values():
        function(given, files[:2], next(outputs))
    for _ in range(repeats):
        for name, (function, given, passes) in cases.items():
            maps[name], started = next(outputs), time.perf_counter()
            function(given, files, maps[name])
            seconds[name].append((time.perf_counter() - started) / passes / len(files))

    print("| Images to label files | ms per image and round | Speed | Accuracy |\n| --- | --- | --- | --- |")
    plain = np.median(next(iter(seconds.values())))
    for name in cases:
        each = np.median(seconds[name])
        print(f"| {name} | {1000 * each:.1f} | {plain / each:.1f} × | {accuracy(model, maps[name], masks):.2%} |")
    print(
        f"\n{len(files)} images, learner `{model.learner}`, on {best_device().type} with {torch.get_num_threads()} "
        f"threads; median of {repeats}. Reading and writing count. Imports, loading the model and starting Java do not."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model folder")
    parser.add_argument("--images", type=Path, help="a folder of images, with masks/ beside it")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="only to see that it works")
    given = parser.parse_args()
    if bool(given.model) != bool(given.images):
        parser.error("--model and --images go together")
    with tempfile.TemporaryDirectory() as folder:
        model, images = given.model, given.images
        if not model:
            model, images = trained_on_towns(Path(folder), *((2, 1) if given.quick else (96, 25)))
        files = find_rasters(images)[: 2 if given.quick else None]
        masks = [mask for mask in find_rasters(images.parent / "masks") if mask.stem in {file.stem for file in files}]
        compare(model, files, masks, Path(folder), 1 if given.quick else given.repeats)


if __name__ == "__main__":
    main()
