"""Whether measurements and fields lie in a data range, for whole columns."""

import operator
import re

import numpy as np

from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.scene import Array, Kind, Mask, Scene
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Expression, Ontology, local_name, parts
from kgseg.ontology.numbers import NUMERIC, number

_BOUNDS = {
    "minInclusive": operator.ge,
    "minExclusive": operator.gt,
    "maxInclusive": operator.le,
    "maxExclusive": operator.lt,
}
_LENGTHS = {"length": operator.eq, "minLength": operator.ge, "maxLength": operator.le}
_FRACTIONAL = {v.XSD + "decimal", v.XSD + "double", v.XSD + "float", v.OWL + "real"}
_LEAST = {"positiveInteger": 1, "nonNegativeInteger": 0, "unsignedInt": 0, "unsignedLong": 0, "unsignedShort": 0}


class IncomparableError(Exception):
    """The range is about another kind of value than the column holds."""


def column(scene: Scene, data_property: str) -> Array:
    return np.arange(1.0, len(scene) + 1) if data_property == v.REGION_ID else scene.column(data_property)


def is_missing(values: Array) -> Mask:
    if values.dtype.kind == "f":
        return np.asarray(np.isnan(values))
    return np.asarray(values == "") if values.dtype.kind in "UT" else np.zeros(len(values), bool)


def extent(scene: Scene, data_property: str) -> tuple[Array, Array]:
    """The least and the greatest that a number could be, were the whole region seen."""
    values = column(scene, data_property).astype(float, copy=False)
    is_cut = scene.values.get(v.IS_PATCH_CUT, scene.is_cut) if data_property == v.PATCH_AREA else scene.is_cut
    # A layer's feature is known whole, even where it reaches beyond the map.
    is_cut = is_cut & (scene.kind != Kind.FEATURE)
    least = np.where(is_cut & (data_property in v.PROPORTIONS), 0, values)
    return least, np.where(is_cut & (data_property in v.SIZES + v.PROPORTIONS), np.inf, values)


def observe_range(scene: Scene, ontology: Ontology, data_property: str, data_range: Expression) -> Array:
    """A `Truth` for every row."""
    values = column(scene, data_property)
    try:
        seen = contains(data_range, values, ontology)
    except IncomparableError:
        return np.where(is_missing(values), Truth.NOT_MEASURED, Truth.UNOBSERVABLE).astype(np.int8)
    truth = seen.astype(np.int8)
    if data_property in v.SIZES + v.PROPORTIONS:
        least, greatest = extent(scene, data_property)
        # The answer can change only at a number that the range mentions, so try those and what lies between.
        points = sorted({0.0, *(float(number(p) or 0) for p in parts(data_range) if _is_literal(p))})
        probes = np.sort([*points, *np.convolve(points, [0.5, 0.5], "valid"), max(points) * 2 + 1])
        for probe, answer in zip(probes, contains(data_range, probes, ontology), strict=True):
            could_change = np.isinf(greatest) & (probe > least) & (seen != answer)
            truth[could_change] = Truth.CUT_SEEN_FALSE if answer else Truth.CUT_SEEN_TRUE
    truth[is_missing(values)] = Truth.NOT_MEASURED
    return truth


def contains(data_range: Expression, values: Array, ontology: Ontology) -> Mask:
    match data_range:
        case ("DataComplementOf", inner):
            return ~contains(inner, values, ontology)
        case ("DataIntersectionOf" | "DataUnionOf" as head, *inner):
            answers = [contains(part, values, ontology) for part in inner]
            return np.asarray(np.any(answers, axis=0) if head == "DataUnionOf" else np.all(answers, axis=0))
        case ("DataOneOf", *literals):
            return np.isin(values, [value_like(literal, values) for literal in literals])
        case ("DatatypeRestriction", datatype, *facets):
            pairs = zip(facets[::2], facets[1::2], strict=True)
            answers = [_meets(local_name(facet), literal, values) for facet, literal in pairs]
            return np.asarray(np.all([contains(datatype, values, ontology), *answers], axis=0))
    for axiom in ontology.axioms:
        if axiom.expression[:2] == ("DatatypeDefinition", data_range):
            return contains(axiom.expression[2], values, ontology)
    if data_range != v.RDFS + "Literal" and _kind(data_range) != _kind_of(values):
        raise IncomparableError
    if data_range in NUMERIC - _FRACTIONAL:
        return np.asarray((values == np.round(values)) & (values >= _LEAST.get(local_name(data_range), -np.inf)))
    return np.ones(len(values), bool)


def value_of(literal: Expression) -> float | str:
    if (value := number(literal)) is not None:
        return float(value)
    return float(literal[1] in ("true", "1")) if literal[2] == v.XSD + "boolean" else str(literal[1])


def value_like(literal: Expression, values: Array) -> float | str:
    if _kind_of(np.array(value := value_of(literal))) != _kind_of(values):
        raise IncomparableError
    return value


def _meets(facet: str, literal: Expression, values: Array) -> Mask:
    if facet in _BOUNDS:
        return np.asarray(_BOUNDS[facet](values, value_like(literal, values)))
    if _kind_of(values) == "text" and facet in _LENGTHS:
        return np.asarray(_LENGTHS[facet](np.strings.str_len(values), value_of(literal)))
    if _kind_of(values) == "text" and facet == "pattern":
        texts, positions = np.unique(values, return_inverse=True)
        try:
            return np.array([bool(re.fullmatch(literal[1], text)) for text in texts])[positions]
        except re.error:
            raise IncomparableError from None
    raise IncomparableError


def _is_literal(part: Expression) -> bool:
    return isinstance(part, tuple) and part[0] == "Literal"


def _kind(datatype: str) -> str:
    # A layer's yes/no field is a column of ones and zeros, so that it can have gaps.
    return "number" if datatype in NUMERIC or datatype == v.XSD + "boolean" else "text"


def _kind_of(values: Array) -> str:
    return "number" if values.dtype.kind in "fb" else "text"
