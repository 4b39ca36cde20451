"""The daemon with 200,000 finished slides, all still in its inbox, beside an empty one."""

import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import psutil
import typer
from sqlalchemy import insert, select, text

import stainqc
from stainqc.ingest.listing import Listing
from stainqc.ingest.signature import stamp_of
from stainqc.store.database import Database
from stainqc.store.models import Slide, now
from stainqc.testing import Stroke, make_slide

_COMMAND = [sys.executable, "-m", "stainqc"]
_A_FOLDER = 200
# CROSS JOIN keeps SQLite to this order, in which every row is appended.
_COPIES = (
    """INSERT INTO results (id, slide_id, is_current, signature, edits, recorded_at, report)
    SELECT s.id, s.id, 1, s.signature, '', s.finished_at, r.report
    FROM slides s CROSS JOIN results r WHERE s.id > 1 AND r.id = 1 ORDER BY s.id""",
    """INSERT INTO stage_results (result_id, stage, version, model, backend, outcome, seconds)
    SELECT s.id, stage, version, model, backend, outcome, seconds
    FROM slides s CROSS JOIN stage_results WHERE s.id > 1 AND result_id = 1""",
    """INSERT INTO measurements (result_id, name, value)
    SELECT s.id, m.name, m.value * iif(m.name = 'stain.is_he', 1, 1 + s.id % 17 / 100.0)
    FROM slides s CROSS JOIN measurements m WHERE s.id > 1 AND result_id = 1""",
)


def fill(inbox: Path, out: Path, slides: int) -> None:
    """One real result, with its report, stages and measurements, copied for empty files."""
    stainqc.run(make_slide(inbox / "first.tiff", width=1024, height=768, ink=[Stroke()]), out)
    with Database(out, stainqc.Settings()) as database, database.writing.begin() as session:
        first = dict(session.execute(select(Slide.__table__)).one()._mapping)
        for start in range(2, slides + 2, _A_FOLDER):
            (folder := inbox / f"day-{start}").mkdir()
            rows = []
            for number in range(start, start + _A_FOLDER):
                (folder / f"{number}.svs").touch()
                name, at = (
                    f"{folder.name}/{number}.svs",
                    now() - timedelta(minutes=slides - number + 9),
                )
                stamp = str(stamp_of(str(folder), f"{number}.svs", Listing()))
                own = {
                    "id": number,
                    "path": name.encode(),
                    "stamp": stamp,
                    "checked_stamp": stamp,
                    "signature": str(number),
                }
                own |= dict.fromkeys(("name", "folder", "folder_key"), name)
                rows.append(first | own | {"arrived_at": at, "finished_at": at})
            session.execute(insert(Slide.__table__), rows)
        for statement in _COPIES:
            session.execute(text(statement))
    print(f"The database holds {(out / 'stainqc.db').stat().st_size / 1e9:.2f} GB.", flush=True)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(folder: Path, slides: int, backlog: int, idle_seconds: float) -> dict[str, float]:
    inbox, out = folder / "inbox", folder / "out"
    fill(inbox, out, slides)
    sample, started = (inbox / "first.tiff").read_bytes(), time.perf_counter()
    watch = [*_COMMAND, "watch", inbox, "--out", out, "--port", "0", "--settle", "1"]
    daemon = psutil.Popen(watch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    url = next(filter(None, (re.search(r"http://\S+", line) for line in daemon.stdout)))[0]

    def get(path: str) -> bytes:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + path).read()

    def new_slide(name: str) -> None:
        (inbox / name).write_bytes(sample)
        while not (out / "slides" / name / "report.json").exists():
            time.sleep(0.05)

    try:
        get("/healthz")
        figures = {"start-up, s": time.perf_counter() - started}
        figures["a new slide just after start-up, s"] = seconds(lambda: new_slide("early.tiff"))
        time.sleep(15)
        before = sum(daemon.cpu_times()[:2])
        time.sleep(idle_seconds)
        figures["idle, % of a core"] = 100 * (sum(daemon.cpu_times()[:2]) - before) / idle_seconds
        figures["daemon's memory, MB"] = daemon.memory_info().rss / 1e6
        status = [*_COMMAND, "status", "--out", out]
        figures["status, s"] = seconds(lambda: subprocess.check_output(status))
        figures["GET /metrics, s"] = seconds(lambda: get("/metrics"))
        figures["a new slide, s"] = seconds(lambda: new_slide("new.tiff"))
        (old := folder / "old").mkdir()
        for number in range(backlog):
            os.link(inbox / "first.tiff", old / f"{number}.tiff")
        old.rename(inbox / "old")
        time.sleep(3)
        figures["a new slide behind the backlog, s"] = seconds(lambda: new_slide("urgent.tiff"))
        return figures
    finally:
        daemon.terminate()
        daemon.wait()


def main(slides: int = 200_000, backlog: int = 5000, idle_seconds: float = 240) -> None:
    """A full search of an inbox this large comes round only every few minutes."""
    columns = []
    for sizes in ((0, 0, min(idle_seconds, 20)), (slides, backlog, idle_seconds)):
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), *sizes))
    print(f"{'':36}{'empty':>10}{slides:>10,}")
    for name in columns[0]:
        print(f"{name:36}{columns[0][name]:10.2f}{columns[1][name]:10.2f}")


if __name__ == "__main__":
    typer.run(main)
