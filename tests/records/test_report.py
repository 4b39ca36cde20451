"""The `report` and `export` commands."""

import csv
import io
import json
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stainqc import Report, UsageError, rescan, review
from stainqc.cli.selection import selection
from stainqc.reporting.charts import charts_of
from stainqc.reporting.wording import duration, percent
from stainqc.store.decisions import decide, mark_wrong, undo
from stainqc.store.figures import figures
from support import required_program, stainqc
from support.history import add_scan

HOSTILE = "=1</script><img src=x onerror='document.title=1'><a href='x'>"


@pytest.fixture
def lab(database, out):
    fold, blur = ("artefacts", review("Folded.", cause="folds")), ("focus", rescan("Blurred."))
    stain = {"stain.haematoxylin": 0.8, "stain.eosin": 0.4}
    with database.writing.begin() as session:
        add_scan(session, "good", measurements=stain, identifier="S1-A", case="S1")
        held = add_scan(session, "held", "2025-03-04T09:00", [fold], seconds=30, case="S1")
        undo(session, held, decide(session, held, "rescan", "Bo"), "Bo")
        mark_wrong(session, held, "Folded.", "Ada")
        decide(session, held, "accept", "Ada", "=fine")
        add_scan(session, "soft", "2025-03-10T09:00", [blur], scanner=HOSTILE)
    return out


def rows(command, out, *options):
    text = stainqc(command, "--out", out, "--format", "csv", *options).stdout
    return list(csv.DictReader(io.StringIO(text)))


def test_the_table_has_a_row_for_each_scanner_or_each_of_its_days(each_database, lab):
    first, second = rows("report", lab)
    wanted = {"scanner": "A", "slides": "2", "first_pass_rate": "0.5", "cause: folds": "1"}
    wanted |= {"cause: focus": "0", "verdict_median_seconds": "20.0", "timed_releases": "1"}
    assert wanted.items() <= first.items()
    assert second["scanner"] == f"'{HOSTILE}"
    days = rows("report", lab, "--week", "2025-W10", "--by", "day")
    assert [(row["since"], row["until"], row["pass"]) for row in days] == [
        ("2025-03-03", "2025-03-03", "1"),
        ("2025-03-04", "2025-03-04", "0"),
    ]
    assert rows("report", lab, "--day", "today") == []


def test_export_takes_the_same_filters_and_has_the_decisions(each_database, lab):
    assert [row["slide"] for row in rows("export", lab, "--case", "s1")] == ["good", "held"]
    (row,) = rows("export", lab, "--since", "2025-03-04", "--scanner", "A")
    wanted = {"decision": "accept", "decided_by": "Ada", "note": "'=fine", "case": "S1"}
    assert (
        wanted | {"marked_wrong": "Folded.", "causes": "folds", "released": "yes"}
    ).items() <= row.items()
    (record,) = json.loads(stainqc("export", "--out", lab, "--day", "2025-03-04").stdout)
    made = [(each["kind"], each["undone_by"]) for each in record["decisions"]]
    assert made == [("rescan", "Bo"), ("wrong", None), ("accept", None)]
    assert Report.model_validate(record).verdict == "review"


def test_the_page_draws_its_charts_offline_and_keeps_names_as_text(lab, tmp_path):
    from playwright.sync_api import sync_playwright

    assert "33.3%" in stainqc("report", "--out", lab, "--to", tmp_path / "all.html").stdout
    stainqc("report", "--out", lab, "--day", "today", "--to", tmp_path / "none.html")
    assert "Nothing was scanned" in (tmp_path / "none.html").read_text()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=required_program("chromium"))
        page, trouble = browser.new_page(offline=True), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.goto((tmp_path / "all.html").as_uri())
        assert page.locator(".plot:has(.main-svg)").count() == 7
        assert HOSTILE in page.locator(".legendtext").all_text_contents()
        assert HOSTILE in page.locator("tbody th").all_text_contents()
        assert page.locator("main img, main a").count() == 0
        assert (page.title(), trouble) == ("Scan quality, 3 to 10 March 2025", [])
        browser.close()


def test_one_scanners_one_day_has_no_chart_of_a_single_bar(lab, database):
    with database.reading() as session:
        charts = charts_of(figures(session, chosen(day="2025-03-04")))
    assert [chart.figure["data"][0]["x"] for chart in charts] == [[0, 1, 0, 0], [1]]


def test_a_misspelt_scanner_case_or_format_is_an_error(lab):
    for command in ("report", "export"):
        assert (
            "no scanner called B"
            in stainqc(command, "--out", lab, "--scanner", "B", status=2).stderr
        )
    assert "no case S9" in stainqc("report", "--out", lab, "--case", "S9", status=2).stderr
    assert "should end in" in stainqc("report", "--out", lab, "--to", "a.pdf", status=2).stderr


def chosen(**given):
    options = ("day", "week", "since", "until", "scanner", "source", "case")
    return selection(**dict.fromkeys(options) | given)


@given(st.dates())
def test_a_week_runs_from_the_monday_of_any_day_in_it(day):
    week = chosen(week=day.isoformat())
    assert week.since.weekday() == 0 and week.since <= day <= week.until
    assert (week.until - week.since).days == 6 or week.until == date.max


def test_days_and_weeks_have_words():
    assert chosen(day="Yesterday").until == date.today() - timedelta(1)
    assert chosen(week="last").until + timedelta(1) == chosen(week="this").since


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"day": "03/04/2025"}, "Write it as 2025-03-04"),
        ({"until": "2025-W10"}, "no date"),
        ({"day": "today", "since": "today"}, "only one"),
        ({"case": ""}, "--case is empty"),
    ],
)
def test_an_unclear_span_is_refused(given, message):
    with pytest.raises(UsageError, match=message):
        chosen(**given)


def test_figures_are_rounded_for_reading():
    assert list(map(duration, (0, 8.14, 95, 600, 9000, 3e5))) == [
        "0.0 s", "8.1 s", "95 s", "10 min", "2.5 h", "3.5 days"
    ]  # fmt: skip
    assert list(map(percent, (0, 0.99999, 1))) == ["0.0%", "99.9%", "100.0%"]
