"""The CycleGAN: its patches, its training, and its use as a restorer."""

import numpy as np
import pytest
import torch
import typer
from typer.testing import CliRunner

from stainqc import Scan, UsageError, examine, open_slide
from stainqc.learn import export_onnx
from stainqc.testing import Scene, Stroke, make_slide
from stainqc_plugins.restore.stage import Restore
from stainqc_plugins.restore.training.cyclegan import commands, recipe
from stainqc_plugins.restore.training.cyclegan.networks import Generator
from stainqc_plugins.restore.training.patches.batches import Batches
from stainqc_plugins.restore.training.patches.cutting import Sources, cut_patches

CPU = torch.device("cpu")
SMALL = Scene(width=1000, height=500, mpp=4)
STROKES = {
    "black": Stroke([(0.3, 0.2), (0.3, 0.8)], "black"),
    "blue": Stroke([(0.3, 0.2), (0.3, 0.8)], "blue"),
    "green": Stroke([(0.7, 0.2), (0.7, 0.8)], "green"),
    "opaque": Stroke([(0.7, 0.2), (0.7, 0.8)], "black", thickness=6),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for pens in (("blue", "green"), ("black", "opaque")):
        ink = [STROKES[pen] for pen in pens]
        make_slide(folder / f"{pens[0]}.tiff", width=2048, height=1536, mpp=3, ink=ink)
    return folder


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "inked.tiff"
    return make_slide(path, SMALL, ink=[STROKES["blue"], STROKES["opaque"]])


@pytest.fixture(scope="module")
def patches(lab, tmp_path_factory):
    return cut_patches(Sources(sorted(lab.iterdir())), tmp_path_factory.mktemp("patches"), 160)


def train(*arguments):
    app = typer.Typer()
    app.command()(commands.train)
    return CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False)


def test_half_the_patches_are_inked_and_at_most_a_quarter_of_the_rest_are_glass(patches):
    counts = {name: len(array) for name, array in patches.items()}
    assert counts == {"black": 20, "blue": 20, "green": 20, "opaque": 20, "tissue": 60, "glass": 20}
    assert {array.shape[1:] for array in patches.values()} == {(128, 128, 3)}


def test_each_category_holds_its_own_ink(patches):
    darkest = {name: np.percentile(array, 20, axis=(1, 2)) for name, array in patches.items()}
    blueness = {name: levels[:, 2] / levels[:, 1] for name, levels in darkest.items()}
    assert blueness["green"].max() < 1.5 < np.percentile(blueness["blue"], 20)
    assert np.median(darkest["green"][:, 1] - darkest["green"][:, 0]) > 0
    assert darkest["opaque"].max() < 30 < darkest["black"].max(1).min()
    assert darkest["glass"].min() > 200
    assert darkest["tissue"][:, 0].min() > 110


def test_training_lowers_the_cycle_loss_and_the_discriminators_loss(patches):
    torch.manual_seed(0)
    gan, batches = recipe.CycleGan(Generator(4), CPU), Batches(patches, CPU)
    inked, clean = (2 * batch[..., :64, :64] - 1 for batch in (batches.inked(2), batches.clean(2)))
    first, *_, last = (gan.step(inked, clean) for _ in range(8))
    assert last["cycle"] < first["cycle"]
    assert last["discriminators"] < first["discriminators"]


def test_training_resumes_and_one_setting_selects_its_model(lab, tmp_path):
    options = (lab, "--out", tmp_path, "--patches", 16, "--width", 2, "--batch", 3)
    options += ("--paired-steps", 1)
    train(*options, "--steps", 1)
    cut = (tmp_path / "patches" / "tissue.npy").stat().st_mtime_ns
    result = train(*options, "--steps", 2)
    model = tmp_path / "cyclegan.onnx"
    assert 'method = "cyclegan"' in result.output
    assert (tmp_path / "patches" / "tissue.npy").stat().st_mtime_ns == cut
    saved = torch.load(tmp_path / "cyclegan.checkpoint")
    assert saved["parts"]["adam"]["state"][0]["step"] == 2
    chosen = {"restore": {"method": "cyclegan", "model": model}}
    with examine(lab / "blue.tiff", stages=["restore"], stage=chosen) as scan:
        [correction] = scan.corrections
        assert "CycleGAN" in correction.description and "3 training steps" in correction.description
        assert "generated" in correction.description


