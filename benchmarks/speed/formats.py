"""The same picture in each kind of file: the CPU time to judge and correct it, in codec passes."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import typer
from pydicom.uid import JPEGLSLossless

import stainqc
from stainqc.pipeline.judge import judge_slide
from stainqc.pipeline.render import render_slide
from tests.support import formats

from .standard import CACHE, STANDARD, cached_slide, codec_pass, cpu_seconds

_SCENE = replace(STANDARD, width=12_288, height=8_192, seed=4)
_PYRAMID = {"steps": (1, 4, 16), "compressionargs": {"level": 80}}


def _dicom(path: Path, pixels: np.ndarray, **options: object) -> None:
    for step, name in ((16, "c.dcm"), (4, "b.dcm"), (1, path.name)):
        level = stainqc.resize(pixels, (pixels.shape[0] // step, pixels.shape[1] // step))
        formats.write_dicom(
            path.with_name(name), level, "1.2.3", 0.5 * step, tile=256, quality=80, **options
        )


def _tiff(**options: object) -> Callable[[Path, np.ndarray], object]:
    return lambda path, pixels: formats.write_tiff(path, pixels, **_PYRAMID | options)


WRITERS: dict[str, Callable[[Path, np.ndarray], object]] = {
    "jpeg/a.tiff": _tiff(),
    "rgb-jpeg/a.tiff": _tiff(
        compressionargs={"level": 70, "outcolorspace": "rgb"}, subsampling=(1, 1)
    ),
    "colour-profile/a.tiff": _tiff(iccprofile=formats.wide_gamut_profile()),
    "one-level/a.tiff": _tiff(steps=(1,)),
    "jpeg-2000/a.svs": _tiff(
        compression=33005,
        compressionargs={"level": 38, "codecformat": "j2k"},
        description="Aperio Image Library v12\n|MPP = 0.5",
    ),
    "webp/a.tiff": _tiff(compression="webp", compressionargs={"level": 80, "lossless": False}),
    "ome/a.ome.tif": lambda path, pixels: formats.write_ome(path, (pixels, {})),
    "ome-planes/a.ome.tif": lambda path, pixels: formats.write_ome(
        path, (np.moveaxis(pixels, 2, 0), {"axes": "CYX"}), photometric="minisblack"
    ),
    "ome-stack/a.ome.tif": lambda path, pixels: formats.write_ome(
        path, (np.stack([formats.blurred(pixels), pixels]), {"axes": "ZYXS"})
    ),
    "dicom/a.dcm": _dicom,
    "dicom-jpeg-ls/a.dcm": lambda path, pixels: _dicom(
        path,
        pixels,
        syntax=JPEGLSLossless,
        encode=imagecodecs.jpegls_encode,
        PhotometricInterpretation="RGB",
    ),
    "mirax-one-level/a.mrxs": lambda path, pixels: formats.write_files(
        path.parent, formats.mirax_files("a", pixels, (64, 64))
    ),
    "png/a.png": lambda path, pixels: path.write_bytes(imagecodecs.png_encode(pixels, level=1)),
}


def main(only: str = "") -> None:
    source, settings = cached_slide("formats", _SCENE), stainqc.Settings(mpp=_SCENE.mpp)
    codec = codec_pass(source)
    print(f"{'':20}{'judge':>8}{'render':>8}{'size':>8}   a pass is {codec:.2f} CPU s")
    # The first is run twice, because loading the models is no part of a slide's cost.
    for index, name in enumerate(["jpeg/a.tiff", *(name for name in WRITERS if only in name)]):
        if not (path := CACHE / "formats" / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with stainqc.open_slide(source) as slide:
                WRITERS[name](path, slide.read(slide.box))
        with tempfile.TemporaryDirectory() as temporary:
            made = Path(temporary)
            judging = cpu_seconds(lambda: judge_slide(path, made, settings))  # noqa: B023
            rendering = cpu_seconds(lambda: render_slide(path, made, made, settings))  # noqa: B023
            stored = sum(file.stat().st_size for file in path.parent.rglob("*") if file.is_file())
            size = (made / "corrected.tiff").stat().st_size / stored
        if index:
            print(
                f"{path.parent.name:20}{judging / codec:8.2f}{rendering / codec:8.2f}{size:7.2f}×"
            )


if __name__ == "__main__":
    typer.run(main)
