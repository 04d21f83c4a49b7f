"""Every command that needs no network, on a small map and a large one."""

from functools import partial

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from pairs import Pair, by_size, of_one_size
from sites import BENCHMARKS, GEOMETRY_QUERY, SIMPLE_QUERY

import kgseg

PARCEL_PIXELS = 40
EXPRESSION = "Building and rcc8ec some WaterArea"
QUERIES = {
    "a count": SIMPLE_QUERY,
    "polygons": GEOMETRY_QUERY,
    "a `geof:` join": """SELECT ?house ?water {
        ?house a oc:Building ; geo:hasGeometry/geo:asWKT ?a .
        ?water a oc:WaterArea ; geo:hasGeometry/geo:asWKT ?b .
        FILTER(geof:sfTouches(?a, ?b)) }""",
    "the whole graph": "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }",
}


def measure(bench):
    output, small, large = bench.folder / "output", bench.part("small", 1 / 8), bench.part("large", 1 / 2)
    fifty = BENCHMARKS / "fifty_axioms.ttl"
    others = {
        "`init`": Pair(("init", output), partial(kgseg.init, output)),
        "`init-cne`": Pair(("init-cne", output), partial(kgseg.init_cne, output)),
        "`check`, four axioms": Pair(("check", small.ontology), partial(kgseg.check, small.ontology)),
        "`check`, fifty axioms": Pair(("check", fifty), partial(kgseg.check, fifty)),
    }
    sized = by_size(*(_on_a_map(site, output) | _on_its_run(site, output) for site in (small, large)), output)
    return f"Small is {small.description}; large is {large.description}.\n\n{sized}\n\n{of_one_size(others, output)}"


def _on_a_map(site, output):
    run, mined, repaired, parcels = output / "run", output / "mined.ttl", output / "repaired.tif", _parcels(site)
    names = {"ontology": site.ontology, "legend": site.legend}
    rules = names | {"shapes": [site.shapes]}
    return {
        "`reason`": Pair(("reason", site.map, "-o", run, *site.rules), partial(kgseg.reason, site.map, run, **rules)),
        "`reason --layer`": Pair(
            ("reason", site.map, "-o", run, *site.rules, "--layer", f"{parcels}=oc:Parcel"),
            partial(kgseg.reason, site.map, run, layers=[kgseg.Layer(parcels, "oc:Parcel")], **rules),
        ),
        "`audit`": Pair(("audit", site.map, *site.rules), partial(kgseg.audit, site.map, **rules)),
        "`suggest`": Pair(
            ("suggest", site.map, "-o", mined, "--ontology", site.ontology, "--legend", site.legend),
            partial(kgseg.suggest, site.map, mined, **names),
        ),
        "`repair`": Pair(
            ("repair", site.map, "-o", repaired, *site.rules), partial(kgseg.repair, site.map, repaired, **rules)
        ),
    }


def _on_its_run(site, output):
    site.first_run()
    run, region, page, excerpt = site.run, site.flagged()[0], output / "report.html", output / "region.owl"
    pairs = {
        "`explain`": Pair(("explain", run, region), partial(kgseg.explain, run, region)),
        "`dl`": Pair(("dl", run, EXPRESSION), partial(kgseg.dl, run, EXPRESSION)),
    }
    for name, text in QUERIES.items():
        pairs[f"`query`, {name}"] = Pair(("query", run, text, "--format", "csv"), partial(kgseg.query, run, text))
    for file in (output / f"run{suffix}" for suffix in (".gpkg", ".geojson", ".ttl")):
        pairs[f"`export`, {file.suffix}"] = Pair(("export", run, "-o", file), partial(kgseg.export, run, file))
    return pairs | {
        "`export --region`": Pair(
            ("export", run, "-o", excerpt, "--region", region),
            partial(kgseg.export_neighbourhood, run, region, excerpt),
        ),
        "`report`": Pair(("report", run, "-o", page), partial(kgseg.report, run, page)),
    }


def _parcels(site):
    """A cadastre of squares over the whole map, whose edges are not those of pixels."""
    with rasterio.open(site.map) as source:
        (west, south, east, north), side, crs = source.bounds, PARCEL_PIXELS * source.res[0], source.crs
    x, y = (
        axis.ravel() + side / 100 for axis in np.meshgrid(np.arange(west, east, side), np.arange(south, north, side))
    )
    squares = shapely.to_wkb(shapely.box(x, y, x + side, y + side))
    pyogrio.raw.write(path := site.folder / "parcels.gpkg", squares, [], [], geometry_type="Polygon", crs=crs.to_wkt())
    return path
