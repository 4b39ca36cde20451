import json

import pytest

import stainqc as api
from stainqc.store.decisions import standing_decision, undo
from stainqc.store.models import Notification, Slide
from support import stainqc, wait_until
from support.formats import picture, write_tiff

HOOKS = """
import json
from pathlib import Path
from stainqc import hookimpl

def hear(*words):
    if Path(__file__).with_name("broken").exists():
        raise ConnectionError
    with Path(__file__).with_name("heard").open("a") as file:
        print(json.dumps(words), file=file)

@hookimpl
def stainqc_slide_corrected(report, folder):
    hear("corrected", report.slide.name, (folder / "corrected.tiff").exists())

@hookimpl
def stainqc_slide_decided(decision, person, undone):
    hear("decided", decision, person, undone)

@hookimpl
def stainqc_slide_released(report):
    hear("released", report.slide.name, report.released)
"""


@pytest.fixture
def heard(passing):
    (passing / "lab.py").write_text(HOOKS)
    (passing / "heard").touch()
    return lambda: [json.loads(line) for line in (passing / "heard").read_text().splitlines()]


def test_hooks_hear_of_corrections_decisions_and_releases(watch, inbox, heard):
    write_tiff(inbox / "dark.tiff", picture(brightness=60))
    with watch() as daemon:
        daemon.decide(slide := daemon.wait_for("dark.tiff"), "accept")
        wait_until(lambda: len(heard()) == 3)
        with daemon.database.writing.begin() as session:
            slide = session.get(Slide, slide.id)
            undo(session, slide, standing_decision(session, slide), "Bo")
        wait_until(lambda: len(heard()) == 4)
    assert heard() == [
        ["corrected", "dark.tiff", True],
        ["decided", "accept", "Ada", False],
        ["released", "dark.tiff", True],
        ["decided", "accept", "Bo", True],
    ]


def test_a_call_that_fails_is_made_again_after_a_restart_if_it_is_still_true(
    watch, inbox, out, passing, heard
):
    (passing / "broken").touch()
    api.run(write_tiff(inbox / "a.tiff"), out, render=False)
    api.run(withdrawn := write_tiff(inbox / "b.tiff"), out, render=False)
    api.run(withdrawn, out, render=False, stage={"probe": {"darkest": 255}})
    assert heard() == [] and "not sent yet" in stainqc("status", "--out", out).stdout
    (passing / "broken").unlink()
    with watch(render=False) as daemon:
        wait_until(lambda: daemon.count(Notification) == 0)
    assert heard() == [["released", "a.tiff", True]]
