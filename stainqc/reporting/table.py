"""The report as CSV."""

import io
from datetime import date, timedelta

from stainqc.export.tables import write_rows
from stainqc.store.drift import DYES
from stainqc.store.figures import Figures, Series, Tally


def report_csv(found: Figures, *, periods: bool = False) -> str:
    """A row for each scanner, or each of its `periods`. The rows add up, so there is no total."""
    ends = [start - timedelta(1) for start in found.starts[1:]]
    lasts = dict(zip(found.starts, [*ends, found.until], strict=True))
    rows = []
    for series in found.scanners:
        if periods:
            rows += [
                _row(found, series, max(start, found.since), lasts[start], tally)
                for start, tally in series.periods.items()
            ]
        else:
            rows.append(_row(found, series, found.since, found.until, series.whole))
    header = list(_row(found, found.total, found.since, found.until, found.total.whole))
    write_rows(stream := io.StringIO(newline=""), header, rows)
    return stream.getvalue()


def _row(
    found: Figures, series: Series, since: date, until: date, tally: Tally
) -> dict[str, object]:
    times = {"verdict": tally.to_verdict, "release": tally.to_release}
    # Drift is as the span ends, so only the row that ends it has that.
    is_last = until >= max(series.periods, default=until)
    drift = {each.dye: each.spreads for each in series.drift if is_last}
    row = {
        "scanner": series.scanner,
        "since": str(since),
        "until": str(until),
        "scans": tally.scans,
        "slides": tally.slides,
        "first_passes": tally.first_passes,
        "first_pass_rate": tally.first_pass_rate,
        **tally.outcomes,
        "timed_releases": tally.to_release.count if tally.to_release else 0,
        **{
            f"{end}_{quantile}_seconds": own and getattr(own, quantile)
            for end, own in times.items()
            for quantile in ("median", "p90")
        },
        **{dye: tally.stain.get(dye) for dye in DYES},
        **{f"{dye}_drift": drift.get(dye) for dye in DYES},
        **{f"cause: {cause}": tally.causes.get(cause, 0) for cause in found.total.whole.causes},
    }
    return {name: round(cell, 4) if isinstance(cell, float) else cell for name, cell in row.items()}
