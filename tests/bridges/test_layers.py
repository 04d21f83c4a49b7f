from dataclasses import replace

import numpy as np
import pytest
import shapely
from gis_files import UTM, legend_of, ontology_of, write_vectors
from pyproj import Geod

from kgseg.bridges.files.maps import LabelMap, read_map
from kgseg.bridges.scenes.layers import Layer, add_layers
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.geometry import ground
from kgseg.kg.geometry.outlines import outlines
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Kind
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Axiom, local_name

GRID = Grid("map.tif", 10, 10, (2, 0, 500_000, 0, -2, 6_000_000), UTM)
SITE = "https://example.org/site#"
ONTOLOGY = ontology_of("Parcel", "Bridge", properties=("zoning", "floors", "listed"))
# GeoSPARQL's patterns, with a wildcard where a hole or a shared corner can change the dimension.
PATTERNS = {"eq": "TFF***FF*", "ec": "F********", "ntpp": "TFF*F****", "tpp": "T*F**F***"}
PATTERNS |= {"ntppi": "T***F*FF*", "tppi": "T*****FF*", "po": "T********"}


def on_map(geometry):
    return shapely.transform(geometry, lambda x, y: ground.to_map(GRID, x, y), interleaved=False)


def house():
    """Region 1 is the lawn, and region 2 the house on the pixels 3 to 6."""
    labels = np.zeros((10, 10), np.int16)
    labels[3:7, 3:7] = 1
    return labels


@pytest.fixture
def lay(tmp_path):
    def run(*shapes, labels=None, crs=UTM, min_overlap=0, ontology=ONTOLOGY, **fields):
        geometries = ground.reprojected(on_map(np.array(shapes)), UTM, crs)
        layer = Layer(write_vectors(tmp_path / "layer.gpkg", geometries, crs, **fields), "Parcel")
        scene, ids = find_regions([LabelMap(GRID, house() if labels is None else labels)], list("abc"))
        return add_layers(scene, ids, [GRID], [layer], ontology, min_overlap), ids[0]

    return run


def relations(scene):
    """(source, target) -> relation, shared length and overlap area, for the pairs with a feature in them."""
    return {
        pair: (local_name(name).removeprefix("rcc8"), length, area)
        for name, links in scene.links.items()
        if v.OVERLAP_AREA in links.values
        for pair, length, area in zip(
            zip(links.source.tolist(), links.target.tolist(), strict=True),
            links.values[v.SHARED_LENGTH],
            links.values[v.OVERLAP_AREA],
            strict=True,
        )
        if pair[1] >= scene.region_count
    }


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326"])
@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (shapely.box(3, 3, 7, 7), ("eq", 32, 64)),
        (shapely.box(7, 4, 9, 6), ("ec", 4, 0)),
        (shapely.box(7, 7, 9, 9), ("ec", 0, 0)),
        (shapely.box(6, 6, 9, 9), ("po", 0, 4)),
        (shapely.box(3, 2, 8, 8), ("tpp", 8, 64)),
        (shapely.box(2, 2, 8, 8), ("ntpp", 0, 64)),
        (shapely.box(3, 4, 5, 5), ("tppi", 2, 8)),
        (shapely.box(4, 4, 5, 5), ("ntppi", 0, 4)),
        (shapely.box(8, 8, 9, 9), None),
        (shapely.LineString([(1, 5), (9, 5)]), ("po", 8, 0)),
        (shapely.LineString([(1, 3), (9, 3)]), ("ec", 8, 0)),
        (shapely.LineString([(3, 5), (5, 5)]), ("tppi", 4, 0)),
        (shapely.Point(5, 5), ("ntppi", 0, 0)),
        (shapely.Point(3, 5), ("ec", 0, 0)),
        (shapely.GeometryCollection([shapely.box(6, 6, 9, 9), shapely.Point(4, 4)]), ("po", 0, 4)),
    ],
)
def test_every_relation_to_a_house_is_found_in_any_crs(lay, shape, expected, crs):
    scene, _ = lay(shape, crs=crs)
    assert relations(scene).get((1, 2)) == expected


