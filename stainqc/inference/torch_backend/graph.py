"""Runs an ONNX graph node by node. Pixels live on the device and shapes on the CPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import onnx
import torch
from torch import Tensor

from stainqc.errors import BackendError

from ..half import from_pixels
from .operators import OPERATORS, TAKE_NUMBERS

# Several operators changed their meaning at this version.
_OLDEST_OPSET = 13


@dataclass(frozen=True)
class Step:
    operator: Callable[..., Any]
    attributes: dict[str, Any]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    tensors: int
    """How many of the inputs are passed as tensors; the rest are passed as numbers."""
    on_device: bool

    def run(self, arguments: Sequence[Any]) -> tuple[Tensor, ...]:
        results = self.operator(*arguments, **self.attributes)
        return results if isinstance(results, tuple) else (results,)


class Graph:
    def __init__(self, model: onnx.ModelProto, device: torch.device) -> None:
        graph = model.graph
        if unknown := sorted({node.op_type for node in graph.node} - OPERATORS.keys()):
            raise BackendError(f"The torch back end lacks the operator {', '.join(unknown)}.")
        if any(not one.domain and one.version < _OLDEST_OPSET for one in model.opset_import):
            raise BackendError(f"The torch back end needs ONNX opset {_OLDEST_OPSET} or later.")
        self._device = device
        self._constants = {tensor.name: _tensor(tensor) for tensor in graph.initializer}
        self.inputs = [port for port in graph.input if port.name not in self._constants]
        self.outputs = [port.name for port in graph.output]
        self._pixels = from_pixels(graph)
        self._steps: list[Step] = []
        for node in graph.node:
            step = _step(node, on_device=node.output[0] in self._pixels)
            if all(name in self._constants for name in step.inputs if name):
                results = step.run(self._arguments(step, self._constants))
                self._constants.update(zip(step.outputs, results, strict=False))
            else:
                self._steps.append(step)
        weights = {
            name for step in self._steps if step.on_device for name in step.inputs[: step.tensors]
        }
        self._weights = {
            name: self._constants[name].to(device) for name in weights & self._constants.keys()
        }
        self._last_use = {name: step for step in self._steps for name in step.inputs}

    def __call__(
        self, *inputs: Tensor, observer: Callable[[Step, Sequence[Any]], None] | None = None
    ) -> list[Tensor]:
        """The inputs are on the device already."""
        names = [port.name for port in self.inputs]
        values = self._constants | dict(zip(names, inputs, strict=True))
        for step in self._steps:
            arguments = self._arguments(step, values)
            values.update(zip(step.outputs, step.run(arguments), strict=False))
            if observer:
                observer(step, arguments)
            for name in step.inputs:
                if self._last_use[name] is step and name not in self.outputs:
                    values.pop(name, None)
        return [values[name] for name in self.outputs]

    def _arguments(self, step: Step, values: dict[str, Tensor]) -> list[Any]:
        arguments: list[Any] = []
        for place, name in enumerate(step.inputs):
            if not name:
                arguments.append(None)
            elif place >= step.tensors:
                arguments.append(values[name].tolist())
            elif step.on_device and name not in self._pixels:
                weight = self._weights.get(name)
                arguments.append(values[name].to(self._device) if weight is None else weight)
            else:
                arguments.append(values[name])
        return arguments


def _step(node: onnx.NodeProto, on_device: bool) -> Step:
    attributes = {attribute.name: _value(attribute) for attribute in node.attribute}
    if node.op_type == "Split":
        attributes["num_outputs"] = len(node.output)
    tensors = 1 if node.op_type in TAKE_NUMBERS else len(node.input)
    inputs, outputs = tuple(node.input), tuple(node.output)
    return Step(OPERATORS[node.op_type], attributes, inputs, outputs, tensors, on_device)


def _value(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _tensor(value)
    return value.decode() if isinstance(value, bytes) else value


def _tensor(tensor: onnx.TensorProto) -> Tensor:
    return torch.tensor(onnx.numpy_helper.to_array(tensor))
