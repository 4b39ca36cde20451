"""Compiles a graph for the batch shapes that keep coming, which fuses what lies between layers."""

import operator
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import structlog
import torch
from torch import Tensor

from ..self_check import require_agreement
from .graph import Graph, Step

log = structlog.get_logger()

Network = Callable[..., list[Tensor]]

# Compiling takes up to a minute, so it waits until about a slide's pixels have come in one shape.
HOT_VALUES = 3_000_000_000
_MOST_SHAPES = 4


class Compiling:
    def __init__(
        self, graph: Graph, hot_values: int = HOT_VALUES, compiler: Any = "inductor"
    ) -> None:
        self._graph, self._hot_values, self._compiler = graph, hot_values, compiler
        self._seen: Counter[Hashable] = Counter()
        self._networks: dict[Hashable, Network] = {}

    @property
    def compiled_shapes(self) -> int:
        return sum(network is not self._graph for network in self._networks.values())

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        shapes = tuple(tuple(tensor.shape) for tensor in inputs)
        if shapes not in self._networks and len(self._networks) < _MOST_SHAPES:
            self._seen[shapes] += inputs[0].numel()
            if self._seen[shapes] >= self._hot_values:
                # Entered first, so that running out of memory here is not repeated for ever.
                self._networks[shapes] = self._graph
                self._networks[shapes] = self._compiled(inputs)
        return self._networks.get(shapes, self._graph)(*inputs)

    def _compiled(self, inputs: tuple[Tensor, ...]) -> Network:
        log.info("compiling a network, which can take a minute", shape=tuple(inputs[0].shape))
        expected = [output.cpu().numpy() for output in self._graph(*inputs)]
        try:
            module = _frozen(self._graph, inputs)
            network = torch.compile(
                module.forward, backend=self._compiler, dynamic=False, fullgraph=True
            )
            # Timing cuDNN's algorithms pays only for a shape that stays.
            with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
                actual = [output.cpu().numpy() for output in network(*inputs)]
            require_agreement(expected, actual)
        except Exception as error:
            log.warning("the network runs uncompiled", cause=str(error))
            return self._graph
        return network


def _frozen(graph: Graph, inputs: tuple[Tensor, ...]) -> torch.fx.GraphModule:
    """The steps on pixels, with everything that follows from the inputs' shapes as a constant."""
    root, frozen = torch.nn.Module(), torch.fx.Graph()
    nodes = {
        port.name: frozen.call_function(_channels_last, (frozen.placeholder(f"input{index}"),))
        for index, port in enumerate(graph.inputs)
    }

    def constant(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        name = f"constant{len(frozen.nodes)}"
        root.register_buffer(name, _channels_last(value))
        return frozen.get_attr(name)

    def record(step: Step, arguments: Sequence[Any]) -> None:
        if step.on_device:
            given = [
                nodes.get(name) or constant(one)
                for name, one in zip(step.inputs, arguments, strict=True)
            ]
            results = frozen.call_function(_named(step), tuple(given))
            for index, name in enumerate(step.outputs):
                nodes[name] = frozen.call_function(operator.getitem, (results, index))

    graph(*inputs, observer=record)
    frozen.output([frozen.call_method("contiguous", (nodes[name],)) for name in graph.outputs])
    return torch.fx.GraphModule(root, frozen)


def _named(step: Step) -> Callable[..., tuple[Tensor, ...]]:
    """fx writes Python source, and so needs a plain function with a name."""

    def run_step(*arguments: Any) -> tuple[Tensor, ...]:
        return step.run(arguments)

    return run_step


def _channels_last(tensor: Tensor) -> Tensor:
    """The layout that tensor cores read. Only fused code can keep it from layer to layer."""
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor
