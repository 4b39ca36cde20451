"""Writes a slide in another format. It runs in a worker, since decoders can crash or hang."""

from dataclasses import dataclass
from pathlib import Path

CONVERT = f"{__name__}:convert"
_DERIVED = "Derived by stainqc for research and analysis. It is not the original scan."


@dataclass(frozen=True)
class Conversion:
    source: Path
    target: Path
    format: str
    mpp: float | None
    corrections: list[str] | None
    """None for an original."""
    key: str
    study_key: str
    container: str
    case: str | None
    plugins: Path | None
    threads: int


def convert(order: Conversion) -> None:
    # The daemon imports this module too, and has no use for the decoders.
    from stainqc.pipeline.opening import load_readers
    from stainqc.slide.slide import reopen_slide
    from stainqc.slide.writing.jpeg_levels import jpeg_levels

    load_readers(order.plugins)
    derivation = None
    if order.corrections is not None:
        derivation = f"{_DERIVED} Corrections: {'; '.join(order.corrections)}."
    with (
        reopen_slide(order.source, order.mpp) as slide,
        jpeg_levels(slide, order.target.with_name("scratch"), order.threads) as levels,
    ):
        if order.format == "dicom":
            from stainqc.slide.writing.dicom import write_dicom
            from stainqc.slide.writing.dicom_header import Series

            series = Series(order.key, order.study_key, order.container, order.case, derivation)
            write_dicom(order.target, slide, levels, series)
        else:
            from stainqc.slide.writing.ome import write_ome_tiff

            write_ome_tiff(order.target, slide, levels, derivation)
