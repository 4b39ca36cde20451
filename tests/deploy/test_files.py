"""Each file in deploy/, checked by its own tool as far as that goes with no engine running."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import dockerfile
import pytest
import yaml

from stainqc import Settings, load_settings
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.plugins import load_plugins
from stainqc.settings import InboxSettings, NotifySettings
from support import required_program

REQUIRED = {
    "INBOX": "/srv/scans",
    "STAINQC_PASSWORD": "first-password",
    "POSTGRES_PASSWORD": "second@pass/word",
    "GRAFANA_PASSWORD": "third-password",
}


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_dashboard_is_what_its_generator_writes(deploy):
    generated = output(sys.executable, "-B", deploy / "grafana/dashboard.py")
    assert json.loads(generated) == json.loads(
        (deploy / "grafana/dashboards/stainqc.json").read_text()
    )


def test_every_alert_fires_in_a_promtool_test_and_is_documented(deploy):
    output(required_program("promtool"), "test", "rules", deploy / "prometheus/alerts_test.yml")
    tests = yaml.safe_load((deploy / "prometheus/alerts_test.yml").read_text())["tests"]
    fired = {
        case["alertname"]
        for test in tests
        for case in test["alert_rule_test"]
        if "exp_alerts" in case
    }
    assert fired == set(re.findall(r"alert: (\w+)", (deploy / "prometheus/alerts.yml").read_text()))
    assert fired == set(
        re.findall(r"StainQC\w+", (deploy.parent / "docs/monitoring.md").read_text())
    )


def test_the_unit_is_valid_and_hardened(deploy, tmp_path):
    analyse, unit = required_program("systemd-analyze"), tmp_path / "stainqc.service"
    installed = str(Path(sys.executable).parent)
    unit.write_text((deploy / unit.name).read_text().replace("/opt/stainqc/bin", installed))
    output(analyse, "verify", "--recursive-errors=no", unit)
    # Exposure is out of 100, and a unit with no hardening scores over 90.
    output(analyse, "security", "--offline=true", "--threshold=20", unit)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_each_image_has_its_stages_and_ends_without_root(deploy, device):
    commands = dockerfile.parse_file(str(deploy / "Dockerfile"))
    assert {command.cmd.lower() for command in commands} <= set(dockerfile.all_cmds())
    *stages, final = (command for command in commands if command.cmd == "FROM")
    names = {stage.value[-1] for stage in stages}
    assert final.value[0].replace("${DEVICE}", device) in names
    assert {
        flag.removeprefix("--from=") for c in commands if c.cmd == "COPY" for flag in c.flags
    } <= names
    assert [c.value for c in commands[commands.index(final) :] if c.cmd == "USER"] == [
        ("10001:10001",)
    ]


def test_the_build_context_holds_the_package_and_the_extras_exist(deploy):
    project = tomllib.loads((deploy.parent / "pyproject.toml").read_text())
    needed = {
        "pyproject.toml",
        project["project"]["readme"],
        *project["tool"]["setuptools"]["package-dir"].values(),
    }
    assert needed <= set(
        re.findall(r"^!(.+)", (deploy / "Dockerfile.dockerignore").read_text(), re.M)
    )
    extras = ",".join(re.findall(r"/source\[(.+)\]", (deploy / "Dockerfile").read_text()))
    assert set(extras.split(",")) <= set(project["project"]["optional-dependencies"])


def test_every_password_in_the_compose_file_must_be_given(deploy):
    services = yaml.safe_load((deploy / "compose.yaml").read_text())["services"].values()
    variables = [pair for one in services for pair in one.get("environment", {}).items()]
    passwords = [value for name, value in variables if "PASSWORD" in name]
    assert len(passwords) == 4
    assert all(re.fullmatch(r"\${\w+:\?.*}", value) for value in passwords)


def compose_program():
    """Version 1 predates the format."""
    for name, *words in (["docker", "compose"], ["docker-compose"]):
        if path := shutil.which(name):
            done = subprocess.run([path, *words, "version", "--short"], capture_output=True)
            if done.returncode == 0 and not done.stdout.startswith(b"1."):
                return [path, *words]
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Docker Compose 2 or later")


@pytest.fixture
def compose(deploy):
    program = compose_program()
    files = ["-f", "compose.yaml", "-f", "compose.gpu.yaml", "--env-file", "env.example"]
    command = [*program, *files, "config", "--format", "json"]
    return lambda variables: subprocess.run(
        command, cwd=deploy, env=variables, capture_output=True, text=True
    )


@pytest.mark.parametrize("missing", REQUIRED)
def test_compose_has_no_default_for_a_password_or_the_inbox(compose, missing):
    done = compose({name: value for name, value in REQUIRED.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_the_composed_services_fit_together(deploy, compose):
    done = compose(REQUIRED)
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    ports = {
        (port["host_ip"], port["target"])
        for one in services.values()
        for port in one.get("ports", ())
    }
    assert ports == {("127.0.0.1", Settings().port), ("127.0.0.1", 3000)}
    mounts = {
        mount["target"]: mount
        for one in services.values()
        for mount in one["volumes"]
        if mount["type"] == "bind"
    }
    assert all(mount["read_only"] for mount in mounts.values())
    assert all(
        Path(mount["source"]).exists() for target, mount in mounts.items() if target != "/inbox"
    )

    (scrape,) = yaml.safe_load((deploy / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert scrape["static_configs"] == [{"targets": [f"stainqc:{Settings().port}"]}]
    (secret,) = services["prometheus"]["secrets"]
    assert scrape["authorization"]["credentials_file"] == f"/run/secrets/{secret['source']}"
    provisioning = deploy / "grafana/provisioning"
    (provider,) = yaml.safe_load((provisioning / "dashboards/stainqc.yml").read_text())["providers"]
    assert Path(mounts[provider["options"]["path"]]["source"], "stainqc.json").exists()


def test_the_settings_file_changes_nothing_as_it_is_and_shows_every_setting(deploy, tmp_path):
    text = (deploy / "stainqc.toml").read_text()
    assert tomllib.loads(text) == {}
    (tmp_path / "all.toml").write_text(re.sub(r"^#(?!#)", "", text, flags=re.M))
    settings = load_settings(tmp_path / "all.toml")
    assert settings.model_fields_set == set(Settings.model_fields) - {"password"}
    assert settings.inbox["scanner1"].model_fields_set == set(InboxSettings.model_fields)
    assert settings.notify.model_fields_set == set(NotifySettings.model_fields)
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, int | float | str):
            assert getattr(settings, name) == field.default, name
    tables = settings.for_source("scanner1").stage
    # The classifier's table names a model that only the lab has.
    assert set(tables.pop("classify")) <= set(
        load_plugins().stages["classify"].Settings.model_fields
    )
    assert Plan.of(Settings(stages=settings.stages, stage=tables)).left_out == ()
