"""Slides with the metadata and the label that a scanner writes."""

import numpy as np
import tifffile
import zxingcpp

from .formats import picture

SCANNED = "ScanScope ID = SS7|Date = 03/04/24|Time = 09:30:00|Time Zone = GMT-05:00"


def label(*texts, kind="DataMatrix"):
    """White paper with a barcode for each text."""
    paper = np.full((400, 600, 3), 245, np.uint8)
    for place, text in enumerate(texts):
        code = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, kind))
        dots = np.asarray(code.to_image(scale=3 if kind == "Code128" else 5))[:150]
        paper[20 + 180 * place :][: len(dots), 20:][:, : dots.shape[1]] = dots[..., None]
    return paper


def write_scan(path, pixels=None, stated=SCANNED, label=None):
    """An Aperio slide."""
    pixels = picture(256, 256) if pixels is None else pixels
    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path) as tiff:
        head, plain = "Aperio Image Library v12\n", {"metadata": None, "photometric": "rgb"}
        description = f"{head}256x256 JPEG/RGB|AppMag = 20|MPP = 0.5|{stated}"
        tiff.write(pixels, tile=(128, 128), compression="jpeg", description=description, **plain)
        tiff.write(pixels[::4, ::4], description=f"{head}thumbnail", **plain)
        if label is not None:
            tiff.write(label, description=f"{head}label 600x400", subfiletype=1, **plain)
    return path
