"""Dice of the circled mask against the authors' outlines, and its CPU time.

python -m benchmarks circled DATA [training|validation|test]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.quality.ink_masks_data import THUMBNAIL_MPP, thumbnails
from stainqc import examine
from stainqc.testing import dice
from stainqc_plugins.inspection.ink.circled import circled_region
from stainqc_plugins.inspection.ink.circled.examples import drawn_region
from stainqc_plugins.inspection.ink.circled.framing import Frame
from stainqc_plugins.inspection.ink.circled.region import outline_depth


def main(data: Path, split: str = "test") -> None:
    cv2.setNumThreads(1)
    scores, geometric, seconds = {}, [], []
    for path in thumbnails(data, split):
        with examine(path, stages=["ink"], mpp=THUMBNAIL_MPP) as scan:
            ink, tissue, truth = scan.masks["ink"], scan.masks["tissue"], drawn_region(scan)
            scores[path.stem] = dice(scan.masks["circled"], truth)
            frame = Frame.around(scan, ink, tissue)
            enclosed = (
                frame.placed((outline_depth(frame) > 0) * np.uint8(255), ink.shape)
                if frame
                else np.zeros(ink.shape)
            )
            geometric.append(dice(scan.mask(enclosed), truth))
            started = time.process_time()
            circled_region(scan, ink, tissue)
            seconds.append(time.process_time() - started)
    values = list(scores.values())
    print(
        f"{len(values)} thumbnails: mean Dice {np.mean(values):.4f}, median {np.median(values):.4f}"
    )
    print(f"the loose outline alone, without the network: {np.mean(geometric):.4f}")
    worst = sorted(scores, key=scores.__getitem__)[:6]
    print("worst:", ", ".join(f"{name} {scores[name]:.2f}" for name in worst))
    print(f"CPU seconds: median {np.median(seconds):.3f}, most {max(seconds):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
