"""Every shipped network on every back end, as far as a machine without a GPU can take it."""

import onnx
import pytest

from stainqc import open_model
from stainqc.inference.coarse_heads import with_coarse_heads
from stainqc.inference.half import in_half_precision
from stainqc.inference.onnx_runtime import OnnxRuntimeModel
from stainqc.inference.profile import Profile
from stainqc.inference.self_check import example_inputs, grey_levels_apart


def test_torch_agrees_with_onnx_runtime(shipped):
    reference, model = OnnxRuntimeModel(shipped), open_model(shipped, "torch")
    inputs = example_inputs(reference, rows=2, side=64)
    for expected, actual in zip(reference.run(*inputs), model.run(*inputs), strict=True):
        assert grey_levels_apart(expected, actual) < 0.05
    assert (model.inputs, model.metadata) == (reference.inputs, reference.metadata)


def test_tensorrt_builds_it_in_both_precisions(shipped):
    pytest.importorskip("tensorrt_rtx")
    from stainqc.inference.tensorrt_backend import builder

    if builder.trt.__name__ != "tensorrt_rtx":
        pytest.skip("TensorRT proper is installed, and its builder needs a GPU")
    reference, model = OnnxRuntimeModel(shipped), with_coarse_heads(onnx.load(shipped))
    shapes = [array.shape[1:] for array in example_inputs(reference)]
    profile = Profile.around(reference.inputs, shapes)
    halved = in_half_precision(model)
    onnx.checker.check_model(halved, full_check=True)
    for graph in model, halved:
        assert builder.build_plan(graph, profile, for_this_gpu=False)
