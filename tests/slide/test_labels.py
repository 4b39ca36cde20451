"""No label or macro image is published, whatever its name, and no scan is lost to its name."""

import numpy as np
import openslide
import pytest
from PIL import Image

import stainqc
from support.formats import label, picture, section, write_tiff


def save(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


def macro():
    glass = np.full((400, 1200, 3), 235, np.uint8)
    glass[:, :400], glass[50:350, 600:1000] = label(), section(400, 300)
    return glass


@pytest.mark.parametrize("with_its_scan", [True, False])
@pytest.mark.parametrize(
    "name",
    [
        "a_label (1).jpg",
        "a_label_001.png",
        "aLabel.jpg",
        "alabel.jpg",
        "label_a.jpg",
        "LabelA.png",
        "a_LABEL - Copy (2).jpg",
        "a_label_north.jpg",
        "a_macro.ome.tif",
        "a_Barcode_2024-01-31.tiff",
    ],
)
def test_a_label_is_no_slide_by_its_name(inbox, name, with_its_scan):
    save(inbox / name, picture(200, 200))
    scans = [write_tiff(inbox / "a.tiff", picture(64, 64))] if with_its_scan else []
    assert stainqc.slide_files([inbox]) == stainqc.slide_files(inbox.iterdir()) == scans


def test_a_real_scan_with_such_a_word_in_its_name_is_a_slide(inbox):
    scans = {
        write_tiff(inbox / "liver_macro.tif"),
        write_tiff(inbox / "Barcode.tiff", mpp=None, steps=(1, 4)),
        write_tiff(inbox / "NoBarcode_0042.svs"),
        save(inbox / "macro_steatosis.png", section()),
        save(inbox / "macrophages.jpg", picture()),
        save(inbox / "labelled_cells.png", picture()),
    }
    save(inbox / "macro_liver.png", macro())
    assert set(stainqc.slide_files([inbox])) == set(stainqc.slide_files(inbox.iterdir())) == scans


def assert_unpublished(path, out):
    report = stainqc.run(path, out)
    assert report.state == "unsupported" and "label or macro" in report.reasons[0]
    assert [file.name for file in (out / "slides" / path.name).iterdir()] == ["report.json"]


@pytest.mark.parametrize(
    "pixels", [label(), np.rot90(label(paper=(250, 190, 210))), macro(), np.rot90(macro())]
)
def test_a_label_under_any_other_name_is_not_published(inbox, out, probe, pixels):
    assert_unpublished(save(inbox / "IMG_0042.jpg", pixels), out)
    assert_unpublished(write_tiff(inbox / "b.tiff", pixels.copy()), out)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cmu-1-small-region.svs", "label"),
        ("cmu-1-small-region.svs", "macro"),
        ("test3-TRITC.ndpi", "macro"),
    ],
)
def test_nor_is_a_real_one(real_data, inbox, out, probe, name, kind):
    with openslide.OpenSlide(real_data / "slides" / name) as slide:
        slide.associated_images[kind].convert("RGB").save(inbox / "a.jpg")
    assert_unpublished(inbox / "a.jpg", out)


@pytest.mark.parametrize("number", [103, 156, 199])
def test_handwriting_beside_tissue_does_not_make_a_label(real_data, out, probe, number):
    assert stainqc.run(real_data / f"ink/mskcc/{number}.jpg", out, render=False).state == "done"


def test_a_long_scan_with_a_black_end_is_no_macro_image(inbox, out, probe):
    pixels = section(1200, 400)
    pixels[:, :300] = 0
    assert stainqc.run(write_tiff(inbox / "a.tiff", pixels), out, render=False).state == "done"
