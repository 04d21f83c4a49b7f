"""`--scheduler`, on a real scheduler and two worker processes on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import shapely
from distributed import Client, LocalCluster, SchedulerPlugin
from gis_files import write_bands, write_vectors
from projects import LAKESIDE, Project
from tiled import assert_same_run, pixels_of, tiles_of

from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.large import workers
from kgseg.bridges.learning import mosaics
from kgseg.bridges.learning.loop import Settings
from kgseg.bridges.predict import predict
from kgseg.bridges.towns import generate_town
from kgseg.bridges.train import train
from kgseg.ontology.errors import InputError

LOOPBACK = "127.0.0.1"
ALONE = {
    "n_workers": 0,
    "host": LOOPBACK,
    "dashboard_address": f"{LOOPBACK}:0",
    "scheduler_kwargs": {"dashboard": False},
}


class Saboteur(SchedulerPlugin):
    """Once armed, kills the worker that is handed a task after a few have been done."""

    def __init__(self, scheduler, processes):
        self.scheduler, self.processes = scheduler, processes
        self.is_armed, self.done, self.killed, self.taken_back = False, 0, None, 0

    def transition(self, key, start, finish, *_, **__):
        self.done += finish == "memory"
        self.taken_back += bool(self.killed) and (start, finish) == ("processing", "released")
        if self.is_armed and finish == "processing" and self.done >= 6 and not self.killed:
            self.killed = self.processes[self.scheduler.tasks[key].processing_on.name]
            self.killed.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(**ALONE) as cluster, ExitStack() as stack:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--nthreads=1", f"--host={LOOPBACK}", "--no-dashboard", f"--dashboard-address={LOOPBACK}:0"]
        processes = {}
        for name in ("one", "other"):
            process = subprocess.Popen([*command, f"--name={name}"], cwd=tmp_path_factory.mktemp(name))
            processes[name] = stack.enter_context(process)
            stack.callback(process.kill)
        with Client(cluster, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        cluster.scheduler.add_plugin(saboteur := Saboteur(cluster.scheduler, processes))
        yield cluster.scheduler_address, saboteur


def test_a_run_is_the_same_though_a_worker_is_killed_midway(cluster, tmp_path, monkeypatch):
    (address, saboteur), project = cluster, Project(tmp_path, drawing=LAKESIDE * 12)
    whole = project.reason(output=tmp_path / "whole").run
    monkeypatch.chdir(tmp_path)
    saboteur.is_armed, saboteur.done = True, 0
    with tiles_of(22):
        tiled = project.reason("map.tif", scheduler=address).run
    assert saboteur.killed.wait(10) != 0
    assert saboteur.taken_back
    assert saboteur.done >= 30
    assert_same_run(tiled, whole)


def test_a_workers_refusal_reaches_the_user(cluster, tmp_path):
    project = Project(tmp_path)
    write_bands(project.map, [[1, 9]])
    with pytest.raises(InputError, match=r"A worker of .* has value 9"):
        project.reason(scheduler=cluster[0])
    assert not project.run.exists()


def test_blocks_are_predicted_as_on_one_machine(cluster, tmp_path, monkeypatch):
    for seed in range(5):
        town = generate_town(64, seed)
        write_raster(tmp_path / "towns" / "images" / f"{seed}.tif", town.image, town.grid)
        write_raster(tmp_path / "towns" / "masks" / f"{seed}.tif", town.labels, town.grid)
    monkeypatch.chdir(tmp_path)
    train(
        tmp_path / "towns",
        tmp_path / "model",
        ontology="stockholm",
        settings=Settings(learner="tiny", rounds=2, steps=2),
    )
    write_bands(tmp_path / "long.tif", np.tile(town.image, (1, 1, 11)))
    monkeypatch.setattr(mosaics, "PROBABILITIES", 1)
    (address, saboteur), images = cluster, ["long.tif", "towns/images/0.tif"]
    saboteur.is_armed, saboteur.done = False, 0

    predict("model", images, "here", probabilities=True)
    predict("model", images, "there", probabilities=True, scheduler=address)

    assert saboteur.done == 4
    for name in ("long.tif", "0.tif"):
        here, there = (pixels_of(tmp_path / side / "probabilities" / name) for side in ("here", "there"))
        np.testing.assert_allclose(there, here, atol=2e-3)
        assert np.mean(pixels_of(tmp_path / "there" / name) == pixels_of(tmp_path / "here" / name)) > 0.99


@pytest.mark.parametrize("address", ["tcp://{}:{}", "tpc://{}:{}", "{}", "tls://{}:{}"])
def test_an_address_with_no_scheduler_is_named(tmp_path, monkeypatch, address):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        with pytest.raises(InputError, match=r"No Dask scheduler answers|needs certificates"):
            Project(tmp_path).reason(scheduler=address.format(*deaf.getsockname()))


def test_a_cluster_without_workers_is_not_awaited_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 1)
    with LocalCluster(**ALONE) as empty, pytest.raises(InputError, match="has had no worker"):
        Project(tmp_path).reason(scheduler=empty.scheduler_address)


def test_what_cannot_be_shared_out_is_refused(cluster, tmp_path):
    polygons = write_vectors(tmp_path / "map.gpkg", [shapely.box(0, 0, 9, 9)], cover=[1])
    with pytest.raises(InputError, match="polygons, which are drawn in one piece"):
        Project(tmp_path).reason(polygons, field="cover", scheduler=cluster[0])
    with pytest.raises(InputError, match="--repair holds each image whole"):
        predict("model", "image.tif", tmp_path, repair=True, scheduler=cluster[0])
