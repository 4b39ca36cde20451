import cv2
import numpy as np
import pytest

from benchmarks.quality.focus_optics import write_scan
from stainqc import Box, Verdict, open_slide, run


def judged(tmp_path, pixels, mpp):
    path = write_scan(tmp_path / "a.svs", pixels, mpp)
    return run(path, tmp_path / "out", stages=["focus", "artefacts"])


def holding(report):
    return [
        flag.stage
        for flag in report.flags
        if flag.verdict != Verdict.PASS and flag.stage != "missing_check"
    ]


def test_a_cytospin_that_is_out_of_focus_needs_a_rescan_for_that(real_data, tmp_path):
    with open_slide(real_data / "atlas/CSF-metastasis_MGG-1.svs") as slide:
        third = slide.width // 3
        pixels, mpp = slide.read(Box(third, third, third, third)), slide.mpp
    report = judged(tmp_path, cv2.GaussianBlur(pixels, (0, 0), 2.5 / mpp), mpp)
    assert report.verdict == Verdict.RESCAN
    assert holding(report)[0] == "focus"


def test_cells_from_another_lab_are_the_specimen(real_data, tmp_path):
    report = run(real_data / "slides/cytology-misnamed.ndpi", tmp_path, stages=["focus"], mpp=0.5)
    assert holding(report) == []
    assert report.measurements["focus.probes"] > 0


@pytest.mark.parametrize("sigma", [0.8, 4], ids=["sharp", "on the coverslip"])
def test_a_slide_with_nothing_but_dust_has_no_specimen(tmp_path, sigma):
    rng, dust = np.random.default_rng(0), np.zeros((2400, 2400), np.float32)
    for corner in rng.integers(2400, size=(400, 2)):
        cv2.fillPoly(dust, [corner + rng.integers(-8, 8, (5, 2))], rng.uniform(0.5, 2.5))
    pixels = 243 * np.exp(-cv2.GaussianBlur(dust, (0, 0), sigma))[..., None].repeat(3, 2)
    report = judged(tmp_path, pixels.astype(np.uint8), 1)
    assert report.reasons[0].startswith("No tissue was found")
