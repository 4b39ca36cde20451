import numpy as np
import pytest
import torch
from PIL import Image

from stainqc import Scan, UsageError, examine, open_slide
from stainqc.learn import RandomDraws, UNet, export_onnx, lift_strokes, plain_ink, plain_tissue
from stainqc.testing import Scene, Section, Stroke, make_slide
from stainqc_plugins.inspection.commands import train_close_up
from stainqc_plugins.inspection.commands import train_ink as train
from stainqc_plugins.inspection.networks.maps import CLOSE_UP_MODEL, MAPS, OVERVIEW_MODEL
from stainqc_plugins.inspection.networks.overview import overview_maps
from stainqc_plugins.inspection.training.corpus import Corpus
from stainqc_plugins.inspection.training.examples import read_examples
from stainqc_plugins.inspection.training.network import Segmenter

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
    assert example.labels["ink"][24, [96, 200, 300]].tolist() == [0, 128, 255]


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
        assert scan.opened_models[0].metadata == {"maps": ",".join(MAPS), "steps": "2"}


def test_a_close_up_model_is_trained_and_selected(inked, tmp_path):
    out = tmp_path / "close.onnx"
    train_close_up(out, inked=[inked.path.parent], steps=1, batch=1)
    with examine(inked, stages=["ink"], mpp=25, stage={"ink": {"close_up_model": out}}) as scan:
        assert {"tile_maps": ",".join(MAPS), "steps": "1"} in [
            m.metadata for m in scan.opened_models
        ]
        assert scan.masks["ink"].share_of(inked.ink) > 0.9


def test_neither_network_can_stand_for_the_other(inked, tmp_path):
    for setting, wrong in (("model", CLOSE_UP_MODEL), ("close_up_model", OVERVIEW_MODEL)):
        with (
            pytest.raises(UsageError, match=wrong.name),
            examine(inked, stage={"ink": {setting: wrong}}),
        ):
            pass
    with pytest.raises(UsageError, match=CLOSE_UP_MODEL.name):
        train(tmp_path / "a.onnx", clean=[tmp_path], start_from=CLOSE_UP_MODEL)


def with_first_maps(count, path):
    """The shipped network without its branch for faults, as an earlier release trained it."""
    shipped = Segmenter()
    shipped.start_from(OVERVIEW_MODEL)

    class Earlier(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.unet = shipped.tissue_and_pen.unet

        def forward(self, levels):
            logits = self.unet((265 / (levels + 10)).log() - 0.3)
            return torch.pixel_shuffle(logits, self.unet.stride).sigmoid()[:, :count]

    example, maps = {"levels": torch.zeros(1, 3, 64, 64)}, {"maps": ",".join(MAPS[:count])}
    export_onnx(Earlier(), path, example, metadata=maps)
    return path


def test_a_labs_model_without_faults_still_serves_and_can_be_trained_further(inked, tmp_path):
    own = {"model": with_first_maps(3, tmp_path / "own.onnx")}
    with examine(inked, stages=["artefacts"], mpp=25, stage={"tissue": own, "ink": own}) as scan:
        assert scan.masks["ink"].share_of(inked.ink) > 0.9
        assert scan.masks["usable"].share_of(inked.tissue - inked.ink) > 0.9
    train(
        tmp_path / "new.onnx", clean=[inked.path.parent], start_from=own["model"], steps=1, batch=1
    )
    with examine(
        inked, stages=["artefacts"], mpp=25, stage={"artefacts": {"model": tmp_path / "new.onnx"}}
    ) as scan:
        assert "fold" in scan.masks


@pytest.mark.parametrize(
    ("stage", "count", "lacking"), [("ink", 2, "opaque"), ("artefacts", 3, "fold")]
)
def test_a_model_that_lacks_a_map_is_refused_at_the_start(inked, tmp_path, stage, count, lacking):
    settings = {stage: {"model": with_first_maps(count, tmp_path / "own.onnx")}}
    with pytest.raises(UsageError, match=f"not {lacking}"), examine(inked, stage=settings):
        pass


def test_stages_share_one_run_of_a_network(inked):
    with open_slide(inked, mpp=25) as slide:
        scan = Scan(slide)
        assert overview_maps(scan, OVERVIEW_MODEL) is overview_maps(scan, OVERVIEW_MODEL)


def test_blocks_of_a_large_overview_join_without_a_seam(inked, tmp_path):
    wide = np.tile(np.array(Image.open(inked.path))[96:192], (1, 6, 1))
    Image.fromarray(wide).save(tmp_path / "wide.png")
    with open_slide(tmp_path / "wide.png", mpp=25) as slide:
        marked = overview_maps(Scan(slide), OVERVIEW_MODEL).probabilities["ink"] / 255
    assert marked[:, 1280:1440].max() > 0.9
    assert marked[:, 1280:1440] == pytest.approx(marked[:, 320:480], abs=0.05)


def test_crops_come_more_often_from_where_the_network_is_wrong(tmp_path):
    for name, glass in (("a", 245), ("b", 245), ("c", 245), ("d", 120)):
        Image.new("RGB", (40, 40), (glass,) * 3).save(tmp_path / f"{name}.png")
    draws = RandomDraws(4000, 2, torch.device("cpu"))
    corpus = Corpus(read_examples([], [tmp_path]), draws.device, (1, 0.7, 0.49), 0)

    def dark_share():
        return (corpus.crops(draws)[0] < 0.7).float().mean()

    assert dark_share() == pytest.approx(0.25, abs=0.04)
    corpus.favour_errors(draws, lambda levels: (levels[:, :1] < 180).float(), ["ink"])
    assert dark_share() == pytest.approx(0.25 + 0.75 * 0.25, abs=0.04)


@pytest.mark.parametrize(("stride", "shape"), [(1, (37, 50)), (2, (19, 25))])
def test_the_unet_takes_any_size(stride, shape):
    assert UNet(3, 2, (4, 8, 8), stride=stride)(torch.zeros(2, 3, 37, 50)).shape == (2, 2, *shape)
