"""The package as users get it, outside the checkout."""

import graphlib
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import grimp
import pytest

from stainqc.testing import Stroke, make_slide
from support import report_in

ROOT = Path(__file__).parents[1]
FOLDERS = {"stainqc": "stainqc", "plugins": "stainqc_plugins", "migrations": "stainqc/migrations"}
HEAVY = {"torch", "tensorrt", "pycuda", "scipy", "sklearn", "skimage", "onnx", "dask", "psycopg"}


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by pip from a git URL, which is both ways of installing at once."""
    repository = tmp_path_factory.mktemp("repository")
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, repository / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
        call(*git, *step)
    wheels = tmp_path_factory.mktemp("wheels")
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    call(sys.executable, "-m", "pip", "wheel", *offline, "-w", wheels, f"git+{repository.as_uri()}")
    (built,) = wheels.iterdir()
    return built


def test_the_wheel_holds_every_file_and_no_stray_package(wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_installed_wheel_does_the_main_job_without_the_extras(wheel, tmp_path):
    site = tmp_path / "site"
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    for name in HEAVY:
        (site / f"{name}.py").write_text(
            f"raise ModuleNotFoundError('not installed', name={name!r})"
        )
    make_slide(tmp_path / "a.tiff", width=2048, height=1536, ink=[Stroke(width_um=200)])
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = (
        "import stainqc_plugins.focus as a, stainqc.migrations as b; print(a.__file__, b.__file__)"
    )
    assert call(sys.executable, "-c", where, **outside).count(str(site)) == 2
    call(site / "bin/stainqc", "run", "a.tiff", "--out", "out", **outside)
    report = report_in(tmp_path / "out", "a.tiff")
    assert report["verdict"] == "pass", report["reasons"]
    assert len(report["corrected"]["corrections"]) == 2
    for extra, words in {
        "train": ["train", "restorer", "--clean", "a.tiff", "--out", "a.onnx"],
        "cluster": ["run", "a.tiff", "--out", "out", "--cluster", "inproc://none"],
    }.items():
        done = subprocess.run([site / "bin/stainqc", *words], capture_output=True, **outside)
        assert done.returncode == 2 and f"pip install '.[{extra}]'" in done.stderr.decode()


def test_every_offered_command_loads():
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    for group in ("commands", "train", "evaluate"):
        listing = call(sys.executable, "-m", "stainqc", *[group][group == "commands" :], "--help")
        # At the start of a row, since `ink` and `stain` are also in other commands' summaries.
        listed = set(re.findall(r"^\W{0,2}([\w-]+)  ", listing, re.MULTILINE))
        assert set(points[f"stainqc.{group}"]) <= listed


def test_no_modules_import_each_other_even_lazily_or_for_types():
    graph = grimp.build_graph("stainqc", "stainqc_plugins", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "stainqc.pipeline.scan" in imports["stainqc.pipeline.stage"], "which is only for types"
    graphlib.TopologicalSorter(imports).prepare()


def test_help_imports_nothing_heavy():
    script = "import sys; from stainqc.cli.app import build; build(); print(*sys.modules)"
    loaded = set(call(sys.executable, "-c", script).split())
    assert loaded.isdisjoint({"numpy", "pydantic", "sqlalchemy", *HEAVY})


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    slide = make_slide(tmp_path / "a.tiff", width=512, height=512)
    unset = ("ORT_DISABLE_TELEMETRY", "CI", "XDG_CACHE_HOME")
    home = {name: value for name, value in os.environ.items() if name not in unset}
    run = [sys.executable, "-m", "stainqc", "run", slide.path, "--out", tmp_path / "out"]
    call(*run, "--no-render", env=home | {"HOME": str(tmp_path)})
    assert not list(tmp_path.rglob("*onnxruntime*"))


def test_everything_can_be_imported_without_torch():
    call(
        sys.executable, "-c", "import sys; sys.modules['torch'] = None; from stainqc import *; run"
    )
