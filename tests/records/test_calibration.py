import json
import tomllib

import numpy as np
import pytest
from scipy.stats import binomtest

import stainqc
from stainqc import Region, Report, UsageError, load_settings, review
from stainqc.calibration.agreement import Rate
from stainqc.calibration.calibrate import calibration_of
from stainqc.calibration.sheet import read_rulings
from stainqc.pipeline.audit import audited
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import StageRecord
from stainqc.pipeline.verdict import rejudged
from stainqc.store.decisions import decide, mark_wrong, undo
from stainqc.store.figures import figures
from stainqc.store.selection import Selection
from stainqc.testing import make_slide
from support import stainqc as command
from support.history import add_scan

FOLD, INK = ("artefacts", review("Folded.", cause="folds")), ("ink", review("Inked."))
AUDIT = ("audit", review("Drawn."))
FOCUS = Plan.of(load_settings(stages=["focus"]))
PLACE = Region.of(stainqc.Box(0, 0, 10, 10), stainqc.Box(0, 0, 100, 100))


def add_blurred(session, name, share, **more):
    """As the focus stage judges it by default: review past 5%, and rescan past 10%."""
    record = StageRecord(version="2", outcome="ok", required=True, regions={"blur": [PLACE]})
    found = {"stages": {"focus": record}, "measurements": {"focus.blur_share": share}}
    report = rejudged(Report(slide={"name": name, "path": name}, state="done", **found), FOCUS)
    flags = [(flag.stage, flag) for flag in report.flags] + more.pop("flags", [])
    return add_scan(session, name, flags=flags, **found, **more)


def add_lab(session, tolerated, count=150, **more):
    """People who accept blur up to a share, and look at every slide."""
    for number, share in enumerate(np.random.default_rng(0).uniform(0, 0.3, count)):
        slide = add_blurred(session, f"{number}.svs", share, **more)
        decide(session, slide, "accept" if tolerated(share) else "rescan", "Ada")


def calibrated(session, table=None, chosen=None, **flags):
    return calibration_of(session, chosen or Selection(), load_settings(**flags), 10, table)


def counts(errors):
    rates = {"all": errors.overall} | errors.by_cause
    return {cause: (rate.count, rate.of) for cause, rate in rates.items()}


def test_false_holds_and_passes_are_counted_by_cause(session):
    decide(session, add_scan(session, "fine", flags=[FOLD, INK]), "accept", "Ada")
    mark_wrong(session, inked := add_scan(session, "inked", flags=[FOLD, INK]), "Folded.", "Ada")
    decide(session, inked, "rescan", "Ada")
    slip = add_scan(session, "slip", flags=[INK])
    undo(session, slip, decide(session, slip, "accept", "Ada"), "Ada")
    add_scan(session, "pulled", flags=[FOLD]), add_scan(session, "pulled", "2025-03-04T09:00")
    decide(session, add_scan(session, "drawn", flags=[AUDIT]), "accept", "Ada")
    decide(session, add_scan(session, "missed", flags=[AUDIT]), "rescan", "Ada", "A fold, blurry")
    decide(session, add_scan(session, "noticed"), "rescan", "Ada", "I think it happened")
    found = calibrated(session)
    assert (found.holds, found.passes) == (4, 4)
    assert counts(found.agreement.false_holds) == {"all": (1, 3), "folds": (2, 3), "ink": (1, 2)}
    assert counts(found.agreement.false_passes) == {"all": (1, 2), "focus": (1, 2), "folds": (1, 2)}
    assert counts(found.agreement.other_false_passes) == {"all": (1, 1), "not stated": (1, 1)}
    assert found.agreement.marked_wrong == {"folds": 1}
    assert not found.proposal.moves
    with pytest.raises(UsageError, match="No one has decided"):
        calibrated(session, chosen=Selection(scanner="B"))


@pytest.mark.parametrize(("count", "of"), [(0, 1), (0, 300), (3, 40), (9, 9)])
def test_the_interval_is_wilsons(count, of):
    rate, known = Rate.counted(count, of), binomtest(count, of).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx(known, abs=1e-6)


@pytest.mark.parametrize("limit", [0.025, 0.08, 0.2])
def test_the_proposal_finds_the_labs_own_limit(database, out, tmp_path, limit):
    with database.writing.begin() as session:
        add_lab(session, lambda share: share < limit)
    (proposed := tmp_path / "proposed.toml").write_text(command("calibrate", "--out", out).stdout)
    assert load_settings(proposed).stage["focus"]["review_share"] == pytest.approx(limit, rel=0.15)
    again = json.loads(command("calibrate", "--out", out, "--config", proposed, "--json").stdout)
    assert again["proposal"]["moves"] == []


def test_the_score_is_on_cases_that_were_not_fitted(database):
    """One case likes blur and the others do not, so it either sets the threshold or scores it."""
    outcomes = set()
    for case in "ABCDEF":
        with database.writing() as session:
            for number in range(12):
                slide = add_blurred(session, str(number), 0.07, case=case)
                decide(session, slide, "accept", "Ada")
            proposal = calibrated(session).proposal
        outcomes.add((proposal.fitted_on, proposal.scored_on, len(proposal.moves)))
        assert not proposal.is_better
    assert outcomes == {(12, 0, 1), (0, 12, 0)}


