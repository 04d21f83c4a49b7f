import numpy as np
import pytest

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.referee import Referee
from kgseg.bridges.town_plan import Cover
from kgseg.bridges.towns import cast_shadows, generate_town
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology


def test_towns_have_every_class_and_break_no_rule_of_stockholm():
    ontology = load_ontology("stockholm")
    legend = read_legend("stockholm", ontology)
    assert {legend.names[legend.values[cover]].upper(): cover for cover in Cover} == Cover.__members__
    towns = [generate_town(size, seed) for seed in range(12) for size in (64, 300)]
    assert set(np.concatenate([town.labels.ravel() for town in towns])) == set(Cover)
    review = Referee(ontology, legend).review([LabelMap(t.grid, t.labels.astype(np.int16) - 1) for t in towns])
    assert review.verdict.findings == []


def test_a_seed_fixes_the_town_and_the_sun_moves_only_its_shadows():
    first, again, evening = generate_town(96, 3, 90), generate_town(96, 3, 90), generate_town(96, 3, 270)
    assert first.image.shape == (3, 96, 96)
    assert np.array_equal(first.image, again.image)
    assert np.array_equal(first.labels, evening.labels)
    assert not np.array_equal(first.shadows, evening.shadows)


@pytest.mark.parametrize(("azimuth", "shaded"), [(180, np.s_[4:10, 10]), (90, np.s_[10, 4:10]), (0, np.s_[11:17, 10])])
def test_a_pole_casts_a_shadow_of_its_own_length_when_the_sun_is_at_45_degrees(azimuth, shaded):
    heights, expected = np.zeros((21, 21), np.float32), np.zeros((21, 21), bool)
    heights[10, 10], expected[shaded] = 3.2, True
    assert np.array_equal(cast_shadows(heights, azimuth, 45), expected)
