"""The docs are held to the code: their commands run, their links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from docs import generate
from stainqc import Report, Settings, hookspecs
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import Corrected, SlideFacts, StageRecord
from stainqc.settings import validated

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """The language and text of each fenced block, with the file that it is to be saved as."""
    pattern = r"(?:as `([\w./-]+)`:\n\n)?^```(\w*)\n(.*?)^```"
    return re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", generate.PAGES)
def test_the_reference_is_up_to_date(name):
    assert (ROOT / "docs" / name).read_text("utf-8") == generate.PAGES[name](), (
        "run docs/generate.py"
    )


def test_every_hook_and_report_key_is_documented():
    hooks = [name for name in vars(hookspecs) if name.startswith("stainqc_")]
    assert hooks and all(f"`{hook}(" in (ROOT / "docs/plugins.md").read_text() for hook in hooks)
    keys = {
        key for model in (Report, SlideFacts, StageRecord, Corrected) for key in model.model_fields
    }
    assert {key for key in keys if f"`{key}`" not in (ROOT / "docs/report.md").read_text()} == set()


@pytest.mark.parametrize("guide", ["researcher.md", "operator.md"])
def test_a_guide_works_from_top_to_bottom(guide, tmp_path):
    programs = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    for saved_as, language, text in blocks(ROOT / "docs" / guide):
        if saved_as:
            (tmp_path / saved_as).write_text(text)
        elif language in programs:
            subprocess.run(
                [*programs[language], text], cwd=tmp_path, env=os.environ | path, check=True
            )
    assert list(tmp_path.glob("results/stainqc.db"))


@each_page
def test_every_command_and_option_exists(page):
    known = dict(generate.commands())
    text = page.read_text("utf-8").replace("\\\n", " ")
    for line in re.findall(r"(?:^|^\$ |`)stainqc ([a-z][^`\n#>|]*)", text, re.MULTILINE):
        words = shlex.split(line) if "--" in line else line.split()
        name = " ".join(words[:2]) if " ".join(words[:2]) in known else words[0]
        if name in known:
            options = {
                flag for own in known[name].params for flag in (*own.opts, *own.secondary_opts)
            }
            assert {word for word in words if word.startswith("--")} <= options | {"--help"}, line


@each_page
def test_every_settings_example_loads(page):
    for _, language, text in blocks(page):
        values = tomllib.loads(text) if language == "toml" else {}
        if values and "plugins" not in values:
            settings = validated(Settings, values)
            stages = {stage.name: type(stage) for stage in Plan.of(Settings()).stages}
            for source in (None, *settings.inbox):
                for name, table in settings.for_source(source).stage.items():
                    assert name not in stages or set(table) <= set(
                        stages[name].Settings.model_fields
                    )


@each_page
def test_every_link_leads_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text("utf-8")):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            slugs = [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
            assert anchor in slugs, target
