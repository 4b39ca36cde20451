"""`report` on a generated history, against reading the same scans as rows."""

import itertools
import resource
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import psutil
import typer
from sqlalchemy import insert, select, text
from sqlalchemy.orm import Session

from stainqc import load_settings
from stainqc.reporting.charts import charts_of
from stainqc.store.database import Database
from stainqc.store.figures import figures
from stainqc.store.models import ScanRecord, Slide, now
from stainqc.store.naming import source_for
from stainqc.store.selection import Selection

_SCANNERS = ("GT450 SS45212", "GT450 SS45377", "C13220 000418", "VENTANA DP 200 2000515")
_CAUSES = {"focus": 0.03, "folds": 0.03, "ink": 0.02, "bubbles": 0.01, "cut-off tissue": 0.01}
_CAUSES |= {"dust": 0.005, "stain": 0.004, "damaged file": 0.002}
_AT_ONCE, _TIMES = 5000, 5


def fill(session: Session, count: int, days: int) -> None:
    """Rows with no results. One scanner's focus fails lately, and another's eosin fades."""
    source = source_for(session, Path("/scans"), prefixed=False).id
    rows = _rows(source, count, days)
    while some := list(itertools.islice(rows, _AT_ONCE)):
        for table, own in zip((Slide, ScanRecord), zip(*some, strict=True), strict=True):
            session.execute(insert(table.__table__), own)


def _rows(source: int, count: int, days: int) -> Iterator[tuple[dict, dict]]:
    """The newest first, so that a rescan is there before the slide that it supersedes."""
    rng, end = np.random.default_rng(0), now()
    for number in range(1, count + 1):
        age, scanner = days * number / count, int(4 * rng.random() ** 1.5)
        at, lately = end - timedelta(age), max(1 - age / 8, 0)
        odds = _CAUSES | ({"focus": 0.03 + 0.2 * lately} if scanner == 1 else {})
        causes = sorted(cause for cause, chance in odds.items() if rng.random() < chance)
        standing = "rescan" if "focus" in causes else "review" if causes else "pass"
        standing = "damaged" if "damaged file" in causes else standing
        verdict_ms = round(rng.lognormal(9 + 0.2 * scanner, 0.4))
        release_ms = verdict_ms + round(rng.lognormal(14.5 if causes else 10.5, 0.5))
        shared = {"source_id": source, "scanner": _SCANNERS[scanner], "scanned_at": at}
        slide = {"id": number, "path": b"%d" % number, "name": str(number), "urgency": 0}
        slide["rescanned_as"] = number - 1 if standing == "rescan" and number > 1 else None
        scan = {
            "slide_id": number,
            "number": 1,
            "day": at.astimezone().date(),
            "standing": standing,
            "causes": ScanRecord.joined(causes),
            "verdict_ms": verdict_ms,
            "release_ms": release_ms if standing in ("pass", "review") else None,
            "haematoxylin": rng.normal(0.7 + 0.04 * scanner, 0.06),
            "eosin": rng.normal(0.4 + 0.02 * scanner - 0.15 * lately * (scanner == 2), 0.03),
        }
        yield shared | slide, shared | scan


def _cpu_seconds(session: Session, work: Callable[[], object]) -> float:
    """With those of the database's server, which must be on this machine."""
    processes = [psutil.Process()]
    if session.get_bind().dialect.name == "postgresql":
        session.execute(text("SET max_parallel_workers_per_gather = 0"))
        processes.append(psutil.Process(session.scalar(text("SELECT pg_backend_pid()"))))

    def used() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    return timeit.timeit(work, number=_TIMES, timer=used) / _TIMES


def _command_cpu(*arguments: object) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.check_output([sys.executable, "-m", "stainqc", *map(str, arguments)])
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(slides: int = 200_000, days: int = 134) -> None:
    """STAINQC_DATABASE selects an empty PostgreSQL database."""
    with (
        tempfile.TemporaryDirectory() as out,
        Database(Path(out), load_settings(), create=True) as db,
    ):
        with db.writing.begin() as session:
            fill(session, slides, days)
            if not db.file:
                session.execute(text("ANALYZE"))  # as the server soon would by itself
        with db.reading() as session:
            for span in (7, 30, days + 1):
                chosen = Selection(date.today() - timedelta(span - 1), date.today())
                rows = select(ScanRecord.__table__).where(*chosen.of_scans())
                ours = _cpu_seconds(session, lambda own=chosen: charts_of(figures(session, own)))
                plain = _cpu_seconds(session, lambda own=rows: session.execute(own).all())
                scans = figures(session, chosen).total.whole.scans
                print(
                    f"{span} days, {scans:,} scans: {ours:.2f} CPU s, {ours / plain:.2f}× as rows"
                )
        for command in (["status"], ["report", "--format", "csv"], ["report"]):
            print(f"stainqc {' '.join(command)}: {_command_cpu(*command, '--out', out):.2f} CPU s")


if __name__ == "__main__":
    typer.run(main)
