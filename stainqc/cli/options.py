"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Out = Annotated[Path, Option(metavar="DIR", help="The results folder.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="A TOML settings file.")]
Mpp = Annotated[float | None, Option(help="Micrometres a pixel, for files that do not state it.")]
Workers = Annotated[int | None, Option(metavar="N", help="How many slides are judged at once.")]
Backend = Annotated[
    Literal["auto", "onnxruntime", "tensorrt", "torch"] | None,
    Option(
        case_sensitive=False, help="What runs the networks: auto, onnxruntime, tensorrt or torch."
    ),
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")
]
Host = Annotated[str | None, Option(help="The address to serve on; 127.0.0.1 unless set.")]
Port = Annotated[int | None, Option(metavar="N", help="The port to serve on; 8642 unless set.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
SlideName = Annotated[str, Argument(metavar="SLIDE", help="A slide's name, path, folder or ID.")]
