"""The daemon runs in a thread here, so that its file events can be made to fail."""

import errno
import os
import shutil
import time

import pytest
from structlog.testing import capture_logs

from stainqc.store.history import history_of
from stainqc.store.models import Attempt, Result, Slide
from support import formats, report_in, wait_until
from support.formats import picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")


@pytest.fixture
def no_events(monkeypatch):
    monkeypatch.setattr(
        "watchdog.observers.api.BaseObserver.dispatch_events", lambda *_: time.sleep(0.1)
    )


def test_events_alone_find_slides_in_new_subfolders(watch, inbox, out):
    with watch(scan_seconds=3600) as daemon:
        daemon.catch_up(inbox)
        write_tiff(inbox / "case 1" / "deep" / "a.TIFF")
        daemon.wait_for("case 1/deep/a.TIFF")
    assert report_in(out, "case 1/deep/a.TIFF")["corrected"]["state"] == "written"


def test_the_search_alone_finds_slides_among_junk(watch, inbox, no_events):
    with watch() as daemon:
        daemon.catch_up(inbox)
        for number in range(20_000):
            (inbox / f"{number}.log").touch()
            if number % 4000 == 0:
                write_tiff(inbox / f"{number}.tiff", picture(64, 64))
        for number in range(0, 20_000, 4000):
            daemon.wait_for(f"{number}.tiff")
        assert len(daemon.names()) == 5


