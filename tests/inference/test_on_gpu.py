"""These need an NVIDIA GPU. `python -m benchmarks gpu` runs them, and then the benchmark."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from stainqc import Box, Report, examine, open_model
from stainqc.inference.backends import OWNER_VARIABLE, serving
from stainqc.inference.onnx_runtime import OnnxRuntimeModel
from stainqc.inference.owner.client import RemoteModel
from stainqc.inference.owner.process import Owner
from stainqc.inference.requirements import GPU_BACKENDS
from stainqc.inference.self_check import example_inputs, grey_levels_apart
from stainqc.learn import export_onnx
from stainqc.testing import Stroke, dice, make_slide
from support.segmenters import exported, half_dark_slide

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def owner(gpu_backend):
    with Owner([gpu_backend]) as owner:
        yield owner


def assert_runs_on_the_gpu(owner, path, *inputs):
    model = RemoteModel(path, owner.address, insist=True)
    outputs = model.run(*inputs)
    assert model.backend == owner.backend
    for expected, actual in zip(open_model(path, "onnxruntime").run(*inputs), outputs, strict=True):
        assert grey_levels_apart(expected, actual) <= 2


def test_a_shipped_model_agrees_with_the_cpu(owner, shipped):
    assert_runs_on_the_gpu(owner, shipped, *example_inputs(OnnxRuntimeModel(shipped), 3, side=128))


@pytest.mark.parametrize("shape", [(1, 2 * 3, 8), (37, 64, 96), (2, 510, 130), (5, 1000, 700)])
def test_batches_and_sizes_vary_freely(owner, small_unet, pixels, shape):
    assert_runs_on_the_gpu(owner, small_unet, pixels(*shape))


def test_many_threads_each_get_their_own_result(owner, small_unet, pixels):
    batches = [pixels(1 + index % 5, 256, 128 * (1 + index % 2)) for index in range(60)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda batch: assert_runs_on_the_gpu(owner, small_unet, batch), batches))


def test_the_parent_never_starts_cuda(gpu_backend, small_unet):
    program = (
        "import ctypes, pathlib, sys, numpy, stainqc\n"
        "model = stainqc.open_model(pathlib.Path(sys.argv[1]), sys.argv[2])\n"
        "model.run(numpy.ones((1, 3, 64, 64), 'float32'))\n"
        "status = ctypes.CDLL('libcuda.so.1').cuDeviceGetCount(ctypes.byref(ctypes.c_int()))\n"
        "print(model.backend, status, {'torch', 'pycuda'} & set(sys.modules))\n"
    )
    said = subprocess.check_output([sys.executable, "-c", program, small_unet, gpu_backend])
    not_initialized = 3
    assert said.decode().strip() == f"{gpu_backend} {not_initialized} set()"


def test_sigterm_in_mid_inference_ends_cleanly_and_loses_nothing(owner, small_unet, pixels):
    batch, first = pixels(32, 512, 512), owner.process
    model = RemoteModel(small_unet, owner.address, insist=True)
    (expected,) = model.run(batch)
    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(model.run, batch) for _ in range(12)]
        time.sleep(0.2)
        first.terminate()
        assert first.wait() == 0
        assert all(grey_levels_apart(expected, result.result()[0]) <= 2 for result in results)
    assert model.backend == owner.backend


def test_a_damaged_engine_is_rebuilt(gpu_backend, small_unet, pixels, tmp_path, monkeypatch):
    if gpu_backend != "tensorrt":
        pytest.skip("only TensorRT keeps engines")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def engines_after_a_run():
        with Owner([gpu_backend]) as owner:
            assert_runs_on_the_gpu(owner, small_unet, pixels(2))
        return {path: path.stat().st_ino for path in tmp_path.rglob("*.engine")}

    built = engines_after_a_run()
    assert built and engines_after_a_run() == built
    for path in built:
        with path.open("r+b") as file:
            file.write(b"damage")
    rebuilt = engines_after_a_run()
    assert all(rebuilt[path] != built[path] for path in built)


def test_running_out_of_memory_shrinks_the_batch(gpu_backend, pixels, tmp_path, capfd):
    path, batch = tmp_path / "wide.onnx", pixels(16, 512, 512)
    layers = torch.nn.Conv2d(3, 512, 1), torch.nn.ReLU(), torch.nn.Conv2d(512, 3, 3)
    export_onnx(torch.nn.Sequential(*layers), path, {"pixels": torch.rand(1, 3, 8, 8)})
    leave_two_gigabytes = (
        "import torch\n"
        "free, _ = torch.cuda.mem_get_info()\n"
        "held = torch.empty(free - 2**31, dtype=torch.uint8, device='cuda')\n"
        "print(flush=True)\n"
        "input()\n"
    )
    with Owner([gpu_backend]) as owner:
        model = RemoteModel(path, owner.address, insist=True)
        model.run(batch[:1, :, :64, :64])
        command = [sys.executable, "-c", leave_two_gigabytes]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
            other.stdout.readline()
            (actual,) = model.run(batch)
            other.communicate(b"\n")
    assert model.backend == gpu_backend
    assert "out of GPU memory" in capfd.readouterr().err
    (expected,) = open_model(path, "onnxruntime").run(batch[-1:])
    assert grey_levels_apart(expected, actual[-1:]) <= 2
    assert np.isfinite(actual).all()


@pytest.fixture(scope="module")
def inked_slide(tmp_path_factory):
    return make_slide(tmp_path_factory.mktemp("slides") / "inked.tiff", ink=[Stroke(colour="blue")])


@pytest.mark.parametrize(
    "settings",
    [
        {"stages": ["restore", "focus", "artefacts"]},
        {"stages": ["restore"], "stage": {"restore": {"method": "cyclegan"}}},
        {"stages": ["normalize"]},
        {"stages": ["normalize"], "stage": {"normalize": {"method": "network", "full": True}}},
        {"stages": ["normalize"], "stage": {"normalize": {"method": "style", "full": True}}},
    ],
    ids=["restore", "cyclegan", "normalize", "network", "style"],
)
def test_a_slide_comes_out_as_on_the_cpu(owner, inked_slide, settings, monkeypatch):
    """One correction at a time, because a second one amplifies the first one's rounding."""
    monkeypatch.setenv(OWNER_VARIABLE, owner.address.dump())
    used, run = set(), RemoteModel.run

    def recorded(model, *inputs):
        outputs = run(model, *inputs)
        used.add(model.backend)
        return outputs

    monkeypatch.setattr(RemoteModel, "run", recorded)
    inked_tissue = (inked_slide.ink & inked_slide.tissue).levels > 127
    rows, columns = np.nonzero(inked_tissue)
    scale = inked_slide.scene.width / inked_tissue.shape[1]
    middle = len(rows) // 2
    box = Box(round(columns[middle] * scale), round(rows[middle] * scale), 0, 0).grown(256)
    with (
        examine(inked_slide, backend="onnxruntime", **settings) as expected,
        examine(inked_slide, backend=owner.backend, **settings) as actual,
    ):
        overlaps = {name: dice(mask, actual.masks[name]) for name, mask in expected.masks.items()}
        pictures = [scan.read(box, corrected=True).astype(int) for scan in (expected, actual)]
    difference = np.abs(pictures[0] - pictures[1])
    print(f"{owner.backend} {settings}: lowest Dice {min(overlaps.values()):.4f},", end=" ")
    print(f"pixels at most {difference.max()} and on average {difference.mean():.3f} apart")
    assert used == {owner.backend}
    assert min(overlaps.values()) >= 0.995
    assert difference.max() <= 2


