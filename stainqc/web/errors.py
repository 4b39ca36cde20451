"""Every refusal as a sentence: in JSON for a program, and on a page for a person."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException

from .rendering import render
from .sessions import SIGN_IN
from .throttle import WINDOW_SECONDS

_HEADERS = {
    # Not Basic, for which a browser would put up its own box.
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": str(WINDOW_SECONDS)},
}
_SENTENCES = {
    "missing": "The {field} is missing.",
    "string_too_short": "The {field} is empty.",
    "too_short": "The list of {field} is empty.",
    "too_long": "At most {max_length} {field} can be given at once.",
    "string_too_long": "The {field} is longer than {max_length:,} characters.",
    "string_pattern_mismatch": "The {field} holds a character that cannot be stored.",
    "literal_error": "The {field} is one of {expected}.",
    "extra_forbidden": "There is no field called {field}.",
    "greater_than_equal": "The {field} is at least {ge:,}.",
    "less_than_equal": "The {field} is at most {le:,}.",
    "int_parsing": "The {field} is a whole number.",
    "date_from_datetime_parsing": "“{field}” is a day, such as 2026-03-14.",
    "date_from_datetime_inexact": "“{field}” is a day, such as 2026-03-14.",
    "json_invalid": "The request is not valid JSON.",
}


def refusal(request: Request, status: int, detail: str) -> Response:
    headers = _HEADERS.get(status)
    if request.scope["path"].startswith(("/api/", "/metrics", SIGN_IN)):
        return JSONResponse({"detail": detail}, status, headers)
    page = "sign_in.html" if status == 401 else "error.html"
    return render(request, page, {"detail": detail}, status, headers)


def explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=404, detail="Not Found"):
            return refusal(request, 404, "There is nothing at this address.")
        case HTTPException():
            return refusal(request, error.status_code, error.detail)
        case RequestValidationError():
            return refusal(request, 422, " ".join(dict.fromkeys(map(_sentence, error.errors()))))
        case DBAPIError():
            return refusal(request, 503, "The database does not answer. Try again in a moment.")
        case _:
            return refusal(request, 409, str(error))


def _sentence(problem: Mapping[str, Any]) -> str:
    # A place also holds list indexes, and the names of a union's members.
    *_, field = (part for part in problem["loc"] if str(part).isidentifier())
    facts = problem.get("ctx", {})
    if problem["type"] == "value_error":
        return f"“{field}” {facts['error']}." if problem["loc"][1:] else str(facts["error"])
    usual = "The {field} cannot be used: {cause}."
    cause = problem["msg"].replace("Input", "it", 1)
    return _SENTENCES.get(problem["type"], usual).format(field=field, cause=cause, **facts)
