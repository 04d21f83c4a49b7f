import numpy as np
import pytest
import torch

from kgseg.learners.dropout import mc_dropout
from kgseg.learners.registry import BUILT_IN, find_learner


@pytest.mark.parametrize("name", [*BUILT_IN, "fpn:tu-resnet18", "unet:mobilenet_v2"])
def test_every_learner_keeps_the_contract(name):
    torch.manual_seed(0)
    network = find_learner(name).build(bands=4, extra_channels=3, classes=5, pretrained=False)
    image, channels = torch.randn(2, 4, 32, 64), torch.randn(2, 3, 32, 64)
    inputs = torch.cat([image, channels], dim=1)

    with torch.no_grad():
        logits = network(inputs)
        assert logits.shape == (2, 5, 32, 64)
        assert torch.equal(logits, network(torch.cat([image, 0 * channels], dim=1))), "extra channels start unused"

    mean, deviation = mc_dropout(network, inputs, passes=3)
    np.testing.assert_allclose(mean.sum(dim=1), 1, atol=1e-5)
    assert deviation.max() > 0

    network.train()(inputs).square().mean().backward()
    first = next(layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d))
    assert first.weight.grad[:, 4:].abs().sum() > 0, "extra channels can be learnt"


@pytest.mark.parametrize("name", ["fsat", "nonsense:tu-resnet18", "fpn:nonsense", "fpn:tu-nonsense"])
def test_an_unknown_learner_is_refused_with_an_example(name):
    with pytest.raises(ValueError, match="as in fpn:tu-resnet34"):
        find_learner(name).build(3, 3, 2, pretrained=False)


def test_another_package_adds_a_learner_by_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "extra_learner.py").write_text(
        "from kgseg.learners.registry import Learner, Recipe, tiny\nLEARNER = Learner(tiny, Recipe(batch=3))\n"
    )
    (metadata := tmp_path / "extra_learner-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: extra-learner\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[kgseg.learners]\nextra = extra_learner:LEARNER\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert find_learner("extra").recipe.batch == 3
