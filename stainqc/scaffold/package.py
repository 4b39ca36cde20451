"""Writes the package from the templates beside this file."""

import importlib.util
import re
from importlib.metadata import entry_points, version
from pathlib import Path
from string import Template

from stainqc.errors import UsageError
from stainqc.pipeline.plugins import load_plugins
from stainqc.pipeline.verdict import HOST, MISSING

# One name must serve for a folder, a distribution, a module and a stage.
_NAME = re.compile(r"(?:stainqc[-_])?([a-z][a-z0-9]*(?:[-_][a-z0-9]+)*)", re.IGNORECASE | re.ASCII)
_LONGEST_NAME = 64
_FILES = {
    "pyproject.toml": "pyproject.template",
    "README.md": "readme.template",
    "src/$module/__init__.py": "init.template",
    "src/$module/stage.py": "stage.template",
    "tests/test_stage.py": "test.template",
}


def create_plugin(name: str, parent: Path) -> Path:
    """Writes an installable package with one stage and its tests, and returns its folder."""
    stage, folder = _stage_name(name), parent / name
    words = {
        "stage": stage,
        "module": f"stainqc_{stage}",
        "distribution": f"stainqc-{stage.replace('_', '-')}",
        "cls": f"{stage.title().replace('_', '').removesuffix('Check')}Check",
        "version": version("stainqc"),
    }
    try:
        if folder.exists() and any(folder.iterdir()):
            raise UsageError(f"{folder} is not empty. Choose another name, or move it away.")
        for path, template in _FILES.items():
            file = folder / Template(path).substitute(words)
            file.parent.mkdir(parents=True, exist_ok=True)
            text = Path(__file__).with_name(template).read_text("utf-8")
            file.write_text(Template(text).substitute(words), "utf-8")
    except OSError as error:
        raise UsageError(f"{folder} cannot be written: {error.strerror}.") from error
    return folder


def _stage_name(name: str) -> str:
    if len(name) > _LONGEST_NAME or not (match := _NAME.fullmatch(name)):
        raise UsageError(
            f"{name[:80]!r} cannot name a plugin. Use up to {_LONGEST_NAME} letters, digits and "
            "hyphens, starting with a letter, such as minimum-tissue."
        )
    stage = match[1].lower().replace("-", "_")
    taken = {*load_plugins().stages, *entry_points(group="stainqc").names, HOST, MISSING}
    if stage in taken or importlib.util.find_spec(f"stainqc_{stage}"):
        raise UsageError(f"The name {stage} is taken by stainqc or an installed plugin.")
    return stage
