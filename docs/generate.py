"""Writes the reference pages for settings and commands from the code."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import typer.main

from stainqc.cli.app import build
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.plugins import load_plugins
from stainqc.pipeline.stage_set import Switches
from stainqc.settings import (
    DeliverSettings,
    IdentitySettings,
    InboxSettings,
    NotifySettings,
    Settings,
)

SETTINGS = """# Settings

<!-- Written by docs/generate.py. -->

No file is needed. Settings come from one TOML file (`--config`), then from variables, then from
flags, each overriding the last. A variable is `STAINQC_` and the key, with `__` between tables:
`STAINQC_STAGE__FOCUS__RESCAN_SHARE=0.2`. Lists in variables are JSON. Relative paths start at the
working folder. An unknown key is an error that suggests the right one.
"""

COMMANDS = """# Commands

<!-- Written by docs/generate.py. -->

| exit status | meaning |
| --- | --- |
| 0 | every slide was processed, whatever its verdict |
| 1 | a slide is damaged or unsupported, a job or stage failed, or a file could not be used |
| 2 | wrong usage, settings or plugins, or the results are in use |
| 130 | `run` was stopped early |

On a terminal there are progress bars; otherwise standard error has JSON log lines. `SLIDE` is a
slide's file name, its path, its result folder or its ID.
"""


def _cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", "\\|")


def _table(title: str, table: type) -> Iterator[str]:
    if not table.model_fields:
        return
    yield f"\n## {title}\n\n| key | default | meaning |\n| --- | --- | --- |"
    descriptions = table.descriptions()
    for name, field in table.model_fields.items():
        assert descriptions[name], f"{title}: {name} has no docstring"
        default = field.default
        plain = isinstance(default, str | int | float | tuple) and default != ()
        shown = f"`{json.dumps(default, ensure_ascii=False)}`" if plain else ""
        shown = "required" if field.is_required() else shown
        yield f"| `{name}` | {shown} | {_cell(descriptions[name])} |"


def settings_page() -> str:
    stages = load_plugins().stages
    order = dict.fromkeys([*(stage.name for stage in Plan.of(Settings()).stages), *stages])
    tables = {"General": Settings, "`[inbox.NAME]`": InboxSettings, "`[notify]`": NotifySettings}
    tables["`[identity]`"] = IdentitySettings
    tables["`[deliver.NAME]`"] = DeliverSettings
    tables["Any `[stage.NAME]`"] = Switches
    tables |= {f"`[stage.{name}]`": stages[name].Settings for name in order}
    return SETTINGS + "".join(f"{line}\n" for entry in tables.items() for line in _table(*entry))


def commands() -> Iterator[tuple[str, object]]:
    """Every command that can be run, by its full name."""
    for name in typer.main.get_command(build()).commands:
        with mock.patch.object(sys, "argv", ["stainqc", name]):
            command = typer.main.get_command(build()).commands[name]
        children = getattr(command, "commands", {})
        if not children or command.invoke_without_command:
            yield name, command
        yield from ((f"{name} {child}", own) for child, own in children.items())


def commands_page() -> str:
    lines = []
    for name, command in commands():
        lines += ["", f"## {name}", "", _cell(command.help), "", "| | |", "| --- | --- |"]
        for parameter in command.params:
            flag = parameter.opts[0]
            word = flag if flag.startswith("-") else (parameter.metavar or flag).upper()
            default = getattr(parameter.default, "value", parameter.default)
            shown = isinstance(default, str | int | float | Path) and default is not False
            notes = [parameter.required and "Required."]
            notes += [shown and not parameter.required and f"Default: `{default}`."]
            lines.append(
                f"| `{word}` | {_cell(' '.join(filter(None, [parameter.help, *notes])))} |"
            )
    return COMMANDS + "\n".join(lines) + "\n"


PAGES = {"settings.md": settings_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), "utf-8")
