import csv
import errno
import io
import json
import os
import pty
import shutil
import signal
import subprocess

import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

import stainqc as api
from stainqc.cli.app import build
from stainqc.ingest.given import find_given
from stainqc.store.database import Database
from stainqc.store.decisions import decide
from stainqc.store.queries import find_slide
from support import COMMAND, Daemon, formats, report_in, stainqc, wait_until
from support.formats import PATIENT, picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")


def test_run_skips_what_is_done_and_makes_what_is_missing(inbox, out, each_database):
    slide = write_tiff(inbox / "a.tiff")
    first = api.run(slide, out, render=False)
    assert first.corrected.state == "skipped"
    corrected = out / "slides/a.tiff/corrected.tiff"
    for _ in range(2):
        assert api.run(slide, out).finished_at == first.finished_at
        corrected.unlink()
    stricter = api.run(slide, out, stage={"probe": {"darkest": 250}})
    assert stricter.verdict == "rescan" and corrected.exists()
    shutil.rmtree(out / "slides/a.tiff")
    again = api.run(slide, out, stage={"probe": {"darkest": 250}})
    assert again == api.Report.load(out / "slides/a.tiff") != stricter


def test_exit_codes(inbox, out):
    write_tiff(inbox / "dark.tiff", picture(brightness=60))
    (inbox / "dark_label.jpg").write_text("a companion, and broken at that")
    done = stainqc("run", *inbox.iterdir(), "--out", out)
    assert "1 rescan." in done.stdout
    assert [json.loads(line)["event"] for line in done.stderr.splitlines()] == [
        "judged",
        "corrected",
    ]
    (inbox / "empty.svs").touch()
    assert "truncated" in stainqc("run", inbox, "--out", out, status=1).stdout
    assert "no file or folder" in stainqc("run", inbox / "absent", "--out", out, status=2).stderr
    assert "Did you mean" in stainqc("run", inbox, "--out", out, "--stages", "inc", status=2).stderr
    assert "no results" in stainqc("status", "--out", inbox, status=2).stderr
    assert "inside" in stainqc("run", out / "slides", "--out", out, status=2).stderr


