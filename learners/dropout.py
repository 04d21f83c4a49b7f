"""Monte Carlo dropout: the mean and spread of class probabilities over random dropout masks."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from kgseg.learners.hardware import inferring, place
from kgseg.learners.network import Segmenter, enlarge
from kgseg.learners.recipe import PASSES
from kgseg.learners.tiles import Array, Encoding, Tile
from kgseg.learners.windows import blend_windows


def mc_dropout(network: Segmenter, inputs: Tensor, passes: int = PASSES, seed: int = 0) -> tuple[Tensor, Tensor]:
    """The mean and population standard deviation of a batch's probabilities.

    Only the dropout before the output layer is random; batch normalisation keeps its trained statistics.
    """
    if passes < 2:
        raise ValueError("MC dropout needs at least 2 passes to measure a spread.")
    if not getattr(network.dropout, "p", 0):
        raise ValueError("This learner has no dropout, so its uncertainty cannot be measured. Train with another.")
    network.eval()
    with inferring(inputs.device):
        features = network.trunk(inputs)
    # The spread is small, and 16-bit rounding in the head would add to it.
    features = features.float()
    # Left to itself, `fork_rng` would touch every GPU of the machine.
    device = inputs.device
    with torch.no_grad(), torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        torch.manual_seed(seed)
        network.dropout.train()
        try:
            samples = (enlarge(network.head(network.dropout(features)), inputs).softmax(dim=1) for _ in range(passes))
            return _mean_and_deviation(samples, passes)
        finally:
            network.dropout.eval()


def predict_uncertainty(
    network: Segmenter, tiles: Iterable[Tile], encoding: Encoding, side: int, passes: int = PASSES, seed: int = 0
) -> Iterator[tuple[Array, Array]]:
    """`mc_dropout` for tiles of any size, each as C x H x W. A tile's result does not depend on the other tiles."""

    def moments(batch: Tensor) -> Tensor:
        return torch.cat([torch.cat(mc_dropout(network, one, passes, seed), dim=1) for one in batch.split(1)])

    for both in blend_windows(moments, tiles, encoding, side, place(network)):
        yield both[: len(both) // 2], both[len(both) // 2 :]


def _mean_and_deviation(samples: Iterator[Tensor], count: int) -> tuple[Tensor, Tensor]:
    """Sums are taken about the first sample, so that float32 does not lose a small variance beside a large mean."""
    first = next(samples)
    total, squares = torch.zeros_like(first), torch.zeros_like(first)
    for sample in samples:
        sample -= first
        total += sample
        squares.addcmul_(sample, sample)
    total /= count
    return first + total, (squares / count - total.square()).clamp_(min=0).sqrt_()
