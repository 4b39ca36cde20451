"""Each screen of the page with 200,000 slides, beside the same with 2,000."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil
import typer
from sqlalchemy import insert, select, text
from sqlalchemy.orm import Session

import stainqc
from stainqc.store.database import Database
from stainqc.store.models import Decision, Measurement, Result, ScanRecord, Slide, now
from stainqc.store.naming import source_for
from stainqc.testing import Stroke, make_slide

_A_DAY, _A_CASE, _AT_ONCE = 1500, 5, 2000
# No screen reads the reports or measurements of those between, which would fill 5 GB.
_WHOLE_AT_EACH_END = 8000
_SCANNERS = ("GT450 SS45212", "GT450 SS45377", "C13220 000418")
_ENDS = ("verdict", "release")
_CAUSES = {"review": ("folds", "ink", "bubbles", "cut-off tissue"), "rescan": ("focus",)}


def fill(folder: Path, slides: int) -> None:
    """One judged slide's rows, varied. People have decided on all but the last five days."""
    first = make_slide(folder / "first.tiff", width=1024, height=768, ink=[Stroke()])
    stainqc.run(first, folder / "out", render=False)
    with Database(folder / "out", stainqc.load_settings()) as database:
        with database.writing.begin() as session:
            for start in range(2, slides + 1, _AT_ONCE):
                rows = list(_rows(session, range(start, min(start + _AT_ONCE, slides + 1)), slides))
                for table in (Slide, Result, ScanRecord, Measurement, Decision):
                    if own := [row for kind, row in rows if kind is table]:
                        session.execute(insert(table.__table__), own)
        if not database.file:
            with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as link:
                link.execute(text("VACUUM ANALYZE"))  # as the server soon would by itself


def _rows(session: Session, numbers: range, slides: int) -> Iterator[tuple[type, dict[str, Any]]]:
    slide, result, scan = (
        dict(session.execute(select(table.__table__).filter_by(id=1)).one()._mapping)
        for table in (Slide, Result, ScanRecord)
    )
    sources = [source_for(session, Path(f"/bench-{n + 1}"), prefixed=True).id for n in range(3)]
    rng = np.random.default_rng(numbers.start)
    for number in numbers:
        days, bench = (slides - number) / _A_DAY, number % 3
        at, case = now() - timedelta(days), f"S27-{number // _A_CASE:06}"
        name = f"{at:%Y-%m-%d}/{case}-A{number % _A_CASE + 1}_HE.svs"
        verdict = str(rng.choice(["pass", "review", "rescan"], p=[0.88, 0.08, 0.04]))
        is_open = verdict != "pass" and days < 5
        decision = None if is_open or verdict == "pass" else "accept"
        both = {"source_id": sources[bench], "scanner": _SCANNERS[bench], "scanned_at": at}
        own = {"id": number, "path": name.encode(), "case": case, "identifier": name[11:-7]}
        own |= dict.fromkeys(("name", "folder", "folder_key"), name) | both
        own |= {"search_key": f"{name}\n{own['identifier']}\n{case}".lower(), "verdict": verdict}
        own |= {"arrived_at": at, "finished_at": at, "signature": str(number), "decision": decision}
        own |= {"urgency": is_open * (7 if verdict == "rescan" else 4)}
        yield Slide, slide | own | {"gate": "held" if is_open else "released"}
        values = {
            key: value * (1 if key.startswith("stain.is_") else 1 + 0.04 * (bench + noise))
            for (key, value), noise in zip(
                result["report"]["measurements"].items(), rng.normal(size=999), strict=False
            )
        }
        values["stain.eosin"] *= 1 - 0.3 * max(1 - days, 0) * (bench == 2)
        is_whole = min(number, slides - number) < _WHOLE_AT_EACH_END
        own = {"id": number, "slide_id": number, "signature": str(number)}
        yield Result, result | own | ({} if is_whole else {"report": {}})
        for key in values if is_whole else ():
            yield Measurement, {"result_id": number, "name": key, "value": values[key]}
        own = {"id": number, "slide_id": number, "day": at.astimezone().date(), "standing": verdict}
        own |= {"causes": str(rng.choice(_CAUSES[verdict])) if verdict in _CAUSES else None}
        own |= {dye: values[f"stain.{dye}"] for dye in ("haematoxylin", "eosin")}
        own |= {f"{end}_ms": round(rng.lognormal(9 + n, 0.4)) for n, end in enumerate(_ENDS)}
        yield ScanRecord, scan | own | both
        if decision:
            made = {"kind": decision, "person": "Ada", "note": "", "made_at": at}
            yield Decision, made | {"slide_id": number, "result_id": number}


def screens(slides: int) -> dict[str, str]:
    last = f"/slides/{slides - 1}"
    return {
        "the worklist": "/",
        "the glass to pull": "/?view=pull",
        "all, on the last page": f"/?view=all&page={slides // 50}",
        "all, by case": "/?view=all&order=case",
        "a search": "/?view=all&search=000123-a",
        "a scanner's week": f"/?view=all&scanner={_SCANNERS[0]}&since={_ago(7)}",
        "a verdict": "/?view=all&verdict=rescan",
        "recent decisions": "/decisions",
        "a search of decisions": "/decisions?search=000123-a",
        "a slide": last,
        "a slide, in a search": "/slides/616?view=all&search=000123-a",
        "a slide, by case": "/slides/616?view=all&order=case",
        "the overview of 30 days": "/overview",
        "the overview of a year": f"/overview?since={_ago(364)}",
        "measurements": "/cohort",
    }


def _ago(days: int) -> date:
    return date.today() - timedelta(days)


def measure(folder: Path, slides: int) -> dict[str, tuple[float, float]]:
    """For each screen, the median seconds by the clock and of the server's CPU."""
    command = [sys.executable, "-m", "stainqc", "serve", "--out", folder / "out", "--port", "0"]
    server, times = psutil.Popen(command, stdout=subprocess.PIPE, text=True), {}
    try:
        url = re.search(r"http://\S+", server.stdout.readline())[0]
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
            for name, path in screens(slides).items():
                turns = []
                for _ in range(7):
                    clock, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
                    http.get(path).raise_for_status()
                    turns.append((time.perf_counter() - clock, sum(server.cpu_times()[:2]) - cpu))
                times[name] = tuple(map(statistics.median, zip(*turns, strict=True)))
    finally:
        server.terminate()
        server.wait()
    return times


def main(slides: int = 200_000, baseline: int = 2000) -> None:
    """STAINQC_DATABASE selects an empty PostgreSQL database, and then give `--baseline 0`."""
    columns = {}
    for size in filter(None, (baseline, slides)):
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), size)
            columns[size] = measure(Path(folder), size)
    print(f"{'seconds (CPU seconds)':28}" + "".join(f"{size:>16,}" for size in columns))
    for name in screens(slides):
        cells = (f"{times[name][0]:.2f} ({times[name][1]:.2f})" for times in columns.values())
        print(f"{name:28}" + "".join(f"{cell:>16}" for cell in cells))


if __name__ == "__main__":
    typer.run(main)
