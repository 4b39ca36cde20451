"""The `database` setting as a URL, and as a name that holds no password."""

import re
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from stainqc.errors import UsageError
from stainqc.settings import Settings

DATABASE_FILE = "stainqc.db"
_PASSWORD_PARAMETER = re.compile(r"[?&]\w*password=([^&]*)")


def database_url(out: Path, settings: Settings) -> URL:
    if settings.database is None:
        return URL.create("sqlite", database=str(out.absolute() / DATABASE_FILE))
    text = settings.database.get_secret_value()
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        _refuse_spilt_password(text)
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database:
        return url
    raise UsageError(
        "Setting database must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:////PATH."
    )


def sqlite_file(out: Path, settings: Settings) -> Path | None:
    """None if the database is on a server."""
    url = database_url(out, settings)
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def printable_name(url: URL) -> str:
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return str(URL.create("postgresql", host=url.host, port=url.port, database=url.database))


def _refuse_spilt_password(text: str) -> None:
    """A bare @ moves part of a password into the host or the name, which errors quote."""
    in_parameters = sum(value.count("@") for value in _PASSWORD_PARAMETER.findall(text))
    user = re.match(r"[^:]*://([^:/]*)(:[^@]*)?@", text)
    before_host = user[0].count("@") if user else 0
    if text.count("@") != before_host + in_parameters or (user and "password=" in user[0]):
        raise UsageError("Setting database: write each @ in the password as %40.")
