"""Structured logs on standard error: JSON lines, or readable lines on a terminal."""

import logging
import sys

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
