"""Measuring, judging and rendering are each done again only when their own inputs change."""

import json
import os
import shutil

import pytest

import stainqc as api
from stainqc.store.database import Database
from stainqc.store.decisions import decide
from stainqc.store.queries import find_slide
from stainqc.testing import Stroke, make_slide
from support import PLUGINS, stainqc
from support.formats import picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")

SIDE_CHECK = """
from stainqc import Findings, JudgeOnly, Stage, StageSettings, review

class Side(Stage):
    name = "side"

    class Settings(StageSettings):
        scale: float = 1
        longest: JudgeOnly[float] = 10_000

    def measure(self, scan):
        return Findings({"length": scan.slide.width * self.settings.scale})

    def judge(self, findings):
        if findings.measurements["length"] > self.settings.longest:
            yield review("The slide is too long.")
"""


@pytest.fixture(autouse=True)
def side_check(probe, tmp_path, monkeypatch):
    """A stage on which no correction depends."""
    (shutil.copytree(PLUGINS, tmp_path / "plugins") / "side.py").write_text(SIDE_CHECK)
    monkeypatch.setenv("STAINQC_PLUGINS", str(tmp_path / "plugins"))
    monkeypatch.setenv("STAINQC_STAGES", "probe,darken,side")


def copy_of(out):
    status = (out / "slides/a.tiff/corrected.tiff").stat()
    return status.st_ino, status.st_mtime_ns


def test_a_new_threshold_reads_no_slide_and_keeps_the_copy(inbox, out, monkeypatch):
    first, copy = api.run(slide := write_tiff(inbox / "a.tiff"), out), copy_of(out)
    monkeypatch.setattr("stainqc.daemon.workers.job.carry_out", pytest.fail)
    strict = api.run(slide, out, render=False, stage={"probe": {"darkest": 250}})
    assert (strict.verdict, strict.corrected, copy_of(out)) == ("rescan", first.corrected, copy)
    assert strict.measuring_fingerprint == first.measuring_fingerprint
    assert strict.fingerprint != first.fingerprint
    assert strict == api.Report.load(out / "slides/a.tiff")
    assert api.run(slide, out) == first


@pytest.mark.parametrize("render", [True, False])
def test_measuring_again_keeps_what_does_not_depend_on_it(inbox, out, render):
    first, copy = api.run(slide := write_tiff(inbox / "a.tiff"), out), copy_of(out)
    again = api.run(slide, out, render=render, stage={"side": {"scale": 2}})
    assert again.measurements["side.length"] == 2 * first.measurements["side.length"]
    assert (again.verification, again.corrected) == (first.verification, first.corrected)
    assert copy_of(out) == copy and again == api.Report.load(out / "slides/a.tiff")


def test_the_copy_is_made_again_when_what_it_is_made_from_changes(inbox, out):
    first, copy = api.run(slide := write_tiff(inbox / "a.tiff"), out), copy_of(out)
    (inbox / "a.tiff.probe.txt").touch()  # the correction comes after the stage that reads this
    again = api.run(slide, out)
    assert again.corrected.fingerprint != first.corrected.fingerprint and copy_of(out) != copy
    assert again.verification == first.verification
    write_tiff(slide, picture(seed=1))
    assert api.run(slide, out, render=False).corrected.state == "skipped"
    assert not (out / "slides/a.tiff/corrected.tiff").exists()


def test_rejudge_names_the_settings_that_need_the_slides(inbox, out):
    api.run(write_tiff(inbox / "a.tiff"), out, render=False)
    preview = ("rejudge", "--out", out, "--preview")
    assert (
        "need the slides" not in stainqc(*preview, env={"STAINQC_STAGE__SIDE__LONGEST": "1"}).stdout
    )
    said = stainqc(*preview, env={"STAINQC_STAGE__SIDE__SCALE": "2"}).stdout
    assert "need the slides" in said and "stage.side.scale (1 slide)" in said


def test_an_acceptance_lapses_with_a_new_reason_but_not_with_the_same(inbox, out):
    def decision():
        with Database(out, api.Settings()) as database, database.reading() as session:
            return find_slide(session, "a.tiff").decision

    slide = write_tiff(inbox / "a.tiff")
    assert api.run(slide, out, render=False).verdict == "review"
    with Database(out, api.Settings()) as database, database.writing.begin() as session:
        decide(session, find_slide(session, "a.tiff"), "accept", "Ada")
    api.run(slide, out, render=False, stage={"side": {"scale": 2}})
    assert decision() == "accept"
    log = stainqc("rejudge", "--out", out, env={"STAINQC_STAGE__SIDE__LONGEST": "1"}).stderr
    assert decision() is None
    assert "too long" in " ".join(json.loads(log)["reasons"])


@pytest.mark.parametrize("seen_between", [True, False])
def test_an_edit_belongs_to_the_scan_that_it_was_drawn_on(inbox, out, seen_between):
    def ink_share():
        report = api.run(inbox / "a.tiff", out, stages=["ink"], render=False)
        return report.measurements["ink.share"], " ".join(report.reasons)

    small, edit = {"width": 512, "height": 512, "mpp": 4}, inbox / "a.ink.geojson"
    make_slide(inbox / "a.tiff", ink=[Stroke(width_um=200)], **small)
    ink_share()
    corner = [[[0, 0], [256, 0], [256, 256], [0, 256]]]
    edit.write_text(json.dumps({"type": "Polygon", "coordinates": corner}))
    if seen_between:
        os.utime(edit, (4e9, 4e9))  # the workstation's clock is ahead of the scanner's
        assert ink_share()[0] == 0.25
        os.utime(inbox / "a.tiff")  # the same scan, copied again
        assert ink_share()[0] == 0.25
    make_slide(inbox / "a.tiff", **small)
    share, reasons = ink_share()
    assert share == 0 and "drawn on an earlier scan" in reasons
    os.utime(edit)
    assert ink_share()[0] == 0.25
