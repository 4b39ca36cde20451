"""Calls `stainqc_slide_finished` off the loop, so that no plugin can hold up a slide."""

import queue
import threading
from pathlib import Path

import structlog
from pluggy import HookImpl

from stainqc.pipeline.report import Report
from stainqc.processes import in_this_process_only

log = structlog.get_logger()

PATIENCE_SECONDS = 60
# A thread cannot be killed, so only so many are left behind before later slides wait for them.
_MAX_OVERDUE = 8


class FinishedHook(threading.Thread):
    """One plugin's. Calls are made in order, but one that is overdue is no longer waited for."""

    def __init__(self, hook: HookImpl, patience_seconds: float) -> None:
        super().__init__(name=f"hook of {hook.plugin_name}", daemon=True)
        self.plugin = hook.plugin_name
        self._hook, self._patience_seconds = hook, patience_seconds
        self._waiting = queue.SimpleQueue[tuple[Report, Path] | None]()
        self._overdue: list[threading.Thread] = []
        self._stopping = False

    @property
    def is_hung(self) -> bool:
        return any(call.is_alive() for call in self._overdue)

    def tell(self, report: Report, folder: Path) -> None:
        self._waiting.put((report, folder))

    def run(self) -> None:
        for report, folder in iter(self._waiting.get, None):
            call = threading.Thread(target=self._call, args=(report, folder), daemon=True)
            call.start()
            call.join(self._patience_seconds)
            if call.is_alive():
                about = {"plugin": self.plugin, "slide_id": report.slide.id}
                log.error("a plugin's hook has not returned", **about)
                self._overdue = [*filter(threading.Thread.is_alive, self._overdue), call]
                if self._stopping:
                    return
                if len(self._overdue) >= _MAX_OVERDUE:
                    self._overdue[0].join()

    def stop(self) -> None:
        """Waits for the queue for as long as it keeps moving."""
        self._stopping = True
        self._waiting.put(None)
        left = None
        while self.is_alive() and left != (left := self._waiting.qsize()):
            self.join(self._patience_seconds)

    def _call(self, report: Report, folder: Path) -> None:
        arguments = {"report": report.model_copy(deep=True), "folder": folder}
        try:
            with in_this_process_only():
                self._hook.function(*(arguments[name] for name in self._hook.argnames))
        except BaseException:  # `sys.exit` too
            log.exception("a plugin's hook failed", plugin=self.plugin)
