"""The colours of classes, severities and channels: the same in the viewer, the report, pictures and exports."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from kgseg.kg.scene import Scene
from kgseg.ontology.legend import class_color
from kgseg.ontology.model import Ontology

# A value's name and colour.
Key: TypeAlias = Mapping[int, tuple[str, str]]

# These differ in lightness and along blue-yellow, so they stay apart with any kind of colour blindness.
SEVERITY_COLORS = {"violation": "#D81B60", "warning": "#FFC107", "info": "#4FB3F6"}
SHADOW_COLOR = "#232946"
CHANNEL_KEYS: dict[str, Key] = {
    "shadow": {-1: ("not shadow", "#FBF3D5"), 0: ("no opinion", "#C4C7CF"), 1: ("shadow", SHADOW_COLOR)},
    "elevation": {
        -1: ("uncertain", "#BDBDBD"),
        0: ("low", "#F7FCD9"),
        1: ("medium", "#41A6C4"),
        2: ("high", "#1C3F8F"),
    },
    "inconsistency": {0: ("consistent", "#F2F2F2"), 1: ("blamed", SEVERITY_COLORS["violation"])},
}


def class_colors(scene: Scene, ontology: Ontology, provenance: Mapping[str, Any]) -> list[str]:
    """A colour for each of the scene's classes: the legend's, if the run recorded it."""
    recorded = provenance.get("colors", {})
    return [class_color(iri, index, ontology, recorded.get(iri, "")) for index, iri in enumerate(scene.classes)]
