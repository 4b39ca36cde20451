"""What the segment stage adds to its model's own time, and the memory that it holds.

python -m benchmarks.segment SLIDE...
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import torch

import stainqc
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


def main(slides: list[str]) -> None:
    print("slide | gigapixels | mpp | tiles | ms a tile | the model alone | peak MB")
    with tempfile.TemporaryDirectory() as folder:
        path = small_network(Path(folder, "small.onnx"))
        model, tile = stainqc.open_model(path, "onnxruntime"), np.ones((1, 3, 512, 512), "f4")
        started = time.process_time()
        for _ in range(20):
            model.run(tile)
        alone_ms = (time.process_time() - started) * 1000 / 20
        for slide in slides:
            with stainqc.examine(slide, stages=["tissue"], backend="onnxruntime") as scan:
                for mpp in (2, 0.5):
                    stage = Segment(Segment.Settings(model=path, mpp=mpp, classes=CLASSES))
                    tracemalloc.start()
                    started = time.process_time()
                    tiles = stage.measure(scan).measurements["tiles"]
                    each_ms = (time.process_time() - started) * 1000 / tiles
                    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
                    tracemalloc.stop()
                    print(
                        f"{Path(slide).name} | {scan.slide.width * scan.slide.height / 1e9:.2f} | "
                        f"{mpp} | {tiles:,} | {each_ms:.1f} | {alone_ms:.1f} | {peak_mb:.0f}"
                    )


if __name__ == "__main__":
    main(sys.argv[1:])
