"""Structured logs on standard error: JSON lines, or readable lines on a terminal."""

import io
import logging
import sys
from typing import Any, Literal

import structlog


def configure_logs(level: int = logging.INFO) -> None:

    readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    as_json = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *([readable] if sys.stderr.isatty() else as_json),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        # Looked up each time, because a progress bar replaces the stream.
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    # These quote from the files that they read, and a slide's tags can name a patient.
    for name in ("tifffile", "pydicom", "wsidicom", "PIL", "py.warnings"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    logging.captureWarnings(True)


class _Forgiving(io.FileIO):
    """Drops what cannot be written."""

    lost_because: str | None = None

    def write(self, data: Any) -> int:
        try:
            written = super().write(data)
        except OSError as error:
            self.lost_because = error.strerror
            return len(data)
        self.lost_because = None
        return written or len(data)


def survive_write_errors(*names: Literal["stdout", "stderr"]) -> None:
    """A full disk or a closed pipe under these streams then costs only their lines."""
    for name in names:
        stream = getattr(sys, name)
        if stream is not None and stream is getattr(sys, f"__{name}__"):
            raw = io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False))
            text = io.TextIOWrapper(raw, stream.encoding, "backslashreplace", line_buffering=True)
            setattr(sys, name, text)


def log_fault() -> str | None:
    """Why the last line of the log was lost, if it was."""
    raw = getattr(getattr(sys.stderr, "buffer", None), "raw", None)
    return raw.lost_because if isinstance(raw, _Forgiving) else None
