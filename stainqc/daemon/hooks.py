"""Calls a plugin's hooks from the queue of notifications, so that none holds up a slide."""

import threading
from collections.abc import Collection, Mapping
from contextlib import suppress

import pluggy
import structlog
from sqlalchemy.exc import SQLAlchemyError

from stainqc.processes import in_this_process_only
from stainqc.store.database import Database
from stainqc.store.folder import ResultsFolder
from stainqc.store.models import RELEASED, Notification, Slide
from stainqc.store.outbox import HOOK_TOPICS

from .outbox_sender import Due, OutboxSender

log = structlog.get_logger()

PATIENCE_SECONDS = 60
# A thread cannot be killed, so only so many are left behind before later slides wait for them.
_MAX_OVERDUE = 8


def hooks_by_plugin(manager: pluggy.PluginManager) -> dict[str, dict[str, pluggy.HookImpl]]:
    found: dict[str, dict[str, pluggy.HookImpl]] = {}
    for topic in HOOK_TOPICS:
        for hook in getattr(manager.hook, f"stainqc_slide_{topic}").get_hookimpls():
            found.setdefault(hook.plugin_name, {})[topic] = hook
    return found


class HookCaller(OutboxSender):
    """One plugin's. Calls are made in order, but one that is overdue is no longer waited for."""

    def __init__(
        self,
        plugin: str,
        hooks: Mapping[str, pluggy.HookImpl],
        database: Database,
        results: ResultsFolder,
        patience_seconds: float,
    ) -> None:
        is_known = (Notification.topic != RELEASED) | Slide.gate.is_not(None)
        super().__init__(f"plugin {plugin}", database, is_known, 0, plugin=plugin)
        self.plugin, self.hooks = plugin, hooks
        self._results, self._patience_seconds = results, patience_seconds
        self._overdue: dict[int, threading.Thread] = {}

    @property
    def is_hung(self) -> bool:
        return bool(self.in_flight())

    def in_flight(self) -> Collection[int]:
        return [number for number, call in self._overdue.items() if call.is_alive()]

    def send(self, due: Due) -> bool:
        if len(overdue := self.in_flight()) >= _MAX_OVERDUE:
            return False
        noted = threading.Event()
        call = threading.Thread(target=self._call_and_note, args=(due, noted), daemon=True)
        call.start()
        call.join(self._patience_seconds)
        if not call.is_alive():
            return noted.is_set()
        log.error("a plugin's hook has not returned", plugin=self.plugin, slide_id=due.slide.id)
        self._overdue = {each: self._overdue[each] for each in overdue} | {
            due.notification.id: call
        }
        return False

    def _call_and_note(self, due: Due, noted: threading.Event) -> None:
        # `finished` promises to come once, whether or not it raises.
        is_taken = self._call(due) or due.notification.topic == "finished"
        with suppress(SQLAlchemyError):  # it is then called again
            self.note(due, is_taken=is_taken)
            noted.set()

    def _call(self, due: Due) -> bool:
        notification, report, slide = due
        hook = self.hooks.get(str(notification.topic))
        if hook is None or (notification.topic == RELEASED and slide.gate != RELEASED):
            return True  # the plugin has lost that hook, or the slide its release
        arguments = {"report": report, "folder": self._results.of(slide.folder)}
        arguments |= notification.details or {}
        try:
            with in_this_process_only():
                hook.function(*(arguments[name] for name in hook.argnames))
        except BaseException:  # `sys.exit` too
            log.exception("a plugin's hook failed", plugin=self.plugin)
            return False
        return True
