import ast
import inspect
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
import typer
from gis_files import METRE, UTM, write_bands

import kgseg
from kgseg.cli.app import app

# Vegetation, a lake, and a house in the lake.
LAKE = np.pad(np.pad(np.full((2, 2), 3), 2, constant_values=4), 2, constant_values=1)
SITE = {"ontology": "stockholm", "pixel_size": 2}


def test_every_command_is_a_function():
    for command in typer.main.get_command(app).commands:
        assert inspect.isfunction(getattr(kgseg, command.replace("-", "_"))), command


def test_type_checkers_see_the_names_that_python_has():
    (branch,) = [node for node in ast.parse(Path(kgseg.__file__).read_bytes()).body if isinstance(node, ast.If)]
    declared = {}
    exec(compile(ast.Module(branch.body, []), "types", "exec"), declared)
    for name in kgseg.__all__:
        assert name == "reason" or inspect.unwrap(declared[name]) is inspect.unwrap(getattr(kgseg, name)), name
        assert hasattr(declared[name], "__wrapped__") == hasattr(getattr(kgseg, name), "__wrapped__"), name


def test_nothing_is_imported_until_it_is_used():
    script = """
import sys, kgseg
assert [name for name in sys.modules if name.startswith(("kgseg.", "numpy"))] == []
kgseg.reason, kgseg.query
assert not {"torch", "pandas", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_array_gives_what_its_file_gives(tmp_path):
    file = kgseg.reason(write_bands(tmp_path / "lake.tif", LAKE, crs=None), tmp_path / "file", **SITE)
    assert file.verdict.findings
    probabilities = (np.arange(1, 6)[:, None, None] == LAKE).astype(np.float16)
    for array in (LAKE, probabilities):
        assert kgseg.reason(array, tmp_path / "array", **SITE).verdict.findings == file.verdict.findings


def test_lists_are_folders_and_options_take_arrays_and_text(tmp_path):
    heights = [np.where(LAKE == 3, top, 0.0) for top in (6, 9)]
    (tmp_path / "known.csv").write_text("rule,x,y,file,reason\nNo building touches water,4.5,4.5,1.tif,A boathouse\n")
    options = {"dsm": heights, "accept": str(tmp_path / "known.csv"), "pixel_size": np.float64(2)}
    run = kgseg.reason([LAKE, LAKE], tmp_path / "run", **SITE | options)
    assert run.table("regions").query("`class` == 'Building'").hasMeanHeight.tolist() == [6, 9]
    assert run.table("findings").query("accepted != ''").file.tolist() == ["1.tif"]


def test_a_mask_is_nodata_whatever_lies_beneath_it():
    masked = np.ma.masked_array(LAKE.astype(np.uint8), np.eye(len(LAKE)))
    path = kgseg.to_raster(masked, METRE, UTM)
    assert kgseg.to_array(path).tolist() == masked.tolist()
    with rasterio.open(path) as source:
        assert (source.transform, source.crs) == (METRE, UTM)


def test_a_refusal_names_the_array_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(kgseg.InputError, match=r"^<arrays>.*has value 9"):
        kgseg.reason(np.where(LAKE == 3, 9, LAKE), tmp_path / "run", **SITE)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([np.zeros((8, 8, 3))], "Put them first"),
        ([np.zeros((2, 5, 8, 8))], "or a list of those"),
        ([np.array([["a"]])], "Give numbers"),
        ([LAKE, None, UTM], "without a transform"),
        ([LAKE, METRE, "Sweden"], "is no CRS"),
    ],
)
def test_an_array_that_is_no_raster_is_refused(arguments, cause):
    with pytest.raises(kgseg.InputError, match=cause):
        kgseg.to_raster(*arguments)