@pytest.mark.parametrize("seed", range(15))
def test_random_layers_agree_with_de9im(lay, seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 18, (2, 12)) / 2
    shapes = [*shapely.box(*corners, *(corners + rng.integers(1, 12, (2, 12)) / 2))]
    shapes += [shapely.convex_hull(shapely.multipoints(rng.integers(0, 40, (5, 2)) / 4)) for _ in range(4)]
    scene, ids = lay(*shapes, labels=rng.integers(0, 3, (5, 5)).repeat(2, 0).repeat(2, 1).astype(np.int16))
    everything = [*outlines(ids, GRID), *on_map(np.array(shapes))]
    expected = {
        (i, j): (next(n for n, p in PATTERNS.items() if a.relate_pattern(b, p)), pytest.approx((a & b).area, abs=1e-5))
        for j, b in enumerate(everything)
        for i, a in enumerate(everything[:j])
        if j >= scene.region_count and a.intersects(b)
    }
    assert {pair: (name, area) for pair, (name, _, area) in relations(scene).items()} == expected


def test_polygons_that_overlap_can_also_share_a_boundary(lay):
    found = relations(
        lay(shapely.box(5, 3, 9, 5), shapely.Polygon([(5, 3), (9, 3), (9, 2)]).union(shapely.box(8, 3, 9, 4)))[0]
    )
    assert (found[1, 2], found[2, 3]) == (("po", 4, 16), ("po", 8, 4))


def test_a_minimum_overlap_turns_slivers_into_touching_but_keeps_small_wholes(lay):
    shapes = shapely.box(6.9, 3, 9, 7), shapely.box(3.1, 2, 8, 8), shapely.box(4, 4, 4.1, 4.1)
    exact, tolerant = (relations(lay(*shapes, min_overlap=least)[0]) for least in (0, 2))
    assert [exact[1, row][0] for row in (2, 3, 4)] == ["po", "po", "ntppi"]
    assert [tolerant[1, row][0] for row in (2, 3, 4)] == ["ec", "tpp", "ntppi"]
    assert tolerant[1, 2][1:] == (8.2, 0)


def test_parcels_that_meet_partway_along_a_slanted_edge_do_not_overlap(lay):
    whole, partway = shapely.Polygon([(1, 1), (8, 4), (1, 4)]), (1 + 7 / 3, 2)
    part, neighbour = (shapely.Polygon([(1, 1), partway, corner]) for corner in ((1, 2), (4, 1)))
    found = relations(lay(whole, part, neighbour)[0])
    assert (found[2, 3][0], found[2, 4][0]) == ("tppi", "ec")


def test_areas_are_true_on_a_map_in_degrees(tmp_path):
    grid = Grid("map.tif", 10, 10, (0.001, 0, 18, 0, -0.001, 60), "EPSG:4326")
    scene, ids = find_regions([LabelMap(grid, house())], list("ab"))
    east = shapely.box(18.005, 59.991, 18.009, 59.999)
    layer = Layer(write_vectors(tmp_path / "a.geojson", [east], "EPSG:4326"), "Parcel")
    scene = add_layers(scene, ids, [grid], [layer], ONTOLOGY)
    measured = scene.values[v.AREA][2], scene.values[v.PERIMETER][2]
    assert measured == pytest.approx(Geod(ellps="WGS84").geometry_area_perimeter(east), 1e-5)
    assert relations(scene)[1, 2] == ("po", 0, pytest.approx(scene.values[v.AREA][1] / 2, 1e-5))


def test_features_that_leave_the_data_are_cut_and_those_off_it_are_dropped(lay):
    labels = house()
    labels[1, 1] = -1
    inner, beyond, far = shapely.box(4, 4, 5, 5), shapely.box(8, 8, 12, 12), shapely.box(20, 20, 21, 21)
    scene, _ = lay(inner, far, beyond, None, shapely.box(0.5, 0.5, 3, 3), labels=labels)
    assert scene.kind[2:].tolist() == [Kind.FEATURE] * 3
    assert scene.values[v.FEATURE_ID].tolist() == ["", "", "1", "3", "5"]
    assert scene.is_cut[2:].tolist() == [False, True, True]
    assert scene.values[v.AREA][2:].tolist() == [4, 64, 25]
    assert scene.geometries[3].equals(on_map(beyond))


