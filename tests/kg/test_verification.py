import numpy as np
import pytest
from drawn_scenes import drawn, site

from kgseg.kg.reasoner.judge import Judge
from kgseg.kg.reasoner.observer import Observer
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.reasoner.verification import verify

AXIOMS = "Class: House SubClassOf: not (geo:rcc8ec some oc:WaterArea), oc:hasArea some xsd:decimal[< 2]"
DRAWING = "........ .H~.HH.. ........ .H...... ........"


def verified(folder):
    return verify(Judge(site(folder, AXIOMS)).hear(drawn(DRAWING)[0]), 10)


def test_a_sound_engine_shows_no_difference(tmp_path):
    verification = verified(tmp_path)
    assert (verification.checked, verification.inconsistent, verification.differences) == (5, 2, [])


@pytest.mark.parametrize(
    ("method", "truth", "complaint"),
    [
        ("_count", Truth.FALSE, "r2 was said to break no other rule"),
        ("_count", Truth.TRUE, "r5 was said to break 'House SubClassOf not (rcc8ec some WaterArea)'"),
        ("_value", Truth.TRUE, "r4 was said to break no other rule"),
        ("_value", Truth.FALSE, "r5 was said to break 'House SubClassOf hasArea"),
    ],
)
def test_a_sabotaged_engine_is_caught(tmp_path, monkeypatch, method, truth, complaint):
    honest = getattr(Observer, method)

    def sabotaged(observer, restriction):
        is_target = "WaterArea" in str(restriction) or "hasArea" in str(restriction)
        return np.full(len(observer.scene), truth, np.int8) if is_target else honest(observer, restriction)

    monkeypatch.setattr(Observer, method, sabotaged)
    assert any(complaint in difference for difference in verified(tmp_path).differences)
