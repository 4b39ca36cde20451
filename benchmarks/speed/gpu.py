"""Everything that needs a GPU: `python -m benchmarks gpu`. The tests go first, then the timings."""

import subprocess
import sys
from pathlib import Path

from stainqc.inference.requirements import GPU_BACKENDS, obstacles


def main() -> int:
    usable = [backend for backend in GPU_BACKENDS if not obstacles(backend)]
    if not usable:
        print("No GPU back end can be used.", *obstacles("tensorrt"), file=sys.stderr)
        return 2
    commands = [
        ["pytest", "-m", "gpu", "-rsP", "--show-capture=stdout"],
        *(["benchmarks.speed.gpu_networks", backend] for backend in usable),
        ["benchmarks.speed.gpu_slide", *usable],
    ]
    root = Path(__file__).parents[2]
    return max(subprocess.call([sys.executable, "-m", *one], cwd=root) != 0 for one in commands)


if __name__ == "__main__":
    sys.exit(int(main()))
