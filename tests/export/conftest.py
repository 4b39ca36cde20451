import pytest

from stainqc import Settings
from stainqc.pipeline.judge import judge_slide
from stainqc.testing import Blur, make_slide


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
