"""One class's probability, drawn over the slide."""

import io

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from stainqc import Pixels, resize

_LONG_SIDE = 1024
_OPACITY = 0.7
_LEGEND_HEIGHT, _BAR_WIDTH, _MARGIN = 36, 256, 8


def heat_map(overview: Pixels, heat: np.ndarray, usable: np.ndarray, label: str) -> bytes:
    """A PNG: the usable cells in colour over the slide in grey, and a legend below."""
    scale = _LONG_SIDE / max(overview.shape)
    height, width = (max(round(side * scale), 1) for side in overview.shape[:2])
    grey = cv2.cvtColor(resize(overview, (height, width)), cv2.COLOR_RGB2GRAY)[..., None]
    cells = np.dstack([_coloured(heat), usable.astype(np.uint8)])
    cells = cv2.resize(cells, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    cover = _OPACITY * cells[..., 3:]
    picture = Image.new("RGB", (max(width, 2 * _BAR_WIDTH), height + _LEGEND_HEIGHT), "white")
    picture.paste(Image.fromarray((cover * cells[..., :3] + (1 - cover) * grey).astype(np.uint8)))
    bar = np.tile(np.linspace(0, 1, _BAR_WIDTH), (_LEGEND_HEIGHT - 2 * _MARGIN, 1))
    picture.paste(Image.fromarray(_coloured(bar)), (_MARGIN, height + _MARGIN))
    ImageDraw.Draw(picture).text(
        (_BAR_WIDTH + 2 * _MARGIN, height + _LEGEND_HEIGHT // 2),
        f"0 to 1: probability of {label}",
        fill="black",
        font=ImageFont.load_default(16),
        anchor="lm",
    )
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _coloured(shares: np.ndarray) -> np.ndarray:
    levels = np.rint(255 * shares).astype(np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)
