"""The API's reference. It is drawn here, because Swagger's page loads scripts from outside."""

import json
from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from .rendering import render
from .site import TheSite

router = APIRouter(include_in_schema=False)

_IN_PATHS = {
    "slide_id": 1,
    "name": "report.json",
    "mask": "tissue",
    "pixels": "original",
    "level": 0,
    "column": 0,
    "row": 0,
    "x": 500,
    "y": 300,
}
_QUERIES = {
    "/api/slides": "?view=open&since=2026-03-14T08:00&limit=20",
    "/api/decisions": "?verdict=rescan&limit=20",
    "/api/overview": "?since=2026-03-01&until=2026-03-31",
    "/api/cohort": "?measurement=focus.blur_share",
}
_BODIES: dict[str, dict[str, Any]] = {
    "/api/slides/{slide_id}/decisions": {"kind": "accept", "note": "The fold is in the fat."},
    "/api/decisions": {"kind": "rescan", "slides": [{"id": 1, "version": "1.1"}, {"id": 2}]},
    "/api/decisions/undo": {"decisions": [{"id": 2, "slide_id": 1}]},
    "/api/slides/{slide_id}/rescan": {"rescan": 2},
    "/api/slides/{slide_id}/marks": {"reason": "The slide is too dark."},
    "/api/slides/{slide_id}/notes": {"note": "Shown to the pathologist."},
}


@router.get("/api")
@router.get("/api/docs")
def reference_page(request: Request, site: TheSite) -> Response:
    schema, groups = request.app.openapi(), defaultdict(list)
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            own = {"method": method, "path": path, "example": _example(method, path)}
            groups[operation["tags"][0]].append(operation | own)
    context = {
        "groups": groups,
        "types": schema["components"]["schemas"],
        "address": (site.settings.public_url or str(request.base_url)).rstrip("/"),
    }
    return render(request, "api.html", context)


def _example(method: str, path: str) -> str:
    address = f'"$STAINQC{path.format_map(_IN_PATHS)}{_QUERIES.get(path, "")}"'
    if method == "post":
        return f"qc {address} \\\n  --json '{json.dumps({'person': 'Ada'} | _BODIES[path])}'"
    is_file = path.endswith((".jpg", ".png", ".csv", ".html"))
    return f"qc {'--remote-name ' * is_file}{address}"
