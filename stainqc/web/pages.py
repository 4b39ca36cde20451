"""The lists and the figures that people see."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session

from stainqc.colour.stain.kinds import StainKind
from stainqc.pipeline.legend import Legend
from stainqc.reporting.charts import charts_of
from stainqc.store.decisions import latest_notes
from stainqc.store.deliveries import destination_statuses
from stainqc.store.figures import figures
from stainqc.store.naming import source_names
from stainqc.store.selection import scanner_names
from stainqc.store.stain_keys import FOLLOWED, key_of, quantity_of

from . import charts
from .cohort import cohort_of
from .deciding import MOST_AT_ONCE
from .filters import Measured, PageList, Span
from .rendering import render
from .site import Reading, Site, TheSite
from .views import Worklist, decided

router = APIRouter(include_in_schema=False)

_SPANS = {"Today": 1, "7 days": 7, "30 days": 30, "A year": 365}


def page_size(asked: PageList) -> int:
    """The glass to pull is printed, so it is kept to one page."""
    return MOST_AT_ONCE if asked.view == "pull" else 50


@router.get("/")
def worklist_page(
    request: Request, site: TheSite, session: Reading, asked: Annotated[PageList, Query()]
) -> Response:
    asked.check(session)
    size, page = page_size(asked), asked.page
    worklist = Worklist.of(session, asked.listing(), size, (page - 1) * size)
    if page > (pages := max(-(-worklist.total // size), 1)):  # the list has shrunk meanwhile
        page, worklist = pages, Worklist.of(session, asked.listing(), size, (pages - 1) * size)
    if worklist.total:
        site.tiles.warm_up()
    inboxes = site.service.loop.inboxes.values() if site.service else ()
    context = {
        "worklist": worklist,
        "counts": worklist.counts,
        "notes": latest_notes(session, [slide.id for slide in worklist.slides]),
        "page": page,
        "pages": pages,
        "watching": [inbox.root for inbox in inboxes],
    }
    return render(request, "worklist.html", context | _surroundings(site, session, asked))


@router.get("/decisions")
def decisions_page(
    request: Request, site: TheSite, session: Reading, asked: Annotated[PageList, Query()]
) -> Response:
    asked.check(session)
    size, listing = page_size(asked), asked.listing()
    made = listing.decisions(session, size + 1, (asked.page - 1) * size)
    context = {
        "decisions": decided(session, made[:size]),
        "has_older": len(made) > size,
        "counts": listing.counts(session),
    }
    return render(request, "decisions.html", context | _surroundings(site, session, asked))


@router.get("/overview")
def overview_page(
    request: Request, site: TheSite, session: Reading, asked: Annotated[Span, Query()]
) -> Response:
    found = figures(session, asked.selection(session), site.settings.inbox)
    context = {
        "figures": found,
        "charts": charts_of(found),
        "shortcuts": {label: date.today() - timedelta(days - 1) for label, days in _SPANS.items()},
        "destinations": destination_statuses(session, site.settings.deliver or None),
    }
    return render(request, "overview.html", context | _surroundings(site, session, asked))


@router.get("/cohort")
def cohort_page(
    request: Request, site: TheSite, session: Reading, asked: Annotated[Measured, Query()]
) -> Response:
    asked.check(session)
    cohort = cohort_of(site, session, asked)
    followed = {
        quantity_of(key): site.legend.measurement(key).label
        for key in FOLLOWED[StainKind(asked.stain)]
    }
    drifts = [(abs(far), key) for own in cohort.stain for key, far in own.drift.items()]
    furthest = quantity_of(max(drifts)[1]) if drifts else list(followed)[-1]
    drifting = asked.drift if asked.drift in followed else furthest
    context = {
        "cohort": cohort,
        "stains": list(FOLLOWED),
        "followed": followed,
        "distribution": cohort.distribution and charts.distribution(cohort, cohort.distribution),
        "drift": charts.drift(cohort, site.legend, key_of(drifting), asked.stain),
        "constellation": charts.constellation(cohort, site.legend, asked.stain),
        "measurements": _grouped(cohort.measurements, site.legend),
    }
    return render(request, "cohort.html", context | _surroundings(site, session, asked))


def _grouped(keys: list[str], legend: Legend) -> dict[str, dict[str, str]]:
    """Labels for a menu: by stage, with each stage's details after all the usual ones."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for key in sorted(keys, key=lambda key: legend.measurement(key).prominence == "detail"):
        info, stage = legend.measurement(key), key.partition(".")[0].capitalize()
        groups[f"{stage}, in detail" if info.prominence == "detail" else stage][key] = info.label
    return groups


def _surroundings(site: Site, session: Session, asked: object) -> dict[str, object]:
    service = site.service
    return {
        "asked": asked,
        "sources": list(source_names(session).values()),
        "scanners": scanner_names(session),
        "alerts": [*service.faults(), *service.warnings()] if service else [],
    }
