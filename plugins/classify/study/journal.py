"""A study's folder: what it is a study of, and each finished run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from stainqc import UsageError

from .design import Combination


class Run(NamedTuple):
    combination: Combination
    repeat: int

    @property
    def name(self) -> str:
        return "_".join([*self.combination, str(self.repeat)])


@dataclass(frozen=True)
class Journal:
    folder: Path

    def begin(self, protocol: Mapping[str, Any]) -> None:
        """Refuses a folder whose runs could not be compared with those to come."""
        file = self.folder / "study.json"
        # Studies from 0.1 do not state that their classifier has its full width.
        earlier = {"narrowing": 1, **_read(file)} if file.exists() else {}
        changed = [key for key, value in protocol.items() if earlier.get(key, value) != value]
        if changed and any(self.folder.glob("runs/*")):
            changes = "; ".join(f"{key} was {earlier.get(key)}" for key in changed)
            raise UsageError(
                f"{self.folder} holds a different study: {changes}. Give another --out."
            )
        if changed or not earlier:
            for stale in self.folder.glob("normalized/*"):
                stale.unlink()
        (self.folder / "runs").mkdir(parents=True, exist_ok=True)
        _write(file, protocol)

    def patches(self, normalization: str) -> Path:
        if normalization == "identity":
            return self.folder / "patches.npy"
        return self.folder / "normalized" / f"{normalization}.npy"

    def record_left_alone(self, normalization: str, patches: int) -> None:
        _write(self.patches(normalization).with_suffix(".json"), {"patches_left_alone": patches})

    def left_alone(self) -> dict[str, int]:
        """By normalization, the patches whose slide it declined."""
        files = sorted(self.folder.glob("normalized/*.json"))
        counts = {file.stem: _read(file)["patches_left_alone"] for file in files}
        return {normalization: count for normalization, count in counts.items() if count}

    def file(self, run: Run, ending: str) -> Path:
        return self.folder / "runs" / f"{run.name}{ending}"

    def record(self, run: Run, result: Mapping[str, Any]) -> None:
        _write(self.file(run, ".json"), result)

    def finished(self, run: Run) -> bool:
        return self.file(run, ".json").exists()

    def result(self, run: Run) -> dict[str, Any]:
        return _read(self.file(run, ".json"))


def _read(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_text("utf-8"))
    except ValueError as error:
        raise UsageError(f"{file} is damaged. Delete it and start the study again.") from error


def _write(file: Path, values: Mapping[str, Any]) -> None:
    partial = file.with_suffix(".writing")
    partial.write_text(json.dumps(values, indent=1), "utf-8")
    partial.replace(file)
