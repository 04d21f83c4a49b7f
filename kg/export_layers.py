"""A run as GIS layers: regions, findings, shadows and the features of its own layers."""

import json
import warnings
from pathlib import Path

import numpy as np
import shapely

from kgseg.kg import qgis_styles
from kgseg.kg.geometry import ground
from kgseg.kg.geometry.geojson import write_geojson
from kgseg.kg.graph import Graph, is_measured
from kgseg.kg.scene import Array, Kind
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import local_name

LAYERS = {"regions": Kind.REGION, "shadows": Kind.SHADOW, "features": Kind.FEATURE}


def write_geopackage(graph: Graph, path: Path) -> list[str]:
    """In the CRS of the run's first map. A finding has the polygon of its region."""
    from pyogrio.raw import write

    notes = _notes(graph)
    at_findings = np.array([finding.region - 1 for finding in graph.verdict.findings], int)
    rows = {name: np.flatnonzero(graph.scene.kind == kind) for name, kind in LAYERS.items()}
    layers = {"regions": attributes(graph, rows["regions"]), "findings": _findings(graph, at_findings)}
    layers |= {
        name: attributes(graph, rows[name]) for name in ("shadows", "features") if name == "shadows" or len(rows[name])
    }
    recorded = {key: graph.provenance.get(key) for key in ("inputs", "ontology", "model", "versions", "time")}
    for name, columns in layers.items():
        shapes = _in_one_crs(graph, rows.get(name, at_findings))
        forms = {shapely.GeometryType(code).name for code in np.unique(shapely.get_type_id(shapes))}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            write(
                path,
                shapely.to_wkb(shapes),
                list(columns.values()),
                list(columns),
                layer=name,
                driver="GPKG",
                geometry_type="Polygon" if forms <= {"POLYGON"} else "Unknown",
                crs=graph.maps[0].crs,
                promote_to_multi=False,
                dataset_metadata={"KGSEG_PROVENANCE": json.dumps(recorded)},
                # GIS releases from before 2024 warn about the 1.4 that GDAL now writes.
                dataset_options={"VERSION": "1.3"},
            )
    styles = qgis_styles.style_table(graph, list(layers))
    write(path, None, list(styles.values()), list(styles), layer=qgis_styles.TABLE, driver="GPKG")
    return notes


def write_feature_collection(graph: Graph, path: Path) -> list[str]:
    """Every region, shadow and feature in longitude and latitude, with the rules that it breaks."""
    notes = _notes(graph)
    rows = np.flatnonzero(graph.geometries.exists)
    kinds = np.array([kind.name.lower() for kind in Kind], object)[graph.scene.kind[rows]]
    columns = {name: column.tolist() for name, column in attributes(graph, rows, {"kind": kinds}).items()}
    properties = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    with path.open("w", encoding="utf-8") as stream:
        write_geojson(stream, graph.geometries.published(rows), properties)
    return notes


def _notes(graph: Graph) -> list[str]:
    placed = [ground.is_on_earth(grid) for grid in graph.maps]
    if any(placed) and not all(placed):
        name = graph.maps[placed.index(False)].name
        raise InputError(f"{name} has no georeference and other maps have, so no layer can hold both. Export RDF.")
    if all(placed):
        return []
    overlap = " The maps lie on top of each other: filter by the file column." if len(placed) > 1 else ""
    return [f"The map has no georeference, so the coordinates are its pixels.{overlap}"]


def _in_one_crs(graph: Graph, rows: Array) -> Array:
    shapes, target = graph.geometries.native(rows), graph.maps[0].crs
    for index, grid in enumerate(graph.maps):
        if target and grid.crs and grid.crs != target:
            here = graph.geometries.map_index[rows] == index
            shapes[here] = ground.reprojected(shapes[here], grid.crs, target)
    return shapes


def attributes(graph: Graph, rows: Array, first: dict[str, Array] | None = None) -> dict[str, Array]:
    """What is known of these rows. Values are named as in the graph."""
    scene, open_findings = graph.scene, [finding for finding in graph.verdict.findings if not finding.accepted]
    worst, rules = np.full(len(scene), len(v.SEVERITIES)), np.full(len(scene), None, object)
    for finding in open_findings:
        row = finding.region - 1
        worst[row] = min(worst[row], v.SEVERITIES.index(finding.severity))
        rules[row] = f"{rules[row]}; {finding.rule}" if rules[row] else finding.rule
    columns = {"id": rows + 1, **(first or {}), **_identity(graph, rows)}
    columns["severity"], columns["broken_rules"] = np.array([*v.SEVERITIES, None], object)[worst[rows]], rules[rows]
    columns["blamed"] = np.isin(rows + 1, [finding.blame for finding in open_findings])
    for iri, column in scene.values.items():
        cells = column[rows]
        if iri in v.CONTACT_VALUES or not is_measured(cells).any():
            continue
        name = local_name(iri)
        # A layer's field may have any name, and SQLite tells no case apart.
        while name.casefold() in ("fid", "geom", *map(str.casefold, columns)):
            name += "_"
        if iri == v.PIXEL_COUNT and is_measured(cells).all():
            cells = cells.astype(np.int64)
        columns[name] = cells if cells.dtype.kind in "biuf" else np.array([x or None for x in cells.tolist()], object)
    return columns


def _identity(graph: Graph, rows: Array) -> dict[str, Array]:
    classes = np.array([graph.ontology.name(iri) for iri in graph.scene.classes], object)
    files = np.array([*(grid.name for grid in graph.maps), None], object)
    return {"class": classes[graph.scene.label[rows]], "file": files[graph.scene.map_index[rows]]}


def _findings(graph: Graph, rows: Array) -> dict[str, Array]:
    findings = graph.verdict.findings
    columns = {"region": rows + 1, **_identity(graph, rows)}
    for name in ("source", "severity", "rule"):
        columns[name] = np.array([getattr(finding, name) for finding in findings], object)
    return columns | {
        "others": np.array([" ".join(map(str, finding.others)) for finding in findings], object),
        "blame": np.array([finding.blame for finding in findings], np.int64),
        "message": np.array([finding.message for finding in findings], object),
        "accepted": np.array([finding.accepted or None for finding in findings], object),
    }
