"""What keeps slides from flowing. Anyone may read this, so it names no slide."""

import time
from collections.abc import Iterator

from stainqc.logs import log_fault

from .loop import Loop

# No step takes this long unless something beneath it hangs.
_STALLED_SECONDS = 120


def faults_of(loop: Loop) -> Iterator[str]:
    for inbox in loop.inboxes.values():
        if not inbox.available:
            yield f"the inbox {inbox.source} is unavailable"
        elif not inbox.answers:
            yield f"the inbox {inbox.source} does not answer"
        elif inbox.unreadable_folders:
            yield f"a folder in the inbox {inbox.source} cannot be read"
    if time.monotonic() - loop.beat_at > _STALLED_SECONDS:
        yield "the queue has stalled"
    if loop.holding:
        yield "results cannot be stored"
    if loop.executor.fault:
        yield loop.executor.fault
    if loop.held_up:
        slides = "a slide" if loop.held_up == 1 else f"{loop.held_up:,} slides"
        yield f"a fault of the machine holds up {slides}; `stainqc status` names it"
    for hook in loop.publisher.hooks:
        if hook.is_hung:
            yield f"a hook of the plugin {hook.plugin} has not returned"


def warnings_of(loop: Loop) -> Iterator[str]:
    """Faults that hold up no verdict."""
    if loop.dispatcher.render_paused:
        yield "rendering is paused: the disk is nearly full"
    for notifier in loop.publisher.notifiers:
        if notifier.is_failing:
            yield f"notification URL {notifier.number} does not take messages"
    for hook in loop.publisher.hooks:
        if hook.is_failing:
            yield f"a hook of the plugin {hook.plugin} fails"
    for sender in loop.senders:
        if sender.fault:
            yield f"the destination {sender.destination} takes no slides; `stainqc status` says why"
    if cause := log_fault():
        yield f"the log cannot be written ({cause})"
