"""Inboxes, destinations, the results, their disk and the database. Trials leave nothing behind."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from stainqc.daemon.delivery.sender import cause_of
from stainqc.daemon.delivery.senders import target_of
from stainqc.errors import StainQCError, UsageError
from stainqc.settings import DeliverSettings, Settings
from stainqc.store.address import sqlite_file
from stainqc.store.database import Database, DatabaseUnusable
from stainqc.store.folder import ResultsFolder

from .check import Check

_DAMAGED_FIX = "Restore it from a backup, or move it away and have the slides checked again."


def check_storage(settings: Settings, out: Path | None, inboxes: Sequence[Path]) -> Iterator[Check]:
    for inbox in inboxes:
        yield _check_inbox(inbox, out)
    for name, own in settings.deliver.items():
        yield _check_destination(name, own)
    if out is None:
        yield Check("results", True, "Not checked.", "Give `--out` to check the folder and disk.")
    else:
        yield (results := _check_results(out))
        if not results.ok:
            return
        yield _check_disk(out, settings.min_free_gb)
    if out or settings.database:
        yield _check_database(out, settings)


def _check_inbox(inbox: Path, out: Path | None) -> Check:
    try:
        os.scandir(inbox).close()
        if out:
            ResultsFolder(out).refuse_inputs_inside([inbox])
    except OSError as error:
        fix = "Correct the path, mount the share, or let this user read it."
        return Check("inbox", False, f"{inbox} cannot be listed: {error.strerror}.", fix)
    except UsageError as error:
        return Check("inbox", False, str(error), "Keep inboxes outside the results.")
    return Check("inbox", True, f"{inbox} can be read.")


def _check_destination(name: str, own: DeliverSettings) -> Check:
    try:
        target_of(own, ResultsFolder(Path()), None).check()
    except (StainQCError, OSError) as error:
        return Check("destination", False, cause_of(error), f"Mend that, or [deliver.{name}].")
    return Check("destination", True, f"{own.place} can take slides.")


def _check_results(out: Path) -> Check:
    try:
        with tempfile.TemporaryDirectory(dir=_nearest(out), prefix=".") as trial:
            (written := Path(trial, "written")).write_bytes(b"trial")
            written.rename(Path(trial, "published"))
    except OSError as error:
        fix = "Let this user write there, or choose another `--out` folder."
        return Check("results", False, f"{out} cannot be written: {error.strerror}.", fix)
    return Check("results", True, f"{out} can be {'written' if out.exists() else 'made'}.")


def _check_disk(out: Path, floor_gb: float) -> Check:
    free_gb = shutil.disk_usage(_nearest(out)).free / 1e9
    found = f"{free_gb:.1f} GB is free, and rendering pauses under {floor_gb:g} GB."
    if free_gb >= floor_gb:
        return Check("disk", True, found)
    return Check("disk", False, found, "Free some space, or set `keep_corrected_days`.")


def _check_database(out: Path | None, settings: Settings) -> Check:
    file = None
    try:
        file = sqlite_file(out or Path(), settings)
        if file and not file.exists():
            with tempfile.TemporaryDirectory(dir=_nearest(file), prefix=".") as trial:
                Database(Path(trial), Settings(), create=True).close()
            return Check("database", True, f"{file} will be made at the first run.")
        with Database(out, settings) as database:
            fault = database.fault() or (_damage(database) if file else None)
            name = database.name
    except DatabaseUnusable as error:
        fix = _DAMAGED_FIX if file else "Start the server, and check the `database` setting."
        return Check("database", False, str(error), fix)
    except (StainQCError, OSError) as error:
        return Check("database", False, str(error), "Correct the `database` setting.")
    if fault:
        return Check("database", False, f"{name}: {fault}.", _DAMAGED_FIX)
    if file and not os.access(file, os.W_OK):
        return Check("database", False, f"{file} is read-only.", "Let this user write to it.")
    return Check("database", True, f"{name} answers.")


def _damage(database: Database) -> str | None:
    """Reads every page, which the daemon's own health check has no time for."""
    try:
        with database.engine.connect() as connection:
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    except DBAPIError as error:
        verdict = error.orig
    return None if verdict == "ok" else f"the file is damaged: {verdict}"


def _nearest(path: Path) -> Path:
    """The path itself, or the closest thing above it that exists."""
    path = path.absolute()
    return next(place for place in (path, *path.parents) if os.path.lexists(place))
