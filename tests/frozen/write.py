"""Freeze the folders that the kgseg on the path writes: `python tests/frozen/write.py ARCHIVE.tar.xz`.

Run it once for each release that changes a format, and never again for that release.
"""

import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import rasterio
import shapely
from affine import Affine
from pyogrio import raw
from typer.testing import CliRunner

from kgseg.bridges.towns import Town, generate_town
from kgseg.cli.app import app

QUERY = "SELECT * { ?region oc:hasFinding/oc:brokenRule ?rule ; oc:hasArea ?area } ORDER BY ?region ?rule"
SITE = """Prefix: geo: <http://www.opengis.net/ont/geosparql#>
Prefix: oc: <https://w3id.org/kgseg/ontocity#>
Ontology: <https://example.org/frozen>
Import: <https://w3id.org/kgseg/sites/stockholm>
Class: oc:Road SubClassOf: Annotations: rdfs:label "No verges" not (geo:rcc8ec some oc:VegetationArea)
"""
SHAPES = """@prefix oc: <https://w3id.org/kgseg/ontocity#> . @prefix sh: <http://www.w3.org/ns/shacl#> .
<https://example.org/frozen#Large> sh:targetClass oc:Region ; sh:property [ sh:path oc:hasArea ; sh:minInclusive 50 ] .
"""
RULES = "--ontology site.omn --legend stockholm --shapes shapes.ttl"
COMMANDS = [
    f"train towns -o model {RULES} --learner tiny --rounds 2 --steps 20 --channel Road --channel large.rq",
    "predict model town.tif -o maps --probabilities",
    f"reason maps/probabilities/town.tif -o run {RULES} --image town.tif --layer park.gpkg=oc:ProtectedArea",
    "cne model town.tif --protected park.gpkg --tile 8 --block 1 --resamples 20 --passes 4 -o cne",
]
KEPT = ["site.omn", "shapes.ttl", "town.tif", "park.gpkg", "model", "maps", "run", "cne", "answers"]


def write_raster(path: Path, pixels: np.ndarray, town: Town) -> None:
    bands, grid = pixels.reshape(-1, *town.labels.shape), town.grid
    size = {"count": len(bands), "height": grid.height, "width": grid.width, "dtype": bands.dtype}
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", crs=grid.crs, transform=Affine(*grid.transform), **size) as target:
        target.write(bands)


def write_inputs(folder: Path) -> None:
    (folder / "site.omn").write_text(SITE)
    (folder / "shapes.ttl").write_text(SHAPES)
    (folder / "large.rq").write_text("SELECT ?region { ?region oc:hasArea ?area FILTER(?area > 200) }")
    for seed in range(1, 7):
        town = generate_town(64, seed)
        write_raster(folder / "towns" / "images" / town.grid.name, town.image, town)
        write_raster(folder / "towns" / "masks" / town.grid.name, town.labels, town)
    town = generate_town(96, 0)
    write_raster(folder / "town.tif", town.image, town)
    place = Affine(*town.grid.transform)
    park = shapely.to_wkb(np.array([shapely.box(*rasterio.transform.array_bounds(96, 48, place))]))
    raw.write(folder / "park.gpkg", park, [], [], crs=town.grid.crs, geometry_type="Polygon")


def freeze(archive: Path, folder: Path) -> None:
    def kgseg(*arguments: str) -> bytes:
        with chdir(folder):
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout_bytes

    write_inputs(folder)
    for command in COMMANDS:
        kgseg(*command.split())
    (answers := folder / "answers").mkdir()
    (answers / "findings.rq").write_text(QUERY)
    for run in ("run", "cne"):
        (answers / f"{run}.csv").write_bytes(kgseg("query", run, QUERY, "--format", "csv"))
    (answers / "patterns.csv").write_bytes(kgseg("query", "cne", "patterns", "--format", "csv"))
    with tarfile.open(archive, "w:xz") as target:
        for name in KEPT:
            target.add(folder / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="kgseg-") as name:
        freeze(Path(sys.argv[1]), Path(name))
