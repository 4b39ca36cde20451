import contextlib
import os
import shutil
import subprocess
import sys

import psutil
import pytest
from distributed import Client

import stainqc as api
from support import COMMAND, Daemon, report_in, stainqc, wait_until
from support.formats import picture, write_tiff
from support.postgres import free_port

pytestmark = pytest.mark.usefixtures("probe")


@pytest.fixture
def later_cluster(tmp_path):
    address, processes = f"tcp://127.0.0.1:{free_port()}", []

    def start(*arguments, env=None):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(psutil.Popen(command, env=os.environ | (env or {}), cwd=tmp_path, **quiet))
        return processes[-1]

    def add_worker(**env):
        worker = start(
            "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", env=env
        )
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(len(processes) - 1, timeout=120)
        return worker

    yield address, lambda: start("scheduler", "--host", address), add_worker
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


@pytest.fixture
def cluster(later_cluster):
    address, start_scheduler, add_worker = later_cluster
    start_scheduler()
    return address, add_worker


def test_a_daemon_waits_for_its_cluster_and_says_so(later_cluster, inbox, out):
    def faults():
        return daemon.http.get("/healthz").json()["faults"]

    address, start_scheduler, add_worker = later_cluster
    write_tiff(inbox / "a.tiff")
    with Daemon(out, inbox, "--cluster", address, env={"STAINQC_RENDER": "false"}) as daemon:
        assert faults() == ["the cluster does not answer"]
        start_scheduler()
        worker = add_worker()
        assert daemon.wait_for("a.tiff")["verification"] == "verified" and faults() == []
        worker.kill()
        wait_until(lambda: faults() == ["the cluster has no workers that can take jobs"])


def test_results_equal_local_ones_though_a_worker_dies(cluster, inbox, out, probe, tmp_path):
    address, add_worker = cluster
    names = [
        write_tiff(inbox / f"judge-gated-{seed}.tiff", picture(seed=seed)).name for seed in range(3)
    ]
    doomed, _ = add_worker(), add_worker()
    with subprocess.Popen([*COMMAND, "run", inbox, "--out", out, "--cluster", address]) as run:
        wait_until(lambda: len(list(out.glob(".work/*/*"))) == 2)
        doomed.kill()
        probe.touch()
        assert run.wait() == 0
    for name in names:
        local, remote = api.run(inbox / name, tmp_path / "local"), report_in(out, name)
        assert (remote["measurements"], remote["reasons"]) == (local.measurements, local.reasons)
        for file in ("corrected.tiff", "overview.jpg", "masks/corner.png"):
            assert (out / "slides" / name / file).read_bytes() == (
                tmp_path / "local/slides" / name / file
            ).read_bytes()


def test_a_worker_with_other_plugins_is_refused(cluster, inbox, out, tmp_path):
    address, add_worker = cluster
    extra = tmp_path / "site/extra-1.dist-info"
    extra.mkdir(parents=True)
    (extra / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (extra / "entry_points.txt").write_text("[stainqc]\nextra = a_module_that_is_absent\n")
    add_worker(PYTHONPATH=str(extra.parent))
    write_tiff(inbox / "a.tiff")
    refusal = stainqc("run", inbox, "--out", out, "--cluster", address, status=2).stderr
    assert "other plugins or models" in refusal
    shutil.rmtree(out)
    add_worker()
    assert "refused" in stainqc("run", inbox, "--out", out, "--cluster", address).stderr
    assert not any("extra" in reason for reason in report_in(out, "a.tiff")["reasons"])
