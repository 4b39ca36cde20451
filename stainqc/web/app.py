"""Puts the page, the API, the metrics and the health check on one application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException
from xstatic.pkg import leaflet

from stainqc.errors import StainQCError
from stainqc.settings import Settings
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder

from . import api, pages, pictures
from .guard import Guard
from .site import Site, TheSite
from .tiles import TileReader

if TYPE_CHECKING:
    from stainqc.daemon.service import Service

_operations = APIRouter()


def create_app(
    out: Path, database: Database, settings: Settings, service: "Service | None" = None
) -> FastAPI:
    site = Site(ResultsFolder(out), database, settings, service, TileReader(settings))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        site.tiles.close()

    app = FastAPI(
        title="stainqc",
        version=version("stainqc"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.state.site = site
    for router in (pages.router, api.router, pictures.router, _operations):
        app.include_router(router)
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, StainQCError, DBAPIError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, settings)
    return app


@_operations.get("/healthz")
def health(site: TheSite) -> JSONResponse:
    """200 while slides can flow, else 503 with the faults. It needs no password."""
    faults = [
        *filter(None, [site.database.fault()]),
        *(site.service.faults() if site.service else ()),
    ]
    warnings = site.service.warnings() if site.service else []
    body = {"status": "failing" if faults else "ok", "faults": faults, "warnings": warnings}
    return JSONResponse(body, 503 if faults else 200)


@_operations.get("/metrics", response_class=Response)
def metrics(site: TheSite) -> Response:
    """For Prometheus. Only a running daemon has them."""
    if site.service is None:
        raise HTTPException(404, "Only `stainqc watch` has metrics.")
    return Response(generate_latest(site.service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, detail = error.status_code, error.detail
        case RequestValidationError():
            problems = (f"{problem['loc'][-1]}: {problem['msg']}." for problem in error.errors())
            status, detail = 422, " ".join(problems)
        case DBAPIError():
            status, detail = 503, "The database does not answer. Try again in a moment."
        case _:
            status, detail = 409, str(error)
    if request.scope["path"].startswith(("/api/", "/metrics")):
        return JSONResponse({"detail": detail}, status)
    return pages.templates.TemplateResponse(request, "error.html", {"detail": detail}, status)
