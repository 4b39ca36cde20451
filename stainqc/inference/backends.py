"""The choice of back end. Nothing here starts CUDA: only the owner process does."""

import atexit
import functools
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from stainqc.errors import BackendError, StainQCError, UsageError

from .model import Model, ModelFile
from .requirements import GPU_BACKENDS, has_driver, lacking_libraries, obstacles

log = structlog.get_logger()

# Its value is the address and key of the owner, or is empty if the work stays on the CPU.
OWNER_VARIABLE = "_STAINQC_GPU_OWNER"

# Far more than one plan uses. Past it, the files that were since replaced are let go.
_MOST_OPEN_MODELS = 32

_opening = threading.Lock()


@dataclass(frozen=True)
class Serving:
    name: str
    """The back end in use."""
    device: str = "CPU"
    environment: Mapping[str, str] = field(default_factory=lambda: {OWNER_VARIABLE: ""}, repr=False)
    """What a worker on this machine needs for its `open_model` to use the same device."""
    declined: str = ""
    """Why `auto` is not using a faster back end on a machine that has a GPU."""

    def open_model(self, path: Path, backend: str = "auto") -> Model:
        """As a worker with this environment would."""
        return _open(path, backend, self.environment[OWNER_VARIABLE])


@contextmanager
def serving(backend: str = "auto") -> Iterator[Serving]:
    """Settles the back end for a run, and keeps the GPU's owner going if there is to be one.

    Raises BackendError if a back end that was asked for by name cannot be used.
    """
    if backend not in ("auto", "onnxruntime", *GPU_BACKENDS):
        raise BackendError(f"There is no back end called {backend}.")
    if backend == "tensorrt" and (missing := obstacles(backend)):
        raise BackendError(f"TensorRT cannot be used. {' '.join(missing)}")
    if backend == "torch" and (missing := lacking_libraries(backend)):
        raise BackendError(f"The torch back end cannot be used. {' '.join(missing)}")
    if backend == "onnxruntime" or not has_driver():
        yield Serving("torch" if backend == "torch" else "onnxruntime")
        return

    from .owner.process import Owner

    with ExitStack() as stack:
        try:
            owner = stack.enter_context(Owner(GPU_BACKENDS if backend == "auto" else [backend]))
        except BackendError as error:
            if backend == "tensorrt":
                raise
            log.warning("the GPU is not used", cause=str(error))
            served = Serving("torch" if backend == "torch" else "onnxruntime", declined=str(error))
        else:
            environment = {OWNER_VARIABLE: owner.address.dump()}
            served = Serving(owner.backend, owner.device, environment, owner.declined)
        yield served


def open_model(path: Path, backend: str = "auto") -> Model:
    """An ONNX file, ready to run. A process loads it once, and again if it is replaced."""
    with _opening:
        owner = os.environ.get(OWNER_VARIABLE)
        if owner is None:
            owner = _serve_this_process(backend).environment[OWNER_VARIABLE]
        return _open(path, backend, owner)


def open_on_cpu(path: Path) -> Model:
    """For the daemon's own process, which must start neither CUDA nor an owner."""
    return _open(path, "onnxruntime", "")


@functools.cache
def _serve_this_process(backend: str) -> Serving:
    """For a library user or a cluster's worker, whom no daemon on this machine serves."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(serving(backend))


def _open(path: Path, backend: str, owner: str) -> Model:
    if backend == "onnxruntime" or (backend == "auto" and not owner):
        backend, owner = "onnxruntime", ""
    try:
        with Path(path).open("rb"):
            return _load(ModelFile.at(Path(path)), backend, owner)
    except OSError as error:
        raise UsageError(f"The model {path} cannot be read: {error.strerror}.") from error
    except (StainQCError, MemoryError, ImportError):
        raise
    except Exception as error:  # each back end has its own errors, with no common root
        cause = str(error).rpartition("failed:")[2].strip()
        raise UsageError(f"{path} is not an ONNX model that can be run. {cause}") from error


@functools.lru_cache(_MOST_OPEN_MODELS)
def _load(file: ModelFile, backend: str, owner: str) -> Model:
    if owner:
        from .owner.client import RemoteModel
        from .owner.wire import Address

        return RemoteModel(file.path, Address.parse(owner), insist=backend != "auto")
    if backend == "torch":
        from .torch_backend.model import TorchModel

        return TorchModel(file.path)
    if backend == "tensorrt":
        raise BackendError("TensorRT cannot be used, because this run was started without a GPU.")

    from .onnx_runtime import OnnxRuntimeModel

    return OnnxRuntimeModel(file.path)
