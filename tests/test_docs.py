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
from stainqc import Box, Report, Settings, open_slide
from stainqc.pipeline import hookspecs
from stainqc.pipeline.plugins import load_plugins
from stainqc.pipeline.report import Corrected, SlideFacts, StageRecord
from stainqc.pipeline.stage_set import Switches
from stainqc.settings import validated
from stainqc.testing import Stroke, make_slide
from support import stainqc
from support.patches import write_patches

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TOPICS = ["stages.md", "training.md"]
# Options that cut a training short.
BRIEFLY = {
    "train ink": "--steps 1 --batch 2",
    "train restorer": "--steps 1",
    "train normalizer": "--steps 1 --batch 2",
    "train classifier": "--epoch-steps 1 --max-epochs 1",
    "study": "--epoch-steps 1 --max-epochs 1 --repeats 1 --normalizations identity "
    "--augmentations bc",
}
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


def test_the_guides_work_from_top_to_bottom(tmp_path):
    """Each goes on with what the last has left. tests/kit follows the developer's."""
    programs = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    (tmp_path / "scans").mkdir()
    for guide in ("researcher.md", "exports.md", "calibration.md", "operator.md"):
        for saved_as, language, text in blocks(ROOT / "docs" / guide):
            if saved_as:
                (tmp_path / saved_as).write_text(text)
            elif language in programs:
                command = [*programs[language], text]
                subprocess.run(command, cwd=tmp_path, env=os.environ | path, check=True)
    assert "inked.tiff" in (tmp_path / "slides.csv").read_text()
    assert list(tmp_path.glob("tiles/*.png")) and list(tmp_path.glob("viewer/inked.tiff/*.png"))
    for results in ("ink-free", "backup"):
        assert (tmp_path / results / "slides/inked.tiff/corrected.tiff").exists()
    assert not (tmp_path / "results/slides/inked.tiff").exists()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The files that the topic pages take a reader to have."""
    folder = tmp_path_factory.mktemp("lab")
    small = {"width": 512, "height": 512, "mpp": 2}
    make_slide(folder / "slides/with-pen/a.tiff", ink=[Stroke(width_um=200)], **small)
    for name in ("slides/no-pen/b.tiff", "good-slides/b.tiff"):
        make_slide(folder / name, **small)
    write_patches(folder, ["north", "south"])
    return folder


@pytest.mark.parametrize("page", TOPICS)
def test_the_commands_of_a_topic_run(page, lab, monkeypatch):
    monkeypatch.chdir(lab)
    shell = "".join(text for _, language, text in blocks(ROOT / "docs" / page) if language == "sh")
    lines = re.findall(r"^stainqc (.*)", shell.replace("\\\n", " "), re.MULTILINE)
    assert lines
    for line in lines:
        briefly = next((extra for start, extra in BRIEFLY.items() if line.startswith(start)), "")
        words = shlex.split(f"{line} {briefly}", comments=True)
        stainqc(*words)
        assert Path(words[words.index("--out") + 1]).exists()


def test_the_python_for_training_runs(lab):
    with open_slide(lab / "good-slides/b.tiff") as slide:
        names = {"pixels": slide.read(Box(128, 128, 256, 256))}
    for _, language, text in blocks(ROOT / "docs/training.md"):
        if language == "python":
            exec(text, names)
    for result in (names["augmented"], names["colour_only"](names["pixels"])):
        assert result.shape == names["pixels"].shape and (result != names["pixels"]).any()


@pytest.fixture(scope="module")
def known():
    return dict(generate.commands())


@each_page
def test_every_command_and_option_exists(page, known):
    text = page.read_text("utf-8").replace("\\\n", " ")
    shell = "".join(code for _, language, code in blocks(page) if language in ("sh", "console"))
    lines = re.findall(
        r"^(?:\$ )?stainqc ([a-z][^\n#>|]*)", shell.replace("\\\n", " "), re.MULTILINE
    )
    for line in lines + re.findall(r"`stainqc ([a-z][^`#>|]*)", text):
        words = shlex.split(line)
        if line in ("train", "evaluate"):
            continue
        command = known.get(" ".join(words[:2])) or known[words[0]]
        options = {flag for own in command.params for flag in (*own.opts, *own.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= options | {"--help"}, line


@each_page
def test_every_settings_example_loads(page):
    stages = load_plugins().stages
    for _, language, text in blocks(page):
        values = tomllib.loads(text) if language == "toml" else {}
        if values and "plugins" not in values:
            settings = validated(Settings, values)
            for source in (None, *settings.inbox):
                for name, table in settings.for_source(source).stage.items():
                    assert set(table) <= {
                        *stages[name].Settings.model_fields,
                        *Switches.model_fields,
                    }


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
