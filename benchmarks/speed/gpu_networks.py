"""The two heavy networks beside torch's own half precision: `python -m benchmarks gpu_networks B`.

B is a GPU back end. The shipped files go through the self-check as they do in the daemon. The
baseline is the same network as a torch module, in whichever memory layout is faster.
"""

import functools
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from stainqc.inference.accelerator import Accelerator
from stainqc.inference.model import ModelFile
from stainqc.inference.onnx_runtime import OnnxRuntimeModel
from stainqc.inference.owner.engines import Engines
from stainqc.inference.owner.server import open_accelerator
from stainqc.inference.self_check import fixed_row, grey_levels_apart
from stainqc.inference.torch_backend.compiled import HOT_VALUES
from stainqc_plugins.normalize.networks import SLIDE_COLOURS, Network
from stainqc_plugins.normalize.training.unet import TellezUNet
from stainqc_plugins.restore.cyclegan.correction import MODEL
from stainqc_plugins.restore.layout import PATCH
from stainqc_plugins.restore.training.cyclegan.networks import Generator

# The file, its module, the shape of each input and its white.
NETWORKS = {
    "CycleGAN generator": (MODEL, lambda: Generator(32), [(3, PATCH, PATCH)], 255),
    "normalization network": (
        Network.shipped_model,
        TellezUNet,
        [(3, 1024, 1024), (3, SLIDE_COLOURS)],
        1,
    ),
}
BATCHES, REPEATS = 8, 5

Work = Callable[[int], object]
"""Runs so many batches."""


def milliseconds(work: Work) -> float:
    """The median for one batch. The first run warms up."""
    times = []
    for _ in range(REPEATS + 1):
        started = time.perf_counter()
        work(BATCHES)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[1:]) / BATCHES


def repeated(call: Callable[[], object]) -> Work:
    def work(batches: int) -> None:
        for _ in range(batches):
            call()

    return work


def baseline(module: torch.nn.Module, batch: list[np.ndarray]) -> tuple[float, float]:
    """With the pixels on the card, and from one NumPy array to another."""
    on_card, with_copies = [], []
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        for layout in torch.contiguous_format, torch.channels_last:
            network = module.eval().to("cuda", torch.float16, memory_format=layout)

            def upload(layout: torch.memory_format = layout) -> list[torch.Tensor]:
                pictures, *rest = (torch.from_numpy(part).cuda().half() for part in batch)
                return [pictures.contiguous(memory_format=layout), *rest]

            on_card.append(milliseconds(repeated(functools.partial(network, *upload()))))
            with_copies.append(
                milliseconds(repeated(lambda n=network, u=upload: n(*u()).float().cpu().numpy()))
            )
    return min(on_card), min(with_copies)


class Case:
    def __init__(
        self, accelerator: Accelerator, path: Path, shapes: list[tuple[int, ...]], white: int
    ) -> None:
        like = [np.full(shape, white, np.float32) for shape in shapes]
        self.trusted = Engines([accelerator]).find(ModelFile.at(path), like, lambda: None)
        self.rows = [fixed_row(like, seed, pale=seed % 2 == 1) for seed in range(self.trusted.rows)]
        self.batch = [np.stack(arrays) for arrays in zip(*self.rows, strict=True)]
        self.expected = OnnxRuntimeModel(path).run(*(part[-2:] for part in self.batch))[0]

    def with_copies(self, batches: int) -> np.ndarray:
        """Two batches in flight, as the owner keeps them."""
        pending = self.trusted.engine.start(self.rows)
        for _ in range(batches - 1):
            pending, earlier = self.trusted.engine.start(self.rows), pending
            earlier()
        return pending()[0]

    def on_card(self) -> Work | None:
        """Only the torch back end can be given pixels that are on the card already."""
        network = getattr(self.trusted.engine, "network", None)
        parts = (torch.from_numpy(part).cuda() for part in self.batch)
        return network and repeated(functools.partial(network, *parts))

    def warm(self) -> None:
        """Past the point at which the torch back end compiles."""
        (self.on_card() or self.with_copies)(HOT_VALUES // self.batch[0].size + 2)


@torch.inference_mode()
def main(backend: str) -> None:
    with closing(open_accelerator(backend)) as accelerator:
        cases = {
            name: Case(accelerator, path, shapes, white)
            for name, (path, _, shapes, white) in NETWORKS.items()
        }
        for case in cases.values():
            case.warm()
        print(f"{backend} on the {accelerator.device}, torch {torch.__version__}")
        for name, case in cases.items():
            apart = grey_levels_apart(case.expected, case.with_copies(1)[-2:])
            precision = "float16" if case.trusted.half else "float32"
            print(
                f"{name} {case.batch[0].shape}: {precision}, {apart:.2f} grey levels from the CPU"
            )
            theirs = baseline(NETWORKS[name][1](), [part / part.max() for part in case.batch])
            ours = {"on the card": case.on_card(), "with copies": case.with_copies}
            for (way, work), base in zip(ours.items(), theirs, strict=True):
                if work:
                    time_ms = milliseconds(work)
                    print(f"  {way}: {time_ms:.2f} ms; torch {base:.2f} ms; {base / time_ms:.2f}×")


if __name__ == "__main__":
    main(sys.argv[1])
