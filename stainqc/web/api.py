"""The JSON API."""

from typing import Annotated, Literal

import structlog
from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from stainqc.colour.kinds import StainKind
from stainqc.store.decisions import decide, link_rescan
from stainqc.store.queries import find_slide
from stainqc.store.status import Status, status_of

from .cohort import Cohort, cohort_of
from .site import Chosen, Reading, TheSite, TheSlide, required_slide
from .views import Detail, Worklist, detail_of

log = structlog.get_logger()
router = APIRouter(prefix="/api")

_NO_NUL = r"^[^\x00]*$"
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300, pattern=_NO_NUL)
]
Stain = Literal["H&E", "IHC", "special", "cytology"]
Measurement = Annotated[str | None, Query(max_length=200, pattern=_NO_NUL)]


class Signed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    person: Name = Field(description="Who is deciding.")
    note: str = Field(default="", max_length=4000, pattern=_NO_NUL)


class NewDecision(Signed):
    kind: Literal["accept", "rescan", "retry"]
    result_id: int | None = Field(default=None, description="Refuses if the result is newer.")


class NewLink(Signed):
    rescan: Name = Field(description="The name or ID of the slide that is the rescan.")


@router.get("/slides")
def list_slides(
    session: Reading,
    chosen: Chosen,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Worklist:
    """Slides, worst first. `verdict` also takes a state; `since` and `until` are arrival days."""
    return Worklist.of(session, chosen, limit, offset)


@router.get("/slides/{slide_id}")
def get_slide(site: TheSite, session: Reading, slide: TheSlide) -> Detail:
    """A slide's report, history and files."""
    return detail_of(site, session, slide)


@router.post("/slides/{slide_id}/decisions")
def add_decision(site: TheSite, slide_id: int, made: NewDecision) -> Detail:
    """Accept the slide, ask for a rescan, or have it done again. The verdict is kept beside it."""
    with site.database.writing.begin() as session:
        slide = required_slide(session, slide_id)
        decide(session, slide, made.kind, made.person, made.note, made.result_id)
        detail = detail_of(site, session, slide)
    about = {"slide": detail.name, "slide_id": slide_id, "source": detail.source}
    log.info("decided", **about, decision=made.kind, by=made.person, verdict=detail.verdict)
    return detail


@router.post("/slides/{slide_id}/rescan")
def link_to_rescan(site: TheSite, slide_id: int, link: NewLink) -> Detail:
    """Record that a slide with another name is this one's rescan."""
    with site.database.writing.begin() as session:
        slide = required_slide(session, slide_id)
        link_rescan(session, slide, find_slide(session, link.rescan), link.person, link.note)
        return detail_of(site, session, slide)


@router.get("/cohort")
def get_cohort(
    site: TheSite,
    session: Reading,
    chosen: Chosen,
    measurement: Measurement = None,
    stain: Stain = "H&E",
) -> Cohort:
    """A measurement's distribution and outliers, and each source's stain and its drift."""
    return cohort_of(session, site.settings, chosen, measurement, StainKind(stain))


@router.get("/status")
def get_status(site: TheSite, session: Reading) -> Status:
    """Counts, backlog, throughput and free disk."""
    return status_of(session, site.results, site.settings)
