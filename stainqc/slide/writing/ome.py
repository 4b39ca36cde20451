"""A pyramid in OME-TIFF, whose reduced levels are the first one's sub-directories."""

import uuid
from collections.abc import Sequence
from pathlib import Path

import tifffile

from stainqc.slide.slide import Slide

from .jpeg_levels import JpegLevel
from .tiff import Page, omit_unsubsampled_tags, page_options


def write_ome_tiff(
    path: Path, slide: Slide, levels: Sequence[JpegLevel], derivation: str | None = None
) -> None:
    """`derivation` says how a corrected slide was made."""
    # tifffile's own UUID would hold this machine's address and the time.
    metadata: dict[str, object] = {"axes": "YXS", "Creator": "stainqc", "UUID": str(uuid.uuid4())}
    if slide.mpp_xy:
        metadata["PhysicalSizeX"], metadata["PhysicalSizeY"] = slide.mpp_xy
    if derivation:
        metadata["Description"] = derivation
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as tiff:
        for each in levels:
            is_first = each is levels[0]
            page = Page(each.level, each.style)
            tiff.write(
                each.streams(),
                **page_options(page, levels[0].level, each.tile_size, slide.mpp_xy),
                subifds=len(levels) - 1 if is_first else None,
                metadata=metadata if is_first else None,
                iccprofile=slide.source.facts.icc_profile,
            )
    omit_unsubsampled_tags(path)
