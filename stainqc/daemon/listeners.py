"""Those who hear of each finished job: the log, and plugins."""

import queue
import threading
from pathlib import Path

import structlog

from stainqc.pipeline.plugins import Plugins
from stainqc.pipeline.report import Job, Report

from .dispatcher import Ended
from .workers.order import FAULTS

log = structlog.get_logger()

_LAST_HOOKS_SECONDS = 30


def log_ended(ended: Ended) -> None:
    report, order = ended.report, ended.order
    about = log.bind(slide=ended.slide.name, slide_id=order.slide_id, source=order.source)
    if ended.outcome.ending in (*FAULTS, "disk_full"):
        about.warning("attempt failed", job=order.job, cause=ended.outcome.cause)
    if report and order.job == Job.JUDGE:
        about.info("judged", state=report.state, verdict=report.verdict, reasons=report.reasons)
    elif report:
        about.info("corrected", **report.corrected.model_dump(exclude_none=True))


class FinishedHooks(threading.Thread):
    """Calls `stainqc_slide_finished` off the loop, so that a slow plugin holds up no slide."""

    def __init__(self, plugins: Plugins) -> None:
        super().__init__(name="hooks", daemon=True)
        self._hooks = plugins.manager.hook.stainqc_slide_finished.get_hookimpls()
        self._waiting = queue.SimpleQueue[tuple[Report, Path] | None]()

    def __call__(self, ended: Ended) -> None:
        if self._hooks and ended.report and ended.is_news:
            self._waiting.put((ended.report, ended.order.judged))

    def run(self) -> None:
        for report, folder in iter(self._waiting.get, None):
            # One by one, because pluggy would stop at the first that raises.
            for hook in self._hooks:
                arguments = {"report": report.model_copy(deep=True), "folder": folder}
                try:
                    hook.function(*(arguments[name] for name in hook.argnames))
                except Exception:
                    log.exception("a plugin's hook failed", plugin=hook.plugin_name)

    def stop(self) -> None:
        """Waits for the queue for as long as it keeps moving."""
        self._waiting.put(None)
        left = None
        while self.is_alive() and left != (left := self._waiting.qsize()):
            self.join(_LAST_HOOKS_SECONDS)
