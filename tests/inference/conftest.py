from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from stainqc.inference.requirements import GPU_BACKENDS, obstacles
from stainqc.learn import export_onnx

ROOT = Path(__file__).resolve().parents[2]


def pytest_generate_tests(metafunc):
    if "shipped" in metafunc.fixturenames:
        models = sorted([*ROOT.glob("plugins/**/*.onnx"), *ROOT.glob("stainqc/**/*.onnx")])
        assert models
        metafunc.parametrize("shipped", models, ids=[str(m.relative_to(ROOT)) for m in models])


@pytest.fixture(scope="module", params=GPU_BACKENDS)
def gpu_backend(request):
    if missing := obstacles(request.param):
        pytest.skip(" ".join(missing))
    return request.param


class SmallUNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(
            nn.Conv2d(3, 16, 3, 2, 1, padding_mode="reflect"),
            nn.InstanceNorm2d(16, affine=True),
            nn.ReLU(),
            nn.Conv2d(16, 16, 3, padding=1),
            nn.Upsample(scale_factor=2, mode="bilinear"),
        )
        self.head = nn.Conv2d(19, 3, 1)

    def forward(self, pixels):
        return self.head(torch.cat([self.down(pixels), pixels], 1)).sigmoid()


@pytest.fixture(scope="session")
def small_unet(tmp_path_factory):
    """Its sides must be even."""
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("models") / "unet.onnx"
    export_onnx(SmallUNet(), path, {"pixels": torch.rand(1, 3, 16, 16)}, metadata={"mpp": "16"})
    return path


@pytest.fixture
def pixels():
    random = np.random.default_rng(0)
    return lambda rows, height=32, width=48: random.random((rows, 3, height, width), np.float32)
