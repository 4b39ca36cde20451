"""`run` forks its first workers where that is safe, and they are as isolated as any."""

import subprocess

import psutil
import pytest

from support import COMMAND, is_alive, report_in, stainqc, wait_until
from support.formats import write_tiff

PLUGIN = """
import os, pathlib, signal, threading, time
from stainqc import Findings, Stage

IMPORTED_IN, HERE = os.getpid(), pathlib.Path(__file__).parent
{at_import}

class Where(Stage):
    name = "where"

    def measure(self, scan):
        {at_work}
        return Findings({{"forked": IMPORTED_IN != os.getpid()}})
"""


@pytest.fixture
def arguments(inbox, out, tmp_path, monkeypatch):
    def with_plugin(at_import="", at_work=""):
        (folder := tmp_path / "own").mkdir()
        (folder / "where.py").write_text(PLUGIN.format(at_import=at_import, at_work=at_work))
        monkeypatch.setenv("STAINQC_PLUGINS", str(folder))
        return "run", write_tiff(inbox / "a.tiff"), "--out", out, "--stages", "where", "--no-render"

    return with_plugin


@pytest.mark.parametrize(
    ("at_import", "forked"),
    [
        ("", 1),
        ("threading.Thread(target=time.sleep, args=(60,), daemon=True).start()", 0),
        ("CONNECTION = open(__file__)", 0),
    ],
)
def test_only_a_process_with_nothing_to_spoil_is_forked(arguments, out, at_import, forked):
    stainqc(*arguments(at_import), cold=True)
    assert report_in(out, "a.tiff")["measurements"]["where.forked"] == forked


def test_a_fresh_worker_takes_over_from_one_that_crashed(arguments, out):
    crash = "IMPORTED_IN == os.getpid() or signal.raise_signal(signal.SIGSEGV)"
    done = stainqc(*arguments(at_work=crash), cold=True)
    assert "Segmentation fault" in done.stderr
    assert report_in(out, "a.tiff")["measurements"]["where.forked"] == 0


def test_no_forked_worker_outlives_a_killed_run(arguments, inbox, tmp_path):
    _, _, *options = arguments(at_work="(HERE / 'busy').touch(); time.sleep(60)")
    with subprocess.Popen([*COMMAND, "run", inbox, *options, "--workers", "3"]) as run:
        wait_until((tmp_path / "own/busy").exists)
        workers = psutil.Process(run.pid).children()
        run.kill()
    assert len(workers) == 4  # three judge, and one verifies

    wait_until(lambda: not any(map(is_alive, workers)))