@pytest.mark.parametrize(
    ("code", "limit"), [(errno.ENOSPC, "watches"), (errno.EMFILE, "instances")]
)
def test_a_used_up_limit_is_named_and_searching_goes_on(watch, inbox, monkeypatch, code, limit):
    def refuse(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("watchdog.observers.api.BaseObserver.start", refuse)
    with capture_logs() as logs, watch() as daemon:
        daemon.catch_up(inbox)
    assert any(f"fs.inotify.max_user_{limit}" in entry.get("cause", "") for entry in logs)


@pytest.mark.parametrize("final_size_first", [False, True])
def test_a_stalled_copy_waits_and_gets_one_result(watch, inbox, out, tmp_path, final_size_first):
    content = write_tiff(tmp_path / "whole.tiff", steps=(1, 4)).read_bytes()
    with watch(patience_seconds=3600) as daemon, (inbox / "a.tiff").open("wb", buffering=0) as file:
        if final_size_first:
            file.truncate(len(content))
        file.write(content[: len(content) // 2])
        wait_until(lambda: getattr(daemon.slides().get("a.tiff"), "reason", None))
        assert daemon.slides()["a.tiff"].state == "waiting"
        assert not (out / "slides/a.tiff").exists()
        file.write(content[len(content) // 2 :])
        slide = daemon.wait_for("a.tiff")
        assert daemon.count(Result, slide_id=slide.id) == 1


def test_a_truncated_slide_is_reported_and_done_once_replaced(watch, inbox, out, tmp_path):
    whole = write_tiff(tmp_path / "whole.tiff")
    (inbox / "a.tiff").write_bytes(whole.read_bytes()[:5000])
    with watch(patience_seconds=0.5) as daemon:
        assert daemon.wait_for("a.tiff", state="damaged").verdict is None
        assert "truncated" in report_in(out, "a.tiff")["reasons"][0]
        shutil.copy(whole, inbox / "a.tiff")
        daemon.wait_for("a.tiff")


def test_temporary_names_and_companions_are_not_slides(watch, inbox):
    with watch() as daemon:
        for name in (".a.svs.Xy12Zq", "b.tiff.part", "~$c.tiff", "._d.tiff", ".sync/e.tiff"):
            write_tiff(inbox / name)
        for name in (
            "a_label.jpg",
            "a-Macro.tif",
            "a.svs.thumbnail.png",
            "label.png",
            "z_preview.jpg",
            "a.xml",
        ):
            write_tiff(inbox / name)
        (inbox / ".a.svs.Xy12Zq").rename(inbox / "a.svs")
        slide = daemon.wait_for("a.svs")
        daemon.catch_up(inbox)
        assert daemon.names() == ["a.svs"]
        assert daemon.count(Attempt, slide_id=slide.id, job="judge") == 1


def test_a_hiccup_a_new_owner_or_a_restart_redoes_nothing(watch, inbox, tmp_path):
    names = [
        write_tiff(inbox / f"{number}.tiff", picture(64, 64, number)).name for number in range(5)
    ]
    with watch() as daemon:
        before = {name: daemon.wait_for(name).finished_at for name in names}
        inbox.rename(tmp_path / "away")
        inbox.mkdir()
        wait_until(daemon.service.faults)
        inbox.rmdir()
        shutil.copytree(tmp_path / "away", inbox)
        (inbox / names[1]).chmod(0o400)
        daemon.catch_up(inbox)
    with watch() as daemon:
        daemon.catch_up(inbox)
        assert {name: daemon.slides()[name].finished_at for name in names} == before
        assert daemon.count(Attempt, job="judge") == len(names) + 2


def test_a_lost_inbox_is_reported_and_watched_again(watch, inbox):
    with watch() as daemon:
        inbox.rmdir()
        wait_until(lambda: daemon.service.faults() == ["the inbox inbox is unavailable"])
        write_tiff(inbox / "a.tiff")
        daemon.wait_for("a.tiff")
        assert daemon.service.faults() == []


def test_a_mirax_slide_waits_for_its_parts_and_names_a_missing_one(watch, inbox, out):
    files = formats.mirax_files("x", picture(512, 512))
    withheld = {"x/Data0001.dat": files.pop("x/Data0001.dat")}
    with watch(patience_seconds=1) as daemon:
        for name, content in files.items():
            formats.write_files(inbox, {name: content})
        daemon.wait_for("x.mrxs", state="damaged")
        assert "Data0001.dat is missing" in report_in(out, "x.mrxs")["reasons"][0]
        formats.write_files(inbox, withheld)
        daemon.wait_for("x.mrxs")
        assert daemon.names() == ["x.mrxs"]


def test_a_dicom_series_is_one_slide_and_is_redone_for_a_finer_level(watch, inbox, out):
    with watch() as daemon:
        formats.write_dicom(inbox / "a/0.dcm", picture(128, 128), "1.2.3", flavour="LABEL")
        formats.write_dicom(inbox / "a/z.dcm", picture(128, 128), "1.2.3", mpp=2)
        formats.write_dicom(inbox / "a/other", picture(128, 128), "1.2.4")
        daemon.wait_for("a/z.dcm")
        formats.write_dicom(inbox / "a/m.dcm", picture(256, 256), "1.2.3", mpp=1)
        formats.write_dicom(inbox / "a/b.dcm", picture(512, 512), "1.2.3", mpp=0.5)
        wait_until(lambda: daemon.count(Result, slide_id=daemon.slides()["a/z.dcm"].id) > 1)
        daemon.catch_up(inbox)
        assert daemon.names() == ["a/other", "a/z.dcm"]
    assert report_in(out, "a/z.dcm")["slide"]["width"] == 512


def test_a_rescan_supersedes_keeps_history_and_clears_acceptance(watch, inbox, out, each_database):
    write_tiff(inbox / "a.tiff", picture(brightness=60))
    with watch() as daemon:
        slide = daemon.wait_for("a.tiff", verdict="rescan", corrected="written")
        daemon.decide(slide, "accept")
        write_tiff(inbox / "a.tiff", picture(brightness=61))
        wait_until(lambda: daemon.count(Result) == 2)
        assert daemon.wait_for("a.tiff").decision is None
        assert daemon.count(Result, is_current=True) == 1
        with daemon.database.reading() as session:
            told = [
                entry.what for entry in history_of(session, slide) if "attempt" not in entry.what
            ]
        told = [what for what in told if what not in ("held", "released")]
    assert told == ["rescan", "accepted", "new scan: rescan"]


def test_a_sidecar_has_the_slide_redone(watch, inbox, out):
    write_tiff(inbox / "a.tiff")
    with watch() as daemon:
        daemon.wait_for("a.tiff")
        for change, edited in ((lambda path: path.write_text("x"), 1), (os.unlink, 0)):
            results = daemon.count(Result)
            change(inbox / "a.tiff.probe.txt")
            wait_until(lambda: daemon.count(Result) > results)  # noqa: B023
            assert report_in(out, "a.tiff")["measurements"]["probe.edited"] == edited


def test_a_render_follows_a_rename_or_says_that_the_source_is_gone(
    watch, inbox, out, probe, tmp_path
):
    write_tiff(inbox / "render-gated.tiff")
    with watch() as daemon:
        daemon.wait_for("render-gated.tiff", corrected="rendering")
        for name, seed in (("renamed.tiff", 1), ("leaves.tiff", 2)):
            write_tiff(inbox / name, picture(seed=seed))
            daemon.wait_for(name, state="done", corrected="pending")  # judged despite the render
        (inbox / "done").mkdir()
        (inbox / "renamed.tiff").rename(inbox / "done/new name.tiff")
        (inbox / "leaves.tiff").rename(tmp_path / "leaves.tiff")
        probe.touch()
        assert daemon.wait_for("done/new name.tiff").folder == "renamed.tiff"
        left = daemon.wait_for("leaves.tiff", corrected="failed", verification="failed")
        assert (daemon.count(Result), daemon.count(Result, slide_id=left.id)) == (4, 2)
    assert "Not every tile was checked" in report_in(out, "leaves.tiff")["reasons"][0]
    assert "source is gone" in report_in(out, "leaves.tiff")["corrected"]["cause"]
    assert report_in(out, "renamed.tiff")["slide"]["name"] == "new name.tiff"


def test_a_slide_replaced_while_it_is_judged_gets_only_the_new_result(watch, inbox, out, probe):
    write_tiff(inbox / "judge-gated.tiff", picture(brightness=60))
    with watch() as daemon:
        daemon.wait_for("judge-gated.tiff", state="running")
        write_tiff(inbox / "judge-gated.tiff", picture(900, 500))
        probe.touch()
        assert daemon.wait_for("judge-gated.tiff").verdict == "review"
        assert daemon.count(Result) == 1
    assert report_in(out, "judge-gated.tiff")["slide"]["width"] == 900


def test_results_in_the_inbox_and_link_loops_do_no_harm(watch, inbox):
    write_tiff(inbox / "real/a.tiff")
    (inbox / "real/up").symlink_to(inbox)
    (inbox / "alias").symlink_to(inbox / "real")
    (inbox / "self.tiff").symlink_to(inbox / "self.tiff")
    with watch(out=inbox / "results") as daemon:
        daemon.wait_for("real/a.tiff")
        daemon.catch_up(inbox)
        daemon.catch_up(inbox)
        assert daemon.names() == ["real/a.tiff"]


def test_several_inboxes_have_their_own_folders_and_thresholds(watch, tmp_path, out):
    strict = {"path": tmp_path / "b", "stage": {"probe": {"darkest": 250}}}
    before = {
        path: (write_tiff(path).read_bytes(), path.stat().st_mtime_ns)
        for path in (tmp_path / "a/x.tiff", tmp_path / "b/x.tiff")
    }
    with watch(tmp_path / "a", tmp_path / "b", inbox={"strict": strict}) as daemon:
        wait_until(lambda: daemon.count(Slide, corrected="written") == 2)
    assert [report_in(out, name)["verdict"] for name in ("a/x.tiff", "strict/x.tiff")] == [
        "review",
        "rescan",
    ]
    for path, original in before.items():
        assert list(path.parent.iterdir()) == [path]
        assert (path.read_bytes(), path.stat().st_mtime_ns) == original


def test_a_new_slide_goes_before_a_backlog(watch, inbox, probe):
    for number in range(6):
        write_tiff(inbox / f"judge-gated-{number}.tiff", picture(64, 64, number))
    with watch() as daemon:
        wait_until(lambda: daemon.count(Slide, state="queued") == 5)
        write_tiff(inbox / "new.tiff")
        daemon.wait_for("new.tiff", state="queued")
        probe.touch()
        wait_until(lambda: daemon.count(Slide, state="done") == 7)
        slides = sorted(daemon.slides().values(), key=lambda slide: slide.finished_at)
        assert slides[1].name == "new.tiff"


def test_a_backlog_that_is_found_later_does_not_overtake(watch, inbox, probe, tmp_path):
    for number in range(4):
        write_tiff(tmp_path / f"archive/{number}.tiff", picture(64, 64, number))
    write_tiff(inbox / "judge-gated.tiff")
    with watch() as daemon:
        daemon.wait_for("judge-gated.tiff", state="running")
        write_tiff(inbox / "new.tiff")
        daemon.wait_for("new.tiff", state="queued")
        (tmp_path / "archive").rename(inbox / "archive")
        wait_until(lambda: daemon.count(Slide, state="queued") == 5)
        probe.touch()
        wait_until(lambda: daemon.count(Slide, state="done") == 6)
        slides = sorted(daemon.slides().values(), key=lambda slide: slide.finished_at)
        assert slides[1].name == "new.tiff"


def test_rendering_pauses_on_low_disk_and_resumes(watch, inbox, monkeypatch):
    usage = shutil.disk_usage(inbox)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**9))
    write_tiff(inbox / "a.tiff")
    with watch() as daemon:
        daemon.wait_for("a.tiff", state="done", corrected="pending")
        wait_until(daemon.service.warnings)
        assert daemon.service.metrics.registry.get_sample_value("stainqc_render_paused") == 1
        daemon.wait_for("a.tiff", verification="verified")
        assert daemon.count(Attempt, job="render") == 0
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**10))
        daemon.wait_for("a.tiff")
        assert daemon.service.warnings() == []


def test_old_corrected_slides_are_pruned(watch, inbox, out):
    for name in ("a.tiff", "stuck.tiff"):
        write_tiff(inbox / name)
    with watch(keep_corrected_days=1) as daemon:
        daemon.wait_for("a.tiff")
        daemon.wait_for("stuck.tiff")
    (out / "slides/stuck.tiff/corrected.tiff").unlink()
    (out / "slides/stuck.tiff/corrected.tiff").mkdir()  # not even root can unlink this
    with watch(keep_corrected_days=1e-9) as daemon:
        assert daemon.wait_for("a.tiff", corrected="pruned").verdict == "review"
    assert not (out / "slides/a.tiff/corrected.tiff").exists()
    assert report_in(out, "a.tiff")["corrected"]["state"] == "pruned"
    assert "could not be deleted" in report_in(out, "stuck.tiff")["corrected"]["cause"]
    assert (inbox / "a.tiff").exists()
