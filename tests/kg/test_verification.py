import numpy as np
import pytest
from drawn_scenes import drawn, site
from reference.generator import LEGEND, random_map, random_site
from reference.survey import PIXEL

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.grid import Grid
from kgseg.kg.reasoner.judge import Judge
from kgseg.kg.reasoner.observer import Observer
from kgseg.kg.reasoner.truth import Truth
from kgseg.kg.reasoner.verification import verify
from kgseg.ontology.loading import load_ontology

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


def test_a_clash_that_is_an_undecided_neighbours_own_is_told_of_that_neighbour(tmp_path):
    # The cut r7 needs neighbours that touch nothing like r7. Its island r8 is sampled, and r7 is not.
    seed = 7422
    (tmp_path / "site.ofn").write_text(random_site(seed).text(), encoding="utf-8")
    labels, heights = zip(*(random_map(f"{seed}.{index}") for index in range(4)), strict=True)
    maps = [LabelMap(Grid("map", *each.shape, pixel_size=PIXEL), each) for each in labels]
    hearing = Judge(load_ontology(tmp_path / "site.ofn")).hear(find_regions(maps, LEGEND, heights)[0])
    assert verify(hearing, 6, seed).differences == ["r7 was left undecided, and Pellet on its ABox finds a clash"]