def test_what_does_no_better_is_not_proposed(database, out):
    with database.writing.begin() as session:
        for number in range(5):
            decide(session, add_blurred(session, str(number), 0.07, case="B"), "accept", "Ada")
    text = command("calibrate", "--out", out).stdout
    assert "# review_share = 0.07 " in text and tomllib.loads(text) == {}


def test_an_audited_pass_stands_for_those_that_no_one_saw(database):
    """Holding 4% blur would catch three bad slides, at the price of all the good ones like them."""
    with database.writing() as session:
        for number in range(45):
            is_bad = number < 6
            slide = add_blurred(session, str(number), 0.04, flags=[] if is_bad else [AUDIT])
            decide(session, slide, "rescan" if is_bad else "accept", "Ada")
        assert calibrated(session).proposal.moves
        for number in range(120):
            add_scan(session, f"unseen {number}")
        assert not calibrated(session).proposal.moves


def test_an_inboxs_own_threshold_is_moved_only_for_that_source(database):
    inbox = {"lab": {"path": "/scans/lab", "stage": {"focus": {"review_share": 0.05}}}}
    with database.writing() as session:
        add_lab(session, lambda share: share < 0.08)
        assert not calibrated(session, inbox=inbox).proposal.moves
        proposal = calibrated(session, chosen=Selection(source="lab"), inbox=inbox).proposal
    assert [move.table for move in proposal.moves] == [("inbox", "lab", "stage", "focus")]
    assert proposal.is_better


@pytest.fixture
def rulings_in(database, tmp_path):
    def read(text):
        (table := tmp_path / "decisions.csv").write_text(text, "utf-8")
        return {names[slide]: own for slide, own in read_rulings(session, table).items()}

    with database.writing() as session:
        slides = [add_scan(session, name) for name in ("a.svs", "x/Ü.svs", "x/c.svs", "y/c.svs")]
        names = {
            slide.id: slide.name for slide in [*slides, add_scan(session, "d", identifier="07")]
        }
        yield read


def test_a_sheet_is_read_as_people_type_it(rulings_in):
    typed = (
        "\ufeffQC round 3\n\nFile name;Decision;Cause\nA; OK ;\nC:\\scans\\x\\ü.SVS;Failed;Folds\n"
    )
    rulings = rulings_in(f"{typed};;\ny/c.svs;pass;n/a\nx/c.svs;;\n07;rescan;\na.svs;accept;\n")
    assert {name: own[:2] for name, own in rulings.items()} == {
        "a.svs": (True, ""),
        "x/Ü.svs": (False, "Folds"),
        "y/c.svs": (True, ""),
        "d": (False, ""),
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.svs,yes", "line 2: 'yes' is no decision"),
        ("1,accept", "line 2: there is no slide 1 "),
        (",accept", "line 2: there is no slide"),
        ("z/Ü.svs,accept", "no slide z/Ü.svs"),
        ("c.svs,accept", "2 slides are called c.svs"),
        ("a.svs,accept\nA,rescan", "lines 2 and 3 disagree"),
        ("a.svs,", "no row with a decision"),
    ],
)
def test_an_unclear_row_is_named(rulings_in, rows, message):
    with pytest.raises(UsageError, match=message):
        rulings_in(f"slide,decision\n{rows}\n")


def test_an_export_can_be_filled_in_and_given_back(database, out, tmp_path):
    with database.writing.begin() as session:
        decide(session, add_scan(session, "=a.svs", flags=[FOLD]), "accept", "Ada")
    text = command("export", "--out", out, "--format", "csv").stdout
    (table := tmp_path / "a.csv").write_text(text.replace('"accept"', '"Rescan"'))
    found = json.loads(command("calibrate", "--out", out, "--decisions", table, "--json").stdout)
    assert found["agreement"]["false_holds"]["overall"]["share"] == 0


def test_about_the_asked_share_of_passes_is_drawn():
    reports = [
        Report(slide={"name": "", "path": str(n)}, state="done", verdict="pass")
        for n in range(2000)
    ]
    drawn = [
        sum(audited(one, share).verdict == "review" for one in reports) for share in (0, 0.1, 1)
    ]
    assert drawn == [0, pytest.approx(200, abs=40), 2000]


def test_an_audit_holds_a_clean_slide_until_a_person_has_seen_it(database, out, inbox):
    slide = make_slide(inbox / "a.tiff", width=1024, height=768).path
    assert stainqc.run(slide, out, audit_share=1, render=False).verdict == "review"
    stricter = {"stage": {"focus": {"review_share": 0.04}}}
    report = stainqc.run(slide, out, render=False, **stricter)
    assert (report.verdict, report.flags[0].stage) == ("review", "audit")
    with database.reading() as session:
        total = figures(session, Selection()).total.whole
    assert (total.first_pass_rate, total.causes, total.to_release) == (1, {}, None)
