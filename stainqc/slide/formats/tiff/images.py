"""Sorts a TIFF file's pages into images, each with its levels, focal planes and channels."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from stainqc.errors import DamagedSlide
from stainqc.slide.reading.source import is_reduction
from stainqc.slide.reading.unsupported import unsupported

from .ome import OmeImage, ome_images

Plane: TypeAlias = tuple[TiffPage, ...]
"""One page that holds all the colours, or a page for each channel."""

# Of other kinds tifffile guesses the layout from the order of the pages, and can be wrong.
_DESCRIBED_KINDS = ("ome", "imagej", "qpi", "shaped")
_MACRO_BIT = 8  # of the subfile type, as Aperio writes it
_KIND = r"(slide ?)?(label|macro|overview|thumbnail|preview|barcode|map)([ _]mask)?([ _]?image)?"
# Bio-Formats puts the file's name first. That name alone may end in such a word, so it must not do.
_COMPANION_NAME = re.compile(rf"(.*\.\w+( - | #\d+ | \[))?{_KIND}\]?", re.I)
# A line of its own in an Aperio description, and an element in a QPTIFF one.
_COMPANION_TEXT = re.compile(rf'(^|<ImageType>|"name": "){_KIND}(?![a-z_.])', re.I | re.M)


@dataclass(eq=False)
class TiffImage:
    levels: list[list[Plane]]
    """Finest first, and in each its focal planes."""
    name: str = ""
    repeats: int = 1
    """Time points, and any other axis of which only the first place is in `levels`."""
    ome: OmeImage | None = None

    @property
    def page(self) -> TiffPage:
        return self.levels[0][0][0]

    @property
    def size(self) -> tuple[int, int]:
        return size_of(self.page)

    @property
    def pixels(self) -> int:
        return math.prod(self.size)

    @property
    def is_named_companion(self) -> bool:
        """The file calls it a label, a macro image or a thumbnail."""
        return bool(_COMPANION_NAME.fullmatch(self.name)) or _is_marked_companion(self.page)


def size_of(page: TiffPage) -> tuple[int, int]:
    return page.imagewidth, page.imagelength


def is_grey(page: TiffPage) -> bool:
    return page.samplesperpixel == 1 and page.photometric == PHOTOMETRIC.MINISBLACK


def images_of(tiff: TiffFile, pages: list[TiffPage]) -> list[TiffImage]:
    """Largest first."""
    by_offset = {page.offset: page for page in pages}
    described = any(getattr(tiff, f"is_{kind}") for kind in _DESCRIBED_KINDS)
    series = [one for one in tiff.series if one.kind in _DESCRIBED_KINDS] if described else []
    images = [_from_series(one, by_offset) for one in series]
    taken = {page.offset for one in series for level in one.levels for page in level if page}
    images += _from_pages(tiff, [page for page in pages if page.offset not in taken])
    places = {page.offset: place for place, page in enumerate(pages)}
    images.sort(key=lambda image: places[image.page.offset])
    _describe(images, ome_images(tiff) if tiff.is_ome else [])
    return _with_levels(images, every_tiled_page=tiff.is_svs)


def _from_series(series: TiffPageSeries, by_offset: dict[int, TiffPage]) -> TiffImage:
    base, *reduced = (list(_planes(level, by_offset)) for level in series.levels)
    repeats = len(series) // (len(base) * len(base[0]))
    image = TiffImage([base], series.name, repeats)
    image.levels += [level for level in reduced if _is_level_of(TiffImage([level]), image)]
    return image


def _planes(series: TiffPageSeries, by_offset: dict[int, TiffPage]) -> Iterator[Plane]:
    frames = list(series)
    if not all(frame and frame.offset in by_offset for frame in frames):
        raise DamagedSlide("The file is incomplete: it lists planes that it does not hold.")
    pages = [by_offset[frame.offset] for frame in frames if frame]
    if series.size != len(pages) * pages[0].size:
        raise unsupported("A TIFF stack with one directory for all its planes")
    # The leading axes run over the pages, and the others lie within each.
    shape, axes = series.shape, series.axes
    outer = next(count for count in range(len(shape) + 1) if math.prod(shape[:count]) >= len(pages))
    numbers, axes = np.arange(len(pages)).reshape(shape[:outer]), axes[:outer]
    channel = next((axis for axis in axes if axis in "CSQI"), "") if is_grey(pages[0]) else ""
    for z in range(shape[axes.index("Z")] if "Z" in axes else 1):
        place = [slice(None) if axis == channel else z if axis == "Z" else 0 for axis in axes]
        yield tuple(pages[number] for number in np.ravel(numbers[tuple(place)]))


def _from_pages(tiff: TiffFile, pages: list[TiffPage]) -> Iterator[TiffImage]:
    is_stack = tiff.is_svs and re.search(r"\|\s*(TotalDepth|OffsetZ)", tiff.pages.first.description)
    groups: dict[object, list[TiffPage]] = {}
    for page in pages:
        joins = (is_grey(page) or (is_stack and page.is_tiled)) and not _is_marked_companion(page)
        groups.setdefault(page.shape if joins else page.offset, []).append(page)
    for group in groups.values():
        yield TiffImage([[tuple(group)] if is_grey(group[0]) else [(page,) for page in group]])


def _describe(images: list[TiffImage], described: list[OmeImage]) -> None:
    """By size and order: tifffile leaves out the images whose pages are in other files."""
    for image in images:
        if fitting := [one for one in described if one.size == image.size]:
            image.ome = next((one for one in fitting if one.name == image.name), fitting[0])
            image.name = image.ome.name
            described.remove(image.ome)


def _with_levels(images: list[TiffImage], *, every_tiled_page: bool) -> list[TiffImage]:
    """Gives each reduced page to the image of its shape that it follows in the file."""
    places, kept = {image: place for place, image in enumerate(images)}, list[TiffImage]()
    for image in sorted(images, key=lambda image: -image.pixels):
        page = image.page
        reduced = page.is_reduced or page.is_subifd or (every_tiled_page and page.is_tiled)
        hosts = [host for host in kept if _is_level_of(image, host)] if reduced else []
        if not hosts:
            kept.append(image)
            continue
        host = max(hosts, key=lambda host: places[host] if places[host] < places[image] else -1)
        by_size = {size_of(level[0][0]): level for level in image.levels + host.levels}
        host.levels = [by_size[size] for size in sorted(by_size, reverse=True)]
    return kept


def _is_level_of(image: TiffImage, host: TiffImage) -> bool:
    own, wanted = image.levels[0], host.levels[0]
    return (
        is_reduction(image.size, host.size)
        and (len(own), len(own[0])) == (len(wanted), len(wanted[0]))
        and image.page.samplesperpixel == host.page.samplesperpixel
        and image.page.is_tiled == host.page.is_tiled
        and not image.is_named_companion
    )


def _is_marked_companion(page: TiffPage) -> bool:
    text = "" if page.is_ome else page.description.partition("|")[0]
    return (
        page.is_mask
        or bool(page.subfiletype & _MACRO_BIT)
        or bool(_COMPANION_TEXT.search(f"{text}\n{page.tags.valueof('PageName', '')}"))
    )
