"""ONNX files run by torch, on CUDA or the CPU."""
