"""A U-Net's last convolution, moved to half the resolution with the same result.

Doubling features, joining the skip and convolving to a few channels spends most of its time writing
the doubled features. The same sums come from the coarse features, with four outputs a pixel.
"""

import itertools

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Wider convolutions are limited by their arithmetic, which this does not lessen.
_MOST_OUTPUTS = 8
# Tensor cores take channels in eights.
_ALIGNMENT = 8
_PLAIN = {
    "strides": [1, 1],
    "pads": [1] * 4,
    "dilations": [1, 1],
    "group": 1,
    "kernel_shape": [3, 3],
}
_NEAREST = {
    "mode": b"nearest",
    "coordinate_transformation_mode": b"asymmetric",
    "nearest_mode": b"floor",
}


def with_coarse_heads(model: onnx.ModelProto) -> onnx.ModelProto:
    model = onnx.shape_inference.infer_shapes(model)
    graph = _Graph(model.graph)
    nodes = [new for node in model.graph.node for new in graph.coarse(node) or [node]]
    wanted, kept = {port.name for port in model.graph.output}, []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            kept.append(node)
    weights = [tensor for tensor in graph.weights.values() if tensor.name in wanted]
    inputs = [port for port in model.graph.input if port.name not in graph.weights]
    made = helper.make_graph(kept[::-1], model.graph.name, inputs, model.graph.output, weights)
    return helper.make_model(made, opset_imports=model.opset_import, ir_version=model.ir_version)


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.weights = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {name: node for node in graph.node for name in node.output}
        self._ports = {port.name: port for port in (*graph.input, *graph.value_info)}

    def coarse(self, head: onnx.NodeProto) -> list[onnx.NodeProto] | None:
        """The nodes that replace `head`, if it is such a convolution."""
        if head.op_type != "Conv" or _attributes(head) != _PLAIN or len(head.input) != 3:
            return None
        join = self._maker(head.input[0], "Concat")
        if not join or len(join.input) != 2 or _attributes(join)["axis"] != 1:
            return None
        double = self._maker(join.input[0], "Resize")
        if (
            not double
            or len(double.input) != 3
            or not _NEAREST.items() <= _attributes(double).items()
        ):
            return None
        scales, kernel, bias = map(self._constant, (double.input[2], *head.input[1:]))
        features, skip, name = double.input[0], join.input[1], head.output[0]
        channels = self._ports[features].type.tensor_type.shape.dim[1:2]
        if (
            scales is None
            or kernel is None
            or bias is None
            or not (channels and channels[0].dim_value)
        ):
            return None
        if scales.tolist() != [1, 1, 2, 2] or len(kernel) > _MOST_OUTPUTS:
            return None

        kernel = _coarse_kernel(kernel, channels[0].dim_value)
        spare = -kernel.shape[1] % _ALIGNMENT
        arrays = {
            "pads": np.array([0, 0, 0, 0, 0, spare, 0, 0]),
            "kernel": np.pad(kernel, [(0, 0), (0, spare), (0, 0), (0, 0)]),
            "bias": np.tile(bias, 4),
        }
        for key, array in arrays.items():
            self.weights[f"{name}/{key}"] = numpy_helper.from_array(array, f"{name}/{key}")
        folded, padded, joined, summed = (f"{name}/{step}" for step in range(4))
        return [
            helper.make_node("SpaceToDepth", [skip], [folded], blocksize=2),
            helper.make_node("Pad", [folded, f"{name}/pads"], [padded]),
            helper.make_node("Concat", [features, padded], [joined], axis=1),
            helper.make_node(
                "Conv", [joined, f"{name}/kernel", f"{name}/bias"], [summed], pads=[1] * 4
            ),
            helper.make_node("DepthToSpace", [summed], [name], blocksize=2),
        ]

    def _maker(self, name: str, kind: str) -> onnx.NodeProto | None:
        node = self._makers.get(name)
        return node if node and node.op_type == kind else None

    def _constant(self, name: str) -> np.ndarray | None:
        if name in self.weights:
            return numpy_helper.to_array(self.weights[name]).astype(np.float32)
        if node := self._maker(name, "Constant"):
            return numpy_helper.to_array(node.attribute[0].t)
        node = self._maker(name, "Cast") or self._maker(name, "Identity")
        return self._constant(node.input[0]) if node else None


def _coarse_kernel(kernel: np.ndarray, doubled: int) -> np.ndarray:
    """The first `doubled` inputs are alike in all four pixels of a cell, so their taps add up."""
    outputs, inputs = kernel.shape[:2]
    taps = np.zeros((2, 2, outputs, 2, 2, inputs, 3, 3), np.float32)
    for y, x, down, across in itertools.product(range(2), range(2), range(3), range(3)):
        (row, inner_y), (column, inner_x) = divmod(y + down + 1, 2), divmod(x + across + 1, 2)
        taps[y, x, :, inner_y, inner_x, :, row, column] = kernel[:, :, down, across]
    by_pixel = taps.reshape(4 * outputs, 4, inputs, 3, 3)
    skip = by_pixel[:, :, doubled:].reshape(4 * outputs, -1, 3, 3)
    return np.concatenate([by_pixel[:, :, :doubled].sum(1), skip], 1)


def _attributes(node: onnx.NodeProto) -> dict[str, object]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
