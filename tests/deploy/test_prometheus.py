"""A real Prometheus, with the shipped configuration, scrapes a real daemon that judges slides."""

import json
import math
import re
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import pytest
import yaml

from stainqc.testing import make_slide
from support import Daemon, required_program
from support.postgres import free_port

PASSWORD = "a password for this test"
# Drift needs ten H&E slides from one source. One more, of bare glass, is to be rescanned.
SLIDES = 10
SIDE = 512
PATIENCE_SECONDS = 300


@contextmanager
def running(command, log):
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def local_config(deploy, folder, daemon):
    """The shipped configuration, quicker and with this machine's paths."""
    (folder / "password").write_text(PASSWORD)
    config = yaml.safe_load((deploy / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(deploy / "prometheus" / name) for name in config["rule_files"]]
    (scrape,) = config["scrape_configs"]
    scrape["authorization"]["credentials_file"] = str(folder / "password")
    scrape["static_configs"] = [{"targets": [daemon.http.base_url.netloc.decode()]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    return folder / "prometheus.yml"


class Prometheus:
    def __init__(self, client, processes, folder):
        self.client, self.processes, self.folder = client, processes, folder

    def values(self, query):
        """By the series' label values."""
        query = query.replace("$source", ".*").replace("$__range", "1h")
        answer = self.client.get("/api/v1/query", params={"query": query}).raise_for_status()
        series = answer.json()["data"]["result"]
        return {tuple(one["metric"].values()): float(one["value"][1]) for one in series}

    def wait_for(self, query):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and all(p.poll() is None for p in self.processes):
            with suppress(httpx.HTTPError):
                if self.values(query):
                    return
            time.sleep(0.5)
        pytest.fail("\n".join([query, *(log.read_text() for log in self.folder.glob("*.log"))]))


@pytest.fixture(scope="module")
def prometheus(deploy, tmp_path_factory):
    server, folder = required_program("prometheus"), tmp_path_factory.mktemp("monitoring")
    inbox, port = folder / "scanner", free_port()
    inbox.mkdir()
    watch = [inbox, "--workers", 1, "--backend", "onnxruntime", "--config", deploy / "stainqc.toml"]
    serve = [server, f"--storage.tsdb.path={folder}/data", f"--web.listen-address=127.0.0.1:{port}"]
    (folder / "ims").mkdir()
    env = {"STAINQC_PASSWORD": PASSWORD, "STAINQC_DELIVER__IMS__TO": str(folder / "ims")}
    with (
        Daemon(folder / "out", *watch, env=env) as daemon,
        running(
            [*serve, "--config.file", local_config(deploy, folder, daemon)],
            folder / "prometheus.log",
        ) as scraper,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        prometheus = Prometheus(client, (daemon.process, scraper), folder)
        prometheus.wait_for("up == 1")
        for seed in range(SLIDES):
            make_slide(inbox / f"{seed}.tiff", width=SIDE, height=SIDE, mpp=2, seed=seed)
        make_slide(inbox / "glass.tiff", width=SIDE, height=SIDE, mpp=2, tissue=[])
        prometheus.wait_for(
            f"sum(stainqc_verdicts_total) == {SLIDES + 1} and sum(stainqc_backlog) == 0"
        )
        yield prometheus


@pytest.fixture(scope="module")
def queries(deploy):
    panels = json.loads((deploy / "grafana/dashboards/stainqc.json").read_text())["panels"]
    return {panel["title"]: panel["targets"] for panel in panels if panel["type"] != "row"}


def test_every_panel_has_numbers_and_the_labels_of_its_legend(prometheus, queries):
    assert len(queries) > 10
    for title, targets in queries.items():
        for target in targets:
            values = prometheus.values(target["expr"]).values()
            assert any(map(math.isfinite, values)), title
            for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
                assert () not in prometheus.values(f"count by ({label}) ({target['expr']})"), title


def test_the_panels_show_what_was_done(prometheus, queries):
    def shown(title):
        return prometheus.values(queries[title][0]["expr"])

    # Prometheus stretches a young counter's increase by up to one scrape.
    assert shown("Slides an hour") == {("scanner",): pytest.approx(SLIDES + 1, rel=0.25)}
    assert shown("Gigapixels an hour")["judge",] == pytest.approx(
        (SLIDES + 1) * SIDE**2 / 1e9, rel=0.25
    )
    assert shown("Rescan rate") == {("scanner",): pytest.approx(1 / (SLIDES + 1))}
    assert ("scanner", "tissue", "rescan") in shown("Causes by source")
    assert shown("Back end") == {("onnxruntime",): 1}


def test_every_series_that_an_alert_reads_exists(deploy, prometheus):
    rules = (deploy / "prometheus/alerts.yml").read_text()
    selectors = set(re.findall(r"(?:source:)?stainqc_[\w:]+(?:{[^}]*})?|up{[^}]*}", rules))
    assert len(selectors) > 8
    assert [selector for selector in selectors if not prometheus.values(selector)] == []
    (group,) = prometheus.client.get("/api/v1/rules").json()["data"]["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}


def test_the_documented_metrics_are_the_served_ones(deploy, prometheus):
    served = prometheus.client.get("/api/v1/label/__name__/values").json()["data"]
    families = {
        re.sub(r"(_seconds)_(bucket|sum|count)$", r"\1", name)
        for name in served
        if re.fullmatch(r"stainqc_(?!process_)\w+(?<!_created)", name)
    }
    assert families == set(
        re.findall(r"`(stainqc_\w+)`", (deploy.parent / "docs/monitoring.md").read_text())
    )
