"""A fitted normalization as the renderer applies it."""

from stainqc import Box, Correction, Pixels
from stainqc.colour import ColourTable, ContextNormalizer, Palette


class Tabulated(Correction):
    pointwise = True

    def __init__(self, table: ColourTable, method: str) -> None:
        self.table = table
        self.description = f"stain normalized ({method})"

    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        return self.table.apply(pixels, overwrite=True)


class InFull(Correction):
    def __init__(self, network: ContextNormalizer, palette: Palette) -> None:
        self.network, self.palette = network, palette
        self.margin = network.margin
        self.description = f"stain normalized ({network.name}, in full)"

    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        return self.network.in_full(pixels, self.palette, box.x, box.y)
