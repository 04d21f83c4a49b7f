"""Tiles of a few rows, and what it means for two runs to be the same."""

import json
from contextlib import contextmanager

import numpy as np
import pytest
import rasterio

from kgseg.kg import raster


@contextmanager
def tiles_of(pixels):
    """Within the block every map is large, and its tiles have about so many pixels."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"WHOLE_PIXELS": 0, "STRIP_PIXELS": pixels, "BLOCK": 1}.items():
            patch.setattr(raster, name, value)
        yield


def assert_same_scene(found, expected):
    def plain(scene):
        links = {relation: vars(links) for relation, links in scene.links.items()}
        return vars(scene) | {"links": links, "geometries": {row: g.wkb for row, g in scene.geometries.items()}}

    np.testing.assert_equal(plain(found), plain(expected))


def assert_same_run(found, expected):
    def contents(run):
        summary = json.loads((run.folder / "summary.json").read_bytes()) | {"provenance": None}
        rasters = {str(path.relative_to(run.folder)): pixels_of(path) for path in run.folder.rglob("*.tif")}
        return (run.folder / "findings.csv").read_bytes(), summary, rasters, run.verdict.members, run.documents

    assert_same_scene(found.scene, expected.scene)
    assert found.maps == expected.maps
    np.testing.assert_equal(contents(found), contents(expected))


def pixels_of(path):
    with rasterio.open(path) as source:
        return source.read()
