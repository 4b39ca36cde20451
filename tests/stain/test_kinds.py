"""Which stain a slide has, and what follows from that."""

import numpy as np
import pytest
from PIL import Image

import stainqc
from stainqc import UsageError, Verdict
from stainqc.testing import Section, make_slide
from stainqc.testing.scene import DAB
from stainqc_plugins.stain.commands import train
from stainqc_plugins.stain.stage import Stain

SIZE = {"width": 1024, "height": 768}


def outcome(slide, mpp=None, **settings):
    """The kind, whether the slide is normalized, and the stain's flags."""
    with stainqc.examine(slide, stages=["normalize"], mpp=mpp, stage={"stain": settings}) as scan:
        findings = scan.findings["stain"]
        flags = list(Stain(Stain.Settings(**settings)).judge(findings))
        return findings.parameters["kind"], bool(scan.corrections), flags


def held(flags):
    return [flag.reason for flag in flags if flag.verdict != Verdict.PASS]


@pytest.fixture(scope="module")
def he(tmp_path_factory):
    return make_slide(tmp_path_factory.mktemp("kinds") / "case7_PASD.tiff", **SIZE)


@pytest.fixture(scope="module")
def ihc(tmp_path_factory):
    path = tmp_path_factory.mktemp("kinds") / "ihc.tiff"
    return make_slide(path, tissue=[Section(counterstain=DAB)], **SIZE)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("BS27_HE", "H&E"),
        ("EAS4_HE", "H&E"),
        ("glycogenstorage_PAS", "special"),
        ("glycogenstorage_PASD", "special"),
        ("congored_congored", "special"),
        ("brain-mucormycosis_GMS", "special"),
        ("metaplasia_trypsin", "IHC"),
        ("her2-cish_cish", "IHC"),
    ],
)
def test_of_real_slides_only_he_is_normalized(real_data, name, kind):
    found, normalized, flags = outcome(real_data / "atlas" / f"{name}.svs")
    assert (found, normalized, held(flags)) == (kind, kind == "H&E", [])


def test_a_name_outranks_the_stated_kind_and_the_look(he):
    kind, normalized, (flag,) = outcome(
        he, kind="H&E", names={"*_cd3*": "IHC", "*_pas*": "special"}
    )
    assert (kind, normalized, flag.verdict) == ("special", False, Verdict.PASS)
    assert "stated to be a special stain, but looks like H&E" in flag.reason
    assert outcome(he, names={"*_cd3*": "IHC"}) == ("H&E", True, [])


def test_stated_he_is_normalized_with_a_warning_if_it_looks_otherwise(ihc):
    assert outcome(ihc)[:2] == ("IHC", False)
    kind, _, flags = outcome(ihc, kind="he", expect_he=True)
    assert kind == "H&E"
    assert "looks like an immunostain" in held(flags)[0]


def test_what_is_not_surely_he_is_left_alone_and_passes(he):
    kind, normalized, flags = outcome(he, min_he_probability=1)
    assert (kind, normalized, held(flags)) == ("unsure", False, [])
    assert outcome(he, min_he_probability=1, kind="H&E") == ("H&E", True, [])


@pytest.mark.parametrize("kind", ["PAS", "unsure"])
def test_only_a_kind_of_stain_can_be_stated(he, kind):
    with pytest.raises(UsageError, match=r"stage\.stain\.kind.*IHC"):
        outcome(he, kind=kind)


@pytest.fixture(scope="module")
def redyed(real_data, tmp_path_factory):
    """A real biopsy, with its optical density changed by a function."""
    with stainqc.open_slide(real_data / "atlas/BS17_HE.svs") as slide:
        pixels = slide.read(slide.box, 2 / slide.mpp)
    density = np.log10(243 / np.maximum(pixels, 1, dtype=np.float32))

    def judged(change, **settings):
        path = tmp_path_factory.mktemp("redyed") / "slide.tiff"
        changed = np.rint(243 * 10 ** -change(density, density.mean(2, keepdims=True)))
        Image.fromarray(np.broadcast_to(changed, pixels.shape).clip(0, 255).astype("u1")).save(path)
        return outcome(path, 2, **settings)

    return judged


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.8, 1, 1.3)], ids=["grey", "straw"])
def test_an_unstained_section_is_held_whatever_is_stated(redyed, tint):
    kind, normalized, flags = redyed(lambda _, grey: 0.2 * grey * np.float32(tint), kind="H&E")
    assert (kind, normalized) == ("unstained", False)
    assert "unstained" in held(flags)[0]


@pytest.mark.parametrize(
    "change", [lambda _, grey: grey, lambda density, _: 0.33 * density], ids=["grey", "faint"]
)
def test_a_grey_or_faint_section_that_is_stained_passes(redyed, change):
    assert not held(redyed(change)[2])


def test_a_lab_trains_its_own_model(he, ihc, tmp_path):
    pytest.importorskip("torch")
    table = tmp_path / "slides.csv"
    table.write_text(f"file,stain\n{he.path},PAS\n")
    with pytest.raises(UsageError, match="columns file and stain"):
        train(table, tmp_path / "lab.onnx")
    table.write_text(f"file,stain\n{he.path},H&E\n{ihc.path},IHC\n")
    train(table, tmp_path / "lab.onnx", examples=60)
    assert outcome(he, model=tmp_path / "lab.onnx", min_he_probability=0.5)[0] == "H&E"
    assert outcome(ihc, model=tmp_path / "lab.onnx")[0] != "H&E"
