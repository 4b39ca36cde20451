"""The facts of a DICOM slide, from its finest level's header."""

from stainqc.errors import UnsupportedSlide
from stainqc.slide.reading.acquisition import DICOM_KEYWORDS, scan_time_of, scanner_of
from stainqc.slide.reading.source import Facts
from stainqc.slide.reading.unsupported import FLUORESCENCE

from .instance import Instance


def facts_of(base: Instance, scans: int) -> Facts:
    paths = base.header.get("OpticalPathSequence") or [{}]
    lights = [code for path in paths for code in path.get("IlluminationTypeCodeSequence", ())]
    if any("fluorescence" in str(code.get("CodeMeaning")).lower() for code in lights):
        raise UnsupportedSlide(FLUORESCENCE)
    properties = {f"dicom.{key}": str(base.header.get(key) or "") for key in DICOM_KEYWORDS}
    return Facts.of(
        "dicom",
        [base.size],
        mpp_xy=base.mpp_xy,
        magnification=float(paths[0].get("ObjectiveLensPower") or 0) or None,
        icc_profile=paths[0].get("ICCProfile"),
        tile_size=min(max(base.tile[0], 64), 1024),
        scans=scans,
        scanner=scanner_of(properties),
        scanned_at=scan_time_of(properties),
    )
