"""The scene at ten times the pixels, and from it the size of a country's run."""

import math

import numpy as np
from sites import GEOMETRY_QUERY, SIMPLE_QUERY
from timing import kgseg, table

FACTOR = 10
# Square kilometres, and metres for a pixel.
GROUNDS = {
    "A city": (200, 0.5),
    "A province": (10_000, 0.5),
    "A country": (450_000, 0.5),
    "A country from a satellite": (450_000, 10),
}


def measure(bench):
    # Mirroring keeps the regions as dense as they were.
    enlarged = np.pad(bench.labels, (0, round(bench.size * math.sqrt(FACTOR)) - bench.size), "symmetric")
    small, large = bench.site("once", bench.labels), bench.site("enlarged", enlarged)
    once, tenfold = _costs(small), _costs(large)
    rows = [
        (work, once[work].time, cost.time, f"{cost.seconds / once[work].seconds:.1f}", once[work].memory, cost.memory)
        for work, cost in tenfold.items()
    ]
    header = ("Work", "Seconds", f"At {FACTOR} ×", "Ratio", "Peak MiB", f"At {FACTOR} ×")
    return "\n\n".join(
        [
            f"From {small.description} to {large.description}.",
            table(header, rows),
            _sizing(large, tenfold["First run"], tenfold["The floor"]),
        ]
    )


def _costs(site):
    return {
        "The floor": site.floor(),
        "First run": site.first_run(),
        "After an axiom edit": site.after_edit(),
        "A simple `query`": site.query(SIMPLE_QUERY),
        "A query for every house's polygon": site.query(GEOMETRY_QUERY),
        "`explain`": kgseg("explain", site.run, *site.flagged()),
    }


def _sizing(sheet, first_run, floor):
    disk = sum(file.stat().st_size for file in sheet.run.rglob("*"))
    rows = []
    for name, (square_kilometres, metres) in GROUNDS.items():
        sheets = square_kilometres * 1e6 / metres**2 / math.prod(sheet.shape)
        hours = (f"{sheets * cost.seconds / 3600:,.2f}" for cost in (first_run, floor))
        size = f"{math.ceil(sheets):,}", f"{sheets * sheet.summary['regions'] / 1e6:,.1f}"
        rows.append(
            (f"{name}: {square_kilometres:,} km² at {metres} m", *size, *hours, f"{sheets * disk / 2**30:,.1f}")
        )
    return table(("Ground", "Sheets", "Million regions", "Hours", "Floor, hours", "Disk GiB"), rows)
