from datetime import date, datetime, timedelta

import pytest

from stainqc import UsageError, load_settings, rescan, review
from stainqc.pipeline.verdict import with_flags
from stainqc.store import arrivals
from stainqc.store.decisions import decide, link_rescan, undo
from stainqc.store.figures import figures
from stainqc.store.models import now
from stainqc.store.results import current_result, record_result, report_of
from stainqc.store.selection import Selection
from support.history import add_scan

BLUR, FOLD = ("focus", rescan("Blurred.")), ("artefacts", review("Folded.", cause="folds"))
MONDAY = date(2025, 3, 3)


def whole(session, **chosen):
    return figures(session, Selection(**chosen)).total.whole


def test_a_slide_that_was_rescanned_has_still_failed_once(session):
    add_scan(session, "good")
    add_scan(session, "same name", flags=[BLUR, FOLD])
    add_scan(session, "same name", "2025-03-03T10:00")
    add_scan(session, "first", flags=[BLUR], identifier="s7")
    add_scan(session, "second", "2025-03-04T10:00", identifier="S7")
    add_scan(session, "cut", state="damaged", scanner=None)
    found = figures(session, Selection())
    total = found.total.whole
    assert (total.scans, total.slides, total.first_passes, total.first_pass_rate) == (6, 4, 1, 0.25)
    assert total.outcomes == {"pass": 3, "review": 0, "rescan": 2, "unjudged": 1}
    assert list(total.causes.items()) == [("focus", 2), ("damaged file", 1), ("folds", 1)]
    assert [series.scanner for series in found.scanners] == ["A"]
    assert found.total.periods[MONDAY + timedelta(1)].first_pass_rate is None


def test_a_link_counts_until_it_is_undone_and_a_forgotten_slide_not_at_all(session):
    old, new = add_scan(session, "a", flags=[BLUR]), add_scan(session, "b")
    link = link_rescan(session, old, new, "Ada")
    assert whole(session).first_pass_rate == 0
    undo(session, old, link, "Ada")
    assert whole(session).first_pass_rate == 0.5
    arrivals.remove(session, old)
    assert whole(session).scans == 1


def test_a_scan_that_is_judged_again_counts_once_by_its_last_verdict(session):
    slide = add_scan(session, "a", seconds=4)
    result = current_result(session, slide)
    report = with_flags(report_of(result), [rescan("Corrupt.", cause="corrupt tiles")])
    record_result(session, slide, report.model_copy(update={"finished_at": now()}), result.content)
    total = whole(session)
    assert (total.scans, total.causes, total.to_verdict.median) == (1, {"corrupt tiles": 1}, 4)


def test_times_run_from_arrival_to_the_verdict_and_the_first_release(session):
    for seconds in range(1, 11):
        add_scan(session, str(seconds), seconds=seconds)
    held = add_scan(session, "held", now() - timedelta(hours=2), [FOLD], scanner="B")
    assert whole(session).to_release is None
    decide(session, held, "accept", "Ada")
    verdicts, releases = whole(session, scanner="A").to_verdict, whole(session).to_release
    assert (verdicts.count, verdicts.median, verdicts.p90) == (10, 5.5, 9)
    assert (releases.count, releases.median) == (1, pytest.approx(7200, abs=60))


def test_a_span_is_of_whole_days_of_scanning(session):
    for at in ("02T23:59", "03T00:00", "09T23:59", "10T00:00"):
        add_scan(session, at, f"2025-03-{at}", scanner=at[:2], source=at[:2], case=f"S{at[:2]}")
    found = figures(session, Selection(MONDAY, MONDAY + timedelta(6)))
    assert [series.scanner for series in found.scanners] == ["03", "09"]
    assert (found.step, len(found.starts)) == ("day", 7)
    weeks = figures(session, Selection(date.min, date.max), step="week").total.periods
    assert {start.day: tally.scans for start, tally in weeks.items()} == {24: 1, 3: 2, 10: 1}
    assert whole(session, source="09").scans == whole(session, case="s10").scans == 1
    assert whole(session, since=date(2030, 1, 1)).scans == 0
    with pytest.raises(UsageError, match=r"no scanner called 3\. Did you mean 03"):
        Selection(scanner="3").check(session)


def test_drift_goes_by_the_time_of_scanning(session):
    for day in reversed(range(60)):
        stain = {"stain.haematoxylin": 0.8 + day % 3 / 50, "stain.eosin": 0.3 if day > 44 else 0.5}
        add_scan(session, str(day), datetime(2025, 1, 1, 9) + timedelta(day), measurements=stain)

    def sentences(inboxes=None, **chosen):
        (series,) = figures(session, Selection(**chosen), inboxes).scanners
        return [drift.sentence for drift in series.drift if drift.is_notable]

    assert sentences() == ["Eosin has faded: optical density 0.30, from 0.50."]
    assert sentences(until=date(2025, 2, 10)) == []
    restarted = load_settings(inbox={"lab": {"path": "a", "baseline_from": "2025-02-16"}})
    assert sentences(restarted.inbox) == []
