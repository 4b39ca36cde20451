"""Plugins, their models, and the back end that runs them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from stainqc.errors import BackendError, StainQCError, how_to_install
from stainqc.inference.backends import Serving, serving
from stainqc.inference.onnx_runtime import OnnxRuntimeModel
from stainqc.inference.requirements import has_driver
from stainqc.inference.self_check import example_inputs
from stainqc.pipeline.plan import Plan, models_of
from stainqc.pipeline.plugins import load_plugins
from stainqc.settings import Settings

from .check import Check

_GPU_FIX = f"Install the NVIDIA driver, and see that `nvidia-smi` works. {how_to_install('gpu')}"
_MODEL_FIX = "Install stainqc again if it is a shipped model. Otherwise export it again."


def check_stages(settings: Settings) -> Iterator[Check]:
    models: dict[Path, None] = {}
    try:
        for name, error in load_plugins(settings.plugins).errors.items():
            found = f"{name} did not load, so no slide can pass. {error}"
            yield Check("plugin", False, found, "Mend the plugin or remove it.")
        plans = Plan.by_inbox(settings)
        for stage in (stage for plan in plans.values() for stage in plan.stages):
            models_of(stage)
            models |= dict.fromkeys(path for path in stage.models() if path.suffix == ".onnx")
    except StainQCError as error:
        yield Check("stages", False, str(error), "Correct the settings, or supply what is missing.")
    else:
        yield Check("stages", True, ", ".join(stage.name for stage in plans[None].stages))
    yield from _check_inference(settings.backend, list(models))


def _check_inference(backend: str, models: Sequence[Path]) -> Iterator[Check]:
    with ExitStack() as stack:
        try:
            served = stack.enter_context(serving(backend))
        except BackendError as error:
            fix = f"{_GPU_FIX} Or use `--backend auto`." if backend == "tensorrt" else ""
            yield Check("GPU", False, str(error), fix or "Install that, or use `--backend auto`.")
            backend, served = "onnxruntime", Serving("onnxruntime")
        else:
            why = served.declined if has_driver() else "There is no NVIDIA driver."
            found = f"Networks run with {served.name} on the {served.device}. {why}"
            yield Check("GPU", True, found.strip(), _GPU_FIX if served.declined else "")
        for path in models:
            yield _check_model(path, backend, served)


def _check_model(path: Path, backend: str, served: Serving) -> Check:
    """On a GPU this builds the first engine and runs its self-check."""
    try:
        inputs = example_inputs(OnnxRuntimeModel(path))
        model = served.open_model(path, backend)
        outputs = model.run(*inputs)
    except BackendError as error:
        return Check("model", False, f"{path.name}: {error}", "Use `--backend auto`.")
    except Exception as error:
        return Check("model", False, f"{path} does not run. {error}", _MODEL_FIX)
    if not all(np.isfinite(output).all() for output in outputs):
        return Check("model", False, f"{path} gives values that are not numbers.", _MODEL_FIX)
    return Check("model", True, f"{path.name} runs with {model.backend}.")
