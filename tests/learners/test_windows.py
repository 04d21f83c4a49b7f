import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from kgseg.learners.tiles import Encoding, Scaling, Tile, most_probable
from kgseg.learners.windows import blend_windows

AS_IS = Encoding(Scaling([0], [1]), 0)
CPU = torch.device("cpu")


@given(st.lists(st.tuples(st.integers(1, 200), st.integers(1, 200)), min_size=1, max_size=4))
def test_windows_put_every_pixel_back_in_its_place_at_full_weight(shapes):
    tiles = [Tile(np.random.default_rng(0).random((1, *shape))) for shape in shapes]
    for tile, blended in zip(tiles, blend_windows(lambda batch: batch, tiles, AS_IS, 64, CPU), strict=True):
        np.testing.assert_allclose(blended, tile.pixels, atol=1e-5)


def test_windows_that_disagree_leave_no_seam():
    def window_mean(batch):
        return batch.mean(dim=(2, 3), keepdim=True).expand_as(batch)

    ramp = Tile(np.tile(np.linspace(0, 1, 700), (1, 8, 1)))
    (blended,) = blend_windows(window_mean, [ramp], AS_IS, 256, CPU)
    assert np.ptp(blended) > 0.5
    assert np.abs(np.diff(blended)).max() < 0.02


def test_the_most_probable_class_is_the_argmax():
    probabilities = np.random.default_rng(0).integers(0, 4, (6, 9, 9)).astype(np.float32)
    np.testing.assert_array_equal(most_probable(probabilities), probabilities.argmax(axis=0))


def test_scaling_ignores_nodata_and_makes_the_type_irrelevant():
    pixels = np.random.default_rng(0).integers(0, 256, (2, 32, 32)).astype(np.uint8)
    valid = np.arange(32 * 32).reshape(32, 32) > 300
    encoded = []
    for stored in (
        pixels,
        np.where(valid, pixels.astype(np.uint16) * 40, 65535),
        np.where(valid, pixels / 255, np.nan),
    ):
        tile = Tile(stored, valid)
        encoded.append(Encoding(Scaling.learn([tile]), 1)(tile, (slice(0, 32), slice(0, 32)), (32, 32)))
    np.testing.assert_allclose(encoded[1:], [encoded[0]] * 2, atol=1e-4)
    assert not encoded[0][:, ~valid].any()
