import numpy as np
import pytest

from benchmarks.quality.focus_optics import write_scan
from stainqc import Verdict, open_slide, run
from stainqc.testing import Section, make_slide

SLIDES = ["generated", "slides/cmu-1-small-region.svs", "atlas/congored_congored.svs"]


@pytest.fixture(scope="module", params=SLIDES)
def sound(request, tmp_path_factory):
    """The pixels of a slide that passes, and their scale."""
    if request.param == "generated":
        path = make_slide(
            tmp_path_factory.mktemp("lit") / "a.tiff", width=1024, height=768, mpp=2
        ).path
    else:
        path = request.getfixturevalue("real_data") / request.param
    with open_slide(path) as slide:
        downsample = max(2 / slide.mpp, 1)
        return slide.read(slide.box, downsample), slide.mpp * downsample


@pytest.mark.parametrize(
    ("gain", "verdict", "words"),
    [
        (0.53, Verdict.RESCAN, "too dark"),
        (0.3, Verdict.RESCAN, "too dark"),
        ((1, 0.92, 0.72), Verdict.REVIEW, "colour cast"),
        ((0.7, 0.9, 1), Verdict.REVIEW, "colour cast"),
    ],
)
def test_wrong_light_is_named_and_is_not_taken_for_pen(
    sound, tmp_path, check, gain, verdict, words
):
    pixels, mpp = sound
    lit = np.minimum(pixels * np.array(gain), 255).astype(np.uint8)
    findings, flags = check(write_scan(tmp_path / "a.svs", lit, mpp), mpp=None)
    assert [
        (flag.verdict, words in flag.reason) for flag in flags if flag.verdict != Verdict.PASS
    ] == [(verdict, True)]
    assert findings.measurements["usable_share"] > 0.9


@pytest.mark.parametrize("sound", [*SLIDES[:2], "atlas/BS17_HE.svs"], indirect=True)
def test_overexposure_is_named(sound, tmp_path, check):
    pixels, mpp = sound
    lit = np.minimum(pixels * 1.7, 255).astype(np.uint8)
    _, (flag, *_) = check(write_scan(tmp_path / "a.svs", lit, mpp), mpp=None)
    assert (flag.verdict, "overexposed" in flag.reason) == (Verdict.RESCAN, True)


@pytest.mark.parametrize("gain", [0.85, 1.06])
def test_a_scanner_with_dimmer_or_pure_white_glass_is_not_held(sound, tmp_path, check, gain):
    pixels, mpp = sound
    lit = np.minimum(pixels * gain, 255).astype(np.uint8)
    _, flags = check(write_scan(tmp_path / "a.svs", lit, mpp), mpp=None)
    assert {flag.verdict for flag in flags} <= {Verdict.PASS}


def test_a_dark_scan_is_known_without_any_glass(tmp_path):
    def dimmed(pixels, box):
        return pixels // 2

    filled = [Section(width=2, height=2)]
    slide = make_slide(tmp_path / "a.tiff", width=1024, height=1024, tissue=filled, retouch=dimmed)
    report = run(slide, tmp_path / "out", stages=["artefacts"])
    assert report.reasons[0].startswith("The scan is too dark")
    assert report.measurements["ink.share"] == 0
