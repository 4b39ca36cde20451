"""TensorRT through PyCUDA. Only the process that owns the GPU runs engines."""
