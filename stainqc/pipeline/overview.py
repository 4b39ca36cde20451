"""The thumbnail with its findings drawn on."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import imagecodecs
import numpy as np

from stainqc.geometry import Pixels
from stainqc.mask import Mask
from stainqc.resizing import resize
from stainqc.slide.jpeg import JpegStyle

from .findings import Verdict
from .legend import Legend
from .report import THUMBNAIL_FILE, Report
from .stored import load_mask

PICTURE_STYLE = JpegStyle(quality=88, subsampling=(1, 1))
_LONG_SIDE = 1280
_FILL_OPACITY = 0.3
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FRAMES = {Verdict.REVIEW: (230, 140, 0), Verdict.RESCAN: (210, 0, 0)}


def thumbnail(overview: Pixels) -> Pixels:
    scale = min(_LONG_SIDE / max(overview.shape[:2]), 1)
    height, width = (max(round(side * scale), 1) for side in overview.shape[:2])
    return resize(overview, (height, width))


def draw_findings(plain: Pixels, masks: Mapping[str, Mask], report: Report) -> bytes:
    """A JPEG of the masks in their colours with a key, and a frame numbered as each reason is."""
    picture = plain.copy()
    legend = Legend.of().for_report(report)
    found = {name: legend.mask(name) for name, mask in masks.items() if mask}
    drawn = {name: info for name, info in found.items() if info.drawn != "hidden"}
    for name, info in drawn.items():
        inside = masks[name].resized(picture.shape).pixels
        if info.drawn == "filled":
            tint = np.multiply(info.rgb, _FILL_OPACITY)
            picture[inside] = picture[inside] * (1 - _FILL_OPACITY) + tint
        contours, _ = cv2.findContours(
            inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        cv2.drawContours(picture, contours, -1, info.rgb, 1, cv2.LINE_AA)
    scale = picture.shape[1] / report.slide.box.width
    for number, flag in enumerate(report.flags, 1):
        if flag.region and (colour := _FRAMES.get(flag.verdict)):
            box = flag.region.box
            left, top, right, bottom = (
                round(edge * scale) for edge in (box.x, box.y, box.right, box.bottom)
            )
            cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), colour, 2)
            _label(picture, str(number), left, top, colour)
    x = 0
    for name, info in drawn.items():
        x = _label(picture, name, x, picture.shape[0] - 20, info.rgb)
    return PICTURE_STYLE.encode(picture)


def redraw_findings(folder: Path, report: Report) -> bytes:
    """The overview for changed flags, from the slide's folder alone."""
    plain = imagecodecs.jpeg8_decode((folder / THUMBNAIL_FILE).read_bytes())
    masks = {name: load_mask(folder, report, name) for name in report.masks}
    return draw_findings(plain, masks, report)


def _label(picture: Pixels, text: str, x: int, y: int, colour: tuple[int, int, int]) -> int:
    """Returns where the label ends."""
    (width, _), _ = cv2.getTextSize(text, _FONT, 0.5, 1)
    cv2.rectangle(picture, (x, y), (x + width + 10, y + 20), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 5, y + 15), _FONT, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return x + width + 11
