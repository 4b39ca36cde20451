"""Whole slides of the Pathology Atlas. The networks trained on these, so this is no score."""

import functools

import numpy as np
import pytest
from PIL import Image

from benchmarks.quality.real_slides.labels import labelled_slides
from stainqc import Box, Settings, Verdict
from stainqc.bitmaps import dilated
from stainqc.pipeline.judge import judge_slide

SOUND = [
    "BS17_HE",
    "BS27_HE",
    "CSF-metastasis_MGG-1",
    "CSF-metastasis_PAP-1",
    "EAS3_PAMS1",
    "brain-mucormycosis_GMS",
    "congored_congored",
    "metaplasia_trypsin",
]
OTHERS = [
    "EAS20_HE",
    "EAS3_PAMS3",
    "EAS4_HE",
    "glycogenstorage_PAS",
    "glycogenstorage_PASD",
    "her2-cish_cish",
]


@pytest.fixture(scope="module")
def judged(real_data, tmp_path_factory):
    @functools.cache
    def judge(name):
        folder = tmp_path_factory.mktemp(name)
        settings = Settings(stages=("focus", "artefacts", "stain"))
        report = judge_slide(real_data / f"atlas/{name}.svs", folder, settings)
        masks = {n: np.array(Image.open(folder / f"masks/{n}.png")) > 127 for n in report.masks}
        return report, masks

    return judge


def holding(report):
    return [flag for flag in report.flags if flag.verdict != Verdict.PASS]


def marks_of(real_data, name, kind):
    (slide,) = (slide for slide in labelled_slides(real_data / "atlas") if slide.name == name)
    return slide.marked(kind)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_slide_passes_with_its_tissue_usable(judged, name):
    report, _ = judged(name)
    assert holding(report) == []
    assert report.measurements["artefacts.usable_share"] >= 0.95


@pytest.mark.parametrize("name", [name for name in SOUND + OTHERS if "MGG" not in name])
def test_no_stain_blood_or_pigment_is_taken_for_pen(judged, name):
    report, masks = judged(name)
    assert not masks["ink"].any()
    assert "ink" not in [flag.stage for flag in holding(report)]


@pytest.mark.parametrize(("name", "area_mm2"), [("EAS3_PAMS1", 5), ("EAS3_PAMS3", 4)])
def test_a_silver_stained_core_is_tissue_and_is_checked(judged, name, area_mm2):
    found = judged(name)[0].measurements
    assert found["tissue.area_mm2"] == pytest.approx(area_mm2, rel=0.25)
    assert found["focus.judged_share"] > 0.9
    assert found["artefacts.edge_share"] == 0


@pytest.mark.parametrize("name", ["EAS3_PAMS3", "her2-cish_cish"])
def test_real_defocus_holds_the_slide(judged, name):
    stages = {flag.stage for flag in holding(judged(name)[0])}
    assert "focus" in stages
    assert "artefacts" not in stages


@pytest.mark.parametrize("name", ["EAS20_HE", "EAS4_HE"])
def test_a_sections_own_straight_border_is_no_cut(judged, name):
    report, _ = judged(name)
    inside = Box(0, 0, report.slide.width, report.slide.height).grown(-20)
    assert not [cut for cut in report.stages["tissue"].regions["cut_off"] if inside.holds(cut.box)]


def test_in_a_cytospin_the_cells_are_the_specimen_and_the_pen_is_not(judged, real_data):
    report, masks = judged("CSF-metastasis_MGG-1")
    ring = max(
        (
            mark.drawn(masks["ink"].shape)
            for mark in marks_of(real_data, "CSF-metastasis_MGG-1", "pen")
        ),
        key=np.sum,
    )
    assert masks["ink"][ring].mean() > 0.9
    assert not masks["tissue"][ring].any()
    assert report.stages["tissue"].parameters["scattered_cells"]
    assert report.measurements["focus.judged_share"] > 0.3


@pytest.mark.parametrize(("name", "kind"), [("BS17_HE", "fold"), ("EAS20_HE", "bubble")])
def test_most_real_folds_and_bubbles_are_found(judged, real_data, name, kind):
    found = dilated(judged(name)[1][kind], 2)
    covered = [found[mark.drawn(found.shape)].mean() for mark in marks_of(real_data, name, kind)]
    assert np.mean(np.array(covered) > 0.5) >= 0.8
