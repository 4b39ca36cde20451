"""One slide's page."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from stainqc.pipeline.declarations import MeasurementInfo
from stainqc.pipeline.legend import Legend
from stainqc.pipeline.report import CORRECTED_FILE, EARLIER_FILE, THUMBNAIL_FILE, Report
from stainqc.store.arrivals import is_as_judged
from stainqc.store.identities import slides_of_case
from stainqc.store.models import Slide
from stainqc.store.queries import report_for, slide_by_id
from stainqc.store.worklist import newest

from .filters import PageList, Slides
from .pages import page_size
from .places import places_of
from .rendering import render
from .site import Reading, TheSite, required_slide
from .tiles import TILE_SIDE
from .views import detail_of, summaries

router = APIRouter(include_in_schema=False)

_CANDIDATES = 8


@router.get("/slides/{slide_id}")
def slide_page(
    request: Request,
    site: TheSite,
    session: Reading,
    slide_id: int,
    asked: Annotated[PageList, Query()],
) -> Response:
    """`asked` is the list from which it was opened, and through which deciding moves on."""
    site.tiles.warm_up()
    slide = required_slide(session, slide_id)
    detail = detail_of(site, session, slide)
    report, urgency = detail.report, slide.urgency if asked.at is None else asked.at
    others = [slide.rescanned_as, *detail.rescan_of]
    linked = session.scalars(select(Slide).where(Slide.id.in_(others))).all()
    scans = {
        other.id: _scan(other, report_for(session, other)) for other in linked if other.verdict
    }
    legend = site.legend.for_report(report)
    is_shown = THUMBNAIL_FILE in detail.files
    has_corrected = CORRECTED_FILE in detail.files and slide.corrected == "written"
    context = {
        "slide": detail,
        "scan": _scan(slide, report) | {"corrected": has_corrected} if is_shown else None,
        "places": places_of(site.results.of(slide.folder), report) if is_shown else [],
        "linked": summaries(session, linked),
        "scans": scans,
        "earlier_file": EARLIER_FILE in detail.files and EARLIER_FILE,
        "case": summaries(session, slides_of_case(session, slide.case) if slide.case else []),
        "legend": legend,
        "measurements": list(_measurements(report, legend)),
        "asked": asked,
        "at": urgency,
        "neighbours": asked.listing().neighbours(session, slide, urgency),
        "has_daemon": site.service is not None,
    }
    return render(request, "slide.html", context)


@router.get("/slides/{slide_id}/back")
def back(session: Reading, slide_id: int, asked: Annotated[PageList, Query()]) -> Response:
    """To the place in the list where the slide stands, or stood."""
    slide, listing = slide_by_id(session, slide_id), asked.listing()
    before = listing.count_before(session, slide, asked.at or 0) if slide else 0
    page, row = divmod(before, page_size(asked))
    return RedirectResponse(f"../../{asked.query(at=None, page=page + 1)}#row-{row}", 303)


@router.get("/slides/{slide_id}/candidates")
def candidates(
    request: Request, session: Reading, slide_id: int, asked: Annotated[Slides, Query()]
) -> Response:
    """The slides from which a person picks the rescan."""
    slides = [one for one in newest(session, asked.filter(), _CANDIDATES) if one.id != slide_id]
    # The slide's page shows these, so their addresses start from there.
    context = {"slides": summaries(session, slides), "root": "../"}
    return render(request, "candidates.html", context)


def _scan(slide: Slide, report: Report) -> dict[str, Any]:
    """What the viewer needs to know."""
    return {
        "id": slide.id,
        "name": slide.name,
        "width": report.slide.width,
        "height": report.slide.height,
        "mpp": report.slide.mpp,
        "tileSize": TILE_SIDE,
        "original": is_as_judged(slide),
        "made": report.finished_at and report.finished_at.timestamp(),
    }


def _measurements(report: Report, legend: Legend) -> Iterator[tuple[str, MeasurementInfo, float]]:
    return ((key, legend.measurement(key), value) for key, value in report.measurements.items())
