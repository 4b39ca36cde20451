"""The stage that gives `usable` when the one that usually does is off."""

from typing import TYPE_CHECKING

from .declarations import MaskInfo
from .findings import TISSUE, USABLE, Findings
from .stage import Stage

if TYPE_CHECKING:
    from .scan import Scan


class Usable(Stage):
    """Gives the tissue that no other stage's masks spoil."""

    name = USABLE
    needs = (TISSUE,)
    gives = (USABLE,)
    required = False
    mask_info = {USABLE: MaskInfo("Tissue that no fault spoils", "#78c850", drawn="hidden")}

    def measure(self, scan: "Scan") -> Findings:
        usable = scan.usable
        measurements = {"tissue_share": usable.share_of(scan.masks[TISSUE])}
        if usable.mpp:
            measurements["area_mm2"] = usable.area_mm2
        return Findings(measurements, masks={USABLE: usable})
