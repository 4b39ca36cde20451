"""Quality control, ink removal and stain normalization for whole-slide images.

The public API is listed in `__init__.pyi`. Each name is imported on first use, so that the
command line starts quickly.
"""

import os
from importlib.util import find_spec

import lazy_loader

# ONNX Runtime reports its use to its makers unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
if find_spec("torch") is None:
    __all__.remove("augment")  # or `from stainqc import *` would need the `train` extra
