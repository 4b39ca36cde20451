"""For each network and range of sizes, the fastest engine that passes its self-check."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import onnx
import structlog

from stainqc.errors import BackendError

from ..accelerator import Accelerator, Engine, OutOfGpuMemory, Row
from ..coarse_heads import with_coarse_heads
from ..half import in_half_precision
from ..model import ModelFile
from ..onnx_runtime import OnnxRuntimeModel
from ..profile import Profile
from ..self_check import SelfCheck

log = structlog.get_logger()

# For one network. One that needs an engine for each size would otherwise fill the GPU.
_MOST_ENGINES = 32
# A smaller network has little time to save, and something to lose: a segmenter's sharp decisions
# can pass the self-check in half precision and be several grey levels out on the next picture.
FEWEST_WEIGHTS_FOR_HALF = 2_000_000


@dataclass(frozen=True)
class Trusted:
    engine: Engine
    backend: str
    half: bool
    rows: int
    """The largest batch that it takes."""


class Engines:
    def __init__(self, accelerators: Sequence[Accelerator]) -> None:
        self.accelerators = accelerators
        self._known: dict[tuple[ModelFile, Profile], Trusted | str] = {}
        self._reference = functools.cache(lambda file: OnnxRuntimeModel(file.path))

    def find(self, file: ModelFile, row: Row, before_loading: Callable[[], None]) -> Trusted:
        """Builds and checks the engine on first use. A refusal is remembered too.

        Self-checks use the accelerator's buffers, so `before_loading` must collect what is there.
        """
        declared, shapes = self._reference(file).inputs, [array.shape for array in row]
        found: Trusted | str = "It has been given too many different sizes."
        for profile in Profile.around(declared, shapes), Profile.exactly(declared, shapes):
            if (file, profile) not in self._known:
                if sum(known == file for known, _ in self._known) >= _MOST_ENGINES:
                    break
                before_loading()
                self._known[file, profile] = self._choose(file, profile, row)
            found = self._known[file, profile]
            if isinstance(found, Trusted):
                return found
        raise BackendError(found)

    def _choose(self, file: ModelFile, profile: Profile, row: Row) -> Trusted | str:
        model = with_coarse_heads(onnx.load(file.path))
        reference, rows = self._reference(file), min(profile.rows, 2)
        check = functools.cache(lambda half: SelfCheck(reference, row, rows, half))
        weights = sum(math.prod(tensor.dims) for tensor in model.graph.initializer)
        precisions = (True, False) if weights >= FEWEST_WEIGHTS_FOR_HALF else (False,)
        check(precisions[0])  # raises for a wrong input, which is not the profile's fault
        causes = {}
        for accelerator in self.accelerators:
            for half in precisions:
                facts = {"model": file.path.name, "backend": accelerator.backend, "half": half}
                try:
                    engine = accelerator.load(in_half_precision(model) if half else model, profile)
                    check(half).require(engine)
                except OutOfGpuMemory:
                    raise
                except Exception as error:
                    # A broken context is not this network's fault, and must not be remembered.
                    accelerator.synchronize()
                    log.warning("engine refused", **facts, cause=str(error))
                    causes[accelerator.backend] = f"{accelerator.backend}: {error}"
                else:
                    log.debug("engine ready", **facts, largest=profile.largest[0])
                    return Trusted(engine, accelerator.backend, half, profile.rows)
        return " ".join(causes.values())