def corrected(slide, **settings):
    chosen = {"restore": {"method": "cyclegan", **settings}}
    with examine(slide, stages=["restore"], stage=chosen) as scan:
        return scan.read(scan.slide.box, corrected=True).astype(int)


def test_training_starts_from_the_shipped_weights(lab, small, tmp_path):
    train(lab / "blue.tiff", "--out", tmp_path, "--patches", 8, "--batch", 1, "--steps", 1)
    difference = corrected(small.path, model=tmp_path / "cyclegan.onnx") - corrected(small.path)
    assert 0 < np.abs(difference).mean() < 0.5


def test_the_shipped_weights_restore_tissue_and_leave_hidden_tissue_hidden(small, tmp_path):
    with open_slide(make_slide(tmp_path / "clean.tiff", SMALL)) as twin:
        clean = twin.read(twin.box)
    chosen = {"restore": {"method": "cyclegan"}}
    with examine(small, stages=["restore"], stage=chosen) as scan:
        before, after = (scan.read(scan.slide.box, corrected=one) for one in (False, True))
        hidden = (scan.masks["opaque"] & scan.masks["tissue"]).grown(-16)
    hidden = hidden.resized(clean.shape).pixels
    assert hidden.sum() > 1000 and (after[hidden] == before[hidden]).all()
    blue = small.ink.resized(clean.shape).pixels & (np.arange(SMALL.width) < SMALL.width / 2)
    assert np.abs(after.astype(int) - clean)[blue].mean() < 12


def test_a_pixel_does_not_depend_on_the_box_that_it_is_read_in(small):
    with examine(small, stages=["restore"], stage={"restore": {"method": "cyclegan"}}) as scan:
        whole = scan.slide.box
        at_once = scan.read(whole, corrected=True).astype(int)
        for tile in (tile & whole for tile in whole.tiles(350, 500)):
            assert np.abs(scan.read(tile, corrected=True) - at_once[tile.within(whole)]).max() <= 1


def test_slides_without_ink_are_refused_unless_ink_is_generated(patches):
    clean = {"tissue": patches["tissue"]}
    with pytest.raises(UsageError, match="No ink was found"):
        Batches(clean, CPU)
    batches = Batches(clean, CPU, generated=1)
    assert batches.inked(32).mean() < 0.75 * batches.clean(32).mean()


class PatchMean(torch.nn.Module):
    """Shows which patches made a pixel. Like the first release's models, it takes only patches."""

    def forward(self, patches):
        return patches * 0 + patches.mean((2, 3), keepdim=True)


@pytest.fixture(scope="module")
def averaging(tmp_path_factory):
    """A scan whose left two thirds are called ink, corrected by the mean of each patch."""
    folder = tmp_path_factory.mktemp("averaging")
    facts = {"kind": "cyclegan", "steps": "0"}
    example = {"inked": torch.zeros(1, 3, 128, 128)}
    export_onnx(PatchMean(), folder / "mean.onnx", example, any_size=False, metadata=facts)
    stage = Restore(Restore.Settings(method="cyclegan", model=folder / "mean.onnx"))
    with open_slide(make_slide(folder / "a.png", width=630, height=417, mpp=8), 8) as slide:
        scan = Scan(slide)
        nothing = scan.mask(np.zeros((1, 1), bool))
        ink = scan.mask(np.broadcast_to(np.arange(630) < 420, (417, 630)))
        scan.masks.update(ink=ink, tissue=ink, opaque=nothing, suspect=nothing)
        scan.add(stage, stage.measure(scan))
        yield scan


def test_patches_lie_100_pixels_apart_and_fade_into_each_other(averaging):
    scanned = averaging.read(averaging.slide.box)
    corrected = averaging.read(averaging.slide.box, corrected=True)

    def mean(x, y):
        return scanned[y : y + 128, x : x + 128].mean((0, 1))

    assert corrected[150, 150] == pytest.approx(mean(100, 100), abs=0.6)
    fading = np.linspace(mean(100, 100), mean(200, 100), 57)[1::2]
    assert corrected[150, 200:228] == pytest.approx(fading, abs=0.6)
    assert (corrected[:, 440:] == scanned[:, 440:]).all()


def test_tiles_join_exactly(averaging):
    whole = averaging.slide.box
    corrected = averaging.read(whole, corrected=True)
    for tile in whole.tiles(97, 140):
        part = tile & whole
        assert (averaging.read(part, corrected=True) == corrected[part.within(whole)]).all()
