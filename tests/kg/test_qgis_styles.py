import sqlite3
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

from village import SITE, village

from kgseg.kg.exports import export_graph

# How QGIS looks for a layer's default style.
DEFAULT_STYLE = """SELECT styleQML FROM layer_styles
WHERE f_table_schema = '' AND f_table_name = ? AND f_geometry_column = ? AND useAsDefault"""


def test_each_layer_has_a_default_style_that_covers_its_values(tmp_path):
    graph = village()
    export_graph(replace(graph, provenance={"colors": {SITE + "House": "#102030"}}), tmp_path / "run.gpkg")
    with closing(sqlite3.connect(tmp_path / "run.gpkg")) as package:
        renderers = {}
        for layer, column in package.execute("SELECT table_name, column_name FROM gpkg_geometry_columns").fetchall():
            ((style,),) = package.execute(DEFAULT_STYLE, (layer, column))
            renderers[layer] = ElementTree.fromstring(style).find("renderer-v2")
        for layer in ("regions", "findings"):
            values = package.execute(f"SELECT DISTINCT {renderers[layer].get('attr')} FROM {layer}")
            assert {value for (value,) in values} <= {item.get("value") for item in renderers[layer].iter("category")}
    assert renderers["shadows"].get("type") == "singleSymbol"
    symbol = renderers["regions"].find(".//category[@value='House']").get("symbol")
    assert renderers["regions"].find(f".//symbol[@name='{symbol}']//*[@name='color']").get("value") == "16,32,48,255"
