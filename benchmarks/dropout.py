"""Time MC dropout beside 25 plain forward passes of the same DeepLabV3: 44 classes, 256 x 256 pixels."""

import argparse
import timeit

import torch

from kgseg.learners.dropout import mc_dropout
from kgseg.learners.hardware import best_device
from kgseg.learners.recipe import PASSES
from kgseg.learners.registry import find_learner


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only to see that it works")
    side, device = 32 if parser.parse_args().quick else 256, best_device()
    network = find_learner("deeplabv3").build(3, 0, 44, pretrained=False).to(device)
    inputs = torch.randn(1, 3, side, side, device=device)

    def plain_passes(count):
        # Both sides end on the processor, which makes them wait for a GPU.
        return sum(network(inputs).softmax(dim=1) for _ in range(count)).cpu()

    with torch.no_grad():
        plain_passes(1)
        plain = timeit.timeit(lambda: plain_passes(PASSES), number=1)
    shared = min(timeit.repeat(lambda: mc_dropout(network, inputs)[0].cpu(), repeat=3, number=1))
    print(
        f"DeepLabV3 on {side} × {side} pixels, on {device.type}: {PASSES} plain passes take {plain:.2f} s, "
        f"and MC dropout {shared:.2f} s, which is {plain / shared:.0f} times as fast."
    )


if __name__ == "__main__":
    main()
