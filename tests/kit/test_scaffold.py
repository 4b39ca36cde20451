import json
import os
import subprocess
import sys

import pytest

from stainqc import UsageError
from stainqc.scaffold import create_plugin
from stainqc.testing import make_slide

RUN = """
import sys, stainqc
limit = {"thin_section": {"area_mm2": 50}}
print(stainqc.run(*sys.argv[1:], stages=["thin_section"], stage=limit).model_dump_json())
"""


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_new_package_passes_its_own_tests(tmp_path):
    python("-m", "stainqc", "plugins", "new", "thin-section", cwd=tmp_path)
    assert "3 passed" in python("-m", "pytest", cwd=tmp_path / "thin-section")


def test_once_installed_its_stage_judges_slides(tmp_path):
    package, site = create_plugin("thin-section", tmp_path), tmp_path / "site"
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    python("-m", "pip", "install", *offline, "--target", site, package)
    slide = make_slide(tmp_path / "a.tiff", width=1024, height=768)
    environment = os.environ | {"PYTHONPATH": str(site)}
    report = json.loads(python("-c", RUN, slide, tmp_path / "out", env=environment))
    area = report["measurements"]["thin_section.area_mm2"]
    assert report["verdict"] == "rescan"
    assert report["reasons"][0] == f"Only {area:.2f} mm² of tissue was scanned."


@pytest.mark.parametrize(
    ("name", "module", "cls"),
    [
        ("stainqc-Bone2", "stainqc_bone2", "Bone2Check"),
        ("class", "stainqc_class", "ClassCheck"),
        ("my_check", "stainqc_my_check", "MyCheck"),
    ],
)
def test_names_become_valid_python(tmp_path, name, module, cls):
    names = {}
    exec((create_plugin(name, tmp_path) / "src" / module / "stage.py").read_text("utf-8"), names)
    assert names[cls].name == module.removeprefix("stainqc_")


@pytest.mark.parametrize(
    "name", ["", "2fast", "../up", "a b", "é", "a-", "a" * 65, "focus", "plugins"]
)
def test_an_impossible_or_taken_name_writes_nothing(tmp_path, name):
    with pytest.raises(UsageError, match=r"cannot name a plugin|is taken"):
        create_plugin(name, tmp_path / "parent")
    assert not list(tmp_path.iterdir())


def test_existing_work_is_not_overwritten(tmp_path):
    readme = create_plugin("mine", tmp_path) / "README.md"
    readme.write_text("edited")
    with pytest.raises(UsageError, match="not empty"):
        create_plugin("mine", tmp_path)
    assert readme.read_text() == "edited"
