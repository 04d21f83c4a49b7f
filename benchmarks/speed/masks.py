"""Maps that were not drawn for the benchmark. Their classes stand in for the baseline's five, so its rules apply."""

import os
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image
from sites import GEOMETRY_QUERY
from timing import kgseg, table

# For each of the baseline's values: vegetation, road, house, water and track.
DLRSD_VALUES = {1: (2, 5, 6, 8, 9, 12, 16), 2: (7, 11), 3: (3, 10, 15), 4: (13, 17), 5: (1, 4, 14)}
ZION_VALUES = {1: (4, 7), 2: (5,), 3: (2, 3), 4: (1, 8), 5: (6,)}
DLRSD_SIDE = 256
# At the default size, this leaves a million specks.
NOISY_SHARE = 0.09


def measure(bench):
    rows = []
    if data := os.environ.get("KGSEG_DATA"):
        mosaic = _mosaic(Path(data, "dlrsd", "train", "masks"), bench)
        with rasterio.open(Path(data, "zion", "nlcd.tif")) as source:
            zion = source.read(1)[: bench.size // 5, : bench.size // 5]
        rows.append(_row("A mosaic of DLRSD's masks", bench.site("dlrsd", _recoded(mosaic, DLRSD_VALUES))))
        own = bench.site("urban", mosaic)
        own.rules = "--ontology", "urban", "--legend", "dlrsd"
        rows.append(_row("The same in its own classes, under `urban`", own, with_stock=False))
        rows.append(_row("A corner of Zion's land cover", bench.site("zion", _recoded(zion, ZION_VALUES))))
    rows.append(_row("A noisy prediction", bench.site("specks", _speckled(bench)), with_stock=False))
    header = ("Map", "Floor", "First run", "With polygons", "`explain`", "Stock stack", "Times as fast", "Peak MiB")
    return table(header, rows)


def _row(name, site, with_stock=True):
    first = site.first_run()
    both = first + site.query(GEOMETRY_QUERY)
    explained = kgseg("explain", site.run, *site.flagged())
    stock = site.stock_stack() if with_stock else None
    beside = (stock.time, f"{stock.seconds / both.seconds:.1f}") if stock else ("", "")
    return f"{name}: {site.description}", site.floor().time, first.time, both.time, explained.time, *beside, both.memory


def _mosaic(folder, bench):
    across = max(bench.size // DLRSD_SIDE, 1)
    files = np.random.default_rng(bench.seed).choice(sorted(folder.iterdir()), (across, across))
    return np.block([[np.asarray(Image.open(file)) for file in row] for row in files])


def _recoded(labels, values):
    codes = np.zeros(256, np.uint8)
    for code, originals in values.items():
        codes[list(originals)] = code
    return codes[labels]


def _speckled(bench):
    random, labels = np.random.default_rng(bench.seed), bench.labels.copy()
    is_noisy = random.random(labels.shape, np.float32) < NOISY_SHARE
    labels[is_noisy] = random.integers(1, 6, is_noisy.sum())
    return labels
