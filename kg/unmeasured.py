"""Why a run lacks a measurement, in the same words for axioms, shapes and queries."""

from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Ontology

_CAUSES = {
    **dict.fromkeys(v.SIZES, "the map has no scale; give --pixel-size"),
    **dict.fromkeys((v.MEAN_HEIGHT, v.RELATIVE_ELEVATION), "there are no heights; give --dsm"),
    **dict.fromkeys((v.OVERLAP_AREA, v.OVERLAP_FRACTION), "it needs a scale, and a --layer or shadow over a region"),
    v.CERTAINTY: "a label map has no certainty; give probabilities",
}


def not_measured(data_property: str, ontology: Ontology) -> str:
    cause = _CAUSES.get(data_property, "no measurement or layer field has that name")
    return f"{ontology.prefixed(data_property)} was not measured: {cause}"
