import pytest
import torch
from torch import nn

from kgseg.learners.folding import folded
from kgseg.learners.registry import find_learner


def as_if_trained(name):
    """No scale is one and no shift is zero, so that one left out would show."""
    torch.manual_seed(0)
    network = find_learner(name).build(3, 1, 5, pretrained=False)
    for value in network.state_dict().values():
        if value.dim() == 1:
            value.uniform_(0.3, 0.9)
    return network


@pytest.mark.parametrize("name", ["fast", "resnet18", "tiny", "fpn:mobilenet_v2"])
@torch.no_grad()
def test_a_folded_network_computes_the_same_and_leaves_the_original_alone(name):
    network, inputs = as_if_trained(name), torch.randn(2, 4, 64, 32)
    expected, quick = network(inputs), folded(network, None)
    torch.testing.assert_close(quick(inputs), expected, rtol=1e-3, atol=1e-4 * expected.abs().max())
    norms = [sum(isinstance(m, nn.BatchNorm2d | nn.LayerNorm) for m in each.modules()) for each in (quick, network)]
    assert norms[0] < norms[1] / 3
    with torch.autocast("cpu", torch.bfloat16):
        assert (folded(network, torch.bfloat16)(inputs) - expected).norm() < 0.05 * expected.norm()
    assert torch.equal(network(inputs), expected)
