"""A run: the columns, verdict and ontology of one refereed map, and the folder that holds them."""

import json
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import numpy as np

from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Links, Scene
from kgseg.kg.storage.archives import read_arrays
from kgseg.kg.storage.folders import MANIFEST, Result, Stamp, check_format, retried, stamp_of, unreplaced
from kgseg.kg.verdict import Account, Explanation, Finding, Verdict
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Axiom, Expression, Ontology

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = 1


class DamagedRunError(InputError):
    """A run folder's files are missing, cut short or changed."""


@dataclass(frozen=True)
class Run:
    """Everything that queries, explanations and exports need, whatever became of the input files."""

    folder: Path
    maps: tuple[Grid, ...]
    scene: Scene
    ontology: Ontology
    verdict: Verdict
    # Inputs with their SHA-256, the ontology's hash, the model and versions.
    provenance: dict[str, Any] = field(default_factory=dict)
    # More of the graph, as N-Triples by topic: "rules" from SHACL rules, "report" for SHACL's, "cne".
    documents: dict[str, str] = field(default_factory=dict)
    is_folder: bool = False
    # Which generation of the folder the columns belong to; None while it is being written.
    stamp: Stamp | None = None

    def published(self, folder: Path) -> "Run":
        """The run in its final place."""
        return replace(self, folder=folder, stamp=stamp_of(folder))

    def unreplaced(self) -> AbstractContextManager[None]:
        """Read rasters within this: they are opened later than the columns, and a rerun may have come between."""
        return nullcontext() if self.stamp is None else unreplaced(self.folder, self.stamp)

    def table(self, name: str) -> "DataFrame":
        """`regions`, `findings`, `rules`, `suspects`, `shadows`, `features` or `cne`, as a pandas data frame."""
        from kgseg.kg.notebook import table

        return table(self, name)

    def _repr_html_(self) -> str:
        from kgseg.kg.notebook import summary_html

        return summary_html(self)

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.scene.region_count:,} regions, {len(self.verdict.findings):,} findings>"

    def raster_path(self, kind: str, map_index: int) -> Path:
        """Where the `regions` or `channels` raster of a map is."""
        return raster_path(self.folder, kind, self.maps[map_index], self.is_folder)


def raster_path(folder: Path, kind: str, grid: Grid, is_folder: bool) -> Path:
    """A run over a folder of maps has a folder for each kind of raster."""
    return folder / kind / PurePosixPath(grid.name).with_suffix(".tif") if is_folder else folder / f"{kind}.tif"


def save_graph(run: Run) -> None:
    """Write `graph/`: the arrays in one NumPy archive, and the rest as JSON that points into it."""
    arrays: dict[str, Any] = {}

    def stored(array: Array) -> dict[str, str]:
        arrays[name := str(len(arrays))] = array
        return {"$array": name}

    scene = vars(run.scene) | {
        "links": {relation: vars(links) for relation, links in run.scene.links.items()},
        "geometries": [[row, shape.wkb_hex] for row, shape in run.scene.geometries.items()],
    }
    verdict = vars(run.verdict) | {
        "accounts": [asdict(account) for account in run.verdict.accounts],
        "explanations": [vars(explanation) for explanation in run.verdict.explanations],
    }
    axioms = [vars(axiom) for axiom in run.ontology.axioms]
    content = {
        "maps": [asdict(grid) for grid in run.maps],
        "scene": scene,
        "ontology": {f.name: getattr(run.ontology, f.name) for f in fields(Ontology)} | {"axioms": axioms},
        "verdict": verdict,
        "provenance": run.provenance,
        "documents": run.documents,
        "is_folder": run.is_folder,
    }
    graph = run.folder / "graph"
    graph.mkdir(exist_ok=True)
    (graph / "run.json").write_bytes(text := json.dumps(content, default=stored).encode())
    # The archive has checksums of its own. This one ties the JSON to it.
    np.savez(graph / "columns.npz", allow_pickle=False, checksum=zlib.crc32(text), **arrays)


def open_run(folder: Path | str) -> Run:
    """Read a folder that `reason` or `cne` wrote."""
    folder = Path(folder)

    def read() -> Run:
        with unreplaced(folder, stamp := stamp_of(folder)):
            check_format(folder, "run", FORMAT)
            try:
                return replace(_read(folder), stamp=stamp)
            except (KeyError, OSError, ValueError) as error:
                raise DamagedRunError(f"{folder} is damaged ({error}). Copy it again, or write it again.") from None

    return retried(read)


def using_run(run: Run | Path | str, work: Callable[[Run], Result]) -> Result:
    """Do something with a run. One that is given by its folder is opened again if a rerun overtakes the work."""
    return work(run) if isinstance(run, Run) else retried(lambda: work(open_run(run)))


def earlier_run(folder: Path) -> Run | None:
    """The run that is about to be replaced, unless there is none to take anything from."""
    with suppress(DamagedRunError):
        return open_run(folder) if (folder / MANIFEST).exists() else None
    return None


def _read(folder: Path) -> Run:
    text, arrays = (folder / "graph" / "run.json").read_bytes(), read_arrays(folder / "graph" / "columns.npz")
    if zlib.crc32(text) != arrays.get("checksum"):
        raise ValueError("graph/ is not as it was written")
    content = json.loads(text, object_hook=lambda item: arrays[item["$array"]] if "$array" in item else item)
    return Run(
        folder=folder,
        maps=tuple(Grid(**grid | {"transform": tuple(grid["transform"])}) for grid in content["maps"]),
        scene=_scene(content["scene"]),
        ontology=ontology_from_json(content["ontology"]),
        verdict=_verdict(content["verdict"]),
        provenance=content["provenance"],
        documents=content["documents"],
        is_folder=content["is_folder"],
    )


def _scene(saved: dict[str, Any]) -> Scene:
    geometries = {}
    if saved["geometries"]:
        import shapely

        geometries = {row: shapely.from_wkb(wkb) for row, wkb in saved["geometries"]}
    links = {relation: Links(**columns) for relation, columns in saved["links"].items()}
    restored: dict[str, Any] = {"classes": tuple(saved["classes"]), "links": links, "geometries": geometries}
    return Scene(**saved | restored)


def ontology_from_json(saved: dict[str, Any]) -> Ontology:
    axioms = tuple(Axiom(**axiom | {"expression": _tuples(axiom["expression"])}) for axiom in saved["axioms"])
    terms = {kind: tuple(iris) for kind, iris in saved["terms"].items()}
    restored: dict[str, Any] = {"axioms": axioms, "terms": terms}
    return Ontology(**{key: _tuples(value) for key, value in saved.items()} | restored)


def _verdict(saved: dict[str, Any]) -> Verdict:
    return Verdict(
        findings=[Finding._make((*row[:4], tuple(row[4]), *row[5:])) for row in saved["findings"]],
        accounts=[Account(**account) for account in saved["accounts"]],
        members=saved["members"],
        derived=saved["derived"],
        explanations=[Explanation(**e | {"candidates": tuple(e["candidates"])}) for e in saved["explanations"]],
        warnings=saved["warnings"],
    )


def _tuples(item: Any) -> Expression:
    return tuple(map(_tuples, item)) if isinstance(item, list) else item
