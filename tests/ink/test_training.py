import numpy as np
import pytest
import torch
from PIL import Image

from stainqc import Scan, UsageError, examine, open_slide
from stainqc.learn import Chance, UNet, lift_strokes, plain_ink, plain_tissue
from stainqc.testing import Scene, Section, Stroke, make_slide
from stainqc_plugins.inspection.commands import train_ink as train
from stainqc_plugins.inspection.overview import SHIPPED_MODEL, overview_maps
from stainqc_plugins.inspection.training.corpus import Corpus
from stainqc_plugins.inspection.training.examples import read_examples

THUMBNAIL = Scene(width=320, height=240, mpp=25, tissue=[Section(y=0.6, height=0.6)])
ON_GLASS = Stroke([(0.1, 0.15), (0.3, 0.1), (0.5, 0.18)], "blue", 300)
ON_TISSUE = Stroke([(0.2, 0.5), (0.8, 0.7)], "black", 300)


@pytest.fixture
def inked(tmp_path):
    return make_slide(tmp_path / "inked" / "a.png", THUMBNAIL, ink=[ON_GLASS, ON_TISSUE])


def test_plain_labels_agree_with_the_truth_and_cover_most_of_it(inked):
    picture = np.array(Image.open(inked.path))
    ink = plain_ink(picture)
    for labels, mask in ((ink, inked.ink), (plain_tissue(picture, ink), inked.tissue)):
        truth = mask.resized(picture.shape).pixels
        assert truth[labels == 255].mean() > 0.93
        assert truth[labels == 0].mean() < 0.002
        assert (labels[truth] == 255).mean() > 0.8


def test_pale_brown_pen_on_glass_is_not_labelled_as_free_of_ink(tmp_path):
    stroke = Stroke([(0.1, 0.1), (0.8, 0.15)], (0.76, 0.58, 0.42), 300)
    slide = make_slide(tmp_path / "a.png", THUMBNAIL, ink=[stroke])
    labels = plain_ink(np.array(Image.open(slide.path)))
    assert (labels[slide.ink.resized(labels.shape).pixels] == 0).mean() < 0.1


def test_only_strokes_on_bare_glass_are_lifted(inked):
    thickness = lift_strokes(np.array(Image.open(inked.path)))
    assert thickness[24, 96] == pytest.approx(1, abs=0.3)
    assert not thickness[70:].any()


def test_a_labs_own_mask_replaces_the_rules(inked):
    mask = np.zeros((120, 160), np.uint8)
    mask[:, 80:], mask[:, 120:] = 128, 255
    Image.fromarray(mask).save(inked.path.with_name("a.ink.png"))
    ((example,),) = read_examples([inked.path.parent], [])
    assert example.ink[24, [96, 200, 300]].tolist() == [0, 128, 255]


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.zeros((100, 100), np.uint8), "proportions"),
        (np.ones((240, 320), np.uint8), "nearly black"),
    ],
)
def test_a_mask_that_cannot_be_right_is_refused(inked, mask, cause):
    Image.fromarray(mask).save(inked.path.with_name("a.ink.png"))
    with pytest.raises(UsageError, match=cause):
        read_examples([inked.path.parent], [])


def test_training_says_what_is_missing(tmp_path):
    (tmp_path / "notes.txt").write_text("no slides here")
    out = tmp_path / "model.onnx"
    for arguments, cause in (
        ({"out": out}, "at least one folder"),
        ({"out": out, "inked": [tmp_path / "absent"]}, "not a folder"),
        ({"out": out, "clean": [tmp_path]}, "no slide or picture"),
        ({"out": tmp_path, "clean": [tmp_path]}, "must end in .onnx"),
    ):
        with pytest.raises(UsageError, match=cause):
            train(**arguments)


def test_training_resumes_and_one_setting_selects_its_model(inked, tmp_path):
    out, weights = tmp_path / "model.onnx", []
    for steps in (1, 2):
        train(out, inked=[inked.path.parent], steps=steps, batch=1)
        saved = torch.load(out.with_suffix(".checkpoint"))
        weights.append(saved["parts"]["network"]["unet.head.weight"])
    assert saved["parts"]["adam"]["state"][0]["step"] == 2
    assert 0 < (weights[1] - weights[0]).abs().max() < 0.01
    with examine(inked, stages=["ink"], mpp=25, stage={"ink": {"model": out}}) as scan:
        assert scan.opened_models[0].metadata == {"maps": "tissue,ink,opaque", "steps": "2"}


def test_stages_share_one_run_of_a_network(inked):
    with open_slide(inked, mpp=25) as slide:
        scan = Scan(slide)
        assert overview_maps(scan, SHIPPED_MODEL) is overview_maps(scan, SHIPPED_MODEL)


def test_blocks_of_a_large_overview_join_without_a_seam(inked, tmp_path):
    wide = np.tile(np.array(Image.open(inked.path))[96:192], (1, 6, 1))
    Image.fromarray(wide).save(tmp_path / "wide.png")
    with open_slide(tmp_path / "wide.png", mpp=25) as slide:
        marked = overview_maps(Scan(slide), SHIPPED_MODEL).levels["ink"] / 255
    assert marked[:, 1280:1440].max() > 0.9
    assert marked[:, 1280:1440] == pytest.approx(marked[:, 320:480], abs=0.05)


def test_crops_come_more_often_from_where_the_network_is_wrong(tmp_path):
    for name, glass in (("a", 245), ("b", 245), ("c", 245), ("d", 120)):
        Image.new("RGB", (40, 40), (glass,) * 3).save(tmp_path / f"{name}.png")
    chance = Chance(4000, 2, torch.device("cpu"))
    corpus = Corpus(read_examples([], [tmp_path]), chance.device)

    def dark_share():
        return (corpus.crops(chance)[0] < 0.7).float().mean()

    assert dark_share() == pytest.approx(0.25, abs=0.04)
    corpus.favour_errors(chance, lambda levels: (levels[:, :1] < 180).float())
    assert dark_share() == pytest.approx(0.25 + 0.75 * 0.25, abs=0.04)


@pytest.mark.parametrize(("stride", "shape"), [(1, (37, 50)), (2, (19, 25))])
def test_the_unet_takes_any_size(stride, shape):
    assert UNet(3, 2, (4, 8, 8), stride=stride)(torch.zeros(2, 3, 37, 50)).shape == (2, 2, *shape)
