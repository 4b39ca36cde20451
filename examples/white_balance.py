"""A correction: it is fitted when the slide is judged, and applied when it is rendered."""

import numpy as np

from stainqc import Box, Correction, Findings, NotApplicable, Pixels, Scan, Stage, StageSettings

# With less glass in view than this, its colour may be that of fat or mucus.
LEAST_GLASS_SHARE = 0.05


class Gains(Correction):
    description = "white balance"
    pointwise = True

    def __init__(self, gains: list[float]) -> None:
        self.gains = np.array(gains, np.float32)

    def apply(self, pixels: Pixels, box: Box) -> Pixels:
        return np.rint(pixels * self.gains).clip(0, 255).astype(np.uint8)


class WhiteBalance(Stage):
    """Takes the lamp's tint out of the corrected slide."""

    name = "white_balance"
    needs = ("tissue", "ink")
    after = ("restore", "normalize")
    required = False

    class Settings(StageSettings):
        glass: int = 245
        """The grey level that bare glass is given."""

    def measure(self, scan: Scan) -> Findings:
        glass = ~(scan.masks["tissue"] | scan.masks["ink"])
        if glass.share < LEAST_GLASS_SHARE:
            raise NotApplicable("it shows too little glass")
        # Earlier corrections may have changed the glass, so it is read through them.
        colours = [
            scan.read(box, corrected=True).mean(axis=(0, 1)) for box in spots(glass.pixels, scan)
        ]
        gains = self.settings.glass / np.maximum(np.median(colours, axis=0), 1)
        return Findings(parameters={"gains": gains})

    def correction(self, scan: Scan, findings: Findings) -> Correction | None:
        return Gains(findings.parameters["gains"])


def spots(where: np.ndarray, scan: Scan) -> list[Box]:
    """Fifty small boxes in full-resolution pixels, on the set part of a mask."""
    cells = np.random.default_rng(0).choice(np.argwhere(where), 50)
    corners = (cells * scan.slide.box.shape / where.shape).astype(int).tolist()
    return [Box(x, y, 4, 4) for y, x in corners]
