"""Engines on disk. One is tied to its graph, its shapes, the TensorRT version and the GPU."""

import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import onnx
import platformdirs
import structlog

from ..profile import Profile

log = structlog.get_logger()

Loaded = TypeVar("Loaded")

_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return platformdirs.user_cache_path("stainqc") / "engines"


@dataclass(frozen=True)
class EngineCache:
    folder: Path
    version: str
    gpu: str

    def load(
        self,
        model: onnx.ModelProto,
        profile: Profile,
        build: Callable[[onnx.ModelProto, Profile], bytes],
        deserialize: Callable[[bytes], Loaded | None],
    ) -> Loaded | None:
        """Builds the engine if it is absent, damaged or refused. None if a new one is refused."""
        facts = repr((self.version, self.gpu, profile)).encode()
        name = hashlib.sha256(facts + model.SerializeToString(deterministic=True)).hexdigest()
        path = self.folder / f"{name[:32]}.engine"
        if (plan := _read(path)) and (engine := deserialize(plan)) is not None:
            return engine
        log.info("building a TensorRT engine, which can take minutes", largest=profile.largest[0])
        plan = build(model, profile)
        if (engine := deserialize(plan)) is not None:
            _write(path, plan)
        return engine


def _read(path: Path) -> bytes | None:
    """A plan holds machine code, and TensorRT does not promise to notice damage to it."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, plan = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return plan if hashlib.sha256(plan).digest() == digest else None


def _write(path: Path, plan: bytes) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as private:
            partial = Path(private) / path.name
            partial.write_bytes(hashlib.sha256(plan).digest() + plan)
            partial.replace(path)
    except OSError as error:
        log.warning("the engine cannot be cached, so each start builds it", cause=str(error))
