import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kgseg.learners import ranks
from kgseg.learners.messages import decode, encode
from kgseg.learners.recipe import Budget, Recipe
from kgseg.learners.tiles import Encoding, Scaling, Tile


def test_a_message_comes_back_with_its_types():
    plain = {1: (Path("a b"), "é\n", None), "path": [Budget(steps=3), float("inf"), True]}
    assert decode(encode(plain)) == plain
    for array in (np.arange(6, dtype=np.int8).reshape(2, 3).T, np.zeros((0, 4), bool), np.float32([0.1, np.nan])):
        np.testing.assert_array_equal(decode(encode(array)), array, strict=True)


@pytest.mark.parametrize(("module", "name"), [("fractions", "Fraction"), ("kgseg.learners.ranks", "share")])
def test_a_message_can_build_only_our_dataclasses(module, name):
    with pytest.raises(TypeError, match="none of kgseg's"):
        decode(f'{{"module": "{module}", "class": "{name}", "fields": {{"dict": []}}}}'.encode())


def test_ranks_with_their_own_clocks_crops_and_validation_tiles_train_as_one(tmp_path):
    environments = [os.environ | ranks.environment(rank, 2, tmp_path) | {"CUDA_VISIBLE_DEVICES": ""} for rank in (0, 1)]
    processes = [subprocess.Popen([sys.executable, __file__, tmp_path], env=each) for each in environments]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    first, second = (decode((tmp_path / f"{rank}.json").read_bytes()) for rank in (0, 1))
    for trial in ("timed", "stalled", "resumed"):
        assert first[trial]["fit"] == second[trial]["fit"]
        assert first[trial]["rates"] == second[trial]["rates"]
        np.testing.assert_array_equal(first[trial]["state"], second[trial]["state"])
        assert first[trial]["batch"] != second[trial]["batch"]
    assert first["stalled"]["fit"].stopped_early
    assert first["resumed"]["fit"].steps == 6
    assert len(set(first["resumed"]["rates"])) == 3


def train_as_a_rank(folder):
    import copy

    import torch

    from kgseg.learners.registry import find_learner
    from kgseg.learners.snapshots import Keeper
    from kgseg.learners.training import fit

    labels = np.kron(np.random.default_rng(0).integers(0, 2, (4, 4)), np.ones((8, 8), np.int16))
    tile, snapshots = Tile(labels[None].astype(np.float32), labels=labels), []
    contrary = replace(tile, labels=1 - labels)

    def trial(validation, budget, patience=99, keeper=None):
        rates, batches = [], []

        class Watched(Recipe):
            def rate(self, spent):
                rates.append(super().rate(spent))
                return rates[-1]

        torch.manual_seed(0)
        network = find_learner("tiny").build(1, 0, 2, pretrained=False)
        network.unused = torch.nn.Linear(1, 1)
        network.register_forward_pre_hook(lambda _, inputs: batches.append(float(inputs[0].sum())))
        recipe, encoding = Watched(crop=32, batch=4, patience=patience), Encoding(Scaling([0.5], [0.5]), 0)
        result = fit(network, [tile], validation, encoding, 2, recipe, budget, keeper=keeper)
        state = torch.cat([value.flatten().float() for value in network.state_dict().values()]).numpy()
        return {"fit": result, "rates": rates, "state": state, "batch": batches[0]}

    class Eager(Keeper):
        def offer(self, take):
            snapshots.append(copy.deepcopy(take()))

    found = {
        # The second rank's share of these gets better, and the first one's worse.
        "stalled": trial([contrary, tile, contrary], Budget(steps=40), patience=1),
        "timed": trial([tile], Budget(seconds=0.3 + 60 * ranks.RANK)),
    }
    trial([tile], Budget(steps=6), keeper=Eager(print))
    found["resumed"] = trial([tile], Budget(steps=6), keeper=Keeper(lambda _: None, snapshots[2]))
    (folder / f"{ranks.RANK}.json").write_bytes(encode(found))
    ranks.gathered("done")


if __name__ == "__main__":
    train_as_a_rank(Path(sys.argv[1]))
    ranks.leave()
