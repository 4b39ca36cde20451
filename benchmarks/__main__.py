"""`python -m benchmarks` lists the benchmarks, and `python -m benchmarks NAME ...` runs one.

A benchmark is any file here that can be run as a script. Only the chosen one is imported.
"""

import ast
import re
import runpy
import sys
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).parent


def scripts() -> list[Path]:
    return [
        path
        for path in sorted(ROOT.glob("*/**/*.py"))
        if '\nif __name__ == "__main__":' in path.read_text(encoding="utf-8")
    ]


def description(script: Path) -> str:
    return ast.get_docstring(ast.parse(script.read_text(encoding="utf-8"))) or ""


def listing() -> str:
    lines = ["Usage: python -m benchmarks NAME [--help] ..."]
    for folder, members in groupby(scripts(), lambda path: path.relative_to(ROOT).parts[0]):
        lines += ["", folder]
        for script in members:
            summary = description(script).partition("\n")[0].partition(": python -m")[0]
            lines.append(f"  {script.stem:<20} {summary}")
    return "\n".join(lines)


def main(name: str = "--help", *arguments: str) -> None:
    if name == "--help":
        print(listing())
        return
    script = next((path for path in scripts() if path.stem == name), None)
    if script is None:
        sys.exit(f"There is no benchmark named {name}.\n\n{listing()}")
    parses_options = re.search(r"^import (typer|argparse)$", script.read_text("utf-8"), re.M)
    if "--help" in arguments and not parses_options:
        print(description(script))
        return
    module = ".".join(script.relative_to(ROOT.parent).with_suffix("").parts)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
