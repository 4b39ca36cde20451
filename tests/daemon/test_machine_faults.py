"""A fault of the machine makes work wait and the health check fail. It costs a slide nothing."""

import errno
import os
import shutil
import signal
import sys
from datetime import timedelta

import pytest
from sqlalchemy import update

import stainqc as api
from stainqc.ingest.place import Place
from stainqc.store.database import Database
from stainqc.store.models import Slide, now
from support import PLUGINS, Daemon, report_in, stainqc, wait_until
from support.formats import picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")
ONCE = {"STAINQC_ATTEMPTS": "1", "STAINQC_SCAN_SECONDS": "0.3", "STAINQC_WORKERS": "1"}


def faults(daemon):
    answer = daemon.http.get("/healthz")
    assert answer.status_code == (503 if answer.json()["faults"] else 200)
    return " ".join(answer.json()["faults"])


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_permissions_hold_work_up_and_cost_nothing(inbox, out):
    slide = write_tiff(inbox / "a.tiff")
    with Daemon(out, inbox, env=ONCE, obeys_permissions=True) as daemon:
        accepted = {"kind": "accept", "person": "Ada"}
        address = f"/api/slides/{daemon.wait_for('a.tiff')['id']}"
        daemon.http.post(f"{address}/decisions", json=accepted)
        wait_until(lambda: daemon.http.get(address).json()["report"]["released"])
        before, files = daemon.wait_for("a.tiff"), files_in(out / "slides")
        write_tiff(inbox / ".b.tiff", picture(seed=1)).chmod(0)
        (inbox / ".b.tiff").rename(inbox / "b.tiff")
        slide.chmod(0)
        wait_until(lambda: "holds up 2 slides" in faults(daemon))
        assert daemon.metric("healthy") == 0 and daemon.slides()["b.tiff"]["state"] == "waiting"
        assert f"Permission denied: {slide}" in stainqc("status", "--out", out).stdout
        for name in ("a.tiff", "b.tiff"):
            (inbox / name).chmod(0o644)
        assert daemon.wait_for("b.tiff")["corrected"] == "written"
        wait_until(lambda: not faults(daemon))
        assert (
            daemon.wait_for("a.tiff") == before
            and files.items() <= files_in(out / "slides").items()
        )

        (inbox / "locked").mkdir(0)
        wait_until(lambda: "a folder in the inbox" in faults(daemon))
        (inbox / "locked").chmod(0o755)
        wait_until(lambda: not faults(daemon))

        for locked, brightness in ((out / "slides", 60), (out / "slides/a.tiff", 190)):
            earlier = report_in(out, "a.tiff")
            locked.chmod(0o555)
            write_tiff(slide, picture(brightness=brightness))
            wait_until(lambda: faults(daemon) and not daemon.slides()["a.tiff"]["verdict"])
            assert report_in(out, "a.tiff") == earlier
            locked.chmod(0o755)
            assert daemon.wait_for("a.tiff")["corrected"] == "written"
            assert report_in(out, "a.tiff")["verdict"] != earlier["verdict"]
            wait_until(lambda: not faults(daemon))


def test_run_leaves_what_the_machine_holds_up_to_the_next_run(inbox, out, probe):
    slide = write_tiff(inbox / "judge-stale-handle.tiff")
    write_tiff(inbox / "good.tiff")
    said = stainqc("run", inbox, "--out", out, env=ONCE, status=1).stdout
    assert f"Left unfinished: {os.strerror(errno.ESTALE)}" in said and "1 queued" in said
    probe.touch()
    assert api.run(slide, out).corrected.state == "written"


def test_a_full_disk_holds_work_until_there_is_room(watch, inbox, monkeypatch):
    usage = shutil.disk_usage(inbox)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    write_tiff(inbox / "a.tiff")
    with watch(attempts=1) as daemon:
        daemon.wait_for("a.tiff", state="queued")
        wait_until(lambda: daemon.service.faults() == ["results cannot be stored"])
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**10))
        daemon.wait_for("a.tiff")


def test_an_empty_folder_in_an_inboxs_place_is_a_lost_inbox(watch, inbox, tmp_path, probe):
    lost = ["the inbox inbox is unavailable"]
    write_tiff(inbox / "render-gated.tiff")
    with watch() as daemon:
        before = daemon.wait_for("render-gated.tiff", corrected="rendering")
        inbox.rename(tmp_path / "share")
        inbox.mkdir()
        wait_until(lambda: daemon.service.faults() == lost)
        probe.touch()
        daemon.wait_for("render-gated.tiff", corrected="pending")
    with watch() as daemon:
        wait_until(lambda: daemon.service.faults() == lost)
        inbox.rmdir()
        (tmp_path / "share").rename(inbox)
        after = daemon.wait_for("render-gated.tiff")
        assert (after.verification, after.reason) == ("verified", before.reason)
        (inbox / "render-gated.tiff").unlink()
        daemon.wait_for("render-gated.tiff", stamp=None)
        assert daemon.service.faults() == []


def test_an_unmounted_share_is_lost_even_if_it_held_no_slide():
    share = Place("/mnt/scans", 2)
    assert share.was_left_for(Place("/", 77), held_slides=False)
    assert not share.was_left_for(Place("/mnt/scans", 3), held_slides=False)
    assert not Place("/", 77).was_left_for(share, held_slides=False)


@pytest.mark.parametrize("deleted", ["the folder", "the database"])
def test_a_daemon_whose_results_are_deleted_stops_and_says_why(inbox, out, deleted):
    with Daemon(out, inbox) as daemon:
        if deleted == "the folder":
            out.rename(out.with_name("deleted"))
            (out / ".work/of-another-writer").mkdir(parents=True)
        else:
            (out / "stainqc.db").unlink()
        assert daemon.process.wait(120) == 1
    assert "were deleted, moved or unmounted" in daemon.log.read_text()
    assert (out / ".work").exists() == (deleted == "the folder")


def test_a_full_log_stops_nothing(inbox, out):
    write_tiff(inbox / "judge-raise.tiff")  # its worker logs too
    with Daemon(out, inbox, env=ONCE, log="/dev/full") as daemon:
        assert daemon.wait_for("judge-raise.tiff")["state"] == "done"
        wait_until(lambda: "the log cannot" in daemon.http.get("/healthz").text)
        assert daemon.stop() == 0


def test_killed_workers_spend_no_attempts(watch, inbox, probe):
    write_tiff(inbox / "signed-judge-gated.tiff")
    signed = inbox / ".judge"
    with watch(attempts=1) as daemon:
        for _ in range(2):
            process = wait_until(lambda: signed.exists() and signed.read_text()).split()[0]
            signed.unlink()
            os.kill(int(process), signal.SIGKILL)
        wait_until(daemon.service.faults)
        probe.touch()
        daemon.wait_for("signed-judge-gated.tiff")
        wait_until(lambda: not daemon.service.faults())


def test_a_slide_that_always_gets_its_worker_killed_fails_in_the_end(watch, inbox, monkeypatch):
    monkeypatch.setattr("stainqc.daemon.recorder._FREE_KILLS", 1)
    write_tiff(inbox / "judge-killed.tiff")
    with watch(attempts=1) as daemon:
        assert "lacks memory" in daemon.wait_for("judge-killed.tiff", state="failed").reason


def test_a_worker_that_cannot_start_spends_no_attempts(watch, inbox, monkeypatch):
    python = sys.executable
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    write_tiff(inbox / "a.tiff")
    with watch(attempts=1) as daemon:
        wait_until(daemon.service.faults)
        assert "no worker could be started" in daemon.slides()["a.tiff"].reason
        monkeypatch.setattr(sys, "executable", python)
        daemon.wait_for("a.tiff")


def test_a_forked_child_that_returns_harms_no_slide(inbox, out):
    for name in ("judge-fork.tiff", "render-fork.tiff", "later.tiff"):
        write_tiff(inbox / name)
    assert "3 review." in stainqc("run", inbox, "--out", out, env=ONCE).stdout


def test_a_clock_that_was_fast_stalls_nothing(watch, inbox, out):
    api.run(write_tiff(inbox / "a.tiff"), out, render=False)
    with Database(out, api.Settings()) as database, database.writing.begin() as session:
        tomorrow = now() + timedelta(days=1)
        session.execute(update(Slide).values(state="queued", finished_at=None, due_at=tomorrow))
    with watch() as daemon:
        daemon.wait_for("a.tiff")


HOOK = """
import os, sys, time
from stainqc import hookimpl

@hookimpl
def stainqc_slide_finished(report, folder):
    if report.slide.name == "exits.tiff":
        sys.exit(1)
    while report.slide.name == "hangs.tiff" and not os.path.exists(os.environ["PROBE_GATE"]):
        time.sleep(0.05)
    (folder.parent / f"{report.slide.name}.heard").touch()
"""


def test_a_hook_that_exits_or_hangs_keeps_no_later_slide_from_it(
    watch, inbox, out, tmp_path, probe, monkeypatch
):
    monkeypatch.setattr("stainqc.daemon.publisher.PATIENCE_SECONDS", 0.5)
    (shutil.copytree(PLUGINS, tmp_path / "plugins") / "lab.py").write_text(HOOK)
    with watch(plugins=tmp_path / "plugins", render=False) as daemon:
        for seed, name in enumerate(("exits.tiff", "hangs.tiff", "later.tiff")):
            write_tiff(inbox / name, picture(64, 64, seed))
            daemon.wait_for(name, state="done")
        wait_until((out / "slides/later.tiff.heard").exists)
        assert daemon.service.faults() == ["a hook of the plugin lab.py has not returned"]
        probe.touch()
        wait_until(lambda: not daemon.service.faults())


JUNK_MODEL = """
from pathlib import Path
from stainqc import Stage

class Learned(Stage):
    name = "learned"

    def models(self):
        return [Path(__file__).with_name("junk.onnx")]

    def measure(self, scan):
        scan.model(*self.models())
"""


def test_a_plugins_junk_model_is_refused_at_the_start(inbox, out, tmp_path):
    (tmp_path / "learned.py").write_text(JUNK_MODEL)
    (tmp_path / "junk.onnx").write_text("This is no model.")
    with pytest.raises(api.UsageError, match=r"junk\.onnx is not an ONNX model"):
        api.run(write_tiff(inbox / "a.tiff"), out, plugins=tmp_path, stages=["learned"])
    assert not out.exists()
