"""The API's files and pictures."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from PIL import Image

from stainqc.geometry import Box
from stainqc.pipeline.report import CORRECTED_FILE, OVERVIEW_FILE, Report
from stainqc.slide.reading.limits import MAX_SIDE
from stainqc.store.arrivals import is_as_judged
from stainqc.store.models import Slide
from stainqc.store.queries import report_for
from stainqc.store.results import path_of

from .places import CROP_SIDE
from .site import Site, TheSite, TheSlide
from .views import files_of

router = APIRouter(
    prefix="/api/slides/{slide_id}", tags=["Pictures and files"], default_response_class=Response
)

_PREVIEW_SIDE = 320
_Level = Annotated[int, InPath(ge=0, le=math.ceil(math.log2(MAX_SIDE)))]
_Index = Annotated[int, InPath(ge=0, le=MAX_SIDE)]
# The page puts the result's time in these addresses, so a kept copy is never out of date.
_KEEP = {"Cache-Control": "private, max-age=600"}


@router.get("/files/{name:path}")
def get_file(site: TheSite, slide: TheSlide, name: str) -> FileResponse:
    """One of the slide's `files`: its report, masks, annotations or corrected copy."""
    path = _file(site, slide, name)
    # A plugin's HTML or SVG would run as this site if it were shown rather than saved.
    shown = "inline" if path.suffix in (".jpg", ".png") else "attachment"
    saved_as = f"{Path(slide.name).stem}-{path.name}"
    return FileResponse(path, filename=saved_as, content_disposition_type=shown)


@router.get("/preview.jpg")
def get_preview(site: TheSite, slide: TheSlide) -> Response:
    """The overview, small."""
    with Image.open(_file(site, slide, OVERVIEW_FILE)) as image:
        image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
        return _picture(image, "jpeg", quality=85)


@router.get("/overlays/{mask}.png")
def get_overlay(site: TheSite, slide: TheSlide, mask: str) -> Response:
    """A mask in its colour, on a clear ground."""
    with Image.open(_file(site, slide, f"masks/{mask}.png")) as image:
        two_colours = image.point(lambda level: level > 127).convert("P")
        colour = site.legend.for_report(_report(site, slide)).mask(mask).rgb
        two_colours.putpalette([0, 0, 0, *colour])
        return _picture(two_colours, "png", transparency=0)


@router.get("/tiles/{pixels}/{level}/{column}/{row}.jpg")
def get_tile(
    site: TheSite,
    slide: TheSlide,
    pixels: Literal["original", "corrected"],
    level: _Level,
    column: _Index,
    row: _Index,
) -> Response:
    """A 512-pixel tile. Level 0 is full resolution, and each further level is half as fine."""
    with _source(site, slide, pixels) as path:
        return Response(site.tiles.read(path, level, column, row), 200, _KEEP, "image/jpeg")


@router.get("/crops/{x}/{y}.jpg")
def get_crop(site: TheSite, slide: TheSlide, x: _Index, y: _Index) -> Response:
    """256 pixels of the original at full resolution, around a point such as `places` gives."""
    box = Box(max(x - CROP_SIDE // 2, 0), max(y - CROP_SIDE // 2, 0), CROP_SIDE, CROP_SIDE)
    with _source(site, slide, "original") as path:
        return Response(site.tiles.read_box(path, box), 200, _KEEP, "image/jpeg")


@contextmanager
def _source(site: Site, slide: Slide, pixels: str) -> Iterator[Path]:
    if slide.verdict is None:
        raise HTTPException(404, "Only a slide with a verdict can be shown.")
    gone = HTTPException(404, f"The {pixels} slide is gone or has been replaced.")
    if pixels == "original" and not is_as_judged(slide):
        raise gone
    corrected = site.results.of(slide.folder) / CORRECTED_FILE
    try:
        yield corrected if pixels == "corrected" else path_of(slide)
    except OSError:
        raise gone from None


def _report(site: Site, slide: Slide) -> Report:
    with site.database.reading() as session:
        return report_for(session, slide)


def _file(site: Site, slide: Slide, name: str) -> Path:
    files = files_of(site, slide, _report(site, slide))
    if name not in files:
        raise HTTPException(404, "The slide has no such file.")
    return files[name]


def _picture(image: Image.Image, kind: str, **options: int) -> Response:
    encoded = io.BytesIO()
    image.save(encoded, kind, **options)
    return Response(encoded.getvalue(), 200, _KEEP, f"image/{kind}")
