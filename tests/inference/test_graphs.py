"""Export, the half-precision rewrite and the torch operators, against the network itself."""

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

from stainqc import BackendError, open_model
from stainqc.inference.coarse_heads import with_coarse_heads
from stainqc.inference.half import in_half_precision
from stainqc.inference.torch_backend.compiled import Compiling
from stainqc.inference.torch_backend.graph import Graph
from stainqc.learn import export_onnx


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


NETWORKS = {
    "grouped": lambda: nn.Conv2d(6, 4, (3, 5), 2, (1, 4), 2, groups=2),
    "uneven padding": lambda: nn.Conv2d(6, 4, 4, padding="same"),
    "edge padding": lambda: nn.ReplicationPad2d((1, 2, 3, 0)),
    "transposed": lambda: nn.ConvTranspose2d(6, 4, 3, 2, 1, 1),
    "max pool": lambda: nn.MaxPool2d(3, 2, 1, ceil_mode=True),
    "average pool": lambda: nn.AvgPool2d(3, 2, 1, count_include_pad=False),
    "classifier": lambda: nn.Sequential(
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(6, 3), nn.Softmax(1)
    ),
    "norms": lambda: nn.Sequential(nn.BatchNorm2d(6), nn.GroupNorm(2, 6), nn.InstanceNorm2d(6)),
    "activations": lambda: nn.Sequential(
        nn.PReLU(6), nn.ELU(), nn.SiLU(), nn.GELU(), nn.Hardswish(), nn.Softplus(), nn.ReLU6()
    ),
    "nearest": lambda: nn.Upsample(scale_factor=2),
    "bicubic": lambda: nn.Upsample((7, 9), mode="bicubic", align_corners=True),
    "to its own size": lambda: Function(
        lambda x: functional.interpolate(x[..., ::2, 1::3], x.shape[2:], mode="bilinear")
    ),
    "shuffles": lambda: nn.Sequential(nn.PixelUnshuffle(2), nn.PReLU(24), nn.PixelShuffle(2)),
    "indexing": lambda: Function(lambda x: x.flip(2, 3)[:, [4, -1, 0], 1:-2].roll(2, 3)[:, -1]),
    "reductions": lambda: Function(lambda x: x.std((2, 3)) + x.amax((2, 3)) + x.sum(2).norm(dim=2)),
    "choices": lambda: Function(lambda x: torch.where(x > 0, x.pow(2), torch.ones_like(x))),
    "chunks": lambda: Function(lambda x: torch.maximum(*x.chunk(2, 1)).repeat(1, 2, 1, 1)),
    "bytes": lambda: Function(lambda x: (x.sign() * 100 + 100).to(torch.uint8)),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_the_torch_back_end_gives_what_the_network_gives(name, tmp_path):
    torch.manual_seed(0)
    network, batch = NETWORKS[name]().eval(), torch.randn(3, 6, 12, 20)
    export_onnx(network, tmp_path / "m.onnx", {"x": torch.randn(1, 6, 8, 8)})
    (actual,) = open_model(tmp_path / "m.onnx", "torch").run(batch.numpy())
    torch.testing.assert_close(torch.tensor(actual), network(batch), atol=2e-5, rtol=1e-4)


def test_half_precision_is_for_convolutions_and_not_for_logarithms_or_shapes(tmp_path):
    def densities(x):
        return functional.interpolate((x.relu() + 1).log() / x.shape[2], scale_factor=2.0)

    network = nn.Sequential(nn.Conv2d(3, 8, 3), Function(densities), nn.Conv2d(8, 3, 1))
    export_onnx(network, tmp_path / "m.onnx", {"x": torch.rand(1, 3, 8, 8)})
    halved = onnx.shape_inference.infer_shapes(in_half_precision(onnx.load(tmp_path / "m.onnx")))
    types = {port.name: port.type.tensor_type.elem_type for port in halved.graph.value_info}
    half = [
        n.op_type for n in halved.graph.node if types.get(n.output[0]) == onnx.TensorProto.FLOAT16
    ]
    assert [kind for kind in half if kind != "Cast"] == ["Conv", "Relu", "Add", "Conv"]
    batch = torch.rand(2, 3, 10, 12)
    (actual,) = Graph(halved, torch.device("cpu"))(batch)
    torch.testing.assert_close(actual, network(batch), atol=2e-3, rtol=0)


def test_half_weights_halve_the_file_and_keep_the_result(tmp_path, pixels):
    network = nn.Sequential(nn.Conv2d(3, 64, 3), nn.ReLU(), nn.Conv2d(64, 64, 3))
    full, half, batch = tmp_path / "full.onnx", tmp_path / "half.onnx", pixels(1)
    for path in full, half:
        export_onnx(network, path, {"x": torch.rand(1, 3, 8, 8)}, half_weights=path == half)
    assert half.stat().st_size < 0.52 * full.stat().st_size
    results = [open_model(path, "onnxruntime").run(batch)[0] for path in (full, half)]
    np.testing.assert_allclose(*results, atol=1e-3)


def test_an_old_opset_is_refused_and_not_misread(small_unet):
    model = onnx.load(small_unet)
    model.opset_import[0].version = 11
    with pytest.raises(BackendError, match="opset 13"):
        Graph(model, torch.device("cpu"))


def test_half_precision_keeps_faint_detail_that_an_instance_norm_stretches(tmp_path):
    torch.manual_seed(0)
    convolution = nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect")
    network, glass = (
        nn.Sequential(convolution, nn.InstanceNorm2d(8)),
        243 + torch.randn(2, 3, 16, 16),
    )
    export_onnx(network, tmp_path / "m.onnx", {"x": glass})
    (actual,) = Graph(in_half_precision(onnx.load(tmp_path / "m.onnx")), torch.device("cpu"))(glass)
    torch.testing.assert_close(actual, network(glass), atol=0.01, rtol=0)


@pytest.mark.parametrize(("mode", "moved"), [("nearest", True), ("bilinear", False)])
def test_a_head_at_half_the_resolution_gives_the_same_pixels(tmp_path, mode, moved):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.down, self.head = nn.Conv2d(3, 64, 2, 2), nn.Conv2d(67, 2, 3, padding=1)

        def forward(self, x):
            doubled = functional.interpolate(self.down(x), scale_factor=2.0, mode=mode)
            return self.head(torch.cat([doubled, x], 1))

    network, batch, path = Net(), torch.rand(2, 3, 10, 14), tmp_path / "m.onnx"
    export_onnx(network, path, {"x": torch.rand(1, 3, 8, 8)}, half_weights=True)
    model = with_coarse_heads(onnx.load(path))
    assert any(node.op_type == "Resize" for node in model.graph.node) != moved
    (actual,) = Graph(model, torch.device("cpu"))(batch)
    np.testing.assert_allclose(
        actual, open_model(path, "onnxruntime").run(batch.numpy())[0], atol=1e-5
    )


def wrong_compiler(module, examples):
    return lambda *inputs: [output + 0.1 for output in module(*inputs)]


@pytest.mark.parametrize(("compiler", "kept"), [("eager", 1), (wrong_compiler, 0)])
def test_a_shape_that_keeps_coming_is_compiled_and_checked(small_unet, compiler, kept):
    graph, batch = Graph(onnx.load(small_unet), torch.device("cpu")), torch.rand(2, 3, 8, 8)
    network = Compiling(graph, hot_values=2 * batch.numel(), compiler=compiler)
    counts = []
    for inputs in batch, batch[:1], batch, batch:
        torch.testing.assert_close(network(inputs), graph(inputs))
        counts.append(network.compiled_shapes)
    assert counts == [0, 0, kept, kept]
