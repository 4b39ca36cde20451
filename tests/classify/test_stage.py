"""The stage on a slide whose right half is darkened, with models that call dark patches dark."""

import io

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

import stainqc
from stainqc.learn import export_onnx
from stainqc.testing import make_slide
from stainqc_plugins.classify.stage import Classify

WIDTH, HEIGHT = 2048, 1536
DESCRIBED = {"classes": '["light", "dark"]', "mpp": "2.0"}


class Darkness(torch.nn.Module):
    def __init__(self, before=lambda x: x, after=lambda logits: logits):
        super().__init__()
        self.before, self.after = before, after

    def forward(self, patches):
        dark = 60 * (0.55 - self.before(patches)[:, 0].mean((1, 2)))
        return self.after(torch.stack([0 * dark, dark], dim=1))


def darken_right(pixels, box):
    right = np.arange(box.x, box.right) >= WIDTH // 2
    tissue = pixels.min(axis=2) < 225
    pixels[..., 0][right & tissue] //= 2
    return pixels


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    path = tmp_path_factory.mktemp("classify") / "halves.tiff"
    return make_slide(path, width=WIDTH, height=HEIGHT, retouch=darken_right)


@pytest.fixture(scope="module")
def scan(slide):
    with stainqc.examine(slide, stages=["artefacts"]) as scan:
        scan.masks["usable"] = slide.tissue
        yield scan


def exported(folder, network=None, example=None, metadata=DESCRIBED, any_size=False):
    example = torch.zeros(2, 3, 32, 32) if example is None else example
    path = folder / "model.onnx"
    export_onnx(network or Darkness(), path, {"x": example}, any_size=any_size, metadata=metadata)
    return path


def stage(model, **settings):
    return Classify(Classify.Settings(model=model, **settings))


