import numpy as np
import pytest

import stainqc
from stainqc import Findings, Verdict
from stainqc.testing import Section, Stroke, make_slide
from stainqc.testing.scene import DAB, EOSIN, HAEMATOXYLIN
from stainqc_plugins.stain.stage import Stain


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    def findings(*tissue, **changes):
        path = tmp_path_factory.mktemp("stain") / "slide.tiff"
        slide = make_slide(path, **{"width": 1536, "height": 1024, "tissue": tissue} | changes)
        with stainqc.examine(slide, stages=["stain"]) as scan:
            return scan.findings["stain"]

    return findings


@pytest.fixture(scope="module")
def usual(measure):
    return measure(Section())


def judged(findings, **settings):
    return list(Stain(Stain.Settings(**settings)).judge(findings))


def scaled(dye, strength):
    return tuple(strength * part for part in dye)


def test_usual_he_raises_no_flag(usual):
    assert not judged(usual)
    assert usual.measurements["is_he"] == 1
    assert 0.78 < usual.measurements["hue"] < 0.9
    assert usual.measurements["hue_spread"] < 0.08
    found = usual.parameters["haematoxylin"]["density"]
    assert found == pytest.approx(HAEMATOXYLIN / np.linalg.norm(HAEMATOXYLIN), abs=0.08)


def test_each_dyes_strength_follows_that_dye(measure, usual):
    more = measure(Section(counterstain=scaled(EOSIN, 1.5))).measurements
    assert more["eosin"] / usual.measurements["eosin"] == pytest.approx(1.5, abs=0.12)
    assert more["haematoxylin"] / usual.measurements["haematoxylin"] == pytest.approx(1, abs=0.1)
    assert more["saturation"] > usual.measurements["saturation"]


def test_hue_does_not_wrap_where_eosin_is_redder_than_red(measure, usual):
    salmon = measure(Section(counterstain=(0.05, 0.9, 0.98), nuclear_dye=scaled(HAEMATOXYLIN, 0.8)))
    assert usual.measurements["hue"] < salmon.measurements["hue"] < 1.05
    assert salmon.measurements["hue_spread"] < 0.12


@pytest.mark.parametrize(
    ("section", "reason"),
    [
        (Section(strength=0.14), "haematoxylin is weak"),
        (Section(nuclear_dye=scaled(HAEMATOXYLIN, 0.15)), "haematoxylin is weak"),
        (Section(strength=3), "haematoxylin is heavy"),
        (Section(counterstain=scaled(EOSIN, 5)), "eosin is heavy"),
    ],
)
def test_weak_and_heavy_stain_go_to_review(measure, section, reason):
    flags = [flag for flag in judged(measure(section)) if reason in flag.reason]
    assert [flag.verdict for flag in flags] == [Verdict.REVIEW]


def test_a_small_field_without_nuclei_gets_only_a_note(measure):
    findings = measure(Section(nuclear_dye=scaled(HAEMATOXYLIN, 0.15)), width=640, height=512)
    (flag,) = judged(findings)
    assert (flag.verdict, "lack nuclei" in flag.reason) == (Verdict.PASS, True)


def test_thresholds_are_settings(usual):
    (flag,) = judged(usual, weak_eosin=0.5)
    assert "eosin is weak" in flag.reason


def test_a_pale_side_is_uneven_and_is_pointed_out(measure):
    def fade_right(pixels, box):
        power = np.where(np.arange(box.x, box.right) > 950, 0.35, 1)[:, None]
        return np.uint8(244 * (pixels / 244) ** power)

    findings = measure(Section(), retouch=fade_right)
    assert findings.measurements["unevenness"] == pytest.approx(0.6, abs=0.1)
    (flag,) = judged(findings)
    assert (flag.verdict, flag.region.place) == (Verdict.REVIEW, "right")


def test_tissue_with_few_nuclei_on_one_side_is_not_uneven(measure):
    stroma = Section(x=0.72, width=0.4, nuclear_dye=scaled(HAEMATOXYLIN, 0.2))
    assert measure(Section(x=0.28, width=0.4), stroma).measurements["unevenness"] < 0.2


def test_pen_does_not_change_the_measurements(measure):
    clean, inked = (measure(Section(), mpp=2.4, ink=ink).measurements for ink in ([], [Stroke()]))
    for name in ("hue", "saturation", "haematoxylin", "eosin"):
        assert inked[name] == pytest.approx(clean[name], abs=0.05)


@pytest.mark.parametrize(
    "section",
    [
        Section(counterstain=DAB),
        Section(nuclear_dye=DAB, counterstain=scaled(HAEMATOXYLIN, 0.3)),
        Section(counterstain=scaled(HAEMATOXYLIN, 0.3)),
    ],
    ids=["cytoplasmic DAB", "nuclear DAB", "negative"],
)
def test_an_immunostain_passes_with_a_note(measure, section):
    findings = measure(section)
    assert findings.measurements["is_he"] == 0
    assert "eosin" not in findings.measurements
    assert [flag.verdict for flag in judged(findings)] == [Verdict.PASS]
    assert [flag.verdict for flag in judged(findings, expect_he=True)] == [Verdict.REVIEW]


def test_limits_of_strength_differ_by_kind(measure, usual):
    immunostain = measure(Section(counterstain=DAB))
    for limits, reason in (
        ({"min_strength": {"ihc": 2}}, "weak"),
        ({"max_strength": {"IHC": 0.1}}, "heavy"),
    ):
        assert f"The stain is {reason}" in judged(immunostain, **limits)[-1].reason
        assert not judged(usual, **limits)


@pytest.mark.parametrize(
    ("findings", "verdicts"),
    [
        (Findings(parameters={"unstained": True}), [Verdict.REVIEW]),
        (Findings(parameters={"unstained": False}), []),
        (Findings({"is_he": 0}, parameters={"not_he": "it shows no eosin"}), [Verdict.PASS]),
        (
            Findings(
                {"is_he": 1, "haematoxylin": 0.1, "eosin": 0.3}, {}, {"nuclei_resolved": True}
            ),
            [Verdict.REVIEW],
        ),
    ],
)
def test_findings_of_the_first_version_are_judged_again(findings, verdicts):
    assert [flag.verdict for flag in judged(findings)] == verdicts


@pytest.mark.parametrize("changes", [{"state_scale": False}, {"mpp": 20}])
def test_strength_is_not_judged_where_nuclei_may_not_be_resolved(measure, changes):
    (flag,) = judged(measure(Section(strength=0.4), **changes))
    assert flag.verdict == Verdict.PASS
    assert "not judged" in flag.reason


def test_a_blank_slide_has_no_stain_to_measure(measure):
    findings = measure()
    assert not findings.measurements
    assert not judged(findings)


@pytest.mark.parametrize(
    ("name", "is_he"),
    [
        ("artefacts/ihc/Rat-Kidney_HE.jpg", 1),
        ("artefacts/ihc/Rat-Kidney_PanCytokeratin.jpg", 0),
        ("artefacts/margin-dye/blue_black.png", 1),
        ("slides/cmu-1-small-region.svs", 1),
        ("slides/CropBreastSlide.tiff", 1),
        ("slides/1065626.svs", 0),
        ("slides/cytology-misnamed.ndpi", 0),
    ],
)
def test_real_stains_are_told_apart(real_data, name, is_he):
    with stainqc.examine(real_data / name, stages=["stain"]) as scan:
        findings = scan.findings["stain"]
    assert findings.measurements["is_he"] == is_he
    assert {flag.verdict for flag in judged(findings)} <= {Verdict.PASS}
