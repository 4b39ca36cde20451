"""The examples, used as a lab would: their folder is the plugins folder."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import stainqc
from stainqc.learn import export_onnx
from stainqc.testing import Section, make_slide

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"width": 1024, "height": 768, "mpp": 2.0}


@pytest.fixture(autouse=True)
def no_lab_system(monkeypatch):
    monkeypatch.delenv("LAB_SYSTEM_URL", raising=False)


def run(slide, out, **settings):
    report = stainqc.run(slide, out, plugins=EXAMPLES, **settings)
    return report, out / "slides" / report.slide.folder


def flags_of(report, stage):
    return [flag for flag in report.flags if flag.stage == stage]


def corrected(folder):
    with stainqc.open_slide(folder / "corrected.tiff") as slide:
        return slide.read(slide.box)


@pytest.mark.parametrize("stray", [[], [Section(0.85, 0.2, 0.12, 0.2)]])
def test_the_check_finds_stray_tissue(tmp_path, stray):
    tissue = [Section(0.25, 0.5, 0.4, 0.7), *stray]
    slide = make_slide(tmp_path / "a.tiff", width=1536, height=1024, mpp=4, tissue=tissue)
    report, folder = run(slide, tmp_path / "out", stages=["stray_tissue"])
    right_half = slide.tissue & stainqc.Mask.of(np.arange(100)[None] >= 55, slide.tissue.slide, 4)
    assert report.measurements["stray_tissue.area_mm2"] == pytest.approx(
        right_half.area_mm2, rel=0.25
    )
    assert [flag.region.place for flag in flags_of(report, "stray_tissue")] == [
        "upper right"
    ] * len(stray)
    assert np.asarray(Image.open(folder / "masks/stray.png")).any() == bool(stray)


def test_the_correction_makes_tinted_glass_grey(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", glass=(240, 236, 226), **SMALL)
    report, folder = run(slide, tmp_path / "out", stages=["white_balance"])
    assert report.corrected.corrections == ["white balance"]
    assert corrected(folder)[:40, :40].mean(axis=(0, 1)) == pytest.approx([245] * 3, abs=2)


def test_the_normalizer_makes_a_pale_and_a_dark_slide_alike(tmp_path):
    colours = []
    for strength in (0.6, 1.2):
        slide = make_slide(
            tmp_path / f"{strength}.tiff", tissue=[Section(strength=strength)], **SMALL
        )
        stage = {"normalize": {"method": "mean_density"}}
        report, folder = run(slide, tmp_path / "out", stages=["normalize"], stage=stage)
        assert "mean_density" in report.corrected.corrections[0]
        colours.append(corrected(folder)[250:500, 350:700].mean(axis=(0, 1)))
    assert colours[0] == pytest.approx(colours[1], abs=5)


class MuchTissue(torch.nn.Module):
    def forward(self, pictures):
        share = (pictures[:, 1] < 0.85).float().mean((1, 2))
        return torch.stack([0.2 - share, share - 0.2], dim=1).mul(20).softmax(1)


@pytest.mark.parametrize(("size", "found"), [(0.2, "biopsy"), (0.9, "resection")])
def test_the_classifier_flags_the_unexpected_class(tmp_path, size, found):
    model = tmp_path / "kind.onnx"
    export_onnx(MuchTissue(), model, {"picture": torch.zeros(1, 3, 64, 64)})
    slide = make_slide(tmp_path / "a.tiff", tissue=[Section(width=size, height=size)], **SMALL)
    stage = {"slide_classifier": {"model": model}}
    report, _ = run(slide, tmp_path / "out", stages=["slide_classifier"], stage=stage)
    assert report.measurements[f"slide_classifier.{found}"] > 0.9
    assert report.stages["slide_classifier"].model.startswith("kind.onnx@")
    assert len(flags_of(report, "slide_classifier")) == (found != "biopsy")


@pytest.mark.parametrize("status", [204, 503])
def test_the_notifier_posts_the_result_and_a_refusal_harms_nothing(tmp_path, monkeypatch, status):
    received = []

    class LabSystem(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.headers["Authorization"], json.loads(body)))
            self.send_response(status)
            self.end_headers()

    slide = make_slide(tmp_path / "S-0042.tiff", **SMALL)
    with HTTPServer(("127.0.0.1", 0), LabSystem) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("LAB_SYSTEM_URL", f"http://127.0.0.1:{server.server_port}/slides")
        monkeypatch.setenv("LAB_SYSTEM_TOKEN", "token")
        monkeypatch.setenv("no_proxy", "*")
        report, folder = run(slide, tmp_path / "out", stages=["tissue"])
        server.shutdown()
    ((authorization, message),) = received
    assert authorization == "Bearer token"
    assert message == {
        "barcode": "S-0042",
        "state": "done",
        "verdict": report.verdict,
        "reasons": report.reasons,
        "results": str(folder),
    }
