"""The default restorer's change to the pixels."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stainqc import Box, Correction, Model, Pixels, Scan, UsageError

from .field import Field
from .layout import KIND
from .prediction import Predictor

MODEL = Path(__file__).with_name("restorer.onnx")
# The field is put together a block at a time, which bounds memory.
_BLOCK_NODES = 256
# It is applied in parts of this many pixels a side, to skip those without ink and stay in cache.
_PART = 128


class FieldCorrection(Correction):
    description = (
        "Marker ink removed by a smooth field of colour transforms. "
        "All fine detail comes from the scanned pixels."
    )

    def __init__(self, scan: Scan, model: Path, reference: Mapping[str, np.ndarray]) -> None:
        self._slide = scan.slide.box
        self._field = Field(scan, Predictor(scan, open_restorer(scan, model), reference))

    def touches(self, box: Box) -> bool:
        return self._field.touches(box)

    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        from .apply_field import apply_field

        pixels, spacing = np.require(pixels, requirements=["C", "W"]), self._field.spacing
        rows = pixels.reshape(len(pixels), -1)
        for block in (box & self._slide).tiles(_BLOCK_NODES * spacing):
            block &= box & self._slide
            parts = [part & block for part in block.tiles(_PART) if self.touches(part & block)]
            if not parts:
                continue
            corners = (edge // spacing for edge in (block.x, block.y, block.right, block.bottom))
            nodes = Box.between(*corners).grown(2) & self._field.nodes
            field = self._field.over(nodes)
            for part in parts:
                place = part.x - box.x, part.y - box.y, part.width, part.height
                from_nodes = part.x - nodes.x * spacing, part.y - nodes.y * spacing
                apply_field(rows, place, field, spacing, from_nodes)
        return pixels


def open_restorer(scan: Scan, path: Path) -> Model:
    model = scan.model(path)
    if model.metadata.get("kind") != KIND:
        raise UsageError(f"{path} is not a model made by `stainqc train restorer`.")
    return model
