import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stainqc import Box
from stainqc_plugins.segment.stitching import Tiling


@settings(max_examples=40, derandomize=True, deadline=None)
@given(side=st.integers(16, 40), quarter=st.integers(0, 2), seed=st.integers(0, 99))
def test_stitching_is_a_weighted_sum_of_all_tiles(side, quarter, seed):
    """So tiles that disagree fade into each other, at their corners too."""
    tiling, random = Tiling(side, 4 * quarter), np.random.default_rng(seed)
    picture, fade = Box(0, 0, 70, 50), 2 * quarter
    tiles = [(cell, random.random((3, side, side), "f4")) for cell in picture.tiles(tiling.step)]
    to_edge = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    profile = np.clip((to_edge - quarter) / fade, 0, 1) if fade else np.ones(side)
    canvas = picture.grown(2 * side)
    sums = np.zeros((3, *canvas.shape))
    for cell, scores in tiles:
        sums[:, *tiling.tile(cell).within(canvas)] += scores * np.outer(profile, profile)
    for cell, labels in tiling.stitched(tiles):
        assert np.array_equal(labels, sums[:, *cell.within(canvas)].argmax(0))
