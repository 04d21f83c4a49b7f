"""Time MC dropout beside 25 plain forward passes of the same DeepLabV3: 44 classes, 256 x 256 pixels."""

import timeit

import torch

from kgseg.learners.dropout import mc_dropout
from kgseg.learners.registry import find_learner

PASSES = 25


def main():
    network, inputs = find_learner("deeplabv3").build(3, 0, 44, pretrained=False).eval(), torch.randn(1, 3, 256, 256)
    with torch.no_grad():
        network(inputs)
        plain = timeit.timeit(lambda: network(inputs).softmax(dim=1), number=PASSES)
    shared = min(timeit.repeat(lambda: mc_dropout(network, inputs, passes=PASSES), repeat=3, number=1))
    print(f"{PASSES} plain passes: {plain:.2f} s. MC dropout: {shared:.2f} s, {plain / shared:.0f} times as fast.")


if __name__ == "__main__":
    main()
