"""From a torch network to the ONNX file that every back end runs."""

import copy
import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch

OPSET = 17


def export_onnx(
    network: torch.nn.Module,
    path: Path,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str] = ("output",),
    *,
    any_size: bool = True,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """`inputs` are examples, by name. The batch is free; with `any_size`, so are the sides."""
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
    onnx.helper.set_model_props(model, dict(metadata or {}))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)
