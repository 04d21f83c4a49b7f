from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgseg.ontology.conflicts import minimal_conflict, traced_conflict
from kgseg.ontology.errors import ReasonerError
from kgseg.ontology.limits import TIME_LIMIT_VARIABLE
from kgseg.ontology.pellet import Pellet, pellet

CLASH = [("ClassAssertion", "urn:A", "urn:x"), ("SubClassOf", "urn:A", ("ObjectComplementOf", "urn:A"))]
NUMBERS = st.sets(st.integers(0, 9), min_size=1, max_size=4)


def test_a_time_out_is_an_error_and_the_next_question_is_answered_rightly(monkeypatch):
    reasoner = Pellet()
    monkeypatch.setenv(TIME_LIMIT_VARIABLE, "0.001")
    with pytest.raises(ReasonerError, match="nothing was decided"):
        reasoner.is_consistent(CLASH[:1])
    monkeypatch.delenv(TIME_LIMIT_VARIABLE)
    assert not reasoner.is_consistent(CLASH)
    reasoner.stop()


def test_a_dead_worker_is_an_error():
    reasoner = Pellet()
    reasoner.start()._process.kill()
    with pytest.raises(ReasonerError, match="Java stopped"):
        reasoner.is_consistent(CLASH)


def test_an_axiom_that_pellet_does_not_support_is_refused_rather_than_dropped():
    axioms = [("TransitiveObjectProperty", "urn:p"), ("SubClassOf", "urn:A", ("ObjectMaxCardinality", 1, "urn:p"))]
    with pytest.raises(ReasonerError, match="no answer"):
        pellet().is_consistent(axioms)


def test_a_class_that_no_axiom_mentions_is_satisfiable():
    assert pellet().are_satisfiable(CLASH[1:], ["urn:A", "urn:B"]) == [False, True]


@given(st.lists(NUMBERS, min_size=1, max_size=4))
def test_a_conflict_is_minimal(conflicts):
    def clashes(chosen):
        return any(conflict <= set(chosen) for conflict in conflicts)

    found = minimal_conflict(range(10), clashes)
    assert clashes(found)
    assert not any(map(clashes, combinations(found, len(found) - 1)))


@given(st.lists(NUMBERS, max_size=4), NUMBERS | st.just(set()), NUMBERS | st.just(set()))
def test_a_traced_conflict_is_quickxplains_however_wrong_the_trace(conflicts, too_many, too_few):
    def trace(chosen):
        used = next((conflict for conflict in conflicts if conflict <= set(chosen)), None)
        return used and (used | too_many) & set(chosen) - too_few

    expected = minimal_conflict(range(10), lambda chosen: trace(chosen) is not None) if conflicts else None
    assert traced_conflict(10, trace) == expected


def test_a_justification_prefers_early_axioms_and_is_empty_without_a_clash():
    by_way_of_b = [("SubClassOf", "urn:A", "urn:B"), ("DisjointClasses", "urn:A", "urn:B")]
    assert pellet().justify([*by_way_of_b, CLASH[1]], CLASH[:1]) == [0, 1]
    assert pellet().justify([CLASH[1], *by_way_of_b], CLASH[:1]) == [0]
    assert pellet().justify(by_way_of_b[:1], CLASH[:1]) == []