def rows(findings):
    return np.loadtxt(io.BytesIO(findings.files["patches.csv"]), delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return exported(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def found(scan, model):
    return stage(model).measure(scan)


def test_it_is_off_without_a_model(slide):
    assert not Classify().enabled
    with (
        pytest.raises(stainqc.UsageError, match="off until"),
        stainqc.examine(slide, stages=["classify"]),
    ):
        pass


def test_it_finds_the_dark_half_at_the_models_scale(slide, found):
    x, _, width, height, _, dark = rows(found).T
    assert set(width) == set(height) == {64}
    assert ((dark > 0.5) == (x >= WIDTH // 2)).mean() > 0.97
    tissue = slide.tissue.resized((HEIGHT, WIDTH)).pixels
    right_share = tissue[:, WIDTH // 2 :].sum() / tissue.sum()
    assert found.measurements["patches"] == pytest.approx(tissue.sum() / 64**2, rel=0.03)
    assert found.measurements["share_dark"] == pytest.approx(right_share, abs=0.03)
    assert found.measurements["area_dark_mm2"] == pytest.approx(
        right_share * slide.tissue.area_mm2, rel=0.06
    )
    assert found.masks["positive"].regions()[0].x == WIDTH // 2


def test_each_row_is_the_model_on_that_box(scan, found):
    for *box, _, dark in rows(found)[::17]:
        red = scan.read(stainqc.Box(*map(int, box)))[..., 0].mean() / 255
        assert dark == pytest.approx(1 / (1 + np.exp(-60 * (0.55 - red))), abs=0.02)


def test_the_heat_map_is_yellow_on_the_class_purple_off_it_and_grey_on_glass(found):
    picture = Image.open(io.BytesIO(found.files["heatmap.png"]))
    glass, light, dark = (picture.getpixel((x, 384)) for x in (10, 330, 700))
    assert len(set(glass)) == 1
    assert light[2] > light[1]
    assert dark[1] > dark[2] + 100


def test_a_sample_gives_the_same_shares_and_fills_the_same_mask(scan, model, found):
    sampled = stage(model, max_patches=60).measure(scan)
    assert sampled.measurements["patches"] == 60
    assert sampled.measurements["sampled_share"] == 60 / found.measurements["patches"]
    assert sampled.measurements["share_dark"] == pytest.approx(
        found.measurements["share_dark"], abs=0.05
    )
    assert stainqc.testing.dice(sampled.masks["positive"], found.masks["positive"]) > 0.9


@pytest.mark.parametrize(
    ("network", "example", "settings"),
    [
        (Darkness(after=lambda logits: logits.softmax(1)), None, {}),
        (Darkness(after=lambda logits: logits[:, 1]), None, {}),
        (Darkness(after=lambda logits: logits[:, 1:].sigmoid()), None, {}),
        (Darkness(after=lambda logits: logits[:, :, None, None]), None, {}),
        (Darkness(lambda x: x.permute(0, 3, 1, 2)), torch.zeros(2, 32, 32, 3), {}),
        (Darkness(lambda x: x * 0.2 + 0.4), None, {"mean": [0.4] * 3, "std": [0.2] * 3}),
        (
            Darkness(lambda x: x.float() / 255),
            torch.zeros(2, 3, 32, 32).byte(),
            {"input_type": "uint8"},
        ),
    ],
    ids=["softmax", "one logit", "sigmoid", "1 by 1 map", "channels last", "standardized", "uint8"],
)
def test_other_kinds_of_model_give_the_same(tmp_path, scan, found, network, example, settings):
    other = stage(exported(tmp_path, network, example), **settings).measure(scan)
    assert rows(other) == pytest.approx(rows(found), abs=1e-3)


def test_a_fixed_batch_and_no_metadata(tmp_path, scan, found):
    path = exported(tmp_path, metadata={}, any_size=True)
    graph = onnx.load(path)
    graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 7
    onnx.save(graph, path)
    with pytest.raises(stainqc.UsageError, match=r"set stage\.classify\.patch_pixels"):
        stage(path).measure(scan)
    with pytest.raises(stainqc.UsageError, match=r"set stage\.classify\.mpp"):
        stage(path, patch_pixels=32).measure(scan)
    other = stage(path, patch_pixels=32, mpp=2, classes=["Light", "Dark"]).measure(scan)
    assert other.measurements == pytest.approx(found.measurements)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"classes": ["a", "b", "c"]}, stainqc.UsageError, "has 2 classes"),
        ({"review_above": {"tumour": 0.1}}, stainqc.UsageError, "no class called tumour"),
        ({"output": "probabilities"}, stainqc.UsageError, "outside 0..1"),
        ({"mpp": 0.25}, stainqc.NotApplicable, "too coarse"),
        ({"mpp": 60}, stainqc.NotApplicable, "smaller than one patch"),
    ],
)
def test_what_cannot_work_says_why(scan, model, settings, error, message):
    with pytest.raises(error, match=message):
        stage(model, **settings).measure(scan)


def test_limits_turn_shares_into_flags(model, found):
    assert not list(stage(model, review_above={"dark": 0.7}).judge(found))
    (flag,) = stage(model, rescan_above={"dark": 0.3}).judge(found)
    assert flag.verdict == "rescan"
    assert "classified as dark, right; the limit is 30.0%" in flag.reason
    assert flag.region.x == WIDTH // 2
    (unchecked,) = stage(model, classes=["a", "b"], review_above={"b": 0.1}).judge(found)
    assert unchecked.verdict == "review"


def classified(slide, stages=(), **settings):
    with stainqc.examine(slide, stages=["classify", *stages], stage=settings) as scan:
        return scan.findings["classify"]


def test_only_usable_tissue_is_classified(slide, scan, model, monkeypatch):
    upper_half = scan.mask(np.array([[True]] * 50 + [[False]] * 50))
    monkeypatch.setitem(scan.masks, "usable", slide.tissue & upper_half)
    _, y, _, height, _, _ = rows(stage(model).measure(scan)).T
    assert (y + height).max() == HEIGHT // 2


def test_corrected_pixels_come_from_the_stages_before(tmp_path):
    colourful = Darkness(lambda x: 0.6 - (x[:, :1] - x[:, 1:2]).abs())
    model = exported(tmp_path, colourful, metadata={"mpp": "2", "classes": "grey,colourful"})
    slide = make_slide(tmp_path / "plain.tiff", width=1024, height=1024)
    shares = {
        pixels: classified(
            slide,
            ["normalize"],
            classify={"model": model, "pixels": pixels},
            normalize={"method": "grayscale"},
        ).measurements["share_grey"]
        for pixels in ("original", "corrected")
    }
    assert shares == {"original": pytest.approx(0, abs=0.02), "corrected": 1}


def test_glass_has_no_patches_and_cannot_pass_a_limit(tmp_path, model):
    slide = make_slide(tmp_path / "glass.tiff", width=512, height=512, tissue=[])
    findings = classified(slide, classify={"model": model})
    assert findings.measurements == {"patches": 0}
    assert not findings.masks["positive"]
    assert [flag.verdict for flag in stage(model, review_above={"dark": 0.5}).judge(findings)] == [
        "review"
    ]


@pytest.mark.parametrize(
    ("metadata", "settings", "message"),
    [
        (DESCRIBED, {"input_type": "uint8"}, "does not run on a patch .* input_type uint8"),
        (DESCRIBED, {"positive": "tumour"}, "no class called tumour"),
        ({"mpp": "20x"}, {}, r"set stage\.classify\.mpp"),
        ({"mpp": "0"}, {}, r"set stage\.classify\.mpp"),
    ],
)
def test_a_model_that_does_not_fit_its_settings_is_refused_with_no_slide(
    tmp_path, metadata, settings, message
):
    with pytest.raises(stainqc.UsageError, match=message):
        stage(exported(tmp_path, metadata=metadata), **settings)
