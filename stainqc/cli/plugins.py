"""`stainqc plugins`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .options import Config

app = typer.Typer()


@app.callback(invoke_without_command=True)
def plugins(context: typer.Context, config: Config = None) -> None:
    """List the stages in their order, with their settings and any load errors."""
    if context.invoked_subcommand:
        return
    from stainqc.pipeline.plan import Plan
    from stainqc.pipeline.plugins import load_plugins, normalizers
    from stainqc.settings import load_settings
    from stainqc.slide.formats.registry import all_readers

    from .terminal import say

    settings = load_settings(config)
    loaded = load_plugins(settings.plugins)
    for name, error in loaded.errors.items():
        say((f"{name} did not load: ", "bold red"), error)
    plan = Plan.of(settings)
    for name in sorted(plan.load_errors.keys() - loaded.errors.keys()):
        say((f"{name} cannot run: ", "bold red"), plan.load_errors[name])
    running = {stage.name: stage for stage in plan.stages}
    for order, name in enumerate(dict.fromkeys([*running, *loaded.stages]), 1):
        kind = running.get(name) or loaded.stages[name]
        summary = (kind.__doc__ or "").strip().partition("\n")[0]
        off = f"replaced by {plan.replacements[name]}" if name in plan.replacements else "off"
        say((f"{order}. {name}" if name in running else f"{off}: {name}", "bold"), f"  {summary}")
        facts = {"version": [kind.version], "needs": kind.needs, "gives": kind.gives}
        say("   ", "; ".join(f"{key} {', '.join(said)}" for key, said in facts.items() if said))
        descriptions = kind.Settings.descriptions()
        for key, field in kind.Settings.model_fields.items():
            chosen = running[name].settings.model_dump(mode="json") if name in running else {}
            value = json.dumps(chosen.get(key, field.default), default=str)
            say(f"   {key} = {value}  ", (descriptions[key], "dim"))
    say(("Normalizers: ", "bold"), ", ".join(normalizers()))
    say(("Readers: ", "bold"), ", ".join(reader.name for reader in all_readers()))
    raise typer.Exit(int(bool(plan.load_errors)))


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The stage's name, such as mucin_check.")],
    parent: Annotated[Path, typer.Option("--in", metavar="DIR", help="Where to put it.")] = Path(),
) -> None:
    """Write a plugin package with a passing test."""
    from stainqc.scaffold import create_plugin

    from .terminal import say

    say(f"Wrote {create_plugin(name, parent)}. Its README says how to test and install it.")
