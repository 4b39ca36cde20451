"""The CycleGAN: its patches, its training, and its use as a restorer."""

import numpy as np
import pytest
import torch
import typer
from typer.testing import CliRunner

from stainqc import Scan, UsageError, examine, open_slide
from stainqc.learn import export_onnx
from stainqc.testing import Stroke, make_slide
from stainqc_plugins.restore.cyclegan import commands, recipe
from stainqc_plugins.restore.cyclegan.correction import CycleGanCorrection
from stainqc_plugins.restore.cyclegan.networks import discriminator, generator
from stainqc_plugins.restore.patches.batches import Batches
from stainqc_plugins.restore.patches.cutting import Sources, cut_patches

CPU = torch.device("cpu")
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


def test_the_networks_have_the_published_sizes():
    def millions(network):
        return sum(weights.numel() for weights in network.parameters()) / 1e6

    assert millions(generator(64)) == pytest.approx(7.83, abs=0.01)
    assert millions(discriminator(64)) == pytest.approx(2.76, abs=0.01)


def test_the_optimizers_are_the_papers_and_training_lowers_the_cycle_loss(patches):
    gan, batches = recipe.CycleGan(4, CPU), Batches(patches, CPU)
    inked, clean = (2 * batch[..., :32, :32] - 1 for batch in (batches.inked(2), batches.clean(2)))
    critic = next(gan.discriminators.parameters())
    before = critic.clone()
    losses = [gan.step(inked, clean)["cycle"].item() for _ in range(12)]
    assert losses[-1] < losses[0]
    assert not torch.equal(critic, before)
    rates = {type(each).__name__: each.param_groups[0]["lr"] for each in (gan.adam, gan.sgd)}
    assert rates == {"Adam": 2e-4, "SGD": 1e-4}


def test_training_resumes_and_one_setting_selects_its_model(lab, tmp_path):
    options = (lab, "--out", tmp_path, "--patches", 16, "--width", 2, "--batch", 3)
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
        assert "CycleGAN" in correction.description and "2 training steps" in correction.description
        assert "generated" in correction.description


def test_slides_without_ink_are_refused_unless_ink_is_generated(patches):
    clean = {"tissue": patches["tissue"]}
    with pytest.raises(UsageError, match="No ink was found"):
        Batches(clean, CPU)
    batches = Batches(clean, CPU, generated=1)
    assert batches.inked(32).mean() < 0.75 * batches.clean(32).mean()


class PatchMean(torch.nn.Module):
    """Shows which patches made a pixel."""

    def forward(self, patches):
        return patches * 0 + patches.mean((2, 3), keepdim=True)


@pytest.fixture(scope="module")
def averaging(tmp_path_factory):
    """A scan whose left two thirds are called ink, corrected by the mean of each patch."""
    folder = tmp_path_factory.mktemp("averaging")
    facts = {"kind": "cyclegan", "steps": "0"}
    example = {"inked": torch.zeros(1, 3, 128, 128)}
    export_onnx(PatchMean(), folder / "mean.onnx", example, metadata=facts)
    with open_slide(make_slide(folder / "a.png", width=630, height=417, mpp=8), 8) as slide:
        scan = Scan(slide)
        nothing = scan.mask(np.zeros((1, 1), bool))
        ink = scan.mask(np.broadcast_to(np.arange(630) < 420, (417, 630)))
        scan.masks.update(ink=ink, opaque=nothing, suspect=nothing)
        scan.corrections.append(CycleGanCorrection(scan, folder / "mean.onnx"))
        yield scan


def test_patches_lie_100_pixels_apart_and_overlaps_are_averaged(averaging):
    scanned = averaging.read(averaging.slide.box)
    corrected = averaging.read(averaging.slide.box, corrected=True)

    def mean(x, y):
        return scanned[y : y + 128, x : x + 128].mean((0, 1))

    assert corrected[150, 150] == pytest.approx(mean(100, 100), abs=0.6)
    assert corrected[150, 210] == pytest.approx((mean(100, 100) + mean(200, 100)) / 2, abs=0.6)
    four = np.mean([mean(x, y) for x in (0, 100) for y in (0, 100)], axis=0)
    assert corrected[110, 127] == pytest.approx(four, abs=0.6)
    assert (corrected[:, 440:] == scanned[:, 440:]).all()


def test_tiles_join_exactly(averaging):
    whole = averaging.slide.box
    corrected = averaging.read(whole, corrected=True)
    for tile in whole.tiles(97, 140):
        part = tile & whole
        assert (averaging.read(part, corrected=True) == corrected[part.within(whole)]).all()
