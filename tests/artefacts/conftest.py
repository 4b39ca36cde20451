import numpy as np
import pytest
from PIL import Image

from stainqc import examine
from stainqc.testing import make_slide
from stainqc_plugins.inspection.artefacts.stage import Artefacts


@pytest.fixture(scope="package")
def section(tmp_path_factory):
    """A clean section of 6 × 4.8 mm at 10 µm a pixel."""
    path = tmp_path_factory.mktemp("section") / "clean.png"
    return np.array(Image.open(make_slide(path, width=800, height=640, mpp=10).path))


@pytest.fixture
def check(tmp_path):
    """Runs the stage on a file or on pixels, and gives its findings and flags."""

    def run(source, mpp=10, **settings):
        if isinstance(source, np.ndarray):
            Image.fromarray(source).save(path := tmp_path / "picture.png", compress_level=1)
            source = path
        with examine(source, stages=["artefacts"], mpp=mpp, stage={"artefacts": settings}) as scan:
            findings = scan.findings["artefacts"]
        return findings, list(Artefacts(Artefacts.Settings(**settings)).judge(findings))

    return run
