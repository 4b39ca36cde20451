import pytest

from stainqc import Settings
from stainqc.pipeline.judge import judge_slide
from stainqc.testing import Blur, Stroke, make_slide
from support import stainqc


@pytest.fixture(scope="package")
def judged(tmp_path_factory):
    """A generated slide whose left third is blurred, its report and its result folder."""
    root = tmp_path_factory.mktemp("judged")
    slide = make_slide(root / "a.tiff", width=2048, height=1536, blur=[Blur(0, 0, 0.35, 1)])
    (root / "result").mkdir()
    return (
        slide,
        judge_slide(slide.path, root / "result", Settings(stages=["focus", "artefacts"])),
        root / "result",
    )


@pytest.fixture(scope="package")
def results(tmp_path_factory):
    """Of an inked slide at 0.5 µm, a half-blurred namesake at 1 µm, and a field of no scale."""
    root = tmp_path_factory.mktemp("results")
    stroke = Stroke(((0, 0.5), (1, 0.5)), "blue", width_um=200)
    make_slide(root / "archive/a.tiff", width=2560, height=2048, mpp=0.5, ink=[stroke])
    make_slide(root / "archive/b/a.tiff", width=1536, height=1024, blur=[Blur(0, 0, 0.4, 1)])
    make_slide(root / "archive/field.png", width=900, height=700)
    stainqc("run", root / "archive", "--out", root / "out", "--workers", 1)
    return root / "out"
