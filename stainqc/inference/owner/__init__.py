"""The one process that owns the GPU, and the way other processes reach it."""
