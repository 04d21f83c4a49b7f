import copy
import signal
import sys
import time
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from kgseg.learners import crops
from kgseg.learners.crops import Crops
from kgseg.learners.recipe import Budget, Recipe
from kgseg.learners.registry import find_learner
from kgseg.learners.snapshots import Keeper, Snapshot
from kgseg.learners.tiles import Encoding, Scaling, Tile, most_probable
from kgseg.learners.training import fit
from kgseg.learners.windows import predict_probabilities

ENCODING = Encoding(Scaling([0.5], [0.5]), 1)
RECIPE = Recipe(learning_rate=1e-2, crop=32, batch=4)


def squares(seed):
    labels = np.kron(np.random.default_rng(seed).integers(0, 2, (4, 4)), np.ones((8, 8), np.int16))
    return Tile(labels[None].astype(np.float32), labels=labels)


def trained(training, validation, budget, recipe=RECIPE, seed=0, keeper=None):
    torch.manual_seed(0)
    network = find_learner("tiny").build(1, 1, 2, pretrained=False)
    return network, fit(network, training, validation, ENCODING, 2, recipe, budget, seed, keeper=keeper)


def accuracy(network, tile):
    (probabilities,) = predict_probabilities(network, [tile], ENCODING, 64)
    return (most_probable(probabilities) == tile.labels).mean()


def test_a_network_learns_what_only_the_extra_channel_shows():
    tiles = [replace(tile, pixels=0 * tile.pixels, channels=4 * tile.pixels) for tile in map(squares, range(10))]
    network, result = trained(tiles[2:], tiles[1:2], Budget(steps=60), replace(RECIPE, patience=10))
    assert result.steps == 60
    assert accuracy(network, tiles[0]) > 0.9


def test_a_training_that_is_told_to_end_does_not_report_success(monkeypatch):
    monkeypatch.setattr(Recipe, "rate", lambda recipe, spent: signal.raise_signal(signal.SIGTERM) or 0.01)
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit, match="143"):
        trained([squares(0)], [squares(1)], Budget(steps=9))
    assert signal.getsignal(signal.SIGTERM) == handler


def test_a_seed_repeats_a_run():
    weights = [trained([squares(0)], [squares(1)], Budget(steps=3), seed=seed)[0].head.weight for seed in (1, 1, 2)]
    assert torch.equal(weights[0], weights[1])
    assert not torch.equal(weights[0], weights[2])


def test_a_snapshot_resumes_alike_whatever_order_its_tensors_were_saved_in(monkeypatch):
    taken = []
    monkeypatch.setattr(Keeper, "offer", lambda keeper, take: taken.append(copy.deepcopy(take())))
    trained([squares(0)], [], Budget(steps=4), keeper=Keeper(print))
    as_saved = Snapshot(
        {name: value.contiguous().clone() for name, value in taken[1].tensors.items()}, taken[1].numbers
    )
    direct, reread = (
        trained([squares(0)], [], Budget(steps=4), keeper=Keeper(print, s))[0] for s in (taken[1], as_saved)
    )
    assert torch.equal(direct.head.weight, reread.head.weight)


def test_training_stops_early_when_validation_gets_no_better():
    contrary = replace(squares(0), labels=1 - squares(0).labels)
    _, result = trained([squares(0)], [contrary], Budget(steps=100), replace(RECIPE, patience=2))
    assert result.stopped_early
    assert result.steps < 100


def test_the_clock_ends_training():
    started = time.monotonic()
    _, result = trained([squares(0)], [squares(1)], Budget(seconds=0.5), replace(RECIPE, patience=99))
    assert result.steps >= 1
    assert 0.5 <= time.monotonic() - started < 20


def test_the_learning_rate_follows_whichever_budget_runs_out_first():
    budget = Budget(steps=100, seconds=10)
    assert budget.spent(50, 1) == budget.spent(1, 5) == 0.5
    assert RECIPE.rate(0) < RECIPE.rate(0.04) == pytest.approx(RECIPE.learning_rate)
    assert RECIPE.rate(1) < RECIPE.rate(0.5) / 10


def test_augmented_crops_keep_labels_on_their_pixels_and_find_sparse_labels():
    labels = np.full((20, 500), -1, np.int16)
    labels[3:9, 400:404], labels[9:11, 400:407] = 0, 1
    tile = Tile(np.zeros((1, 20, 500)), labels=labels, channels=labels[None])
    for inputs, cropped in islice(Crops([tile], ENCODING, 2, RECIPE, seed=0), 10):
        assert (cropped >= 0).flatten(1).any(dim=1).all()
        assert torch.equal(inputs[:, 1][cropped >= 0].long(), cropped[cropped >= 0])


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
def test_the_workers_that_feed_a_gpu_cut_different_crops_which_a_seed_repeats(monkeypatch):
    monkeypatch.setattr(crops.os, "sched_getaffinity", lambda _: range(3))
    loader = crops.loader(Crops([squares(0)], ENCODING, 2, RECIPE, seed=0), torch.device("meta"))
    assert loader.num_workers == 2
    first, again = ([inputs for inputs, _ in islice(loader, 4)] for _ in range(2))
    assert all(map(torch.equal, first, again))
    assert len({float(inputs.sum()) for inputs in first}) == 4
    assert first[0].is_contiguous(memory_format=torch.channels_last)
