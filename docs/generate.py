"""Writes the reference pages for settings and commands from the code."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin
from unittest import mock

import typer.main

from stainqc.cli.app import MODELS_PANEL, build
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

Settings come from a TOML file (`--config`), then from variables, then from options, each overriding
the one before. A variable is `STAINQC_` and the key, with `__` between tables, as in
`STAINQC_STAGE__FOCUS__RESCAN_SHARE=0.2`; lists in variables are JSON. Relative paths start at the
working folder. Shares run from 0 to 1, and the values below are the defaults.
"""

TABLES = {
    "`[inbox.NAME]`": InboxSettings,
    "`[notify]`": NotifySettings,
    "`[identity]`": IdentitySettings,
    "`[deliver.NAME]`": DeliverSettings,
    "Any `[stage.NAME]`": Switches,
}

COMMANDS = """# Commands

<!-- Written by docs/generate.py. -->

Each command's first line shows its options, with their defaults. Those that several commands have
are [explained once](#shared-options). The options of the commands that make
[models](training.md) are explained by `--help`.

| Exit status | Meaning |
| --- | --- |
| 0 | Every slide was processed, whatever its verdict. |
| 1 | A slide is damaged or unsupported, or some work failed or was left unfinished. |
| 2 | The usage, settings or plugins are wrong, or the results are in use. |
| 130 | `run` was stopped early. |
"""


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def _choices(annotation: object) -> list[str]:
    """The words that a setting may be, if it is a `Literal` or an optional one."""
    kinds = annotation, *get_args(annotation)
    return [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]


def _entry(name: str, field, description: str) -> str:
    default, meaning = field.default, _one_line(description)
    is_plain = isinstance(default, str | int | float | tuple) and default != ()
    shown = f"`{name} = {json.dumps(default, ensure_ascii=False)}`" if is_plain else f"`{name}`"
    choices = [f"`{word}`" for word in _choices(field.annotation)]
    if any(word not in meaning for word in choices):
        meaning += f" Choose from {', '.join(choices[:-1])} or {choices[-1]}."
    return f"- {shown}{' (required)' * field.is_required()}: {meaning}"


def settings_page() -> str:
    stages = load_plugins().stages
    order = dict.fromkeys([*(stage.name for stage in Plan.of(Settings()).stages), *stages])
    tables = {"General": Settings, **TABLES}
    tables |= {f"`[stage.{name}]`": stages[name].Settings for name in order}
    parts, first_under = [SETTINGS], {}
    for title, table in tables.items():
        entries, repeated = [], defaultdict(list)
        for name, description in table.descriptions().items():
            assert description, f"{title}: {name} has no docstring"
            if table is Settings and any(f"`[{name}" in other for other in TABLES):
                continue
            entry = _entry(name, table.model_fields[name], description)
            if (first := first_under.setdefault(entry, title)) == title:
                entries.append(entry)
            else:
                repeated[first].append(f"`{name}`")
        entries += [
            f"- {', '.join(names)}: Explained under {first}." for first, names in repeated.items()
        ]
        parts += [f"## {title}\n", *entries, ""] * bool(entries)
    return "\n".join(parts)


def commands() -> Iterator[tuple[str, object]]:
    """Every command that can be run, by its full name."""
    for name in typer.main.get_command(build()).commands:
        with mock.patch.object(sys, "argv", ["stainqc", name]):
            command = typer.main.get_command(build()).commands[name]
        children = getattr(command, "commands", {})
        if not children or command.invoke_without_command:
            yield name, command
        yield from ((f"{name} {child}", own) for child, own in children.items())


def _name(parameter) -> str:
    flag = parameter.opts[0]
    return flag if flag.startswith("-") else (parameter.metavar or flag).strip("[].").upper()


def _usage(parameter) -> str:
    word = _name(parameter) + "..." * (parameter.nargs == -1)
    default = getattr(parameter.default, "value", parameter.default)
    if parameter.required:
        return word
    has_value = default is not None and default is not False and default != ""
    return f"[{word}={default}]" if has_value else f"[{word}]"


def _meanings(parameters) -> list[tuple[str, str]]:
    for parameter in parameters:
        assert parameter.help, f"{_name(parameter)} has no help"
    return [(_name(parameter), _one_line(parameter.help)) for parameter in parameters]


def _listed(meanings) -> str:
    return "\n".join(f"- `{name}`: {meaning}" for name, meaning in meanings)


def _descriptions(helps: dict[str, str]) -> list[str]:
    """Of several commands: each one's summary, and then the details that they have in common."""
    if len(helps) == 1:
        return [_one_line(*helps.values())]
    split = {name: text.partition("\n\n") for name, text in helps.items()}
    summaries = _listed((name, summary) for name, (summary, _, _) in split.items())
    return [summaries, *dict.fromkeys(_one_line(details) for _, _, details in split.values())]


def commands_page() -> str:
    # Commands that differ only in name share a section.
    sections = defaultdict(dict)
    for name, command in commands():
        parameters = sorted(command.params, key=lambda one: _name(one).startswith("-"))
        usage = " ".join(map(_usage, parameters))
        meanings = _meanings(parameters)
        is_explained = command.rich_help_panel != MODELS_PANEL
        sections[usage, tuple(meanings) if is_explained else ()][name] = command.help
    uses = Counter(meaning for _, meanings in sections for meaning in meanings)
    # Where an option has several meanings, the commonest is the shared one.
    shared = {name: meaning for (name, meaning), count in uses.most_common()[::-1] if count > 1}
    parts = ["## Shared options", _listed(sorted(shared.items()))]
    for (usage, meanings), alike in sections.items():
        parts += [f"## {', '.join(alike)}", f"`stainqc {next(iter(alike))} {usage}`"]
        parts += _descriptions(alike)
        parts += [_listed(own for own in meanings if own not in shared.items())]
    return "\n".join([COMMANDS, *(f"{part}\n" for part in parts if part)])


PAGES = {"settings.md": settings_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), "utf-8")
