"""The real owner process and its socket, with torch on the CPU in the place of a GPU."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from stainqc import BackendError, open_model
from stainqc.inference.backends import OWNER_VARIABLE
from stainqc.inference.owner.client import RemoteModel
from stainqc.inference.owner.process import Owner
from stainqc.inference.owner.wire import Address
from stainqc.inference.requirements import obstacles
from stainqc.learn import export_onnx


@pytest.fixture(scope="module")
def owner():
    with Owner(["torch"], torch_device="cpu") as owner:
        yield owner
    assert owner.process.returncode == 0
    assert not owner.address.socket.parent.exists()


def on_cpu(path, batch):
    return open_model(path, "onnxruntime").run(batch)[0]


def exported(path, forward):
    network = type("Network", (torch.nn.Module,), {"forward": lambda _, x: forward(x)})()
    export_onnx(network, path, {"x": torch.rand(1, 3, 4, 4)})
    return path


def test_threads_that_share_a_model_each_get_their_own_result(owner, small_unet, pixels):
    model = RemoteModel(small_unet, owner.address, insist=True)
    batches = [pixels(1 + index % 3, 64, 128) for index in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for batch, (actual,) in zip(batches, pool.map(model.run, batches), strict=True):
            np.testing.assert_allclose(actual, on_cpu(small_unet, batch), atol=2 / 255)
    assert (model.backend, model.metadata) == ("torch", {"mpp": "16"})


def test_a_worker_reaches_it_by_the_environment_and_stays_small(owner, small_unet):
    program = (
        "import pathlib, sys, numpy, stainqc\n"
        "model = stainqc.open_model(pathlib.Path(sys.argv[1]))\n"
        "model.run(numpy.ones((1, 3, 8, 8), 'float32'))\n"
        "print(model.backend, {'torch', 'onnx', 'pycuda', 'tensorrt'} & set(sys.modules))\n"
    )
    environment = os.environ | {OWNER_VARIABLE: owner.address.dump()}
    said = subprocess.check_output([sys.executable, "-c", program, small_unet], env=environment)
    assert said.strip() == b"torch set()"


def test_a_model_that_is_only_opened_names_the_back_end_that_will_run_it(owner, small_unet):
    assert RemoteModel(small_unet, Address.parse(owner.address.dump())).backend == "torch"


def test_the_socket_is_private_and_asks_for_the_key(owner):
    assert stat.S_IMODE(owner.address.socket.parent.stat().st_mode) == 0o700
    with pytest.raises(AuthenticationError):
        Client(str(owner.address.socket), authkey=b"another key")
    assert owner.address.key.hex() not in " ".join(psutil.Process(owner.process.pid).cmdline())


def test_a_crashed_owner_is_replaced_and_the_work_is_done(owner, small_unet, pixels):
    model, batch = RemoteModel(small_unet, owner.address, insist=True), pixels(2)
    (before,) = model.run(batch)
    crashed = owner.process
    crashed.kill()
    crashed.wait()
    np.testing.assert_array_equal(model.run(batch)[0], before)
    assert model.backend == "torch" and owner.process.pid != crashed.pid


def test_a_network_that_it_cannot_run_goes_to_the_cpu_unless_insisted_on(owner, tmp_path, pixels):
    path, batch = exported(tmp_path / "tangent.onnx", torch.tan), pixels(1)
    lenient = RemoteModel(path, owner.address)
    np.testing.assert_allclose(lenient.run(batch)[0], np.tan(batch), rtol=1e-5)
    assert lenient.backend == "onnxruntime"
    with pytest.raises(BackendError, match=r"tangent\.onnx.*lacks the operator Tan"):
        RemoteModel(path, owner.address, insist=True).run(batch)


def test_an_input_that_overflows_half_precision_is_done_again(owner, tmp_path, pixels):
    path, batch = tmp_path / "large.onnx", pixels(1, 2, 2)
    large = torch.nn.Sequential(torch.nn.Conv2d(3, 1500, 1), torch.nn.Conv2d(1500, 1500, 1))
    export_onnx(large, path, {"x": torch.tensor(batch)})
    model = RemoteModel(path, owner.address, insist=True)
    model.run(batch)
    assert model.backend == "torch"
    np.testing.assert_array_equal(model.run(1e6 * batch)[0], on_cpu(path, 1e6 * batch))
    assert model.backend == "onnxruntime"


def test_a_wrong_input_raises_the_same_error_as_on_the_cpu(owner, small_unet, pixels):
    model = RemoteModel(small_unet, owner.address, insist=True)
    with pytest.raises(Exception, match="INVALID_ARGUMENT"):
        model.run(pixels(1)[:, :2])


def test_a_retrained_file_is_not_served_from_the_old_engine(owner, tmp_path, pixels):
    batch = pixels(1)
    for forward in torch.neg, torch.sqrt:
        path = exported(tmp_path / "model.onnx", forward)
        (actual,) = RemoteModel(path, owner.address, insist=True).run(batch)
        np.testing.assert_allclose(actual, forward(torch.tensor(batch)), rtol=1e-6)


def test_it_ends_when_its_parent_is_killed():
    program = (
        "from stainqc.inference.owner.process import Owner\n"
        "with Owner(['torch'], 'cpu') as owner:\n"
        "    print(owner.address.socket, flush=True)\n"
        "    input()\n"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program], text=True, **pipes) as parent:
        socket = parent.stdout.readline().strip()
        parent.kill()
        # The owner shares this pipe, which therefore closes only when both have ended.
        assert "Traceback" not in parent.communicate(timeout=60)[1]
    assert not Path(socket).parent.exists()


@pytest.mark.skipif(not obstacles("tensorrt"), reason="TensorRT works on this machine")
def test_an_owner_that_cannot_start_says_why():
    with pytest.raises(BackendError, match="TensorRT cannot be used"), Owner(["tensorrt"]):
        pass


def test_with_the_owner_gone_for_good_the_cpu_takes_over(tmp_path, small_unet, pixels):
    gone, batch = Address(tmp_path / "removed" / "gpu", b"key"), pixels(1)
    (actual,) = RemoteModel(small_unet, gone).run(batch)
    np.testing.assert_array_equal(actual, on_cpu(small_unet, batch))
    with pytest.raises(BackendError, match="owns the GPU has stopped"):
        RemoteModel(small_unet, gone, insist=True).run(batch)
