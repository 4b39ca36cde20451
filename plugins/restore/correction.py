"""The default restorer's change to the pixels."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stainqc import Box, Correction, Model, Pixels, Scan, UsageError

from .field import Field
from .layout import KIND

MODEL = Path(__file__).with_name("restorer.onnx")
# Large boxes are worked through in parts, to skip those without ink and to stay in the cache.
_PART_WIDTH, _PART_HEIGHT = 256, 256


class FieldCorrection(Correction):
    description = (
        "Marker ink removed by a smooth field of colour transforms. "
        "All fine detail comes from the scanned pixels."
    )

    def __init__(self, scan: Scan, model: Path, reference: Mapping[str, np.ndarray]) -> None:
        self._slide = scan.slide.box
        self._field = Field(scan, open_restorer(scan, model), reference)

    def touches(self, box: Box) -> bool:
        return self._field.touches(box)

    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        from .apply_field import apply_field

        spacing = self._field.spacing
        for cell in (box & self._slide).tiles(_PART_WIDTH, _PART_HEIGHT):
            part = cell & box & self._slide
            if not self.touches(part):
                continue
            corners = (edge // spacing for edge in (part.x, part.y, part.right, part.bottom))
            nodes = Box.between(*corners).grown(2) & self._field.nodes
            left, top = part.x - nodes.x * spacing, part.y - nodes.y * spacing
            piece = np.ascontiguousarray(pixels[part.within(box)])
            apply_field(piece, self._field.over(nodes), spacing, left, top)
            pixels[part.within(box)] = piece
        return pixels


def open_restorer(scan: Scan, path: Path) -> Model:
    model = scan.model(path)
    if model.metadata.get("kind") != KIND:
        raise UsageError(f"{path} is not a model made by `stainqc train restorer`.")
    return model
