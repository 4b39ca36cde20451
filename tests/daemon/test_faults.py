import contextlib
import shutil
import signal
import sqlite3
import time

import psutil
import pytest

from benchmarks.soak.soak import soak
from support import PLUGINS, Daemon, is_alive, report_in, stainqc, wait_until
from support.formats import picture, write_tiff

pytestmark = pytest.mark.usefixtures("probe")


def attempts(out):
    with contextlib.closing(sqlite3.connect(out / "stainqc.db")) as database:
        return [
            row[0] for row in database.execute("SELECT outcome FROM attempts WHERE job = 'judge'")
        ]


def test_bad_slides_fail_alone_and_are_counted(inbox, out):
    causes = {
        "judge-crash.tiff": "crashed (Floating point exception)",
        "judge-exit.tiff": "status 3",
        "judge-hog.tiff": "over 0.5 GB",
    }
    for name in (*causes, "good.tiff", "render-crash.tiff"):
        write_tiff(inbox / name, picture(64, 64))
    (inbox / "letter.svs").write_text("This is not a slide at all.")
    caps = {"STAINQC_MEMORY_GB": "0.5", "STAINQC_ATTEMPTS": "2"}
    with Daemon(out, inbox, "--workers", 2, env=caps) as daemon:
        for name, cause in causes.items():
            assert daemon.wait_for(name)["state"] == "failed"
            (reason,) = report_in(out, name)["reasons"]
            assert cause in reason and "2 times" in reason
        assert daemon.wait_for("good.tiff")["corrected"] == "written"
        assert daemon.wait_for("letter.svs")["state"] == "unsupported"
        half_done = daemon.wait_for("render-crash.tiff")
        assert (half_done["state"], half_done["corrected"]) == ("done", "failed")

        assert daemon.metric("slides", state="failed") == 3
        assert daemon.metric("slides", verdict="review") == daemon.metric("verdicts_total") == 2
        assert daemon.metric("time_to_verdict_seconds_count") == 2
        assert daemon.metric("stage_seconds_count", stage="probe") == 2
        assert daemon.metric("pixels_total", task="judge") == 2 * 64 * 64
        assert daemon.metric("errors_total", kind="crashed") == 6
        assert daemon.metric("errors_total", kind="memory") == 2
        assert daemon.metric("workers_busy") == daemon.metric("backlog") == 0
        assert "tiff" not in daemon.http.get("/metrics").text
        assert daemon.http.get("/healthz").json()["status"] == "ok"


def test_a_slide_that_hangs_fails_at_its_deadline_and_frees_its_worker(inbox, out):
    names = ("judge-hang-1.tiff", "judge-hang-2.tiff")
    for name in names:
        write_tiff(inbox / name, picture(64, 64))
    caps = {"STAINQC_DEADLINE_SECONDS": "1", "STAINQC_ATTEMPTS": "1"}
    stainqc("run", inbox, "--out", out, "--workers", 1, env=caps, status=1)
    for name in names:
        report = report_in(out, name)
        assert report["state"] == "failed" and "not finished after 1 s" in report["reasons"][0]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_stop_leaves_no_process_and_costs_no_attempt(inbox, out, probe, how):
    write_tiff(inbox / "judge-gated.tiff")
    once = {"STAINQC_ATTEMPTS": "1"}
    daemon = Daemon(out, inbox, env=once)
    daemon.wait_for("judge-gated.tiff", state="running")
    children = psutil.Process(daemon.process.pid).children(recursive=True)
    assert daemon.stop(how) == (-9 if how == signal.SIGKILL else 0)
    wait_until(lambda: not [child for child in children if is_alive(child)])
    assert children and "Traceback" not in daemon.log.read_text()
    probe.touch()
    stainqc("run", inbox, "--out", out, env=once)
    assert attempts(out) == ["interrupted", "ok"]
    assert not (out / ".work").exists()


def test_a_second_writer_is_refused(inbox, out):
    with Daemon(out, inbox):
        for command in (["watch", inbox, "--port", 0], ["run", inbox]):
            assert "already writing" in stainqc(*command, "--out", out, status=2).stderr


def test_a_locked_database_loses_no_result(inbox, out, probe):
    write_tiff(inbox / "judge-gated.tiff")
    with Daemon(out, inbox) as daemon:
        daemon.wait_for("judge-gated.tiff", state="running")
        with contextlib.closing(sqlite3.connect(out / "stainqc.db", isolation_level=None)) as other:
            other.execute("BEGIN EXCLUSIVE")
            probe.touch()
            wait_until(lambda: daemon.http.get("/healthz").status_code == 503)
        assert daemon.wait_for("judge-gated.tiff")["corrected"] == "written"
    assert attempts(out) == ["ok"]


def test_a_postgresql_outage_loses_no_result(inbox, out, probe, postgres):
    write_tiff(inbox / "judge-gated.tiff")
    with Daemon(out, inbox, env={"STAINQC_DATABASE": postgres.new_database()}) as daemon:
        daemon.wait_for("judge-gated.tiff", state="running")
        postgres.stop()
        try:
            probe.touch()
            write_tiff(inbox / "meanwhile.tiff")
            wait_until(lambda: list(out.glob(".work/*/*/report.json")))
            time.sleep(1)
            assert daemon.http.get("/healthz").status_code == 503
            assert daemon.http.get("/").status_code == 503
            assert daemon.metric("database_up") == 0
        finally:
            postgres.start()
        for name in ("judge-gated.tiff", "meanwhile.tiff"):
            history = daemon.wait_for(name)["history"]
            assert [entry["what"] for entry in history if entry["what"] != "held"] == ["review"]


def test_a_ruined_database_fails_the_health_check_and_is_kept(inbox, out):
    with Daemon(out, inbox) as daemon:
        with (out / "stainqc.db").open("r+b") as file:
            file.write(b"not a database any more")
        assert "database" in daemon.http.get("/healthz").json()["faults"][0]
    ruined = b"not a database any more".ljust(8192, b".")
    (out / "stainqc.db").write_bytes(ruined)
    assert "left as it is" in stainqc("run", inbox, "--out", out, status=1).stderr
    assert (out / "stainqc.db").read_bytes() == ruined


def test_random_kills_and_faults_of_the_machine_lose_nothing(tmp_path, passing):
    assert soak(tmp_path, slides=24, kills=6, mishaps=4, seed=1).faults == []


def test_a_plugin_edited_under_a_running_daemon_is_taken_up(inbox, out, tmp_path):
    plugins = shutil.copytree(PLUGINS, tmp_path / "plugins")
    (inbox / "junk.svs").write_text("This warms the judging worker.")
    with Daemon(out, inbox, "--workers", 1, env={"STAINQC_PLUGINS": str(plugins)}) as daemon:
        daemon.wait_for("junk.svs")
        with (plugins / "probe.py").open("a") as source:
            source.write("Darken.version = '2'")
        write_tiff(inbox / "a.tiff")
        slide = daemon.wait_for("a.tiff", corrected="written")
    assert slide["report"]["stages"]["darken"]["version"] == "2"
    assert len(attempts(out)) == 3
