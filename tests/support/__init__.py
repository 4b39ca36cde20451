"""Real parts for the tests: the command, a running daemon, and programs that must be there."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest

from benchmarks.soak.mishaps import bound_by_permissions

from .forked import run_forked

PLUGINS = Path(__file__).with_name("plugins")
COMMAND = [sys.executable, "-m", "stainqc"]
# Only the stages of plugins/probe.py, which are quick and misbehave on request.
PROBE = {"STAINQC_PLUGINS": str(PLUGINS), "STAINQC_STAGES": "probe,darken"}
UNFINISHED = {"pending", "verifying", "rendering"}


def required_program(name, *also_in):
    """Its path. Where it is missing the test is skipped, except in CI, where it fails."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the program {name}")
    return found


def stainqc(*arguments, env=None, status=0, cold=False):
    """Runs the command and checks its exit status. `cold` starts a new interpreter for it."""
    words, env = list(map(str, arguments)), os.environ | (env or {})
    if cold:
        done = subprocess.run([*COMMAND, *words], env=env, capture_output=True, text=True)
    else:
        done = run_forked(words, env)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def report_in(out, folder):
    return json.loads((Path(out) / "slides" / folder / "report.json").read_text())


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Daemon:
    """`stainqc watch` on a free port, stopped on leaving the block."""

    def __init__(self, out, *arguments, env=None, log=None, obeys_permissions=False):
        self.out = Path(out)
        self.log = Path(log or self.out.with_name(f"{self.out.name}.log"))
        command = [*(bound_by_permissions() if obeys_permissions else ()), *COMMAND]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, "watch", "--out", out, "--port", "0", *map(str, arguments)],
                env=os.environ | {"STAINQC_SETTLE_SECONDS": "0.3"} | (env or {}),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        found = next(
            filter(None, (re.search(r"https?://\S+", line) for line in self.process.stdout)), None
        )
        assert found, self.log.read_text()
        self.url = found[0]
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def slides(self):
        """By name."""
        listed = self.http.get("/api/slides", params={"limit": 1000}).json().get("slides", [])
        return {slide["name"]: slide for slide in listed}

    def wait_for(self, name, **fields):
        """Waits until the slide has these fields, or else until it has ended, and returns it."""

        def arrived():
            slide = self.slides().get(name)
            if slide and fields:
                return fields.items() <= slide.items() and slide
            left = slide and {slide["verification"], slide["corrected"]} & UNFINISHED
            return slide and slide["finished_at"] and not left and slide

        return self.http.get(f"/api/slides/{wait_until(arrived)['id']}").json()

    def metric(self, name, **labels):
        from prometheus_client.parser import text_string_to_metric_families

        return sum(
            sample.value
            for family in text_string_to_metric_families(self.http.get("/metrics").text)
            for sample in family.samples
            if sample.name == f"stainqc_{name}" and labels.items() <= sample.labels.items()
        )

    def stop(self, how=signal.SIGTERM):
        self.http.close()
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
