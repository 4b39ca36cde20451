"""Runs a lab's own ONNX segmentation model as a stage."""
