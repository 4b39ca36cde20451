"""The API's reads."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from stainqc.pipeline.declarations import MeasurementInfo
from stainqc.reporting.page import report_html
from stainqc.reporting.table import report_csv
from stainqc.store.cohort import measurement_names
from stainqc.store.figures import Figures, figures
from stainqc.store.queries import report_for
from stainqc.store.status import Status, status_of

from .cohort import Cohort, cohort_of
from .filters import ApiList, Measured, Span
from .places import Places, places_of
from .site import Reading, TheSite, TheSlide, required_slide
from .views import Decided, Detail, Worklist, decided, detail_of

router = APIRouter(prefix="/api")
_SLIDES, _FIGURES = "Slides", "Figures"


@router.get("/slides", tags=[_SLIDES])
def list_slides(session: Reading, asked: Annotated[ApiList, Query()]) -> Worklist:
    """Slides, worst first, with the count of each view."""
    asked.check(session)
    return Worklist.of(session, asked.listing(), asked.limit, asked.offset)


@router.get("/slides/{slide_id}", tags=[_SLIDES])
def get_slide(site: TheSite, session: Reading, slide_id: int) -> Detail:
    """A slide's report, history and files."""
    return detail_of(site, session, required_slide(session, slide_id))


@router.get("/slides/{slide_id}/places", tags=[_SLIDES])
def get_places(site: TheSite, session: Reading, slide: TheSlide) -> list[Places]:
    """For each reason, the points at which `crops` shows it best."""
    if slide.verdict is None:
        return []
    return places_of(site.results.of(slide.folder), report_for(session, slide))


@router.get("/decisions", tags=[_SLIDES])
def list_decisions(session: Reading, asked: Annotated[ApiList, Query()]) -> list[Decided]:
    """What people did to the slides that match, the latest first, between `since` and `until`."""
    asked.check(session)
    return decided(session, asked.listing().decisions(session, asked.limit, asked.offset))


@router.get("/overview", tags=[_FIGURES])
def get_overview(site: TheSite, session: Reading, asked: Annotated[Span, Query()]) -> Figures:
    """The figures of `stainqc report`, by scanner and period."""
    return figures(session, asked.selection(session), site.settings.inbox)


@router.get("/overview.csv", tags=[_FIGURES], response_class=Response)
def get_table(site: TheSite, session: Reading, asked: Annotated[Span, Query()]) -> Response:
    """The same figures for a spreadsheet, with a row for each scanner and period."""
    found = get_overview(site, session, asked)
    return _download(report_csv(found, periods=True), found, "csv")


@router.get("/overview.html", tags=[_FIGURES], response_class=Response)
def get_report(site: TheSite, session: Reading, asked: Annotated[Span, Query()]) -> Response:
    """The same figures with their charts, as one file to keep or send."""
    found = get_overview(site, session, asked)
    return _download(report_html(found, asked.selection(session)), found, "html")


@router.get("/cohort", tags=[_FIGURES])
def get_cohort(site: TheSite, session: Reading, asked: Annotated[Measured, Query()]) -> Cohort:
    """A measurement's distribution and outliers, and each source's stain and its drift."""
    asked.check(session)
    return cohort_of(site, session, asked)


@router.get("/measurements", tags=[_FIGURES])
def list_measurements(site: TheSite, session: Reading) -> dict[str, MeasurementInfo]:
    """The name, unit and description of each measurement that recent slides have."""
    return {key: site.legend.measurement(key) for key in measurement_names(session)}


@router.get("/status", tags=["Operations"])
def get_status(site: TheSite, session: Reading) -> Status:
    """Counts, backlog, throughput and free disk."""
    return status_of(session, site.results, site.settings)


def _download(text: str, found: Figures, kind: str) -> Response:
    name = f"stainqc-{found.since}-to-{found.until}.{kind}"
    saved = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text, headers=saved, media_type=f"text/{kind}")
