"""Which of a TIFF file's images is the scan."""

from contextlib import closing
from pathlib import Path

from tifffile import TiffFile

from stainqc.errors import UnsupportedSlide
from stainqc.slide.labels.recognition import MAX_LABEL_PIXELS, PREVIEW_SIDE, is_blank, is_label
from stainqc.slide.reading.limits import MAX_MPP, MIN_MPP
from stainqc.slide.reading.preview import preview
from stainqc.slide.reading.source import is_reduction
from stainqc.slide.reading.unsupported import NO_SCAN

from .facts import facts_of, scale_of
from .images import TiffImage
from .source import TiffTiles

# A label camera is dozens of times coarser than a scanner, and two objectives are far closer.
_CAMERA_COARSENESS = 12
# Past this many, the rest count as scans unseen, which holds the slide.
_MAX_LOOKED_AT = 8


def choose_scan(path: Path, tiff: TiffFile, images: list[TiffImage]) -> tuple[TiffImage, int]:
    """The largest scan, and how many there are. An image in doubt counts as a scan."""
    unnamed = [image for image in images if not image.is_named_companion]
    if not unnamed:
        raise UnsupportedSlide(NO_SCAN)
    mpps = {image: _mpp(tiff, image) for image in unnamed}
    finest = min(filter(None, mpps.values()), default=MAX_MPP)
    scans = [image for image in unnamed if (mpps[image] or 0) < _CAMERA_COARSENESS * finest]
    if any(image.page.is_tiled for image in scans):
        # Scanners store their side pictures in strips, and give them no scale of their own.
        scans = [one for one in scans if one.page.is_tiled or (mpps[one] and not tiff.is_svs)]
    scans = scans[:1] + [image for image in scans[1:] if not _is_copy(image, scans)]
    if len(scans) > 1:
        labels = [
            image for image in scans[-_MAX_LOOKED_AT:] if _looks_like_a_label(path, tiff, image)
        ]
        scans = [image for image in scans if image not in labels] or scans
    return scans[0], sum(image.repeats for image in scans)


def _mpp(tiff: TiffFile, image: TiffImage) -> float | None:
    scale = scale_of(tiff, image)
    return scale[0] if scale and MIN_MPP <= scale[0] <= MAX_MPP else None


def _is_copy(image: TiffImage, others: list[TiffImage]) -> bool:
    """A smaller picture of another image: a thumbnail, or a level that is not marked as one."""
    if image.page.is_reduced and image.pixels < others[0].pixels:
        return True
    # Resolution tags are often repeated on every page, but OME-XML gives each image its own.
    scale = image.ome.mpp_xy if image.ome else None
    return any(
        is_reduction(image.size, other.size)
        and 1.5 * image.size[0] < other.size[0]
        and not (scale and other.ome and other.ome.mpp_xy == scale)
        for other in others
    )


def _looks_like_a_label(path: Path, tiff: TiffFile, image: TiffImage) -> bool:
    """When the file does not say, only the picture can. It is looked at here and goes nowhere."""
    if image.pixels > MAX_LABEL_PIXELS:
        return False
    try:
        tiles = TiffTiles(path, facts_of(tiff, image), image, 0)
    except UnsupportedSlide:
        return False
    with closing(tiles):
        picture = preview(tiles, PREVIEW_SIDE)
    return not tiles.unreadable and (is_blank(picture) or is_label(picture, tiles.facts.mpp_xy))
