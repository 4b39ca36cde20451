"""One Model interface over ONNX Runtime, TensorRT and torch."""