def test_a_terminal_gets_progress_bars_and_ctrl_c_stops_cleanly(inbox, out):
    write_tiff(inbox / "judge-gated.tiff")
    ours, theirs = pty.openpty()
    terminal = {"stdout": theirs, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([*COMMAND, "run", inbox, "--out", out], **terminal) as process:
        os.close(theirs)
        shown = b""
        while b"Judging" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        while b"Stopped" not in shown:
            shown += os.read(ours, 4096)
        assert process.wait() == 130
    os.close(ours)


def test_odd_names_survive_everywhere(inbox, out, each_database):
    names = ["é 病理 1.tiff", "=1+1 [bold]%_.tiff", "\x1b[31m\n.tiff", "x" * 250 + ".tiff"]
    for name in (*names, os.fsdecode(b"\xff.tiff")):
        write_tiff(inbox / "plain.tiff", picture(64, 64)).rename(inbox / name)
    assert "\x1b" not in stainqc("run", inbox, "--out", out).stdout
    exported = json.loads(stainqc("export", "--out", out, "--format", "json").stdout)
    assert {record["slide"]["name"] for record in exported} == {*names, "\\xff.tiff"}
    for record in exported:
        undecided = {"decision": None, "rescanned_as": None, "decisions": []}
        assert report_in(out, record["slide"]["folder"]) | undecided == record
        assert record["corrected"]["state"] == "written"
    rows = list(csv.reader(io.StringIO(stainqc("export", "--out", out, "--format", "csv").stdout)))
    assert len(rows) == 6 and not any(cell.startswith("=") for row in rows for cell in row)
    assert "[bold]" in stainqc("show", names[1], "--out", out).stdout


def test_a_terminal_that_lacks_a_letter_shows_its_code(inbox, out):
    api.run(write_tiff(inbox / "病.tiff", picture(64, 64)), out, render=False)
    show, narrow = ("show", 1, "--out", out), {"PYTHONIOENCODING": "ascii"}
    assert "\\u75c5.tiff" in stainqc(*show, env=narrow, cold=True).stdout
    assert (
        json.loads(stainqc(*show, "--json", env=narrow, cold=True).stdout)["slide"]["name"]
        == "病.tiff"
    )


def test_different_slides_never_share_a_folder(tmp_path, out):
    paths = ["one/a.tiff", "two/a.tiff", "three/A.TIFF", "one/a.tif"]
    folders = [api.run(write_tiff(tmp_path / path), out).slide.folder for path in paths * 2]
    assert folders == ["a.tiff", "a.tiff~2", "A.TIFF~3", "a.tif"] * 2
    write_tiff(tmp_path / "four/a.tiff/inside.tiff")
    stainqc("run", tmp_path / "four", "--out", out)
    assert report_in(out, "a.tiff~4/inside.tiff")["state"] == "done"
    assert "Several slides" in stainqc("show", "a.tiff", "--out", out, status=2).stderr


def test_a_result_never_takes_the_place_of_an_original(inbox):
    original = write_tiff(inbox / "slides/a.tiff").read_bytes()
    write_tiff(inbox / "a.tiff", picture(seed=1))
    for _ in range(2):
        assert "2 review." in stainqc("run", inbox, "--out", inbox).stdout
    assert (inbox / "slides/a.tiff").read_bytes() == original


def test_status_show_and_retry(inbox, out, probe):
    write_tiff(inbox / "judge-flaky.tiff")
    write_tiff(inbox / "good.tiff")
    stainqc("run", inbox, "--out", out, env={"STAINQC_ATTEMPTS": "1"}, status=1)
    status = json.loads(stainqc("status", "--out", out, "--json").stdout)
    assert status["sources"] == {"inbox": {"failed": 1, "review": 1}}
    assert status["jobs"]["judge"]["gigapixels_last_hour"] == pytest.approx(700 * 500 / 1e9)
    assert "failed" in stainqc("status", "--out", out).stdout
    assert "probe.brightness" in stainqc("show", inbox / "good.tiff", "--out", out).stdout
    probe.touch()
    assert "1 review." in stainqc("retry", "--out", out).stdout
    assert "No slide needs" in stainqc("retry", "--out", out).stdout
    (inbox / "good.tiff").unlink()
    assert "is gone" in stainqc("retry", "good.tiff", "--out", out, status=2).stderr
    assert report_in(out, "good.tiff")["state"] == "done"


def test_rejudge_previews_then_changes_verdicts_without_the_slides(inbox, out, each_database):
    api.run(write_tiff(inbox / "a.tiff", picture(brightness=150)), out)
    api.run(write_tiff(inbox / "b.tiff", picture(brightness=200)), out)
    shutil.rmtree(inbox)
    overview = (out / "slides/a.tiff/overview.jpg").read_bytes()
    stricter = {"STAINQC_STAGE__PROBE__DARKEST": "175"}
    preview = stainqc("rejudge", "--out", out, "--preview", env=stricter).stdout
    assert "review → rescan  a.tiff" in preview and "b.tiff" not in preview
    assert report_in(out, "a.tiff")["verdict"] == "review"
    stainqc("rejudge", "--out", out, env=stricter)
    assert [report_in(out, name)["verdict"] for name in ("a.tiff", "b.tiff")] == [
        "rescan",
        "review",
    ]
    assert (out / "slides/a.tiff/overview.jpg").read_bytes() != overview
    # Without the plugin, its flag is not dropped.
    stainqc("rejudge", "--out", out, env={"STAINQC_PLUGINS": "", "STAINQC_STAGES": ""})
    assert report_in(out, "a.tiff")["verdict"] == "rescan"


def holders_of(text, out):
    return [
        path.name
        for path in out.rglob("*")
        if path.is_file() and text.encode() in path.read_bytes()
    ]


def test_commands_go_through_a_running_daemon_and_forget_leaves_nothing(inbox, out):
    original = write_tiff(inbox / "Case-Xanthippe/Xanthippe.tiff").read_bytes()
    write_tiff(inbox / "again.tiff", picture(seed=1))
    with Daemon(out, inbox) as daemon:
        old = daemon.wait_for("Case-Xanthippe/Xanthippe.tiff")
        new = daemon.wait_for("again.tiff")
        assert "Queued 1" in stainqc("retry", new["id"], "--out", out).stdout
        wait_until(lambda: daemon.wait_for("again.tiff")["result_id"] != new["result_id"])
        stainqc("link", "Xanthippe.tiff", "again.tiff", "--out", out)
        assert daemon.wait_for("again.tiff")["rescan_of"] == [old["id"]]
        assert holders_of("Xanthippe", out)
        stainqc("forget", "Xanthippe.tiff", "--out", out)
        assert not holders_of("Xanthippe", out) and not list(out.rglob("*Xanthippe*"))
    with Daemon(out, inbox) as daemon:
        (inbox / "Case-Xanthippe").rename(inbox / "moved")
        write_tiff(inbox / "later.tiff", picture(seed=2))
        daemon.wait_for("later.tiff")
        wait_until(lambda: set(daemon.slides()) == {"again.tiff", "later.tiff"})
    stainqc("forget", "again.tiff", "--out", out)
    assert not holders_of("again.tiff", out)
    assert (inbox / "moved/Xanthippe.tiff").read_bytes() == original


def test_no_label_macro_or_description_gets_out(inbox, out):
    formats.write_svs(inbox / "a.svs")
    formats.write_dicom(inbox / "b.dcm", picture(256, 256), "1.2.3")
    formats.write_files(inbox, formats.mirax_files("c", picture(256, 256)))
    os.truncate(cut := formats.write_svs(inbox / "cut.svs"), cut.stat().st_size - 50_000)
    done = stainqc("run", inbox, "--out", out, status=1)
    exports = [
        stainqc("export", "--out", out, "--format", kind).stdout for kind in ("csv", "histoqc")
    ]
    assert "3 review, 1 damaged" in done.stdout
    assert PATIENT not in done.stdout + done.stderr + "".join(exports)
    assert not holders_of(PATIENT, out)
    for path in (*out.rglob("*.jpg"), *out.rglob("corrected.tiff")):
        with Image.open(path) as image:
            assert getattr(image, "n_frames", 1) == 1
            assert not (
                np.abs(np.asarray(image.convert("RGB")) - np.array([0, 255, 0])).sum(-1) < 30
            ).any()


def test_every_real_slide_ends_in_the_right_state(real_data, inbox, out):
    shutil.copytree(real_data / "slides", inbox, dirs_exist_ok=True)
    expected = {
        "cmu-1-small-region.svs": ("done", ""),
        "1065626.svs": ("done", "not H&E"),
        "tcga-cr-7395-01a-01-ts1.svs": ("done", "scale is unknown"),
        "CropBreastSlide.tiff": ("done", "claims 264.6"),
        "cytology-misnamed.ndpi": ("done", "claims 1,000"),
        "camelyon-overview.dcm": ("done", "focus"),
        "sm_image.dcm": ("done", ""),
        "small_dicom.dcm": ("unsupported", "has no ImageType"),
        "test3-TRITC.ndpi": ("unsupported", "fluorescence"),
    }
    with Daemon(out, inbox, env={"STAINQC_PLUGINS": "", "STAINQC_STAGES": ""}) as daemon:
        for name, (state, words) in expected.items():
            slide = daemon.wait_for(name)
            assert slide["state"] == state and words in " ".join(slide["report"]["reasons"]), name
            assert slide["corrected"] != "failed"
            assert slide["verdict"] != "pass" or name.endswith(("region.svs", "626.svs"))

    def greenness(path):
        with api.open_slide(path) as slide:
            red, green, _ = slide.read(slide.box, 2).astype(int).transpose(2, 0, 1)
        return green - red

    margin_dye = greenness(inbox / "cmu-1-small-region.svs") > 40
    after = greenness(out / "slides/cmu-1-small-region.svs/corrected.tiff")
    assert margin_dye.sum() > 1000 and (after[margin_dye] > 25).mean() > 0.95


def test_one_file_is_one_slide_however_it_is_reached(inbox, out):
    slide = write_tiff(inbox / "Xanthippe/a.tiff")
    first = api.run(slide, out)
    assert "1 review." in stainqc("run", inbox, "--out", out).stdout
    with Daemon(out, inbox) as daemon:
        assert daemon.wait_for("Xanthippe/a.tiff")["id"] == first.slide.id
    assert api.run(slide, out).finished_at == first.finished_at
    stainqc("forget", slide, "--out", out)
    assert not holders_of("Xanthippe", out) and not list(out.glob("slides/*"))


def test_a_named_inbox_does_not_take_over_its_namesake(tmp_path, out):
    old = api.run(write_tiff(tmp_path / "archive/routine/a.tiff"), out)
    strict = {"routine": {"path": tmp_path / "scans", "stage": {"probe": {"darkest": 250}}}}
    assert api.run(old.slide.path, out, inbox=strict).verdict == "review"
    new = api.run(write_tiff(tmp_path / "scans/a.tiff", picture(seed=1)), out, inbox=strict)
    assert (new.slide.source, new.slide.folder, new.verdict) == ("routine", "a.tiff~2", "rescan")
    assert api.Report.load(out / "slides/a.tiff") == old


def test_a_retry_keeps_its_runs_flags_and_is_no_other_runs_business(inbox, out):
    first = api.run(write_tiff(inbox / "a.tiff", mpp=None), out, mpp=2, render=False)
    with Database(out, api.Settings()) as database, database.writing.begin() as session:
        decide(session, find_slide(session, "a.tiff"), "retry", "Ada")
    assert api.run(write_tiff(inbox / "b.tiff"), out).slide.name == "b.tiff"
    assert api.Report.load(out / "slides/a.tiff") == first
    stainqc("retry", "a.tiff", "--out", out)
    again = api.Report.load(out / "slides/a.tiff")
    assert again.finished_at > first.finished_at
    assert (again.slide.mpp, again.corrected.state) == (2, "skipped")


def test_run_does_not_trust_a_verdict_from_other_thresholds(inbox, out):
    slide = write_tiff(inbox / "a.tiff", picture(brightness=60))
    assert api.run(slide, out).verdict == "rescan"
    stainqc("rejudge", "--out", out, env={"STAINQC_STAGE__PROBE__DARKEST": "1"})
    lax = report_in(out, "a.tiff")
    assert (lax["verdict"], lax["judged_with"]) == ("review", {"probe": {"darkest": 1}})
    assert api.run(slide, out).verdict == "rescan"


def test_companions_and_our_own_exports_are_not_slides(inbox):
    write_tiff(inbox / "a.tiff")
    (inbox / "report.json").write_text("{}")
    for name in ("Label_a.jpg", "a_label_1.jpg", "a_label.bmp", "a.pdf", "a.meta", "a_thumb.png"):
        (inbox / name).write_text("It would be reported as unsupported.")
    out = inbox / "results"
    assert "1 review." in stainqc("run", *inbox.iterdir(), "--out", out).stdout
    stainqc("export", "--out", out, "--format", "histoqc")
    assert list(out.glob("histoqc/*/*.png"))
    assert api.slide_files([inbox]) == [inbox / "a.tiff"]


def test_results_that_are_given_as_slides_are_named_as_results(inbox, out, tmp_path):
    write_tiff(inbox / "case/a.tiff")
    stainqc("run", inbox, "--out", out)
    copy = out / "slides/case/a.tiff/corrected.tiff"
    for folder in (out, out / "slides", copy.parent):
        with pytest.raises(api.UsageError, match="holds stainqc's results"):
            api.slide_files([inbox, folder])
    assert api.slide_files([copy]) == [copy]
    assert str(copy) in stainqc("template", out, "--out", tmp_path / "a.npz", status=2).stderr
    assert str(copy) in stainqc("run", out, "--out", tmp_path / "again").stdout


def test_an_unreadable_folder_is_named_and_the_rest_are_done(inbox, out, monkeypatch):
    write_tiff(inbox / "a.tiff")
    write_tiff(inbox / "locked/b.tiff")
    scandir = os.scandir

    def refuse(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)  # permissions do not bind root
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    result = CliRunner().invoke(build(), ["run", str(inbox), "--out", str(out)])
    assert result.exit_code == 1
    assert "locked cannot be read" in result.stdout and "1 review." in result.stdout


def test_an_unreadable_file_costs_none_of_its_neighbours(inbox, monkeypatch):
    for name in ("a.tiff", "b.tiff", "deeper/c.tiff"):
        write_tiff(inbox / name, picture(64, 64))
    pread = os.pread

    def bad_sector(descriptor, *place):
        if os.path.samestat(os.fstat(descriptor), (inbox / "a.tiff").stat()):
            raise OSError(errno.EIO, "Input/output error")
        return pread(descriptor, *place)

    monkeypatch.setattr(os, "pread", bad_sector)
    (given,) = find_given([inbox], ())
    assert [event.path for event in given.events] == ["b.tiff", "deeper/c.tiff"]
    assert given.unreadable == [f"{inbox / 'a.tiff'} cannot be read: Input/output error."]


def test_rejudge_needs_no_pictures_and_owns_up_to_what_it_cannot_store(inbox, out):
    for name in ("broken", "deleted", "blocked"):
        api.run(write_tiff(inbox / f"{name}.tiff", picture(64, 64)), out, render=False)
    (out / "slides/broken.tiff/masks/corner.png").write_text("cut short")
    (out / "slides/deleted.tiff/thumbnail.jpg").unlink()
    shutil.rmtree(out / "slides/blocked.tiff")
    (out / "slides/blocked.tiff").touch()
    stricter = {"STAINQC_STAGE__PROBE__DARKEST": "255"}
    refusal = stainqc("rejudge", "--out", out, env=stricter, status=1).stderr
    assert "1 of these could not be stored" in refusal
    assert {report_in(out, f"{name}.tiff")["verdict"] for name in ("broken", "deleted")} == {
        "rescan"
    }


def test_tiles_name_a_bad_folder_and_refuse_a_rescan_of_the_same_size(inbox, out):
    def scan(seed):
        tifffile.imwrite(inbox / "a.tiff", picture(512, 512, seed), tile=(256, 256))

    scan(0)
    api.run(inbox / "a.tiff", out, render=False)
    tiles = ("tiles", out / "slides/a.tiff", "--out", out, "--mask", "corner", "--images")
    assert stainqc(*tiles, inbox / "a.tiff", status=1).stderr.startswith(f"Error: {inbox}/a.tiff:")
    scan(1)
    assert "not the file that was judged" in stainqc(*tiles, out / "tiles", status=2).stderr


def test_a_run_renders_in_the_worker_that_judged_but_a_daemon_keeps_it_free(inbox, out, tmp_path):
    def workers():
        return [
            tuple(map(int, (inbox / name).read_text().split())) for name in (".judge", ".render")
        ]

    write_tiff(inbox / "signed.tiff", picture(64, 64))
    stainqc("run", inbox, "--out", tmp_path / "once")
    (judge, usual), (renderer, lowered) = workers()
    assert (renderer, lowered) == (judge, min(usual + 10, 19))
    with Daemon(out, inbox) as daemon:
        daemon.wait_for("signed.tiff")
    (judge, usual), (renderer, lowered) = workers()
    assert renderer != judge and (usual, lowered) == (os.nice(0), min(usual + 10, 19))


@pytest.mark.parametrize("given", ["", "frozen/case", "frozen/case/a.tiff"])
def test_an_inboxs_settings_hold_however_its_slide_is_reached(inbox, out, tmp_path, given):
    write_tiff(inbox / "frozen/case/a.tiff", picture(64, 64), mpp=None)
    (config := tmp_path / "lab.toml").write_text(
        f"inbox.frozen = {{path = '{inbox}/frozen', mpp = 2, stage.probe.darkest = 255}}"
    )
    stainqc("run", inbox / given, "--out", out, "--config", config, "--no-render")
    (report,) = map(api.Report.load, (file.parent for file in out.rglob("report.json")))
    assert (report.slide.mpp, report.verdict) == (2, "rescan")
    assert "changed: 0" in stainqc("rejudge", "--out", out, "--config", config).stdout


def test_a_dicom_series_stays_one_slide_when_a_level_is_added(inbox, out):
    formats.write_dicom(inbox / "z.dcm", picture(128, 128), "1.2.3", mpp=2)
    first = api.run(inbox / "z.dcm", out, render=False)
    formats.write_dicom(inbox / "a.dcm", picture(256, 256), "1.2.3", mpp=1)
    again = api.run(inbox / "a.dcm", out, render=False)
    assert (again.slide.id, again.slide.width) == (first.slide.id, 256)
