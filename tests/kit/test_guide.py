"""docs/plugins.md, followed as written."""

import csv
import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

from stainqc import Findings
from stainqc.pipeline import hookspecs

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/plugins.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_the_ten_minute_check_works(tmp_path):
    plugin, its_test = blocks("python")
    (tmp_path / "lab-plugins").mkdir()
    (tmp_path / "lab-plugins/minimum_tissue.py").write_text(plugin, "utf-8")
    (tmp_path / "stainqc.toml").write_text(blocks("toml")[0])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "encoding": "utf-8"}
    _, listing, _, table = (
        subprocess.check_output(line, shell=True, **options)
        for line in blocks("sh")[0].splitlines()
    )
    assert "minimum_tissue" in listing
    (row,) = csv.DictReader(table.lstrip("\ufeff").splitlines())
    assert row["verdict"] == "rescan"
    assert f"Only {float(row['minimum_tissue.area_mm2']):.2f} mm² of tissue" in row["reasons"]
    subprocess.check_call([sys.executable, "-c", its_test], **options)


def test_it_names_every_hook_example_and_kind_of_finding():
    hooks = [f"`{name}(" for name in vars(hookspecs) if name.startswith("stainqc_")]
    examples = [f"../examples/{file.name}" for file in ROOT.glob("examples/*.py")]
    findings = [f"| `{field.name}` |" for field in dataclasses.fields(Findings)]
    assert [name for name in (*hooks, *examples, *findings) if name not in GUIDE] == []
