import numpy as np
import pytest
import torch

from kgseg.learners import hardware
from kgseg.learners.dropout import mc_dropout
from kgseg.learners.registry import find_learner


def untrained(name):
    torch.manual_seed(0)
    return find_learner(name).build(3, 0, 44, pretrained=False), torch.randn(1, 3, 32, 32)


@pytest.mark.parametrize("name", ["deeplabv3", "tiny"])
def test_one_trunk_pass_gives_what_plain_passes_give_for_the_same_masks(name, monkeypatch):
    monkeypatch.setattr(hardware, "half_precision", lambda device: None)
    network, inputs = untrained(name)
    mean, deviation = mc_dropout(network, inputs, passes=6, seed=7)

    network.dropout.train()
    torch.manual_seed(7)
    with torch.no_grad():
        plain = np.stack([network(inputs).softmax(dim=1) for _ in range(6)]).astype(float)
    np.testing.assert_allclose(mean, plain.mean(axis=0), rtol=1e-4)
    np.testing.assert_allclose(deviation, plain.std(axis=0), rtol=1e-3, atol=1e-8)


def test_the_trunk_runs_once_and_nothing_is_left_changed():
    network, inputs = untrained("tiny")
    runs = []
    network.trunk.register_forward_hook(lambda *_: runs.append(1))
    weights, random_state = {k: v.clone() for k, v in network.state_dict().items()}, torch.get_rng_state()
    mc_dropout(network.train(), inputs)
    assert len(runs) == 1
    assert all(torch.equal(value, weights[name]) for name, value in network.state_dict().items())
    assert torch.equal(random_state, torch.get_rng_state())
    assert not network.dropout.training


def test_the_seed_decides_the_masks():
    network, inputs = untrained("tiny")
    first, again, other = (mc_dropout(network, inputs, seed=seed)[1] for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_no_spread_can_be_measured_without_dropout_or_from_one_pass():
    network, inputs = untrained("tiny")
    with pytest.raises(ValueError, match="at least 2"):
        mc_dropout(network, inputs, passes=1)
    network.dropout = torch.nn.Identity()
    with pytest.raises(ValueError, match="no dropout"):
        mc_dropout(network, inputs)
