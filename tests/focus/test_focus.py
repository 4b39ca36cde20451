import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.quality.focus import at_scale, focus_of, held_out_fields, paled
from benchmarks.quality.focus_optics import defocused, write_scan
from stainqc import NotApplicable, Scan, Verdict, examine, open_slide
from stainqc.testing import PENS, Blur, Section, Stroke, dice, make_slide
from stainqc_plugins.focus.stage import Focus

SMALL = {"width": 2048, "height": 1536}


def flags_of(findings, **settings):
    return list(Focus(Focus.Settings(**settings)).judge(findings))


@pytest.mark.parametrize(
    "scene", [{}, {"mpp": 0.25}, {"mpp": 2.0}, {"tissue": [Section(strength=0.15)]}]
)
def test_sharp_tissue_is_not_called_blurred(tmp_path, scene):
    slide = make_slide(tmp_path / "a.tiff", **SMALL, **scene)
    findings = focus_of(slide.path, slide.tissue)
    assert findings.measurements["blur_share"] < 0.005
    assert flags_of(findings) == []


@pytest.mark.parametrize(
    "blur", [Blur(0, 0.4, 1, 0.62, 1.5), Blur(0.2, 0.2, 0.55, 0.6), Blur(0.5, 0, 1, 1, 10)]
)
def test_a_band_or_patch_is_located(tmp_path, blur):
    slide = make_slide(tmp_path / "a.tiff", **SMALL, blur=[blur])
    assert dice(focus_of(slide.path, slide.tissue).masks["blur"], slide.blur) > 0.9


