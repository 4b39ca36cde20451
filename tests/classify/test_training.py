import numpy as np
import pytest
import torch
from PIL import Image

import stainqc
from stainqc.testing import make_slide
from stainqc_plugins.classify.commands import train
from stainqc_plugins.classify.patches.split import Split
from stainqc_plugins.classify.training import fit as fitting
from stainqc_plugins.classify.training.batches import balanced_batches
from stainqc_plugins.classify.training.network import PatchNetwork
from stainqc_plugins.classify.training.rate import Rate
from stainqc_plugins.classify.training.schedule import Schedule
from stainqc_plugins.classify.training.scores import auc
from support.patches import write_patches

QUICK = {"mpp": 4.0, "batch_size": 8, "epoch_steps": 15, "augmentation": "basic"}


def test_the_network_is_the_papers():
    layers = list(PatchNetwork(9).modules())
    convolutions = [layer for layer in layers if isinstance(layer, torch.nn.Conv2d)]
    assert [layer.out_channels for layer in convolutions] == [
        32,
        64,
        64,
        128,
        128,
        256,
        256,
        512,
        512,
    ]
    assert [layer.stride[0] for layer in convolutions] == [1, 2, 1, 2, 1, 2, 1, 2, 1]
    assert [layer.out_features for layer in layers if isinstance(layer, torch.nn.Linear)] == [
        512,
        9,
    ]


def test_batches_are_balanced_and_hold_only_training_patches():
    pixels = np.broadcast_to(np.arange(100, dtype=np.uint8)[:, None, None, None], (100, 4, 4, 3))
    labels = (np.arange(100) < 5).astype(int)
    options = {
        "augmentation": "basic",
        "random": np.random.default_rng(0),
        "device": torch.device("cpu"),
    }
    batches = list(balanced_batches(pixels, labels, np.arange(50), steps=3, size=64, **options))
    assert [targets.sum() for _, targets in batches] == [32] * 3
    for patches, targets in batches:
        drawn = (255 * patches[:, 0, 0, 0]).round()
        assert drawn.max() < 50
        assert torch.equal(drawn < 5, targets == 1)


def test_the_rate_falls_tenfold_after_four_stale_epochs_and_the_best_weights_win(
    tmp_path, monkeypatch
):
    losses = iter([0.9, 0.5, *[0.6] * 30])
    rates, weights = [], []
    step = torch.optim.Adam.step

    def recorded(adam):
        step(adam)
        rates.append(adam.param_groups[0]["lr"])
        weights.append(adam.param_groups[0]["params"][0].detach().clone())

    monkeypatch.setattr(fitting, "balanced_loss", lambda *_: next(losses))
    monkeypatch.setattr(fitting, "best_device", lambda: torch.device("cpu"))
    monkeypatch.setattr(torch.optim.Adam, "step", recorded)
    pixels = np.random.default_rng(0).integers(0, 256, (4, 16, 16, 3), np.uint8)
    fitted = fitting.fit(
        pixels,
        np.array([0, 1, 0, 1]),
        Split(np.arange(2), np.arange(2, 4)),
        augmentation="basic",
        schedule=Schedule(batch_size=2, epoch_steps=1),
        seed=0,
        checkpoint=tmp_path / "checkpoint.pt",
    )
    assert rates == pytest.approx([1e-2] * 6 + [1e-3] * 4 + [1e-4] * 4 + [1e-5] * 4)
    assert torch.equal(next(fitted.network.parameters()), weights[1])


def test_a_schedule_that_ends_at_chance_starts_again_and_waits_for_learning():
    rate, values = Rate(classes=2), []
    for loss in [0.69] * 30 + [0.5] * 30:
        if not rate.finished:
            values.append(rate.value)
            rate.follow(loss)
    lower = [1e-3] * 4 + [1e-4] * 4 + [1e-5] * 4
    assert values == pytest.approx([1e-2] * 5 + lower + [1e-2] * (13 + 5) + lower)


def test_auc_of_several_classes_is_the_unweighted_mean_over_those_present():
    labels = np.array([0, 0, 0, 1, 2])
    probabilities = np.array([[9, 5, 0, 0], [8, 1, 0, 0], [1, 1, 0, 0], [2, 4, 0, 0], [0, 0, 0, 0]])
    assert auc(labels, probabilities / 10) == pytest.approx((5 / 6 + 3 / 4 + 1 / 2) / 3)


def test_a_resumed_training_gives_a_model_that_the_stage_runs_unaided(tmp_path, capsys):
    table, out = write_patches(tmp_path / "patches", ["north"]), tmp_path / "model.onnx"
    train(table, out=out, max_epochs=3, minutes=1e-6, **QUICK)
    assert "18 patches, 1 epochs" in capsys.readouterr().out
    (checkpoint,) = tmp_path.glob("model-*.pt")
    train(table.parent, out=out, max_epochs=3, **QUICK)
    assert "3 epochs. Validation: 6 patches, AUC 1.000" in capsys.readouterr().out
    assert list(tmp_path.glob("*.pt")) == [checkpoint]

    tumour = np.asarray(Image.open(table.parent / "north/north-0/tumour/0.png"), np.float32) / 255
    (probabilities,) = stainqc.open_model(out).run(tumour.transpose(2, 0, 1)[None].copy())
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities[0, 1] > 0.5
    slide = make_slide(tmp_path / "slide.tiff", width=1024, height=1024)
    with stainqc.examine(slide, stages=["classify"], stage={"classify": {"model": out}}) as scan:
        found = scan.findings["classify"].measurements
    assert found["share_stroma"] + found["share_tumour"] == pytest.approx(1)


def test_a_model_of_normalized_patches_asks_for_corrected_pixels(tmp_path):
    table, out = write_patches(tmp_path / "patches", ["north"]), tmp_path / "model.onnx"
    train(table, 4.0, out, normalization="grayscale", batch_size=2, epoch_steps=1, max_epochs=1)
    assert stainqc.open_model(out).metadata["pixels"] == "corrected"


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_one_network_after_another_learns_on_a_gpu(tmp_path):
    labels = np.arange(64) % 2
    pixels = np.random.default_rng(0).integers(0, 200, (64, 32, 32, 3), np.uint8)
    pixels[labels == 1, :, :, 0] += 40
    for seed in range(2):
        fitted = fitting.fit(
            pixels,
            labels,
            Split(np.arange(32), np.arange(32, 64)),
            augmentation="basic",
            schedule=Schedule(epoch_steps=40, max_epochs=2),
            seed=seed,
            checkpoint=tmp_path / f"{seed}.pt",
        )
        assert fitted.validation_loss < 0.4
