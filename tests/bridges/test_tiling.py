import numpy as np
import shapely
from gis_files import UTM
from hypothesis import given
from hypothesis import strategies as st

from kgseg.bridges.naturalness.tiling import Tiling
from kgseg.kg.grid import Grid


@given(st.integers(1, 20), st.integers(1, 20), st.none() | st.integers(1, 25))
def test_counts_and_sums_are_those_of_each_window(height, width, side):
    labels = np.random.default_rng(height).integers(-1, 3, (height, width)).astype(np.int16)
    tiling = Tiling([Grid("a", height, width)], side)
    windows = [labels[top:bottom, left:right] for top, left, bottom, right in tiling.windows]
    assert tiling.pixels.sum() == labels.size
    assert tiling.counts(labels, 3).tolist() == [[(window == c).sum() for c in range(3)] for window in windows]
    assert tiling.sums(np.where(labels < 0, np.nan, labels)).tolist() == [w[w >= 0].sum() for w in windows]
    assert shapely.area(tiling.outlines()).tolist() == tiling.pixels.tolist()


def test_blocks_follow_the_ground_across_files():
    grids = [Grid(f"{x}", 10, 10, (10, 0, 500_000 + x, 0, -10, 6e6), UTM) for x in (0, 100, 200, 300, 9000)]
    assert Tiling(grids, None).blocks(2).tolist() == [0, 0, 1, 1, 2]


def test_maps_without_a_georeference_share_no_block():
    blocks = Tiling([Grid("a", 2, 8), Grid("b", 2, 8)], 2).blocks(2)
    assert blocks.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
