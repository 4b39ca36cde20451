"""Whether time and memory grow no faster than the job: ten standard slides side by side as one."""

import tempfile
from pathlib import Path

import numpy as np
import tifffile

from .slide import through_the_daemon
from .standard import STANDARD, standard_slide

_TIMES = 10


def write_tenfold(source: Path, target: Path) -> None:
    with tifffile.TiffFile(source) as one, tifffile.TiffWriter(target, bigtiff=True) as ten:
        for page in one.pages:
            if page.imagewidth % page.tilewidth:
                break
            spans = np.column_stack([page.dataoffsets, page.databytecounts])
            repeated = np.tile(spans.reshape(*page.chunked[:2], 2), (1, _TIMES, 1)).reshape(-1, 2)
            segments = one.filehandle.read_segments(
                *repeated.T.tolist(), sort=False, buffersize=2**24
            )
            ten.write(
                (data for data, _ in segments),
                shape=(page.imagelength, page.imagewidth * _TIMES, 3),
                dtype=np.uint8,
                tile=page.tile,
                compression="jpeg",
                subsampling=page.subsampling,
                subfiletype=page.subfiletype,
                resolution=(1e4 / STANDARD.mpp,) * 2,
                resolutionunit="CENTIMETER",
                metadata=None,
            )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_tenfold(standard_slide(), tenfold := Path(name, "tenfold.tiff"))
        small, large = (
            through_the_daemon(slide, Path(tempfile.mkdtemp(dir=name)))
            for slide in (standard_slide(), tenfold)
        )
    for job, one, ten in zip(("verdict", "corrected slide"), small, large, strict=True):
        print(f"{job}: {one.cpu:.1f} and {ten.cpu:.1f} CPU s, {ten.cpu / one.cpu:.1f}×")
        held = (f"{usage.peak_worker_bytes / 1e9:.2f}" for usage in (one, ten))
        print(f"  a worker holds {' and '.join(held)} GB")


if __name__ == "__main__":
    main()
