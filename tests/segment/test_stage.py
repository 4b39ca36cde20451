"""The stage on a slide whose right half is darkened."""

from pathlib import Path

import numpy as np
import pytest
import torch

import stainqc
from stainqc import Box, Settings, UsageError
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.stored import load_mask
from stainqc.testing import dice
from stainqc_plugins.segment.stage import Segment
from support import stainqc as command
from support.segmenters import DESCRIBED, Darkness, exported, half_dark_slide

BINARY = {"classes": "dark", "mpp": "2"}


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    return half_dark_slide(tmp_path_factory.mktemp("segment") / "halves.tiff")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return exported(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def scan(slide):
    with stainqc.examine(slide, stages=["tissue"]) as scan:
        yield scan


def measured(scan, model, **settings):
    return Segment(Segment.Settings(model=model, **settings)).measure(scan)


@pytest.mark.parametrize(("side", "overlap"), [(128, None), (100, 28), (512, None)])
def test_tiles_give_what_the_whole_picture_does(scan, model, side, overlap):
    pixels = np.pad(scan.read(scan.slide.box, 2), ((6, 6), (6, 6), (0, 0)), "symmetric")
    with torch.no_grad():
        whole = Darkness()(torch.tensor(pixels / 255).float().permute(2, 0, 1)[None])
    dark = whole[0].argmax(0).numpy()[6:-6, 6:-6] == 2
    found = measured(scan, model, tile_pixels=side, overlap_pixels=overlap)
    inside = scan.masks["tissue"].grown(-8).resized(dark.shape).pixels
    assert dark[inside].mean() == pytest.approx(0.5, abs=0.1)
    assert np.count_nonzero((found.masks["dark"].pixels != dark) & inside) <= 2
    assert not found.masks["light"] - scan.masks["tissue"].grown(8)


@pytest.mark.parametrize(
    ("network", "example", "metadata", "settings"),
    [
        (Darkness(after=lambda x: x.softmax(1).permute(0, 2, 3, 1)), None, DESCRIBED, {}),
        (Darkness(after=lambda x: x.argmax(1)), None, DESCRIBED, {}),
        (Darkness(after=lambda x: x[..., ::4, ::4]), None, DESCRIBED, {}),
        (Darkness(after=lambda x: x[:, 2:]), None, BINARY, {}),
        (Darkness(after=lambda x: x[:, 2].sigmoid()), None, BINARY, {}),
        (Darkness(lambda x: x / 4 + 0.5), None, DESCRIBED, {"mean": [0.5] * 3, "std": [0.25] * 3}),
        (
            Darkness(lambda x: x.permute(0, 3, 1, 2) / 255),
            torch.zeros(1, 96, 96, 3, dtype=torch.uint8),
            {},
            {"classes": ["Glass", "Light", "Dark"], "mpp": 1.7},
        ),
    ],
)
def test_models_as_people_export_them(scan, model, tmp_path, network, example, metadata, settings):
    other = exported(tmp_path, network, example, metadata, any_size=False)
    usual, found = measured(scan, model), measured(scan, other, **settings)
    assert dice(found.masks["dark"], usual.masks["dark"]) > 0.97
    share = usual.measurements["share_dark"]
    assert found.measurements["share_dark"] == pytest.approx(share, abs=0.02)


def test_the_torch_back_end_agrees(slide, scan, model):
    stage = {"segment": {"model": model}}
    with stainqc.examine(slide, stages=["segment"], stage=stage, backend="torch") as other:
        assert other.opened_models[0].backend == "torch"
        assert dice(other.masks["dark"], measured(scan, model).masks["dark"]) > 0.999


def test_a_fault_holds_the_slide_and_leaves_usable(slide, model, out):
    table = {"model": model, "classes": ["glass", "fine", "Fold"], "faults": ["fold"]}
    table["colours"] = {"Fold": "#010203"}
    report = stainqc.run(slide, out, stage={"segment": table}, render=False)
    (flag,) = (flag for flag in report.flags if flag.stage == "segment")
    assert flag.verdict == "review" and "segmented as fold, right" in flag.reason
    assert stainqc.Legend.of().for_report(report).mask("segment_fold").rgb == (1, 2, 3)
    usable = load_mask(out / "slides/halves.tiff", report, "usable")
    assert usable.touches(Box(0, 0, 1000, 1500)) and not usable.touches(Box(1100, 600, 300, 300))
    table |= {"max_fault_share": 1, "rescan_above": {"fine": 0.1}}
    again = stainqc.run(slide, out, stage={"segment": table}, render=False)
    assert [flag.verdict for flag in again.flags if flag.stage == "segment"] == ["rescan", "pass"]
    assert again.stages["segment"].seconds == report.stages["segment"].seconds


def test_a_model_can_find_the_tissue(slide, model, tmp_path, out):
    guide = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    (tmp_path / "ours.py").write_text(guide.partition("```python\n")[2].partition("```")[0])
    stage = {"our_tissue": {"model": model}, "tissue": {"replaced_by": "our_tissue"}}
    report = stainqc.run(slide, out, stage=stage, plugins=tmp_path)
    assert next(iter(report.stages)) == "our_tissue" and report.corrected.state != "failed"
    assert dice(load_mask(out / "slides/halves.tiff", report, "tissue"), slide.tissue) > 0.9


@pytest.mark.parametrize(
    ("network", "metadata", "settings", "cause"),
    [
        (Darkness(), {"classes": "a,b,c"}, {}, "set stage.segment.mpp"),
        (Darkness(), {"mpp": "2"}, {}, "has 3 classes"),
        (Darkness(), DESCRIBED, {"faults": ["drak"]}, "no class called drak"),
        (Darkness(), DESCRIBED, {"review_above": {"background": 0.5}}, "is background"),
        (Darkness(), DESCRIBED, {"overlap_pixels": 400}, "256 at most"),
        (Darkness(after=lambda x: x.mean((2, 3))), DESCRIBED, {}, "stage.classify"),
        (Darkness(after=lambda x: x[..., 6:-6, 6:-6]), DESCRIBED, {}, "gave N × 3 × 500 × 500"),
    ],
)
def test_a_wrong_model_is_refused_at_the_start(tmp_path, network, metadata, settings, cause):
    table = {"model": exported(tmp_path, network, metadata=metadata), **settings}
    with pytest.raises(UsageError, match=cause):
        Plan.of(Settings(stage={"segment": table}))


def test_a_file_that_is_no_model_stops_the_command(slide, out):
    env = {"STAINQC_STAGE__SEGMENT__MODEL": str(slide.path)}
    assert "not an ONNX model" in command("run", slide.path, "--out", out, env=env, status=2).stderr
    assert not out.exists()
