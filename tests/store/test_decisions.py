import datetime
import unicodedata

import pytest
from sqlalchemy import select

from stainqc import UsageError, load_settings, review
from stainqc.pipeline.verdict import with_flags
from stainqc.store.database import Database
from stainqc.store.decisions import (
    decide,
    link_rescan,
    mark_wrong,
    marks_of,
    refuse_unseen,
    undo,
    versions,
)
from stainqc.store.history import history_of
from stainqc.store.models import Slide
from stainqc.store.queries import Filter, find_slide, report_for
from stainqc.store.results import record_result
from stainqc.store.worklist import Listing
from support.cohorts import add_slides


@pytest.fixture
def session(out, each_database):
    with Database(out, load_settings(), create=True) as database, database.writing.begin() as own:
        yield own


@pytest.fixture
def slides(session):
    """Three, of which the first is held for review."""
    add_slides(session, "a", 3)
    found = session.scalars(select(Slide).order_by(Slide.id)).all()
    judge(session, found[0], "A fold.")
    return found


def judge(session, slide, reason, scan="first"):
    report = with_flags(report_for(session, slide), [review(reason)])
    slide.signature = scan
    record_result(session, slide, report)


def test_undoing_goes_back_one_decision_at_a_time_and_keeps_the_history(session, slides):
    slide = slides[0]
    first = decide(session, slide, "rescan", "Ada")
    second = decide(session, slide, "accept", "Ben")
    assert decide(session, slide, "accept", "Ben") is second
    link = link_rescan(session, slide, slides[1], "Ada")
    stood = []
    for made in (link, second, first):
        undo(session, slide, made, "Cy")
        counts = Listing().counts(session)
        stood.append((slide.decision, slide.rescanned_as, counts["open"], counts["pull"]))
    assert stood == [("accept", None, 0, 0), ("rescan", None, 0, 1), (None, None, 1, 0)]
    people = [entry.by for entry in history_of(session, slide) if entry.by]
    assert people == ["Ada", "Ben", "Ada", "Cy", "Cy", "Cy"]
    with pytest.raises(UsageError, match="Cy has already undone"):
        undo(session, slide, first, "Ada")


@pytest.mark.parametrize("scan", ["first", "second"])
def test_undoing_never_accepts_a_result_that_no_one_accepted(session, slides, scan):
    slide = slides[0]
    old = decide(session, slide, "accept", "Ada")
    judge(session, slide, "A tear.", scan)
    undo(session, slide, decide(session, slide, "rescan", "Ben"), "Ben")
    assert slide.decision is None
    decide(session, slide, "rescan", "Ben")
    undo(session, slide, old, "Ada")
    assert slide.decision == "rescan"


def test_a_change_that_a_person_has_not_seen_is_refused(session, slides):
    slide = slides[0]

    def refused(change, words):
        seen = versions(session, [slide.id])[slide.id]
        refuse_unseen(session, slide, seen)
        made = change()
        with pytest.raises(UsageError, match=words):
            refuse_unseen(session, slide, seen)
        return made

    made = refused(lambda: decide(session, slide, "rescan", "Ada"), "Someone has decided")
    refused(lambda: undo(session, slide, made, "Ada"), "Someone has decided")
    refused(lambda: judge(session, slide, "A tear."), "newer result")


def test_a_mark_belongs_to_its_scan_and_decides_nothing(session, slides):
    slide = slides[0]
    mark = mark_wrong(session, slide, "A fold.", "Ada")
    assert mark_wrong(session, slide, "A fold.", "Ben") is mark and slide.decision is None
    with pytest.raises(UsageError, match="not one of the reasons"):
        mark_wrong(session, slide, "A tear.", "Ada")
    judge(session, slide, "A fold.", "second")
    assert marks_of(session, slide) == {}


def test_filters_take_times_decisions_and_any_spelling(session, slides):
    def found(**filters):
        return Listing(chosen=Filter(**filters)).slides(session, 10)

    slides[1].name = unicodedata.normalize("NFD", "case/Müller.svs")
    decide(session, slides[0], "accept", "Ada")
    assert found(search="MÜL") == [find_slide(session, "Müller.svs")] == [slides[1]]
    with pytest.raises(UsageError, match="no slide 0001"):
        find_slide(session, "0001")
    assert found(decision="accept") == slides[:1] and len(found(decision="none")) == 2
    assert found(since=slides[2].arrived_at - datetime.timedelta(minutes=1)) == slides[2:]
