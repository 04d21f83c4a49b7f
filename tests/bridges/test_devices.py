import json
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import psutil
import pytest
import torch

from kgseg.bridges.evaluate import evaluate
from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.learning.datasets import Source, read_dataset
from kgseg.bridges.learning.launcher import DeviceError
from kgseg.bridges.learning.loop import Settings
from kgseg.bridges.learning.rounds import Rounds
from kgseg.bridges.model import load_model
from kgseg.bridges.towns import generate_town
from kgseg.bridges.train import train
from kgseg.ontology.errors import InputError

pytestmark = pytest.mark.skipif(os.cpu_count() < 2, reason="two devices need two cores")

SITE = {"ontology": "stockholm", "legend": "stockholm"}
SETTINGS = Settings(learner="tiny", rounds=2, steps=8)


@pytest.fixture(autouse=True)
def without_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    """Shares that are uneven, and for the test split, empty."""
    folder = tmp_path_factory.mktemp("towns")
    for seed, split in enumerate(["train"] * 5 + ["val"] * 3 + ["test"]):
        town = generate_town(64, seed)
        write_raster(folder / split / "images" / f"{seed}.tif", town.image, town.grid)
        write_raster(folder / split / "masks" / f"{seed}.tif", town.labels, town.grid)
    return folder


def rank_processes():
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return sorted((c for c in children if "KGSEG_RANK" in c.environ()), key=lambda c: c.environ()["KGSEG_RANK"])


def have_ended(processes):
    _, alive = psutil.wait_procs(processes, timeout=10)
    return all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_killed_rank_ends_all_and_the_same_command_finishes_the_training(towns, tmp_path, kgseg):
    started, addresses = [], set()

    def kill_the_second(news):
        if news.startswith("Round 1"):
            for process in (ranks := rank_processes()):
                started.extend([process, *process.children()])
                addresses.update(connection.laddr.ip for connection in process.net_connections())
            ranks[1].kill()

    with pytest.raises(DeviceError, match="device 2 of 2 was ended by a signal"):
        train(towns, tmp_path / "model", **SITE, settings=SETTINGS, devices=2, tell=kill_the_second)
    assert have_ended(started)
    assert addresses and addresses <= {"127.0.0.1", "::1"}
    assert not (tmp_path / "model").exists()

    options = "--ontology stockholm --legend stockholm --learner tiny --rounds 2 --steps 8 --devices 2 --json"
    done = kgseg("train", towns, "-o", "model", *options.split())
    news = [line.split(":")[0] for line in done.stderr.splitlines()]
    assert news == ["Tiles split as given", "Round 1 is taken over from the interrupted run", "Round 1", "Round 2"]
    assert [path.name for path in tmp_path.iterdir()] == ["model"]

    # One process that referees every tile with the saved weights finds what the ranks found between them.
    training, model = json.loads(done.stdout), load_model(tmp_path / "model")
    assert [(each["steps"], each["refereed"]) for each in training["rounds"]] == [(8, 0), (8, 1)]
    alone = Rounds(model).score_all(read_dataset(Source(towns), model.legend).splits["val"])
    for shared, whole in zip(training["rounds"], alone, strict=True):
        assert np.sum(shared["validation"]["confusion"]) == 3 * 64 * 64
        for figure in ("accuracy", "regions", "violations"):
            assert shared["validation"][figure] == pytest.approx(getattr(whole, figure), rel=0.02)
    if not torch.cuda.is_available():
        assert training["test"] == asdict(evaluate(model, towns))["rounds"]


def test_input_that_the_ranks_refuse_is_one_error_and_leaves_nothing(towns, tmp_path):
    with pytest.raises(InputError, match=r"missing\.ttl") as refusal:
        train(towns, tmp_path / "model", ontology=tmp_path / "missing.ttl", legend="stockholm", devices=2)
    assert not isinstance(refusal.value, DeviceError)
    assert not rank_processes()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("devices", [0, -1, 100_000])
def test_an_impossible_number_of_devices_is_refused(towns, tmp_path, devices):
    with pytest.raises(InputError, match="give a number from 1 to"):
        train(towns, tmp_path / "model", **SITE, devices=devices)


def test_the_ranks_end_when_the_command_is_killed(towns, tmp_path):
    arguments = ["train", towns, "-o", tmp_path / "model", "--ontology", "stockholm", "--devices", "2"]
    with subprocess.Popen([sys.executable, "-m", "kgseg.cli", *arguments], stderr=subprocess.PIPE) as command:
        assert command.stderr.readline().startswith(b"Tiles split")
        started = psutil.Process(command.pid).children(recursive=True)
        command.kill()
        assert len(started) >= 2
        assert have_ended(started)
        assert b"Traceback" not in command.stderr.read()


@pytest.mark.gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_two_gpus_train_one_model(towns, tmp_path, monkeypatch):
    monkeypatch.undo()
    training = train(towns, tmp_path / "model", **SITE, settings=Settings("tiny", rounds=2, steps=100), devices=2)
    assert training.rounds[-1].validation.accuracy > 0.6
