"""Images per second in training, beside a plain float32 smp loop over the same network, on the best device there is."""

import argparse
import time

import numpy as np
import torch
from torch.nn import functional

from kgseg.bridges.towns import generate_town
from kgseg.learners.hardware import best_device
from kgseg.learners.recipe import Budget
from kgseg.learners.registry import find_learner
from kgseg.learners.tiles import Encoding, Scaling, Tile
from kgseg.learners.training import fit

# Steps before the clock starts.
WARM_UP = 2


def plain_loop(network, tiles, encoding, classes, recipe, steps):
    """Random crops and flips, cross-entropy and AdamW."""
    device, random = best_device(), np.random.default_rng(0)
    optimizer = torch.optim.AdamW(network.to(device).train().parameters())
    for _ in range(steps):
        inputs, labels = [], []
        for index in random.integers(len(tiles), size=recipe.batch):
            tile, flip = tiles[index], random.choice([1, -1])
            window = [slice(at, at + recipe.crop) for at in random.integers(np.add(tile.shape, 1 - recipe.crop))]
            inputs.append(encoding.scaling.apply(tile.pixels[:, *window])[..., ::flip])
            labels.append(tile.labels[*window][..., ::flip])
        inputs, labels = (torch.from_numpy(np.stack(batch)).to(device) for batch in (inputs, labels))
        optimizer.zero_grad()
        functional.cross_entropy(network(inputs), labels.long()).backward()
        optimizer.step()


def kgseg_loop(network, tiles, encoding, classes, recipe, steps):
    fit(network, tiles, [], encoding, classes, recipe, Budget(steps))


def images_per_second(loop, learner, tiles, steps):
    """From the start of one forward pass to that of a later one, so that setting up counts for neither loop."""
    classes = max(int(tile.labels.max()) for tile in tiles) + 1
    network, times = learner.build(3, 0, classes, pretrained=False), []

    def note_time(network, inputs):
        if network.training:
            if inputs[0].is_cuda and len(times) in (WARM_UP, WARM_UP + steps):
                torch.cuda.synchronize()
            times.append(time.perf_counter())

    network.register_forward_pre_hook(note_time)
    loop(network, tiles, Encoding(Scaling.learn(tiles), 0), classes, learner.recipe, WARM_UP + steps + 1)
    return steps * learner.recipe.batch / (times[-1] - times[WARM_UP])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=["fast", "resnet18"])
    parser.add_argument("--quick", action="store_true", help="only to see that it works")
    given, device = parser.parse_args(), best_device()
    steps = 1 if given.quick else 12 if device.type == "cpu" else 300
    tiles = [Tile(town.image, labels=town.labels.astype(np.int16)) for town in map(generate_town, [256] * 8, range(8))]
    print(f"| Images per second in training, on {device.type} | Plain float32 loop | kgseg | Speed |")
    print("| --- | --- | --- | --- |")
    for name in given.learners[: 1 if given.quick else None]:
        learner = find_learner(name)
        plain, ours = (images_per_second(loop, learner, tiles, steps) for loop in (plain_loop, kgseg_loop))
        print(f"| `{name}`, {learner.recipe.crop}-pixel crops | {plain:.1f} | {ours:.1f} | {ours / plain:.1f} × |")


if __name__ == "__main__":
    main()
