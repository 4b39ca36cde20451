"""Opens the scan in a TIFF file by the quickest way that gives its true pixels."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from PIL import ExifTags, Image, ImageOps
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

from stainqc.errors import DamagedSlide, UnsupportedSlide
from stainqc.slide.formats.extensions import TIFF
from stainqc.slide.formats.image.source import PlainImage, load_image
from stainqc.slide.formats.vendor.source import VendorSlide, vendor_of
from stainqc.slide.jpeg_2000 import is_subsampled
from stainqc.slide.reading.direct import DirectTiles
from stainqc.slide.reading.limits import MAX_PLAIN_PIXELS, check_size
from stainqc.slide.reading.preview import preview
from stainqc.slide.reading.reader import Reader
from stainqc.slide.reading.source import Facts, Level, Source
from stainqc.slide.reading.unsupported import FLUORESCENCE, unsupported

from .choice import choose_scan
from .facts import facts_of
from .images import TiffImage, images_of
from .source import TiffTiles, fullest_tile, grid_of
from .structure import check_extents, check_written, is_tiff, opened_tiff, pages_of

# Pillow reads these with less memory, and knows more of their odd colour layouts.
_PILLOW_CODECS = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.OJPEG,
)
# In brightfield, glass and pale tissue are bright in all three channels. Fluorescence is black.
_LIT_LEVEL, _MIN_LIT_SHARE = 80, 0.1


class TiffReader(Reader):
    name = "tifffile"
    extensions = TIFF

    def recognises(self, path: Path) -> bool:
        return is_tiff(path) and vendor_of(path) in (None, "aperio", "generic-tiff")

    def check(self, path: Path) -> None:
        with opened_tiff(path) as tiff:
            pages = pages_of(tiff)
            check_extents(tiff, pages)
            scan, _ = choose_scan(path, tiff, images_of(tiff, pages))
            planes = (plane for level in scan.levels for plane in level)
            check_written(tiff, (page for plane in planes for page in plane))

    def open(self, path: Path, plane: int) -> Source:
        with opened_tiff(path) as tiff:
            scan, scans = choose_scan(path, tiff, images_of(tiff, pages_of(tiff)))
            if not scan.page.is_tiled:
                check_size(*scan.size, MAX_PLAIN_PIXELS)
            facts = facts_of(tiff, scan, scans)
            _refuse_fluorescence(path, tiff, scan, facts)
            return (_tiled if scan.page.is_tiled else _untiled)(path, scan, facts, plane)


def _tiled(path: Path, scan: TiffImage, facts: Facts, plane: int) -> Source:
    page = scan.page
    # OpenSlide converts Aperio's YCbCr JPEG 2000 in all its forms, and tells what is transparent.
    aperio_ycbcr = facts.format == "aperio" and page.compression == COMPRESSION.APERIO_JP2000_YCBC
    unconverted = aperio_ycbcr and not all(
        is_subsampled(fullest_tile(level[plane][0])) for level in scan.levels
    )
    transparent = page.shape[2:] == (4,) and page.photometric == PHOTOMETRIC.RGB
    if (unconverted or transparent) and (vendor := _through_openslide(path, scan, facts)):
        return vendor
    grids = [grid for level in scan.levels if (grid := grid_of(path, level[plane]))]
    if len(grids) == len(scan.levels):
        direct = DirectTiles(facts, grids)
        if direct.is_decodable():
            return direct
        direct.close()
        if (aperio_ycbcr or page.compression == COMPRESSION.JPEG) and (
            vendor := _through_openslide(path, scan, facts)
        ):
            return vendor
    return TiffTiles(path, facts, scan, plane)


def _through_openslide(path: Path, scan: TiffImage, facts: Facts) -> Source | None:
    """It reads only the first image of a file, and that at its first plane."""
    if scan.page.treeindex == (0,) and facts.planes == 1 and not scan.ome:
        with suppress(UnsupportedSlide):
            return VendorSlide(path, facts)
    return None


def _untiled(path: Path, scan: TiffImage, facts: Facts, plane: int) -> Source:
    page, *other_channels = scan.levels[0][plane]
    image = None
    simple = not other_channels and not page.is_subifd and page.bitspersample <= 8
    if simple and page.compression in _PILLOW_CODECS and not _has_channels(scan):
        with suppress(UnsupportedSlide, DamagedSlide):  # tifffile has the last word
            image = load_image(path, page.index)
    if image is None:
        with closing(TiffTiles(path, facts, scan, plane)) as strips:
            image = Image.fromarray(strips.read(facts.levels[0], facts.bounds))
        if strips.unreadable:
            raise DamagedSlide("The image is corrupt: some of its strips cannot be decoded.")
        image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
        ImageOps.exif_transpose(image, in_place=True)
    level = Level(0, *image.size)
    mpp_xy = facts.mpp_xy[::-1] if facts.mpp_xy and image.size != scan.size else facts.mpp_xy
    return PlainImage(image, replace(facts, levels=(level,), bounds=level.box, mpp_xy=mpp_xy))


def _channels(scan: TiffImage) -> int:
    return len(scan.levels[0][0]) * scan.page.samplesperpixel


def _has_channels(scan: TiffImage) -> bool:
    """Grey samples that may be red, green and blue, or may be dyes. One with alpha is neither."""
    grey = scan.page.photometric == PHOTOMETRIC.MINISBLACK
    return grey and (len(scan.levels[0][0]) > 1 or scan.page.samplesperpixel > 2)


def _refuse_fluorescence(path: Path, tiff: TiffFile, scan: TiffImage, facts: Facts) -> None:
    """A plain grey picture is let through."""
    if scan.page.photometric != PHOTOMETRIC.MINISBLACK:
        return
    if scan.ome and scan.ome.fluorescent:
        raise UnsupportedSlide(FLUORESCENCE)
    if scan.ome and scan.ome.channels > _channels(scan):
        raise unsupported(
            "OME-TIFF with its channels in several files",
            "Join them into one file with Bio-Formats' bfconvert",
        )
    if _has_channels(scan) and _channels(scan) == 3:
        with closing(TiffTiles(path, facts, scan, 0)) as tiles:
            lit = preview(tiles, 128).min(axis=2) > _LIT_LEVEL
        if lit.mean() < _MIN_LIT_SHARE:
            raise UnsupportedSlide(FLUORESCENCE)
    elif _has_channels(scan) or scan.page.bitspersample > 8 or tiff.is_qpi:
        raise UnsupportedSlide(FLUORESCENCE)
