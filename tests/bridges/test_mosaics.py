import numpy as np
import pytest

from kgseg.bridges.learning.mosaics import Mosaic


def blended(shape, block_at):
    mosaic, whole, writes = Mosaic(*shape, 256), np.zeros((2, *shape)), np.zeros(shape)
    for window, planes in mosaic.blended(block_at(*item) for item in enumerate(mosaic.windows)):
        whole[:, *window.toslices()] = planes
        writes[window.toslices()] += 1
    assert (writes == 1).all()
    return whole


@pytest.mark.parametrize("shape", [(1, 1), (384, 385), (641, 3), (700, 900)])
def test_blocks_that_agree_give_the_scene_back(shape):
    scene = np.random.default_rng(0).random((2, *shape), np.float32)
    np.testing.assert_allclose(blended(shape, lambda _, window: scene[:, *window.toslices()].copy()), scene, atol=1e-6)


def test_blocks_that_disagree_leave_no_seam():
    whole = blended((700, 700), lambda number, window: np.full((2, window.height, window.width), number % 2, float))
    assert (whole.min(), whole.max()) == pytest.approx((0, 1))
    assert max(np.abs(np.diff(whole, axis=axis)).max() for axis in (1, 2)) < 0.013
