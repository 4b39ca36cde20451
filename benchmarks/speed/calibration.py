"""`calibrate` on generated decisions: whether it finds a known limit, and its time."""

import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy.orm import Session

import stainqc
from stainqc import Report, Settings
from stainqc.calibration.calibrate import calibration_of
from stainqc.daemon.rejudge import rejudging
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.verdict import rejudged
from stainqc.store.arrivals import new_slide
from stainqc.store.database import Database
from stainqc.store.decisions import decide
from stainqc.store.naming import source_for
from stainqc.store.results import record_result
from stainqc.store.selection import Selection
from stainqc.testing import Blur, make_slide

_LIMIT, _SLIPS = 0.08, 0.02


def fill(session: Session, report: Report, count: int) -> None:
    """People accept blur up to a limit that varies by a tenth, and sometimes slip."""
    rng, plan = np.random.default_rng(count), Plan.of(Settings())
    source = source_for(session, Path("/scans"), prefixed=False)
    for number in range(count):
        share = rng.uniform(0, 0.2)
        report.measurements |= {"focus.blur_share": share, "focus.worst_piece_share": share}
        slide = new_slide(session, source, f"{number}.svs")
        record_result(session, slide, rejudged(report, plan))
        is_good = (share < rng.normal(_LIMIT, _LIMIT / 10)) != (rng.random() < _SLIPS)
        decide(session, slide, "accept" if is_good else "rescan", "generated")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        slide = make_slide(
            Path(folder, "a.tiff"), width=2048, height=1536, blur=[Blur(0, 0, 0.35, 1)]
        )
        report = stainqc.run(slide.path, Path(folder, "one"), render=False)
        for count in (100, 1000, 10_000):
            with Database(Path(folder, str(count)), Settings(), create=True) as database:
                with database.writing.begin() as session:
                    fill(session, report, count)
                with database.reading() as session:
                    started = time.process_time()
                    rejudging(session, Settings())
                    between = time.process_time()
                    proposal = calibration_of(session, Selection(), Settings(), 10).proposal
                    seconds = time.process_time() - between
            moves = {move.name: move.value for move in proposal.moves}
            print(f"{count:,}: {seconds:.1f} CPU s, {seconds / (between - started):.1f}× rejudge")
            print(f"  {moves}, cost {proposal.present.cost:g} to {proposal.proposed.cost:g}")


if __name__ == "__main__":
    main()
