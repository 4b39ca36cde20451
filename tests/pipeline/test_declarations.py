"""What stages declare about their masks and measurements."""

from pathlib import Path

import pytest

import stainqc
from stainqc import Legend, MeasurementInfo, Report
from stainqc.testing import Stroke, make_slide

RELEASED = Path(__file__).parents[1] / "store/released"


def test_the_built_in_stages_declare_all_that_they_give_and_gave(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", width=2048, height=1792, ink=[Stroke()])
    reports = [Report.load(folder) for folder in RELEASED.glob("*/slides/case/inked.tiff")]
    assert len(reports) == len(list(RELEASED.iterdir()))
    legend = Legend.of()
    for report in (stainqc.run(slide.path, tmp_path / "out", render=False), *reports):
        assert [key for key in report.measurements if not legend.measurement(key).description] == []
        assert [name for name in report.masks if not legend.mask(name).description] == []
        labels = [legend.measurement(key).label for key in report.measurements]
        assert len(set(labels)) == len(labels)
        assert legend.for_report(report).mask("ink").rgb == (0, 114, 255)


@pytest.mark.parametrize(
    ("key", "label", "unit"),
    [
        ("gone.stray_mm2", "Gone stray", "mm²"),
        ("gone.share", "Gone", "share"),
        ("gone.nuclei_per_mm2", "Gone nuclei per mm2", ""),
    ],
)
def test_an_undeclared_measurement_is_named_from_its_key(key, label, unit):
    assert Legend.of().measurement(key) == MeasurementInfo(label, unit)


def test_a_pattern_names_what_depends_on_the_settings():
    assert Legend.of().measurement("classify.share_high_grade").label == "Classified as high grade"
