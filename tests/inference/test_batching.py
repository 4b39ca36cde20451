"""The real batcher and self-check, over a stand-in for the card that computes on the CPU."""

import threading
from contextlib import contextmanager

import numpy as np
import onnx
import pytest
import torch

from stainqc import open_model
from stainqc.inference.accelerator import OutOfGpuMemory
from stainqc.inference.model import ModelFile
from stainqc.inference.owner.batching import Batcher
from stainqc.inference.owner.engines import Engines
from stainqc.inference.owner.wire import Refusal
from stainqc.inference.torch_backend.accelerator import TorchAccelerator, TorchEngine
from stainqc.learn import export_onnx


class Card(TorchAccelerator):
    def __init__(self, backend="torch", fits=1000, error=0.0, half_error=0.0):
        super().__init__("cpu")
        self.backend, self.fits, self.errors = backend, fits, {False: error, True: half_error}
        self.batches, self.loaded, self.events, self.threads = [], [], [], set()

    def load(self, model, profile):
        casts = [node.attribute[0].i for node in model.graph.node if node.op_type == "Cast"]
        half = onnx.TensorProto.FLOAT16 in casts
        self.loaded.append("half" if half else "full")
        engine = super().load(model, profile)
        compute = engine.start

        def start(rows):
            self.threads.add(threading.get_ident())
            if len(rows) > self.fits:
                raise OutOfGpuMemory("full")
            self.batches.append(len(rows))
            self.events.append("start")
            outputs = [output + self.errors[half] for output in compute(rows)()]
            return lambda: self.events.append("finish") or outputs

        engine.start = start
        return engine


@pytest.fixture(autouse=True)
def every_network_counts_as_large(monkeypatch):
    monkeypatch.setattr("stainqc.inference.owner.engines.FEWEST_WEIGHTS_FOR_HALF", 0)


@contextmanager
def served(batcher):
    thread = threading.Thread(target=batcher.serve)
    thread.start()
    try:
        yield
    finally:
        batcher.stop()
        thread.join()


def replies(cards, path, *batches):
    """All the requests are waiting by the time that the batcher starts."""
    batcher = Batcher(Engines(cards))
    futures = [batcher.submit(ModelFile.at(path), [batch]) for batch in batches]
    with served(batcher):
        return [future.result(60) for future in futures]


def assert_right(path, batches, answers):
    for batch, answer in zip(batches, answers, strict=True):
        expected = open_model(path, "onnxruntime").run(batch)[0]
        np.testing.assert_allclose(answer.outputs[0], expected, atol=2 / 255)


def test_requests_of_one_size_share_a_batch_and_get_their_own_rows(small_unet, pixels):
    card, batches = Card(), [pixels(1), pixels(2, 32, 32), pixels(3), pixels(2)]
    assert_right(small_unet, batches, replies([card], small_unet, *batches))
    assert card.batches[1:] == [6, 2]
    assert card.loaded == ["half"]
    assert len(card.threads) == 1 and threading.get_ident() not in card.threads


def test_a_long_request_is_split_and_two_batches_are_in_flight(small_unet, pixels):
    card, batch = Card(), pixels(40, 8, 8)
    assert_right(small_unet, [batch], replies([card], small_unet, batch))
    assert card.batches[1:] == [16, 16, 8]
    assert card.events[2:] == ["start", "start", "finish", "start", "finish", "finish"]


@pytest.mark.parametrize("fits", [1, 3])
def test_running_out_of_memory_shrinks_the_batch_and_loses_no_row(small_unet, pixels, fits):
    card, batches = Card(fits=fits), [pixels(5), pixels(1), pixels(8)]
    assert_right(small_unet, batches, replies([card], small_unet, *batches))
    assert max(card.batches) == fits


def test_with_no_memory_at_all_the_work_goes_back_until_there_is_some(small_unet, pixels):
    card = Card(fits=0)
    batcher, file = Batcher(Engines([card])), ModelFile.at(small_unet)
    with served(batcher):
        assert batcher.submit(file, [pixels(2)]).result(60) == Refusal("full", past_limit=True)
        card.fits = 8
        assert batcher.submit(file, [pixels(2)]).result(60).backend == "torch"


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")],
)
def test_torchs_own_memory_errors_are_recognised(pixels, error):
    def network(batch):
        raise error

    with pytest.raises(OutOfGpuMemory):
        TorchEngine(network, None).start([list(pixels(1))])


def test_a_small_network_stays_in_full_precision(small_unet, pixels, monkeypatch):
    monkeypatch.undo()
    card = Card()
    replies([card], small_unet, pixels(1))
    assert card.loaded == ["full"]


def test_half_precision_gives_way_when_it_strays(small_unet, pixels):
    card, batch = Card(half_error=3 / 255), pixels(2)
    assert_right(small_unet, [batch], replies([card], small_unet, batch))
    assert card.loaded == ["half", "full"]


@pytest.mark.parametrize("error", [3 / 255, np.nan])
def test_a_back_end_that_strays_gives_way_to_the_next(small_unet, pixels, error):
    wrong, batch = Card("tensorrt", error=error, half_error=error), pixels(2)
    (answer,) = replies([wrong, Card()], small_unet, batch)
    assert answer.backend == "torch"
    assert_right(small_unet, [batch], [answer])


def test_a_refusal_names_its_cause_and_is_remembered(small_unet, pixels):
    card = Card(error=0.1, half_error=0.1)
    first, second = replies([card], small_unet, pixels(1), pixels(1))
    assert first == second and "self-check is 25.5 grey levels" in first.cause
    assert card.loaded == ["half", "full"] * 2


@pytest.mark.parametrize("fits", [1, 2])
def test_a_network_that_mixes_its_rows_is_never_batched(tmp_path, pixels, fits):
    class Mixing(torch.nn.Module):
        def forward(self, batch):
            return batch - batch.mean(0)

    export_onnx(Mixing(), tmp_path / "mixing.onnx", {"batch": torch.rand(2, 3, 4, 4)})
    (reply,) = replies([Card(fits=fits)], tmp_path / "mixing.onnx", pixels(2))
    assert "self-check" in reply.cause


def test_a_wrong_input_spoils_no_other_request(small_unet, pixels):
    good = [pixels(2), pixels(3)]
    first, odd, last = replies([Card()], small_unet, good[0], pixels(1, 31, 31), good[1])
    assert isinstance(odd, Refusal)
    assert_right(small_unet, good, [first, last])


def test_a_broken_context_ends_the_owner_so_that_a_new_one_starts(small_unet, pixels):
    class Broken(Card):
        def synchronize(self):
            raise RuntimeError("an illegal memory access was encountered")

    batcher = Batcher(Engines([Broken()]))
    batcher.submit(ModelFile.at(small_unet), [pixels(1)])
    with pytest.raises(RuntimeError, match="illegal memory access"):
        batcher.serve()
