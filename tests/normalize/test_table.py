from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stainqc.colour import ColourTable

pictures = arrays(np.uint8, st.tuples(st.integers(0, 5), st.integers(1, 9), st.just(3)))
IDENTITY = ColourTable.of(lambda colours: colours)
NEGATIVE_BGR = ColourTable.of(lambda colours: 255 - colours[:, ::-1])


def bend(colours):
    return 255 * (colours @ np.array([[0.7, 0.2, 0], [0.3, 0.5, 0.1], [0, 0.3, 0.9]]) / 255) ** 1.6


@given(pictures)
def test_linear_functions_are_exact(pixels):
    assert np.array_equal(IDENTITY.apply(pixels), pixels)
    assert np.array_equal(NEGATIVE_BGR.apply(pixels[:, ::-1]), 255 - pixels[:, ::-1, ::-1])


def test_a_curved_function_is_followed_to_about_a_level():
    colours = np.random.default_rng(0).integers(0, 256, (50_000, 3), np.uint8)
    assert np.abs(ColourTable.of(bend).apply(colours) - bend(colours)).max() < 1.3


def test_a_slide_of_pixels_on_several_threads_gets_the_colours_that_a_thumbnail_does():
    colours = np.random.default_rng(0).integers(0, 256, (500_000, 3), np.uint8)
    colours[:2] = [(0, 0, 0), (255, 255, 255)]
    table = ColourTable.of(bend)
    expected = table.apply(colours)
    with ThreadPoolExecutor(3) as threads:
        assert all(np.array_equal(r, expected) for r in threads.map(table.apply, [colours] * 12))


def test_the_input_is_neither_changed_nor_locked():
    pixels = np.full((2, 2, 3), 10, np.uint8)
    assert (NEGATIVE_BGR.apply(pixels) == 245).all()
    assert (pixels == 10).all()
    assert pixels.flags.writeable


def test_overwriting_gives_the_same_colours_and_spares_what_cannot_be_written():
    colours = np.random.default_rng(0).integers(0, 256, (1_600_001, 3), np.uint8)
    table, locked = ColourTable.of(bend), colours.copy()
    expected, locked.flags.writeable = table.apply(colours), False
    assert np.array_equal(table.apply(locked, overwrite=True), expected)
    assert np.array_equal(locked, colours)
    assert table.apply(colours, overwrite=True) is colours
    assert np.array_equal(colours, expected)


@pytest.mark.parametrize("pixels", [np.zeros((2, 2, 4), np.uint8), np.zeros((2, 2, 3))])
def test_other_pixels_are_refused(pixels):
    with pytest.raises(ValueError, match="uint8 RGB"):
        IDENTITY.apply(pixels)


def test_a_broken_function_or_lattice_is_refused():
    with pytest.raises(ValueError, match="not finite"):
        ColourTable.of(lambda colours: colours * np.nan)
    with pytest.raises(ValueError, match="colour table"):
        ColourTable(np.zeros((4, 4, 4, 3), np.uint8))
