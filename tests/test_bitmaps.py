"""Shape operations on arrays of booleans."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stainqc.bitmaps import closed, labelled, large_pieces, opened, pieces_meeting

BITMAPS = arrays(bool, st.tuples(st.integers(1, 15), st.integers(1, 15)))


@given(BITMAPS, st.integers(0, 12))
def test_closing_only_adds_and_opening_only_takes_away(bitmap, radius):
    assert closed(bitmap, radius)[bitmap].all()
    assert closed(bitmap, radius).any() == bitmap.any()
    assert bitmap[opened(bitmap, radius)].all()


def test_closing_fills_a_narrow_gap_and_opening_removes_a_thin_line():
    line = np.zeros((9, 9), bool)
    line[:, 4] = True
    assert closed(~line, 1).all() and not opened(line, 1).any()


@given(BITMAPS, st.sampled_from([4, 8]))
def test_pieces_are_measured_as_opencv_measures_them(bitmap, connectivity):
    found = cv2.connectedComponentsWithStats(bitmap.view(np.uint8), connectivity=connectivity)
    labels, stats = labelled(bitmap, connectivity)
    assert (labels.tolist(), stats[1:].tolist()) == (found[1].tolist(), found[2][1:].tolist())


def test_pieces_are_chosen_by_area_or_by_what_they_meet():
    bitmap, seeds = np.array([[[1, 1, 0, 1, 0]], [[0, 0, 0, 1, 1]]], bool)
    assert large_pieces(bitmap, 2).tolist() == [[1, 1, 0, 0, 0]]
    assert pieces_meeting(bitmap, seeds).tolist() == [[0, 0, 0, 1, 0]]
