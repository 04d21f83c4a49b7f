import numpy as np
import pytest
from planted import edited

from kgseg.kg.patterns import Assessor
from kgseg.ontology import naturalness as nat
from kgseg.ontology.errors import InputError
from kgseg.ontology.loading import load_ontology

# Coefficient, uncertainty and distribution of: two common covers, a rare one, one under the cut, a negative one.
OBSERVED = np.array([(2, 10, 30), (1, 20, 40), (0.1, 0.01, 0.01), (0.005, 5, 10), (-1, 8, 20)])
NONE = np.nan


def assessor(copy=None):
    return Assessor(nat.load_naturalness(load_ontology(), copy))


def assess(observed=OBSERVED, copy=None, factors=1):
    """`factors` make the coefficients of each resample from the observed ones."""
    coefficient, uncertainty, share = np.array(observed, float).T
    fixed = {nat.DISTRIBUTION: share, nat.PROTECTED_DISTRIBUTION: share, nat.TILE_COUNT: np.full(len(share), 9.0)}
    coefficients = np.vstack([coefficient, coefficient * factors])
    resampled = {nat.COEFFICIENT: coefficients, nat.UNCERTAINTY: uncertainty, nat.MEAN_PIXEL_COUNT: share}
    resampled = {iri: np.broadcast_to(table, coefficients.shape) for iri, table in resampled.items()}
    return assessor(copy).assess(fixed, resampled).values


def test_cne_is_normalised_with_the_zeros_and_before_the_cut():
    values = assess()
    np.testing.assert_allclose(values[nat.CNE], [1, 0.25, NONE, NONE, NONE])
    np.testing.assert_allclose(values[nat.AREA_CNE], [1, 1 / 3, NONE, NONE, NONE])
    reasons = ["", "", "below the minimum support", "coefficient below the cut", "negative coefficient"]
    assert values[nat.LEFT_OUT_BECAUSE].tolist() == reasons


def test_without_the_minimum_support_a_rare_class_comes_first(tmp_path):
    old, new = (
        "xsd:decimal ; owl:withRestrictions ( [ xsd:minInclusive 0.5",
        "xsd:double ; owl:withRestrictions ( [ xsd:minInclusive 0e0",
    )
    values = assess(copy=edited(tmp_path, "naturalness.ttl", old, new) / "naturalness.ttl")
    np.testing.assert_allclose(values[nat.RANK], [2, 3, 1, NONE, NONE])
    assert values[nat.AREA_CNE][2] < 0.02


def test_an_edited_rule_changes_the_metric(tmp_path):
    copy = edited(tmp_path, "shapes/naturalness-rules.ttl", "?alpha / ?u", "?alpha")
    np.testing.assert_allclose(assess(copy=copy)[nat.CNE][:2], [1, 0.5])


def test_each_resample_is_normalised_and_ranked_by_itself():
    values = assess(factors=np.array([[1, 2, 1, 1, 1], [1, 8, 1, 1, 1], [1, -1, 1, 1, 1]]))
    np.testing.assert_allclose([values[end][:2] for end in nat.INTERVALS[nat.CNE]], [[0.5, 0], [1, 1]])
    np.testing.assert_allclose([values[end][:2] for end in nat.INTERVALS[nat.RANK]], [[1, 1], [2, 2]])


@pytest.mark.parametrize(
    ("observed", "expected"),
    [
        ([(0.3, 4, 100)], [1]),
        ([(-1, 4, 50), (0, 4, 50)], [NONE, NONE]),
        ([(1, 0, 30), (1, 1e-12, 30), (-1, 0, 40)], [NONE, 1, NONE]),
    ],
)
def test_nothing_is_divided_by_zero(observed, expected):
    values = assess(observed)
    np.testing.assert_allclose(values[nat.CNE], expected)
    assert (values[nat.LEFT_OUT_BECAUSE] != "").tolist() == np.isnan(expected).tolist()


def test_mixed_and_incomplete_tiles_have_no_label():
    tiles = {nat.PROTECTED_SHARE: np.array([1, 0.99, 0.5, 0.01, 0, 1]), nat.COVERAGE: np.array([1, 1, 1, 1, 0.9, 0.8])}
    assert assessor().label_tiles(tiles).tolist() == [1, 1, -1, 0, 0, -1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nat:confidenceLevel 0.95", "nat:confidenceLevel 95", "one number between 0 and 1"),
        ("xsd:maxInclusive 0.01", "xsd:maxInclusive 1.0", "both a nat:ProtectedTile and"),
    ],
)
def test_a_senseless_threshold_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        assessor(edited(tmp_path, "naturalness.ttl", old, new)).label_tiles(
            {nat.PROTECTED_SHARE: np.ones(1), nat.COVERAGE: np.ones(1)}
        )
