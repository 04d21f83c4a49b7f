import json
from dataclasses import replace

import numpy as np
import pyogrio.raw
import pyshacl
import pytest
import rdflib
import shapely
from village import drawn, village

from kgseg.kg.exports import export_graph
from kgseg.kg.scene import Kind
from kgseg.kg.storage.outputs import written_whole
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import OC, RUN, SHADOW


def with_a_shadow_and_a_parcel():
    graph, square = village(), shapely.box(670_000, 6_584_990, 670_004, 6_584_994)
    scene = graph.scene.extended(SHADOW, Kind.SHADOW, {}, {}, np.array([0]), [square])
    fields = {RUN + "CLASS": np.array(['say "A"\n']), RUN + "fid": np.array([0.00001])}
    return replace(
        graph, scene=scene.extended(OC + "Parcel", Kind.FEATURE, fields, {}, np.array([-1]), [square.boundary])
    )


def layer(path, name):
    meta, _, geometry, columns = pyogrio.raw.read(path, layer=name)
    return (
        meta["crs"],
        shapely.from_wkb(geometry),
        {n: c.tolist() for n, c in zip(meta["fields"], columns, strict=True)},
    )


@pytest.mark.parametrize("extension", ["ttl", "nt", "nq", "trig", "jsonld"])
def test_every_rdf_format_holds_the_whole_graph(tmp_path, extension):
    graph, path = with_a_shadow_and_a_parcel(), tmp_path / f"run.{extension}"
    export_graph(graph, path)
    dataset = rdflib.Dataset()
    dataset.parse(path, format={"nq": "nquads", "jsonld": "json-ld"}.get(extension, extension))
    expected = rdflib.Graph().parse(data=graph.triples(), format="nt")
    expected.remove((None, rdflib.OWL.imports, None))
    found = {quad[:3] for quad in dataset.quads()}
    assert len(found) == len(expected)
    assert {triple for triple in expected if RUN in triple[0]} <= found
    assert (rdflib.URIRef(RUN + "findings") in {quad[3] for quad in dataset.quads()}) == (extension in ("nq", "trig"))


@pytest.mark.parametrize("graph", [with_a_shadow_and_a_parcel, lambda: village(place={})])
def test_the_rdf_passes_geosparqls_validator(tmp_path, data, graph):
    export_graph(graph(), tmp_path / "run.ttl")
    validator = data / "standards" / "geosparql" / "geo-validator.ttl"
    conforms, _, text = pyshacl.validate(
        rdflib.Graph().parse(tmp_path / "run.ttl"), shacl_graph=rdflib.Graph().parse(validator)
    )
    assert conforms, text


def test_a_geopackage_has_its_layers_in_the_maps_crs(tmp_path):
    path = tmp_path / "run.gpkg"
    assert export_graph(with_a_shadow_and_a_parcel(), path) == []
    assert list(pyogrio.list_layers(path)[:, 0]) == ["regions", "findings", "shadows", "features", "layer_styles"]
    crs, shapes, regions = layer(path, "regions")
    assert crs == "EPSG:3006"
    assert shapely.area(shapes).tolist() == regions["hasArea"] == [108, 24, 56, 4, 40, 8]
    assert regions["severity"] == [None, None, None, "violation", None, None]
    _, (house,), findings = layer(path, "findings")
    assert (house.bounds, findings["others"]) == ((670_016, 6_584_994, 670_018, 6_584_996), ["3"])
    assert layer(path, "features")[2]["CLASS_"] == ['say "A"\n']
    assert "map0.tif" in pyogrio.read_info(path, layer="regions")["dataset_metadata"]["KGSEG_PROVENANCE"]


def test_a_geopackage_replaces_the_last_one_even_with_no_findings_or_georeference(tmp_path):
    export_graph(with_a_shadow_and_a_parcel(), path := tmp_path / "run.gpkg")
    (warning,) = export_graph(village(drawn(".. =="), place={}), path)
    assert "pixels" in warning
    assert [len(layer(path, name)[1]) for name in ("regions", "findings", "shadows")] == [2, 0, 0]


def test_geojson_is_in_degrees_and_its_polygons_still_fit_together(tmp_path):
    export_graph(village(), path := tmp_path / "run.geojson")
    features = json.loads(path.read_text(encoding="utf-8"))["features"]
    shapes = np.array([shapely.geometry.shape(feature["geometry"]) for feature in features])
    assert shapely.coverage_is_valid(shapes)
    assert all(shape.exterior.is_ccw for shape in shapes)
    assert shapes[0].bounds[:2] == pytest.approx((17.99, 59.37), abs=0.01)
    assert features[3]["properties"]["broken_rules"] == 'No "wet" houses'


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "run.ttl").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), written_whole(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_an_unknown_extension_and_the_runs_own_input_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.gpkg"):
        export_graph(village(), tmp_path / "run.shp")
    graph = replace(village(), provenance={"inputs": [{"role": "ontology", "path": str(tmp_path / "site.ttl")}]})
    with pytest.raises(InputError, match="input of this run"):
        export_graph(graph, tmp_path / "site.ttl")
