"""A check, with a mask, measurements and a flag that points to a place."""

from collections.abc import Iterator

import cv2
import numpy as np

from stainqc import (
    Findings,
    Flag,
    JudgeOnly,
    MaskInfo,
    MeasurementInfo,
    Scan,
    Stage,
    StageSettings,
    review,
)


class StrayTissue(Stage):
    """Finds tissue far from the main section, which may be another patient's."""

    name = "stray_tissue"
    needs = ("tissue",)
    gives = ("stray",)
    mask_info = {"stray": MaskInfo("Tissue far from the section", "#d55e00", spoils=True)}
    measurement_info = {"area_mm2": MeasurementInfo("Stray tissue", "mm²", "Far from the section.")}

    class Settings(StageSettings):
        distance_mm: float = 1.0
        """Tissue beyond this distance from the largest piece is stray."""
        max_area_mm2: JudgeOnly[float] = 0.02
        """More stray tissue than this sends the slide to review."""

    def measure(self, scan: Scan) -> Findings:
        tissue = scan.masks["tissue"]
        _, pieces = cv2.connectedComponents(tissue.pixels.astype(np.uint8))
        largest = np.bincount(pieces[tissue.pixels], minlength=1).argmax()
        pixels = cv2.distanceTransform((pieces != largest).astype(np.uint8), cv2.DIST_L2, 5)
        far = pixels * tissue.downsample * scan.mpp > 1000 * self.settings.distance_mm
        stray = tissue & scan.mask(far)
        return Findings(
            measurements={"area_mm2": stray.area_mm2},
            regions={"stray": stray.regions()},
            masks={"stray": stray},
        )

    def judge(self, findings: Findings) -> Iterator[Flag]:
        area, where = findings.measurements["area_mm2"], findings.region("stray")
        if where and area > self.settings.max_area_mm2:
            yield review(
                f"{area:.2f} mm² of tissue lies apart from the section, {where.place}. "
                "Check that it belongs to the block.",
                where,
            )
