"""`stainqc train restorer`, and the ink that it trains on."""

import numpy as np
import pytest
import torch

from stainqc import StainQCError, UsageError, examine
from stainqc.learn import RandomDraws, Training, jpeg_compressed, lay_ink, random_pens
from stainqc.testing import Scene, Stroke, make_slide
from stainqc_plugins.restore.training.examples.material import gather
from stainqc_plugins.restore.training.examples.spectra import lay_spectral_ink
from stainqc_plugins.restore.training.restorer.commands import train

SCENE = Scene(width=640, height=480, mpp=8.0, ink=[Stroke(width_um=300)])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return make_slide(tmp_path_factory.mktemp("lab") / "case" / "inked.tiff", SCENE)


def restored(slide, **settings):
    with examine(slide, stages=["restore"], stage={"restore": settings}) as scan:
        return scan.read(scan.slide.box, corrected=True).astype(int)


def test_a_lab_improves_the_shipped_model_resumes_and_selects_it(tmp_path, lab):
    model, folders = tmp_path / "ours.onnx", [lab.path.parent.parent]
    train(model, inked=folders, steps=1)
    train(model, inked=folders, steps=2)
    saved = torch.load(model.with_suffix(".checkpoint"))
    assert saved["step"] == 2
    assert saved["parts"]["adam"]["state"][0]["step"] == 2, "the optimizer began again"

    difference = np.abs(restored(lab, model=model) - restored(lab))
    assert difference.any(), "the setting did not select the new model"
    assert difference.mean() < 0.5, "training did not start from the shipped weights"


def test_training_pictures_avoid_the_ink(lab):
    pictures = gather([lab.path], [], None).pictures
    assert pictures[0].mpp == pytest.approx(SCENE.mpp)
    for pixels, _ in pictures:
        assert (pixels[..., 2].astype(int) - pixels[..., 0]).max() < 60


def test_a_folder_without_slides_is_refused(tmp_path):
    (tmp_path / "broken.png").write_text("not a picture")
    with pytest.raises(UsageError, match="No ink-free tissue"):
        train(tmp_path / "ours.onnx", clean=[tmp_path])


def test_a_start_that_is_no_restorer_is_refused(tmp_path, lab):
    with pytest.raises(UsageError, match="not a model made by"):
        train(tmp_path / "ours.onnx", clean=[lab.path], start_from=lab.path)


def test_a_run_that_diverges_keeps_its_last_good_checkpoint(tmp_path):
    network, checkpoint = torch.nn.Linear(1, 1), tmp_path / "run.checkpoint"
    list(Training(checkpoint, {"network": network}, steps=1))
    good = checkpoint.read_bytes()
    resumed = Training(checkpoint, {"network": network}, steps=2)
    torch.nn.init.constant_(network.weight, torch.nan)
    with pytest.raises(StainQCError, match="diverged by step 2"):
        list(resumed)
    assert checkpoint.read_bytes() == good


def test_ink_changes_only_what_it_covers():
    torch.manual_seed(0)
    clean, thickness = torch.rand(64, 3, 4, 4) * 0.8 + 0.2, torch.zeros(64, 1, 4, 4)
    thickness[..., 2:] = 1
    inked = lay_ink(clean, thickness)
    assert torch.allclose(inked[..., :2], clean[..., :2], atol=1e-4)
    assert ((inked - clean)[..., 2:].abs().mean((1, 2, 3)) > 0.05).all()


def test_multiplied_ink_follows_beer_and_lambert():
    clean, pen = torch.rand(1, 3, 4, 4), torch.tensor([[0.2, 0.5, 0.9]])
    inked = lay_ink(clean, torch.full((1, 1, 4, 4), 2.0), pen, multiplied=1, blended=0)
    assert torch.allclose(inked, clean * pen[..., None, None] ** 2, atol=1e-5)


def spectral(clean, thickness, pen):
    torch.manual_seed(0)
    draws, glass = RandomDraws(len(clean), 1, torch.device("cpu")), torch.full_like(clean, 0.95)
    return lay_spectral_ink(draws, clean, glass, thickness * torch.ones_like(clean[:, :1]), pen)


def test_spectral_ink_has_the_pens_colour_on_glass_and_none_without_thickness():
    torch.manual_seed(0)
    pens, tissue = random_pens(2000, torch.device("cpu"))[:, None], torch.rand(2000, 3, 1, 1)
    on_glass = spectral(torch.full_like(tissue, 0.95), 1, pens)
    assert (on_glass[..., 0, 0] - 0.95 * pens[:, 0]).abs().mean() < 0.02
    assert (spectral(tissue, 0, pens) - tissue).abs().max() < 0.01
    assert spectral(tissue**4, 6, pens).isfinite().all()


def test_simulated_jpeg_keeps_smooth_pictures_and_spoils_fine_colour():
    torch.manual_seed(0)
    draws = RandomDraws(16, 32, torch.device("cpu"))
    smooth = torch.linspace(0.2, 0.8, 32).expand(16, 3, 32, 32)
    speckled = torch.rand(16, 3, 32, 32)
    assert (jpeg_compressed(draws, smooth, 1) - smooth).abs().mean() < 1 / 255
    assert (jpeg_compressed(draws, speckled, 1) - speckled).abs().mean() > 10 / 255
    assert (jpeg_compressed(draws, speckled, 0) - speckled).abs().max() <= 0.501 / 255