def test_a_layer_that_misses_the_map_is_refused(lay):
    with pytest.raises(InputError, match=r"layer\.gpkg does not overlap map\.tif"):
        lay(shapely.box(20, 20, 21, 21))


def test_a_bow_tie_keeps_both_halves(lay):
    scene, _ = lay(shapely.Polygon([(4, 4), (6, 6), (6, 4), (4, 6)]))
    assert relations(scene)[1, 2] == ("ntppi", 0, 8)


def test_fields_fill_the_ontologys_properties_or_their_own(lay):
    ranges = {"floors": "integer", "zoning": "string"}
    axioms = tuple(Axiom(("DataPropertyRange", SITE + name, v.XSD + kind)) for name, kind in ranges.items())
    fields = {"ZONING": [12], "Floors": ["3"], "listed": [True], "hasArea": [1.5], "owner's <name>": ["Åsa"], "r1": [1]}
    scene, _ = lay(shapely.box(4, 4, 5, 5), ontology=replace(ONTOLOGY, axioms=axioms), **fields)
    expected = {SITE + "zoning": "12", SITE + "floors": 3, SITE + "listed": 1, v.RUN + "hasArea": 1.5, v.AREA: 4}
    expected |= {v.RUN + "owner_s_name_": "Åsa", v.RUN + "_r1": 1}
    assert {name: scene.values[name][2] for name in expected} == expected
    assert np.isnan(scene.values[SITE + "listed"][:2]).all()

    with pytest.raises(InputError, match=r"field floors .* 'many'"):
        lay(shapely.box(4, 4, 5, 5), ontology=replace(ONTOLOGY, axioms=axioms), floors=["many"])


def test_layers_relate_to_every_map_and_to_each_other(tmp_path):
    grids = [GRID, replace(GRID, transform=(2, 0, 500_020, 0, -2, 6_000_000))]
    scene, ids = find_regions([LabelMap(grid, house()) for grid in grids], list("ab"))
    layers = [
        Layer(write_vectors(tmp_path / "a.shp", [on_map(shapely.box(8, 1, 12, 2))], code=[7]), "Parcel"),
        Layer(write_vectors(tmp_path / "b.geojson", [on_map(shapely.box(11, 1, 12, 2))], code=["x"]), "site:Bridge"),
    ]
    scene = add_layers(scene, ids, grids, layers, ONTOLOGY)
    found = {pair: name for pair, (name, _, _) in relations(scene).items()}
    assert found == {(0, 4): "po", (2, 4): "po", (2, 5): "ntppi", (4, 5): "tppi"}
    assert [scene.classes[label] for label in scene.label[4:]] == [SITE + "Parcel", SITE + "Bridge"]
    assert (scene.values[v.RUN + "code"][4], scene.values[v.RUN + "code_"][5]) == (7, "x")


def test_protected_areas_are_tiled_by_their_overlaps_with_corine(data):
    corine = read_map(data / "corine-aachen/clc-aachen_clipped.tif", legend_of(*range(1, 45)))
    scene, ids = find_regions([corine], list(map(str, range(44))))
    layer = Layer(data / "corine-aachen/CDDA_aachenClipped.shp", "Parcel")
    scene = add_layers(scene, ids, [corine.grid], [layer], ONTOLOGY)
    covered = np.zeros(len(scene))
    for (source, target), (_, _, area) in relations(scene).items():
        covered[target] += area * (source < scene.region_count)
    whole = np.flatnonzero((scene.kind == Kind.FEATURE) & ~scene.is_cut)
    degrees = shapely.orient_polygons(ground.to_crs84(np.array([scene.geometries[row] for row in whole]), corine.grid))
    assert len(whole) > 40
    assert covered[whole] == pytest.approx([Geod(ellps="GRS80").geometry_area_perimeter(g)[0] for g in degrees], 1e-3)
