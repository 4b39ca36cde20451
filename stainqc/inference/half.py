"""Half precision, written into the ONNX graph: TensorRT 11 has no flag for it."""

import onnx
from onnx import TensorProto, helper

# Tensor cores run these, and sum in float32.
_ALWAYS_HALF = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
# These lose nothing that matters, so they follow their inputs. Logarithms, divisions, sums over
# an image and all else stay in float32.
_FOLLOWING = {
    *("Add", "Sub", "Mul", "Concat", "Split", "Slice", "Pad", "Resize", "Clip"),
    *("Relu", "LeakyRelu", "PRelu", "Elu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh"),
    *("MaxPool", "AveragePool", "InstanceNormalization", "BatchNormalization"),
    *("Reshape", "Transpose", "Flatten", "Identity", "DepthToSpace", "SpaceToDepth", "Shape"),
}


def from_pixels(graph: onnx.GraphProto) -> set[str]:
    """The tensors that depend on the inputs' values, and not only on their shapes."""
    names = {port.name for port in graph.input} - {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type not in ("Shape", "Size") and names.intersection(node.input):
            names.update(node.output)
    return names


def in_half_precision(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that convolves in float16. Its inputs and outputs keep their types."""
    model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    ports = (*graph.input, *graph.value_info, *graph.output)
    floats = {port.name for port in ports if port.type.tensor_type.elem_type == TensorProto.FLOAT}
    floats |= {tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT}
    pixels = from_pixels(graph) & floats
    nodes: list[onnx.NodeProto] = []
    born_half: set[str] = set()
    cast: set[str] = set()

    def version(name: str, half: bool) -> str:
        own, other = (_half(name), name) if name in born_half else (name, _half(name))
        if half == (name in born_half):
            return own
        if name not in cast:
            cast.add(name)
            to = TensorProto.FLOAT16 if half else TensorProto.FLOAT
            nodes.append(helper.make_node("Cast", [own], [other], to=to))
        return other

    for node in graph.node:
        data = pixels.intersection(node.input)
        # Joining in float32 would only write wide what the next convolution reads narrow.
        enough = any if node.op_type == "Concat" else all
        follows = node.op_type in _FOLLOWING and enough(name in born_half for name in data)
        half = bool(data) and (node.op_type in _ALWAYS_HALF or follows)
        if half and node.input[0] not in born_half and _ignores_the_mean(node, graph):
            # Bare glass differs from its mean by less than float16 resolves, and the norm that
            # follows would stretch the rounding to full contrast.
            source, mean, centred = (
                node.input[0],
                f"{node.output[0]}/mean",
                f"{node.output[0]}/centred",
            )
            nodes.append(helper.make_node("GlobalAveragePool", [source], [mean]))
            nodes.append(helper.make_node("Sub", [source, mean], [centred]))
            floats.add(centred)
            node.input[:] = centred, node.input[1]
        for place, name in enumerate(node.input):
            is_scale = node.op_type == "Resize" and place > 0
            if name in floats and not is_scale:
                node.input[place] = version(name, half)
        for place, name in enumerate(node.output):
            if half and name in floats:
                born_half.add(name)
                node.output[place] = _half(name)
        nodes.append(node)
    for port in graph.output:
        version(port.name, half=False)
    halved = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(halved, opset_imports=model.opset_import, ir_version=model.ir_version)


def _ignores_the_mean(node: onnx.NodeProto, graph: onnx.GraphProto) -> bool:
    """An instance norm cancels any constant added before a convolution that pads with no zeros."""
    if node.op_type != "Conv" or any(port.name == node.output[0] for port in graph.output):
        return False
    padded = any(
        (one.name == "pads" and any(one.ints)) or one.s.startswith(b"SAME")
        for one in node.attribute
    )
    readers = {other.op_type for other in graph.node if node.output[0] in other.input}
    return not padded and readers == {"InstanceNormalization"}


def _half(name: str) -> str:
    return f"{name}/half"
