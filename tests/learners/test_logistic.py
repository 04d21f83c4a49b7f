import numpy as np

from kgseg.learners.logistic import cross_validate, regress, resample_blocks


def test_a_resample_takes_whole_blocks_and_both_labels():
    blocks, labels = np.repeat([7, 3, 9, 4], [1, 2, 3, 4]), np.array([1] + [0] * 9)
    draws = list(resample_blocks(blocks, labels, 30, seed=0))
    assert len(draws) == 30
    for tiles in draws:
        times = np.bincount(tiles, minlength=10)
        assert all(np.ptp(times[blocks == block]) == 0 for block in blocks)
        assert times[[0, 1, 3, 6]].sum() == 4
        assert set(labels[tiles]) == {0, 1}


def test_tiles_that_repeat_within_blocks_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    labels = (np.arange(40) % 2).repeat(16)
    counts = random.normal(size=(40, 2)).repeat(16, axis=0)
    by_block, by_tile = (
        regress(counts, labels, blocks, counts, 1, 40, 0).coefficients[:, 0].std()
        for blocks in (np.arange(640) // 16, np.arange(640))
    )
    assert by_block > 3 * by_tile


def test_a_model_is_never_scored_on_a_block_that_it_saw():
    blocks = np.arange(20).repeat(5)
    is_right = cross_validate(np.eye(20)[blocks], blocks % 2, blocks, 1)
    assert len(is_right) == 100
    assert is_right.mean() < 0.7
    assert len(cross_validate(np.eye(20)[blocks], blocks == 0, blocks, 1)) == 0
