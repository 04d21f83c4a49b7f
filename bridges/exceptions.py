"""Known exceptions: findings that stay listed, but neither fail a run nor reach the channels."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize
from shapely.affinity import affine_transform

from kgseg.bridges.files.paths import raster_stem
from kgseg.bridges.files.vectors import read_features
from kgseg.kg.grid import Grid
from kgseg.kg.raster import Raster
from kgseg.kg.scene import Scene
from kgseg.kg.verdict import Finding
from kgseg.ontology.errors import InputError
from kgseg.ontology.tables import Row, read_table

_WKT_COLUMNS = ("place", "wkt", "geometry")
# Not what could as well be thousands, such as 670,012.
_DECIMAL_COMMA = re.compile(r"^(?!-?\d{1,3},\d{3}$)(-?\d+),(\d+)$")


@dataclass(frozen=True)
class KnownException:
    origin: str
    rule: str
    place: Any
    reason: str
    file: str = ""


class Exceptions:
    """A file of exceptions, laid on the regions of a run."""

    def __init__(self, path: Path, scene: Scene, region_ids: Sequence[Raster], grids: Sequence[Grid]) -> None:
        self._scene, self._region_ids, self._grids = scene, region_ids, grids
        self._exceptions = _read_csv(path) if path.suffix.lower() in (".csv", ".txt") else _read_layer(path, grids[0])
        self.stale: list[str] = []

    def accept(self, findings: list[Finding]) -> list[Finding]:
        """Mark each finding whose region lies at the place of an exception to its rule; note the unused exceptions."""
        broken = {(_folded(finding.rule), finding.region) for finding in findings}
        reasons: dict[tuple[str, int], str] = {}
        for exception in self._exceptions:
            regions = self._ids_at(exception) - {0}
            matched = {(_folded(exception.rule), region) for region in regions} & broken
            reasons |= dict.fromkeys(matched, exception.reason or "accepted")
            if not matched:
                there = sorted({finding.rule for finding in findings if finding.region in regions})
                cause = f"nothing at that place breaks '{exception.rule}'" if regions else "its place is not on the map"
                hint = "".join(f" Broken there: '{rule}'." for rule in get_close_matches(exception.rule, there, 1, 0))
                self.stale.append(f"{exception.origin}: stale exception: {cause}. Remove or mend it.{hint}")
        return [f._replace(accepted=reasons.get((_folded(f.rule), f.region), "")) for f in findings]

    def _ids_at(self, exception: KnownException) -> set[int]:
        found = {row + 1 for row, shape in self._scene.geometries.items() if shape.intersects(exception.place)}
        for grid, ids in zip(self._grids, self._region_ids, strict=True):
            if exception.file and raster_stem(exception.file) != raster_stem(grid.name):
                continue
            if grid.crs is None and len(self._grids) > 1 and not exception.file:
                raise InputError(f"{exception.origin}: the maps have no georeference, so name one in a `file` column.")
            a, b, c, d, e, f = (~Affine(*grid.transform))[:6]
            place = affine_transform(exception.place, (a, b, d, e, c, f))
            left, top, right, bottom = (max(int(np.floor(bound)), 0) for bound in place.bounds)
            if (window := ids[top : bottom + 1, left : right + 1]).size:
                # A polygon that is drawn inside one pixel still means that pixel.
                shapes = [place, place.representative_point()]
                is_covered = rasterize(shapes, window.shape, transform=Affine.translation(left, top), dtype="uint8")
                found |= set(np.unique(window[is_covered > 0]).tolist())
        return found


def _read_csv(path: Path) -> list[KnownException]:
    rows = read_table(path, ("rule",))
    return [KnownException(f"{path}, line {r.line}", r["rule"], _place(r), r["reason"], r["file"]) for r in rows]


def _place(row: Row) -> Any:
    x, y = (_DECIMAL_COMMA.sub(r"\1.\2", row[name]) for name in "xy")
    point = "" if " " in x + y else f"POINT ({x} {y})"
    text = next((row[name] for name in _WKT_COLUMNS if row[name]), point)
    with np.errstate(all="ignore"):
        place = shapely.from_wkt(text, on_invalid="ignore")
    if place is None or place.is_empty or not np.isfinite(shapely.get_coordinates(place)).all():
        raise row.error(
            "give the place in the map's coordinates, as `x` and `y` like 670012.5, or as WKT under `place`."
        )
    return shapely.make_valid(place)


def _read_layer(path: Path, grid: Grid) -> list[KnownException]:
    places, fields = read_features(path, grid)
    columns = {name.casefold(): values for name, values in fields.items()}
    if "rule" not in columns:
        raise InputError(f"{path} has no field `rule`. Give each exception a `rule` and a `reason`.")
    rules, reasons, files = (columns.get(name, [""] * len(places)) for name in ("rule", "reason", "file"))
    return [
        KnownException(
            f"{path}, feature {number + 1}", str(rules[number]), place, str(reasons[number]), str(files[number])
        )
        for number, place in enumerate(places)
    ]


def _folded(rule: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", rule).casefold().split())
