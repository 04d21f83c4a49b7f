import random
import runpy
import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from projects import LAKESIDE, Project

from kgseg.bridges.files import geotiffs
from kgseg.bridges.files.rasters import write_raster
from kgseg.kg import sparql
from kgseg.kg.exports import export_run
from kgseg.kg.grid import Grid
from kgseg.kg.run import open_run
from kgseg.kg.storage.folders import ReplacedError
from kgseg.ontology.errors import InputError
from kgseg.ontology.pellet import pellet

resource = pytest.importorskip("resource")

OUTLINES = "SELECT ?r ?wkt { ?r a oc:Region ; geo:hasGeometry/geo:asWKT ?wkt } ORDER BY ?r"
UPSIDE_DOWN = "\n".join(reversed(LAKESIDE.split()))


@pytest.fixture
def project(tmp_path):
    (project := Project(tmp_path)).reason()
    return project


@contextmanager
def room_for(size):
    """Every file is cut off at this many bytes."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_killing_reason_loses_nothing_and_leaves_no_java(tmp_path):
    kills = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "kills.py"))
    assert kills["kill_reason"](tmp_path, 2, random.Random(0), size=100).total() == 2


@pytest.mark.parametrize("size", [0, 5000])
def test_a_full_disk_leaves_the_earlier_run(project, size):
    before = project.contents()
    with pytest.raises(InputError, match=r"no room to write \S*/run, so it is left as it was"), room_for(size):
        project.reason()
    assert project.contents() == before
    assert not list(project.folder.glob(".*"))


@pytest.mark.parametrize("missing", [1, 300_000])
def test_a_large_raster_that_does_not_fit_is_an_error_and_no_file(tmp_path, monkeypatch, missing):
    monkeypatch.setattr(geotiffs, "IN_MEMORY", 0)
    path, pixels = tmp_path / "a.tif", np.random.default_rng(0).random((300, 300))
    write_raster(path, pixels, Grid("a.tif", 300, 300))
    before = path.read_bytes()
    with pytest.raises(InputError, match="no room"), room_for(len(before) - missing):
        write_raster(path, pixels, Grid("a.tif", 300, 300))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_dead_jvm_leaves_the_earlier_run(project):
    before = project.contents()
    project.write_rules("Class: House SubClassOf: geo:rcc8ec min 17 oc:Road\n")
    pellet().start()._process.kill()
    with pytest.raises(InputError, match="Java stopped, so nothing was decided"):
        project.reason()
    assert project.contents() == before


def test_a_query_that_a_rerun_overtakes_answers_for_the_new_run(project, monkeypatch):
    old, ask, reruns = open_run(project.run), sparql.ask, [project.reason]
    project.draw(UPSIDE_DOWN)

    def overtaken(*arguments):
        while reruns:
            reruns.pop()()
        return ask(*arguments)

    monkeypatch.setattr(sparql, "ask", overtaken)
    assert sparql.query(project.run, OUTLINES).rows == sparql.query(open_run(project.run), OUTLINES).rows
    with pytest.raises(ReplacedError, match="Open it again"):
        export_run(old, project.folder / "old.geojson")


@pytest.mark.parametrize("name", ["graph/run.json", "graph/columns.npz", "regions.tif"])
@pytest.mark.parametrize("length", [None, 0, 200])
def test_a_damaged_run_is_refused_and_then_written_anew(project, name, length):
    whole, path = sparql.query(project.run, OUTLINES).rows, project.run / name
    path.unlink() if length is None else path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        sparql.query(project.run, OUTLINES)
    project.reason()
    assert sparql.query(project.run, OUTLINES).rows == whole


def test_an_input_is_never_written_over(project, monkeypatch):
    with pytest.raises(InputError, match=r"regions\.tif is an input"):
        project.reason(project.run / "regions.tif")
    (project.folder / "site.ttl").write_text(
        "<https://example.org/site#House> a <http://www.w3.org/2002/07/owl#Class> ."
    )
    monkeypatch.chdir(project.folder)
    project.reason(ontology=Path("site.ttl"))
    monkeypatch.chdir(project.run)
    with pytest.raises(InputError, match="is an input"):
        export_run(project.run, "../site.ttl")
