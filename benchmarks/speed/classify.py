"""The classify stage's CPU time on the standard slide, against its network's alone.

python -m benchmarks classify
"""

import tempfile
from pathlib import Path

import numpy as np
import torch

import stainqc
from stainqc.learn import export_onnx
from stainqc_plugins.classify.stage import Classify
from stainqc_plugins.classify.training.network import PatchNetwork

from .standard import cpu_seconds, standard_slide

SIDE, BATCH, BATCHES = 128, 32, 10


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        stainqc.examine(standard_slide(), stages=["artefacts"], backend="onnxruntime") as scan,
    ):
        path, batch = Path(folder, "model.onnx"), np.zeros((BATCH, 3, SIDE, SIDE), np.float32)
        export_onnx(PatchNetwork(2), path, {"patches": torch.from_numpy(batch[:2])}, any_size=False)
        model = scan.model(path)
        model.run(batch)
        alone = cpu_seconds(lambda: [model.run(batch) for _ in range(BATCHES)])
        stage = Classify(Classify.Settings(model=path, mpp=0.5, max_patches=BATCH * BATCHES))
        whole = cpu_seconds(lambda: stage.measure(scan))
    print(f"The network alone: {1000 * alone / (BATCH * BATCHES):.1f} ms a patch")
    print(f"The stage on {BATCH * BATCHES} patches: {whole / alone:.2f}× that")


if __name__ == "__main__":
    main()
