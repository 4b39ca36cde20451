"""What the segment stage adds to its model's own time, and the memory that it holds.

python -m benchmarks segment SLIDE...
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import stainqc
from stainqc.inference.onnx_runtime import OnnxRuntimeModel
from stainqc.learn import export_onnx
from stainqc_plugins.segment.stage import Segment

CLASSES = ("background", "a", "b", "c")


def small_network(path: Path) -> Path:
    """Far lighter than any real one, so that the stage's own cost shows."""
    torch.manual_seed(0)
    layers = (
        torch.nn.Conv2d(3, 8, 3, padding=1),
        torch.nn.ReLU(),
        torch.nn.Conv2d(8, len(CLASSES), 1),
    )
    export_onnx(torch.nn.Sequential(*layers), path, {"pixels": torch.rand(1, 3, 64, 64)})
    return path


def timed(scan: stainqc.Scan, stage: Segment) -> str:
    in_model, run = [], OnnxRuntimeModel.run

    def counted(model: OnnxRuntimeModel, *inputs: np.ndarray) -> list[np.ndarray]:
        started = time.process_time()
        outputs = run(model, *inputs)
        in_model.append(time.process_time() - started)
        return outputs

    tracemalloc.start()
    started = time.process_time()
    with mock.patch.object(OnnxRuntimeModel, "run", counted):
        tiles = stage.measure(scan).measurements["tiles"]
    rest, peak = time.process_time() - started - sum(in_model), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    each = (f"{1000 * seconds / tiles:.1f}" for seconds in (sum(in_model), rest))
    return f"{tiles:,} | {' | '.join(each)} | {peak / 1e6:.0f}"


def main(slides: list[str]) -> None:
    print("slide | gigapixels | mpp | tiles | the model's ms a tile | the rest | peak MB of arrays")
    with tempfile.TemporaryDirectory() as folder:
        model = small_network(Path(folder, "small.onnx"))
        for slide in slides:
            with stainqc.examine(slide, stages=["tissue"], backend="onnxruntime") as scan:
                name = f"{Path(slide).name} | {scan.slide.width * scan.slide.height / 1e9:.2f}"
                for mpp in (2, 0.5):
                    stage = Segment(Segment.Settings(model=model, mpp=mpp, classes=CLASSES))
                    print(name, mpp, timed(scan, stage), sep=" | ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
