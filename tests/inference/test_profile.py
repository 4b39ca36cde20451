import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stainqc import BackendError
from stainqc.inference.profile import Profile

IMAGE = (None, 3, None, None)
sides = st.integers(1, 9000)


@given(sides, sides, sides, sides)
def test_a_profile_holds_the_shapes_that_it_was_made_for(a, b, c, d):
    row = [(3, a, b), (3, c, d), (7,)]
    profile = Profile.around({"one": IMAGE, "other": IMAGE, "hints": (None, 7)}, row)
    for low, shape, high in zip(profile.smallest, row, profile.largest, strict=True):
        assert np.less_equal(low, (1, *shape)).all() and np.less_equal((1, *shape), high).all()
    assert profile.smallest[2] == (1, 7) and profile.largest[2] == (profile.rows, 7)


def test_four_engines_serve_every_size_from_a_patch_to_an_overview():
    sizes = range(64, 4097, 96)
    assert len({Profile.around({"x": IMAGE}, [(3, a, b)]) for a in sizes for b in sizes}) == 4


def test_a_coarser_input_stays_coarser_by_the_same_factor():
    profile = Profile.around({"image": IMAGE, "guide": IMAGE}, [(3, 640, 800), (3, 160, 200)])
    assert profile.smallest == ((1, 3, 64, 64), (1, 3, 16, 16))
    assert profile.largest == ((4, 3, 1024, 1024), (4, 3, 256, 256))


def test_a_fixed_batch_must_be_of_one():
    assert Profile.around({"x": (1, 3, 8, 8)}, [(3, 8, 8)]).rows == 1
    with pytest.raises(BackendError, match="batch axis"):
        Profile.around({"x": (4, 3, 8, 8)}, [(3, 8, 8)])