def test_the_reason_says_what_where_how_much_and_what_to_do(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", **SMALL, blur=[Blur(0, 0, 0.45, 0.45)])
    findings = focus_of(slide.path, slide.tissue)
    share = findings.measurements["blur_share"]
    assert share == pytest.approx(slide.blur.share_of(slide.tissue), abs=0.03)
    (flag,) = flags_of(findings)
    assert flag.verdict == Verdict.RESCAN
    assert flag.reason == (
        f"{share:.0%} of the tissue is out of focus, upper left. Rescan with more focus points."
    )
    assert flags_of(findings, rescan_share=0.5)[0].verdict == Verdict.REVIEW
    assert flags_of(findings, rescan_share=0.5, review_share=0.5)[0].verdict == Verdict.PASS


def test_one_blurred_core_in_six_is_held_though_it_is_little_of_the_tissue(tmp_path):
    cores = [Section(0.1 + 0.16 * index, 0.5, 0.11, 0.9) for index in range(5)]
    small = Section(0.92, 0.85, 0.1, 0.2)
    slide = make_slide(tmp_path / "a.tiff", tissue=[*cores, small], blur=[Blur(0.84, 0, 1, 1)])
    findings = focus_of(slide.path, slide.tissue)
    assert findings.measurements["blur_share"] < 0.05
    (flag,) = flags_of(findings)
    assert (flag.verdict, flag.region.place) == (Verdict.REVIEW, "lower right")
    assert "of one piece" in flag.reason
    assert flags_of(findings, piece_share=1)[0].verdict == Verdict.PASS


def test_every_blurred_place_is_named(tmp_path):
    blurs = [Blur(0, 0, 0.4, 0.4), Blur(0.65, 0.65, 1, 1), Blur(0.7, 0.2, 0.85, 0.35)]
    slide = make_slide(tmp_path / "a.tiff", **SMALL, blur=blurs)
    flags = flags_of(focus_of(slide.path, slide.tissue))
    assert [flag.region.place for flag in flags] == ["upper left", "lower right", "upper right"]
    assert all(flag.region.place in flag.reason for flag in flags)


@pytest.mark.parametrize("blurred", [0, 0.3])
def test_the_amount_of_glass_does_not_change_the_share(tmp_path, blurred):
    slide = make_slide(tmp_path / "a.png", width=1536, height=1280)
    section = np.array(Image.open(slide.path))
    columns = slide.tissue.resized(section.shape).pixels.sum(0).cumsum()
    cut = np.searchsorted(columns, blurred * columns[-1])
    section[:, :cut] = cv2.GaussianBlur(section, (0, 0), 2.5)[:, :cut]
    for margin in (0, 700):
        canvas = np.pad(section, ((margin, margin), (margin, margin), (0, 0)), "edge")
        with examine(write_scan(tmp_path / "a.svs", canvas, 1, level=80), stages=["focus"]) as scan:
            share = scan.findings["focus"].measurements["blur_share"]
        assert share == pytest.approx(blurred, abs=0.03 if blurred else 0.001)


def test_a_bounded_sample_is_refined_along_the_blur(tmp_path):
    slide = make_slide(
        tmp_path / "a.tiff", width=6144, height=4608, blur=[Blur(0.3, 0.3, 0.5, 0.55)]
    )

    def measured(**settings):
        with open_slide(slide) as opened:
            scan = Scan(opened)
            scan.masks["tissue"] = slide.tissue
            return Focus(Focus.Settings(**settings)).measure(scan)

    refined = measured(probes=30)
    assert dice(refined.masks["blur"], slide.blur) > 0.9
    assert refined.measurements["probes"] < 0.6 * measured().measurements["probes"]
    assert measured(probes=30, max_probes=45).measurements["probes"] == 45


@pytest.mark.parametrize("colour", PENS)
def test_tissue_under_and_beside_ink_is_not_blurred(tmp_path, colour):
    slide = make_slide(tmp_path / "a.tiff", **SMALL, ink=[Stroke(colour=colour, thickness=1.6)])
    with examine(slide, stages=["ink", "focus"]) as scan:
        assert not scan.masks["blur"]


@pytest.mark.parametrize("sigma_um", [None, 3])
def test_ink_over_everything_can_show_sharpness_but_never_blur(tmp_path, sigma_um):
    blur = [Blur(0, 0, 1, 1, sigma_um)] if sigma_um else []
    slide = make_slide(tmp_path / "a.tiff", width=512, height=512, blur=blur)
    with open_slide(slide) as opened:
        scan = Scan(opened)
        scan.masks |= {"tissue": slide.tissue, "ink": slide.tissue}
        if sigma_um:
            with pytest.raises(NotApplicable, match="ink covers the tissue"):
                Focus().measure(scan)
        else:
            assert flags_of(Focus().measure(scan)) == []


def test_tissue_without_detail_never_passes(tmp_path):
    Image.new("RGB", (512, 512), (200, 120, 180)).save(tmp_path / "flat.png")
    assert flags_of(focus_of(tmp_path / "flat.png", mpp=0.5))[0].verdict != Verdict.PASS


def test_bare_glass_has_no_blur(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", width=512, height=512, tissue=[])
    with examine(slide, stages=["focus"]) as scan:
        assert flags_of(scan.findings["focus"]) == []


@pytest.mark.parametrize("side", [1, 50])
@pytest.mark.parametrize("mpp", [0.1, 0.7, 2.5])
def test_a_picture_smaller_than_a_probe_is_measured(tmp_path, side, mpp):
    slide = make_slide(tmp_path / "a.png", width=side, height=side, mpp=mpp)
    assert focus_of(slide.path, mpp=mpp).measurements["probes"] == 1


@pytest.mark.parametrize(("mpp", "cause"), [(8, "8 µm a pixel .* too coarse"), (None, "unknown")])
def test_a_coarse_or_unknown_scale_is_refused_with_its_cause(tmp_path, mpp, cause):
    slide = make_slide(tmp_path / "a.png", width=256, height=256)
    with pytest.raises(NotApplicable, match=cause):
        focus_of(slide.path, mpp=mpp)


@pytest.mark.parametrize("mpp", [0.5, 0.25], ids=["20x", "40x"])
@pytest.mark.parametrize(("codec", "level"), [("jpeg", 30), ("jpeg2000", 36)])
def test_real_fields_sharp_pale_and_optically_defocused(real_data, tmp_path, mpp, codec, level):
    def share(pixels):
        path = write_scan(tmp_path / "a.svs", pixels, mpp, codec, level)
        return focus_of(path).measurements["blur_share"]

    fields = [at_scale(field[:720, :720], mpp) for field in held_out_fields(real_data)[::8]]
    assert np.mean([share(field) for field in fields]) <= 0.02
    assert np.mean([share(paled(field, 0.5)) for field in fields]) <= 0.02
    assert np.mean([share(defocused(field, mpp, 6)) for field in fields]) >= 0.9