@pytest.mark.parametrize("any_size", [True, False])
def test_a_segmentation_comes_out_as_on_the_cpu(owner, tmp_path, monkeypatch, any_size):
    monkeypatch.setenv(OWNER_VARIABLE, owner.address.dump())
    slide = half_dark_slide(tmp_path / "halves.tiff")
    stage = {"segment": {"model": exported(tmp_path, any_size=any_size)}}
    with (
        examine(slide, backend="onnxruntime", stages=["segment"], stage=stage) as expected,
        examine(slide, backend=owner.backend, stages=["segment"], stage=stage) as actual,
    ):
        assert [model.backend for model in actual.opened_models] == [owner.backend]
        assert expected.masks["dark"]
        assert dice(expected.masks["dark"], actual.masks["dark"]) >= 0.995


def test_auto_takes_a_back_end_that_works_and_the_report_records_it(
    gpu_backend, inked_slide, tmp_path
):
    with serving("auto") as served:
        name = served.name
    print(f"auto chose {name}. {served.declined}")
    command = ["run", inked_slide.path, "--out", tmp_path]
    program = "from stainqc.cli.app import main; main()"
    subprocess.run([sys.executable, "-c", program, *command], check=True)
    report = Report.load(tmp_path / "slides" / inked_slide.path.name)
    assert name in GPU_BACKENDS
    assert {stage.backend for stage in report.stages.values()} - {None} == {name}
    assert (report.state, report.corrected.state) == ("done", "written")
