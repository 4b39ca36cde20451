"""The GPU as torch holds it."""

import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import torch

from stainqc.errors import BackendError

from ..accelerator import OutOfGpuMemory, Pending, Row
from ..profile import Profile
from .compiled import Compiling, Network
from .graph import Graph

# torch's allocator has an exception of its own, but the driver, cuBLAS and cuDNN only say so.
_OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED|ALLOCATION_FAILED")


class TorchAccelerator:
    backend = "torch"

    def __init__(self, device: str = "cuda") -> None:
        self._device = torch.device(device)
        self._streams: Streams | None = None
        self.device = "CPU"
        if self._device.type == "cuda":
            if not torch.cuda.is_available():
                raise BackendError(f"Version {torch.__version__} finds no CUDA device.")
            self.device = torch.cuda.get_device_name(self._device)
            self._streams = Streams()
            # TF32 is no more exact than half precision, from which float32 is the way out.
            torch.backends.cudnn.allow_tf32 = False

    def load(self, model: onnx.ModelProto, profile: Profile) -> "TorchEngine":
        with _memory_errors():
            engine = TorchEngine(Compiling(Graph(model, self._device)), self._streams)
        self.synchronize()
        return engine

    def synchronize(self) -> None:
        if self._streams:
            torch.cuda.synchronize()

    def release_memory(self) -> None:
        torch.cuda.empty_cache()

    def close(self) -> None:
        """torch releases its context by itself."""


class TorchEngine:
    def __init__(self, network: Network, streams: "Streams | None") -> None:
        self.network, self._streams = network, streams

    @torch.inference_mode()
    def start(self, rows: Sequence[Row]) -> Pending:
        columns = list(zip(*rows, strict=True))
        with _memory_errors():
            if self._streams:
                return self._streams.download(self.network(*self._streams.upload(columns)))
            outputs = self.network(*(torch.from_numpy(np.stack(arrays)) for arrays in columns))
            return lambda: [output.numpy() for output in outputs]


class Streams:
    """Copies have streams of their own, and so run beside another batch's inference."""

    def __init__(self) -> None:
        self._upload, self._download = torch.cuda.Stream(), torch.cuda.Stream()

    def upload(self, columns: Sequence[Sequence[np.ndarray]]) -> list[torch.Tensor]:
        compute, tensors = torch.cuda.current_stream(), []
        for arrays in columns:
            dtype = torch.from_numpy(np.empty(0, arrays[0].dtype)).dtype
            pinned = torch.empty((len(arrays), *arrays[0].shape), dtype=dtype, pin_memory=True)
            np.stack(arrays, out=pinned.numpy())
            with torch.cuda.stream(self._upload):
                tensors.append(pinned.cuda(non_blocking=True))
            tensors[-1].record_stream(compute)
        compute.wait_stream(self._upload)
        return tensors

    def download(self, outputs: Sequence[torch.Tensor]) -> Pending:
        outputs = [output.contiguous() for output in outputs]
        self._download.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._download):
            # A copy that does not block lands in pinned memory.
            pinned = [output.to("cpu", non_blocking=True) for output in outputs]
        for output in outputs:
            output.record_stream(self._download)
        done = self._download.record_event()

        def finished() -> list[np.ndarray]:
            done.synchronize()
            return [tensor.numpy() for tensor in pinned]

        return finished


@contextmanager
def _memory_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not _OUT_OF_MEMORY.search(str(error)):
            raise
        # Its frames hold the failed batch's tensors.
        traceback.clear_frames(error.__traceback__)
        raise OutOfGpuMemory("The GPU is out of memory.") from error
