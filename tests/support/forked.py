"""The command in a process of its own, forked from one that has done the slow imports."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_server = multiprocessing.get_context("forkserver")
_server.set_forkserver_preload(
    ["alembic.command", "httpx", "pydantic_settings", "pytest", "stainqc.daemon.batch", "typer"]
)


def run_forked(arguments, env):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        process = _server.Process(target=_command, args=(arguments, dict(env), outputs))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        texts = [output.read_text() for output in outputs]
    return subprocess.CompletedProcess(arguments, process.exitcode, *texts)


def _command(arguments, env, outputs):
    from stainqc.cli.app import main

    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["stainqc", *arguments]
    for number, output in enumerate(outputs, 1):
        with output.open("w") as file:
            os.dup2(file.fileno(), number)
    main()
