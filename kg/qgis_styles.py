"""QGIS styles, kept in a GeoPackage's `layer_styles` table, from which QGIS takes a layer's default."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from kgseg.kg.colors import SEVERITY_COLORS, SHADOW_COLOR, class_colors
from kgseg.kg.graph import Graph
from kgseg.kg.scene import Array, Kind

TABLE = "layer_styles"


def style_table(graph: Graph, layers: list[str]) -> dict[str, Array]:
    """The table's columns, with a row for each of these layers that has a style."""
    styles = {name: _qml(renderer) for name, renderer in _renderers(graph).items() if name in layers}
    cells = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": list(styles),
        "f_geometry_column": "geom",
        "styleName": list(styles),
        "styleQML": list(styles.values()),
        "styleSLD": "",
        "description": "Written by kgseg",
        "owner": "",
        "ui": "",
    }
    columns = {name: np.full(len(styles), value, object) for name, value in cells.items()}
    return columns | {"useAsDefault": np.ones(len(styles), bool), "update_time": np.full(len(styles), "NaT", "M8[ms]")}


def _renderers(graph: Graph) -> dict[str, Element]:
    scene, colors = graph.scene, class_colors(graph.scene, graph.ontology, graph.provenance)
    labels = np.unique(scene.label[scene.kind == Kind.REGION]).tolist()
    classes = {graph.ontology.name(scene.classes[label]): _fill(colors[label], 255) for label in labels}
    # An outline in millimetres keeps a speck in sight at any scale.
    severities = {severity: _fill(color, 90, color, 0.7) for severity, color in SEVERITY_COLORS.items()}
    shadows = Element("renderer-v2", type="singleSymbol")
    SubElement(shadows, "symbols").append(_named(_fill(SHADOW_COLOR, 170), "0"))
    return {
        "regions": _categorized("class", classes),
        "findings": _categorized("severity", severities),
        "shadows": shadows,
    }


def _categorized(field: str, symbols: Mapping[str, Element]) -> Element:
    renderer = Element("renderer-v2", type="categorizedSymbol", attr=field)
    categories, holder = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for number, (value, symbol) in enumerate(symbols.items()):
        SubElement(categories, "category", value=value, label=value, symbol=str(number), render="true")
        holder.append(_named(symbol, str(number)))
    return renderer


def _fill(color: str, alpha: int, outline: str = "", millimetres: float = 0) -> Element:
    symbol = Element("symbol", type="fill", alpha="1")
    options = SubElement(SubElement(symbol, "layer", {"class": "SimpleFill", "enabled": "1"}), "Option", type="Map")
    properties = {
        "color": _rgba(color, alpha),
        "style": "solid",
        "outline_color": _rgba(outline or color, 255),
        "outline_style": "solid" if outline else "no",
        "outline_width": str(millimetres),
        "outline_width_unit": "MM",
    }
    for name, value in properties.items():
        SubElement(options, "Option", name=name, value=value, type="QString")
    return symbol


def _named(symbol: Element, name: str) -> Element:
    symbol.set("name", name)
    return symbol


def _rgba(color: str, alpha: int) -> str:
    return ",".join(map(str, (*bytes.fromhex(color[1:]), alpha)))


def _qml(renderer: Element) -> str:
    document = Element("qgis", version="3.28.0", styleCategories="Symbology")
    document.append(renderer)
    return tostring(document, "unicode")
