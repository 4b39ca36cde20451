import subprocess
import sys

import pytest

from stainqc import BackendError, open_model
from stainqc.inference.backends import serving
from stainqc.inference.requirements import has_driver

pytestmark = pytest.mark.skipif(has_driver(), reason="this machine has an NVIDIA driver")


def test_auto_without_a_driver_imports_nothing_heavy_and_starts_no_process(small_unet):
    program = (
        "import pathlib, sys, psutil, stainqc\n"
        "model = stainqc.open_model(pathlib.Path(sys.argv[1]))\n"
        "heavy = {'torch', 'onnx', 'pycuda', 'tensorrt', 'tensorrt_rtx'} & set(sys.modules)\n"
        "print(model.backend, heavy, psutil.Process().children())\n"
    )
    said = subprocess.check_output([sys.executable, "-c", program, small_unet])
    assert said.strip() == b"onnxruntime set() []"


def test_tensorrt_without_a_gpu_names_what_is_missing(small_unet):
    with pytest.raises(BackendError, match=r"TensorRT.*NVIDIA GPU driver"), serving("tensorrt"):
        pass
    with pytest.raises(BackendError, match=r"TensorRT.*NVIDIA GPU driver"):
        open_model(small_unet, "tensorrt")


def test_torch_without_its_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(BackendError, match=r"PyTorch.*`train` extra"), serving("torch"):
        pass


@pytest.mark.parametrize(("asked", "used"), [("auto", "onnxruntime"), ("torch", "torch")])
def test_a_gpu_that_cannot_be_opened_leaves_the_work_on_the_cpu(
    monkeypatch, small_unet, asked, used
):
    monkeypatch.setattr("stainqc.inference.backends.has_driver", lambda: True)
    with serving(asked) as served:
        assert served.name == served.open_model(small_unet, asked).backend == used
    assert "finds no CUDA device" in served.declined
    assert ("TensorRT" in served.declined) == (asked == "auto")


def test_an_unknown_back_end_is_refused(small_unet):
    with pytest.raises(BackendError, match="no back end called cuda"):
        open_model(small_unet, "cuda")
