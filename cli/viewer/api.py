"""What the page asks about the run as a whole: its outline, its findings, and where things are."""

from collections import Counter
from dataclasses import asdict

import numpy as np
import shapely
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from kgseg.bridges.views.places import places, shapes_on_sheet
from kgseg.cli.viewer import tiles
from kgseg.cli.viewer.live import Edition, LiveRun
from kgseg.kg.colors import SEVERITY_COLORS
from kgseg.kg.overview import checks, headline
from kgseg.kg.scene import Array
from kgseg.kg.summary import summary
from kgseg.ontology.errors import InputError

_PAGE = 100
# Beyond this many, shadows and features are marked with a dot and not drawn.
_MOST_SHAPES = 5000


def status(request: Request) -> Response:
    live: LiveRun = request.app.state.live
    edition = live.edition
    facts = {"edition": edition.name, "error": live.error, "watching": live.is_watched}
    return JSONResponse(facts | {"imageProblem": edition.backdrop.problem})


def outline(request: Request) -> Response:
    edition: Edition = request.app.state.live.edition
    run, sheet, facts, changes = edition.run, edition.sheet, summary(edition.run), edition.changes
    return JSONResponse(
        {
            "edition": edition.name,
            "name": run.folder.resolve().name,
            "headline": headline(run),
            # While this stays the same, so do the ids of regions.
            "regionsKey": run.provenance.get("regions") or edition.name,
            "regionCount": run.scene.region_count,
            "rowCount": len(run.scene),
            "classes": [run.ontology.name(iri) for iri in run.scene.classes],
            "sheet": {"width": sheet.width, "height": sheet.height},
            "maps": [{"name": grid.name, "box": box} for grid, box in zip(run.maps, sheet.boxes.tolist(), strict=True)],
            "tiles": {
                "side": tiles.SIDE,
                "margin": tiles.MARGIN,
                "minZoom": tiles.lowest_zoom(sheet),
                "maxZoom": tiles.HIGHEST_ZOOM,
            },
            "hasImage": edition.backdrop.exists,
            "themes": {n: {"title": t.title, "key": t.key, "isRamp": t.is_ramp} for n, t in edition.themes.items()},
            "severityColors": SEVERITY_COLORS,
            "findingCount": len(run.verdict.findings),
            "rules": [asdict(account) for account in checks(run)],
            "suspects": facts["suspects"],
            "warnings": facts["warnings"],
            "changes": changes
            and {
                "appeared": Counter(finding.rule for finding in changes.appeared),
                "gone": Counter(finding.rule for finding in changes.gone),
            },
        }
    )


def labels(request: Request) -> Response:
    """The index of each row's class, as little-endian 16-bit integers."""
    content = request.app.state.live.edition.run.scene.label.astype("<i2").tobytes()
    return Response(content, media_type="application/octet-stream")


def findings(request: Request) -> Response:
    """A page of findings, worst first: all, those of a `rule`, or those that `appeared`. The first adds `blamed`."""
    edition: Edition = request.app.state.live.edition
    index, asked = edition.findings, request.query_params
    if "appeared" in asked:
        chosen = index.among(edition.changes.appeared if edition.changes else ())
    else:
        chosen = index.of_rule(asked["rule"]) if "rule" in asked else index.all()
    start = int(text) if (text := asked.get("start", "")).isdecimal() else 0
    page = {"total": len(chosen), "items": index.described(chosen[start : start + _PAGE])}
    return JSONResponse(page if start else page | {"blamed": index.blamed(chosen)})


async def locate(request: Request) -> Response:
    """The places of the ids in the body, which are little-endian 32-bit integers. Those with none are left out."""
    body = await request.body()
    if len(body) % 4:
        raise InputError("Send the ids as 32-bit integers.")
    return await run_in_threadpool(_located, request.app.state.live, np.frombuffer(body, "<i4"))


def _located(live: LiveRun, ids: Array) -> Response:
    sheet = live.edition.sheet
    rows = np.unique(ids[(ids > 0) & (ids <= len(sheet.run.scene))]) - 1
    found = places(sheet, rows)
    rows, found = rows[is_placed := np.isfinite(found[:, 0])], found[is_placed]
    drawn = rows[rows >= sheet.run.scene.region_count][:_MOST_SHAPES]
    shapes = shapely.to_geojson(shapely.transform(shapes_on_sheet(sheet, drawn), lambda points: points.round(2)))
    return JSONResponse(
        {
            # For each: id, y, x, top, left, bottom, right.
            "places": np.column_stack([rows + 1, found.round(1)]).ravel().tolist(),
            "shapes": dict(zip((drawn + 1).tolist(), shapes.tolist(), strict=True)),
        }
    )
