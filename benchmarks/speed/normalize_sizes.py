"""Every method on a patch, a large image and a slide: python -m benchmarks normalize_sizes DATA"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import stainqc
from benchmarks.quality.normalize_scanners import read
from stainqc_plugins.normalize.stage import Normalize

from .standard import cpu_seconds, standard_slide

_FIELD, _MPP = "clean/assorted/histoprep-field.jpg", 0.5
_TURNS = 2


def command(field: Path, method: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "settings.toml").write_text(f'[stage.normalize]\nmethod = "{method}"')
        options = f"--out out --config settings.toml --stages normalize --mpp {_MPP}".split()
        run = [sys.executable, "-m", "stainqc", "run", field.absolute(), *options]
        return cpu_seconds(lambda: subprocess.run(run, cwd=folder, capture_output=True, check=True))


def timings(method: str, field: np.ndarray, scan: stainqc.Scan) -> list[float]:
    patch, large = field[512:768, 512:768], np.tile(field[:2048, :2048], (4, 4, 1))
    stage = Normalize(Normalize.Settings(method=method))
    works = [
        lambda: stainqc.normalize(patch, method, mpp=_MPP),
        lambda: stainqc.normalize(large, method, mpp=_MPP),
        lambda: stage.measure(scan),
    ]
    return [min(cpu_seconds(work) for _ in range(_TURNS)) for work in works]


def main(data: Path) -> None:
    cv2.setNumThreads(1)
    field = read(data / _FIELD)
    print("| CPU s | 256² pixels | 8,192² | fitting the standard slide | `run` on 2,500² |")
    with stainqc.examine(standard_slide(), stages=["stain"]) as scan:
        for method in stainqc.normalizers():
            cells = " | ".join(f"{seconds:.2f}" for seconds in timings(method, field, scan))
            print(f"| `{method}` | {cells} | {command(data / _FIELD, method):.1f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
