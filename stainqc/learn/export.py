"""From a torch network to the ONNX file that every back end runs."""

import copy
import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

OPSET = 17
# Smaller tensors are biases, scales and constants: little to save, and precision to lose.
_FEWEST_HALVED_WEIGHTS = 1024


def export_onnx(
    network: torch.nn.Module,
    path: Path,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str] = ("output",),
    *,
    any_size: bool = True,
    half_weights: bool = False,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """`inputs` are examples, by name. The batch is free; with `any_size`, so are the sides.

    `half_weights` halves the file by storing weights as float16. Arithmetic stays float32.
    """
    axes = {name: {0: "batch"} for name in (*inputs, *outputs)}
    for name, example in inputs.items():
        if any_size and example.ndim == 4:
            axes[name] |= {2: f"{name}_height", 3: f"{name}_width"}
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter writes no source paths into the file, unlike the newer one.
        torch.onnx.export(
            copy.deepcopy(network).float().cpu().eval(),
            tuple(example.cpu() for example in inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    if half_weights:
        _store_as_half(model.graph)
    onnx.helper.set_model_props(model, dict(metadata or {}))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)


def _store_as_half(graph: onnx.GraphProto) -> None:
    """Each weight is cast up by a node, which back ends fold away when they load the file."""
    for tensor in graph.initializer:
        weights = onnx.numpy_helper.to_array(tensor)
        if weights.dtype != np.float32 or weights.size < _FEWEST_HALVED_WEIGHTS:
            continue
        if np.abs(weights).max() > np.finfo(np.float16).max:
            continue
        name, stored = tensor.name, f"{tensor.name}_float16"
        tensor.CopyFrom(onnx.numpy_helper.from_array(weights.astype(np.float16), stored))
        cast = onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)
