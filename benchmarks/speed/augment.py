"""Patches a second for each augmentation: singly, batched, and on a GPU if there is one.

python -m benchmarks augment
"""

import time

import torch
from torch.utils.benchmark import Timer

from stainqc.learn import AUGMENTATIONS, Augmentation

SIDE = 128


def rate(name: str, batch: int, device: str) -> float:
    patches = torch.randint(0, 256, (batch, 3, SIDE, SIDE), dtype=torch.uint8, device=device)
    # The default clock waits for the GPU; on the CPU, other programs must not count.
    clock = {"timer": time.process_time} if device == "cpu" else {}
    names = {"augment": Augmentation(name, seed=0), "patches": patches}
    timer = Timer("augment(patches)", globals=names, num_threads=1, **clock)
    return batch / timer.blocked_autorange(min_run_time=0.3).median


def main() -> None:
    ways = {"CPU, singly": (1, "cpu"), "CPU, 256": (256, "cpu")}
    if torch.cuda.is_available():
        ways[f"{torch.cuda.get_device_name()}, 512"] = (512, "cuda")
    print("augmentation", *ways, sep=" | ")
    for name in AUGMENTATIONS:
        rates = [rate(name, *way) for way in ways.values()]
        print(name, *(f"{one:,.0f} ({one / rates[0]:.1f}×)" for one in rates), sep=" | ")


if __name__ == "__main__":
    main()
