"""The default restorer's change to the pixels."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stainqc import Box, Correction, Pixels, Scan

from .field import Field
from .grid import Grid
from .restoration import Restoration

MODEL = Path(__file__).with_name("restorer.onnx")
# The field is put together a block at a time, which bounds memory.
_BLOCK_NODES = 256


class FieldCorrection(Correction):
    description = (
        "Marker ink removed by a smooth field of colour transforms. "
        "All fine detail comes from the scanned pixels."
    )

    def __init__(self, scan: Scan, model: Path, reference: Mapping[str, np.ndarray]) -> None:
        self._slide, self._grid = scan.slide.box, Grid(scan.slide)
        restoration = Restoration(scan, self._grid, scan.model(model), reference)
        self._field = Field(scan, self._grid, restoration)

    def touches(self, box: Box) -> bool:
        return self._field.touches(box)

    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        from .apply_field import apply_field

        pixels, spacing = np.require(pixels, requirements=["C", "W"]), self._grid.spacing
        rows = pixels.reshape(len(pixels), -1)
        for block in (box & self._slide).tiles(_BLOCK_NODES * spacing):
            block &= box & self._slide
            if not self.touches(block):
                continue
            corners = (edge // spacing for edge in (block.x, block.y, block.right, block.bottom))
            nodes = Box.between(*corners).grown(2) & self._grid.nodes
            place = block.x - box.x, block.y - box.y, block.width, block.height
            from_nodes = block.x - nodes.x * spacing, block.y - nodes.y * spacing
            apply_field(rows, place, self._field.over(nodes), spacing, from_nodes)
        return pixels
