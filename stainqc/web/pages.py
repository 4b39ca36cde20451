"""The pages that people see."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.templating import Jinja2Templates
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from stainqc.colour.kinds import StainKind
from stainqc.pipeline.palette import colour_of
from stainqc.pipeline.report import State, printable
from stainqc.pipeline.stage import Verdict
from stainqc.store.arrivals import is_as_judged
from stainqc.store.cohort import FOLLOWED, RECENT_SLIDES
from stainqc.store.models import Slide
from stainqc.store.queries import Filter, source_names
from stainqc.store.worklist import listed

from . import charts
from .api import Measurement, Stain
from .cohort import cohort_of
from .site import Chosen, Reading, TheSite, TheSlide
from .tiles import TILE_SIDE
from .views import Worklist, detail_of

router = APIRouter(include_in_schema=False)

_PAGE_SIZE = 50
_environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals |= {
    "standings": [*Verdict, *(state for state in State if state != State.DONE)],
    "charts": charts,
    "zip": zip,
}
_environment.filters |= {
    "printable": lambda path: printable(str(path)),
    "colour": lambda mask: "#{:02x}{:02x}{:02x}".format(*colour_of(mask)),
    "moment": lambda time: f"{time.astimezone():%Y-%m-%d %H:%M}",
    "number": lambda value: f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}",
}
templates = Jinja2Templates(env=_environment)


@router.get("/")
def worklist_page(
    request: Request,
    site: TheSite,
    session: Reading,
    chosen: Chosen,
    page: Annotated[int, Query(ge=1, le=10**7)] = 1,
) -> Response:
    worklist = Worklist.of(session, chosen, _PAGE_SIZE, (page - 1) * _PAGE_SIZE)
    if worklist.total:
        site.tiles.warm_up()
    service = site.service
    context = {
        "worklist": worklist,
        "page": page,
        "pages": max(-(-worklist.total // _PAGE_SIZE), 1),
        "chosen": chosen,
        "sources": source_names(session).values(),
        "watching": [inbox.root for inbox in service.loop.inboxes.values()] if service else [],
        "alerts": [*service.faults(), *service.warnings()] if service else [],
    }
    return templates.TemplateResponse(request, "worklist.html", context)


@router.get("/slides/{slide_id}")
def slide_page(request: Request, site: TheSite, session: Reading, slide: TheSlide) -> Response:
    site.tiles.warm_up()
    context = {
        "slide": detail_of(site, session, slide),
        "has_original": is_as_judged(slide),
        "has_daemon": site.service is not None,
        "following": session.scalar(listed("open", Filter()).filter(Slide.id != slide.id).limit(1)),
        "tile_side": TILE_SIDE,
    }
    return templates.TemplateResponse(request, "slide.html", context)


@router.get("/cohort")
def cohort_page(
    request: Request,
    site: TheSite,
    session: Reading,
    chosen: Chosen,
    measurement: Measurement = None,
    drift: Literal["haematoxylin", "eosin", "hue", "saturation", "strength"] = "haematoxylin",
    stain: Stain = "H&E",
) -> Response:
    kind = StainKind(stain)
    quantities = [name.removeprefix("stain.") for name in FOLLOWED[kind]]
    context = {
        "cohort": cohort_of(session, site.settings, chosen, measurement, kind),
        "chosen": chosen,
        "sources": list(source_names(session).values()),
        "stains": list(FOLLOWED),
        "stain": stain,
        "quantities": quantities,
        "quantity": drift if drift in quantities else quantities[-1],
        "window": RECENT_SLIDES,
    }
    return templates.TemplateResponse(request, "cohort.html", context)


@router.get("/api")
@router.get("/api/docs")
def api_page(request: Request) -> Response:
    """Drawn here from the schema, because Swagger's page loads its scripts from outside."""
    return templates.TemplateResponse(request, "api.html", {"schema": request.app.openapi()})
