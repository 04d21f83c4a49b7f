"""Vector layers, such as a cadastre or protected areas, as individuals beside the regions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from kgseg.bridges.files.alignment import is_placed, no_overlap
from kgseg.bridges.files.fields import field_columns
from kgseg.bridges.files.vectors import Features, read_vectors
from kgseg.bridges.large.passes import components
from kgseg.bridges.scenes.topology import in_pixels, meeting, rcc8
from kgseg.kg.distinct import distinct
from kgseg.kg.geometry import ground
from kgseg.kg.geometry.outlines import outlines
from kgseg.kg.grid import Grid
from kgseg.kg.raster import Raster, derived, strips_of
from kgseg.kg.scene import Array, Kind, Links, Mask, Scene, stack_links
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Ontology


@dataclass(frozen=True)
class Layer:
    """A vector file, and the IRI, prefixed name or label of the class that its features belong to."""

    path: Path
    class_name: str

    @staticmethod
    def parsed(text: str) -> "Layer":
        """From `FILE=CLASS`."""
        path, _, class_name = text.rpartition("=")
        if not path or not class_name:
            raise InputError(f"--layer {text} names no class. Write FILE=CLASS, such as parcels.gpkg=oc:Parcel.")
        return Layer(Path(path), class_name)


def add_layers(
    scene: Scene,
    region_ids: Sequence[Raster],
    grids: Sequence[Grid],
    layers: Sequence[Layer],
    ontology: Ontology,
    min_overlap: float = 0.0,
    *,
    may_miss: bool = False,
) -> Scene:
    """The scene with a row for each feature on the maps, in the first map's coordinates, and its RCC8 links.

    With `may_miss` the maps are a few of many, and a layer need have no feature on them.
    """
    if not layers:
        return scene
    if len(grids) > 1 and not all(map(is_placed, grids)):
        raise InputError(
            f"{layers[0].path} cannot be laid over maps that have no georeference. Give one map at a time."
        )
    classes = [_class_of(layer, ontology) for layer in layers]
    footprints = [_footprint(ids) for ids in region_ids]
    first_row, placed = len(scene), []
    for layer, class_iri in zip(layers, classes, strict=True):
        features, is_cut = _on_the_maps(read_vectors(layer.path), footprints, grids)
        if not (may_miss or len(is_cut)):
            raise no_overlap(features.path, grids[0])
        placed.append([features.placed(grid).geometries for grid in grids])
        values = field_columns(features, ontology, scene.values) | measure(placed[-1][0], grids[0])
        values |= {v.IS_CUT: is_cut, v.IS_PATCH_CUT: is_cut, v.FEATURE_ID: features.ids.astype(str)}
        scene = scene.extended(class_iri, Kind.FEATURE, values, {}, np.full(len(is_cut), -1), list(placed[-1][0]))

    by_map = [np.concatenate(geometries) for geometries in zip(*placed, strict=True)]
    links = [relate(by_map[i], scene, i, region_ids[i], grids[i], first_row, min_overlap) for i in range(len(grids))]
    return replace(scene, links=stack_links([scene.links, *links, _among(by_map[0], grids[0], first_row, min_overlap)]))


def relate(
    geometries: Array,
    scene: Scene,
    map_index: int,
    region_ids: Raster,
    grid: Grid,
    first_row: int,
    min_overlap: float = 0.0,
) -> dict[str, Links]:
    """The RCC8 links from the regions of one map to geometries in its coordinates, whose rows begin at `first_row`.

    Only the regions near a geometry are traced, and only those that begin in one strip at a time.
    """
    others, rows = in_pixels(geometries, grid), np.array(scene.regions_of(map_index), int)
    tree, links = shapely.STRtree(others), []
    for batch in np.split(rows, np.searchsorted(scene.bounds[rows, 0], [s.start for s in strips_of(region_ids)[1:]])):
        top, left, bottom, right = scene.bounds[batch].T
        near = distinct(tree.query(shapely.box(left, top, right, bottom))[0])
        if near.size:
            window = slice(top[near].min(), bottom[near].max())
            regions = outlines(region_ids, _pixel_grid(region_ids), batch[near] + 1, window)
            i, j = meeting(regions, tree)
            links.append(rcc8(regions[i], others[j], (batch[near][i], first_row + j), grid, min_overlap))
    return stack_links(links)


def measure(geometries: Array, grid: Grid) -> dict[str, Array]:
    """The area and perimeter of polygons, and the length of lines; nothing if the scale is unknown."""
    if not ground.scale_of(grid).is_known:
        return {}
    dimension, lengths = shapely.get_dimensions(geometries), ground.lengths(geometries, grid)
    return {
        v.AREA: np.where(dimension == 2, ground.areas(geometries, grid), np.nan),
        v.PERIMETER: np.where(dimension == 2, lengths, np.nan),
        v.LENGTH: np.where(dimension == 1, lengths, np.nan),
    }


def _class_of(layer: Layer, ontology: Ontology) -> str:
    try:
        return ontology.resolve(layer.class_name)
    except InputError as error:
        raise InputError(f"The class of the layer {layer.path}: {error}") from None


def _pixel_grid(raster: Raster) -> Grid:
    return Grid("", raster.shape[0], raster.shape[1])


def _footprint(region_ids: Raster) -> shapely.Geometry:
    """Where a map has data, in pixel coordinates."""
    parts = components(derived(lambda ids: ids > 0, region_ids))
    footprint = shapely.MultiPolygon(list(outlines(parts, _pixel_grid(parts))))
    shapely.prepare(footprint)
    return footprint


def _on_the_maps(
    features: Features, footprints: list[shapely.Geometry], grids: Sequence[Grid]
) -> tuple[Features, Mask]:
    """The features that meet the data of some map, and whether each reaches beyond it or up to its edge."""
    seen, whole = np.zeros((2, len(features.ids)), bool)
    for footprint, grid in zip(footprints, grids, strict=True):
        geometries = in_pixels(features.placed(grid).geometries, grid)
        seen |= shapely.intersects(footprint, geometries)
        whole |= shapely.contains_properly(footprint, geometries)
    fields = {name: values[seen] for name, values in features.fields.items()}
    return replace(features, geometries=features.geometries[seen], fields=fields, ids=features.ids[seen]), ~whole[seen]


def _among(geometries: Array, grid: Grid, first_row: int, min_overlap: float) -> dict[str, Links]:
    features = in_pixels(geometries, grid)
    i, j = meeting(features, shapely.STRtree(features))
    i, j = i[i < j], j[i < j]
    return rcc8(features[i], features[j], (first_row + i, first_row + j), grid, min_overlap)
