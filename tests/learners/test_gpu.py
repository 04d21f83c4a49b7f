from dataclasses import replace

import numpy as np
import pytest
import torch

from kgseg.learners.crops import Crops, loader
from kgseg.learners.dropout import mc_dropout
from kgseg.learners.hardware import half_precision, place
from kgseg.learners.recipe import Budget, Recipe
from kgseg.learners.registry import find_learner
from kgseg.learners.tiles import Encoding, Scaling, Tile, most_probable
from kgseg.learners.training import fit
from kgseg.learners.windows import predict_probabilities

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]

ENCODING, RECIPE = Encoding(Scaling([0.5], [0.5]), 1), Recipe(crop=32, batch=4)
LABELS = np.kron(np.random.default_rng(0).integers(0, 2, (8, 8)), np.ones((8, 8), np.int16))
TILE = Tile(LABELS[None].astype(np.float32), labels=LABELS)


def untrained(name="tiny"):
    torch.manual_seed(0)
    return find_learner(name).build(1, 1, 2, pretrained=False)


def test_training_is_in_mixed_precision_with_channels_last_and_learns():
    network, seen = untrained(), set()

    def watch(layer, inputs, features):
        seen.add((features.device.type, features.dtype, features.is_contiguous(memory_format=torch.channels_last)))

    network.trunk.encoder.stages[0][0][0].register_forward_hook(watch)
    assert fit(network, [TILE], [TILE], ENCODING, 2, replace(RECIPE, patience=99), Budget(steps=95)).steps == 95
    assert seen == {("cuda", half_precision(torch.device("cuda")) or torch.float32, True)}
    (probabilities,) = predict_probabilities(network, [TILE], ENCODING, 64)
    assert (most_probable(probabilities) == LABELS).mean() > 0.9


def test_batches_wait_in_pinned_memory():
    inputs, labels = next(iter(loader(Crops([TILE], ENCODING, 2, RECIPE, 0), torch.device("cuda"))))
    assert inputs.is_pinned() and labels.is_pinned()
    assert inputs.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("name", ["fast", "resnet18"])
def test_a_gpu_predicts_what_the_processor_does_in_float32(name):
    network = untrained(name)
    with torch.no_grad():
        expected = network(torch.from_numpy(ENCODING(TILE, (slice(64), slice(64)), (64, 64)))[None]).softmax(dim=1)
    for probabilities in predict_probabilities(network, [TILE] * 600, ENCODING, 64):
        np.testing.assert_allclose(probabilities, expected[0], atol=0.03)


def test_mc_dropout_stays_on_the_device_and_leaves_its_generator_alone():
    network = untrained()
    inputs, state = torch.randn(1, 2, 32, 32, device=place(network)), torch.cuda.get_rng_state()
    (mean, deviation), (_, again) = (mc_dropout(network, inputs, seed=1) for _ in range(2))
    assert mean.is_cuda and deviation.is_cuda and deviation.max() > 0
    torch.testing.assert_close(deviation, again)
    assert torch.equal(state, torch.cuda.get_rng_state())
