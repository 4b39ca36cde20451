"""Carries out one order. It runs in a worker, and writes only into the order's private folder."""

import uuid
from contextlib import suppress

import structlog

from stainqc.errors import StainQCError, UsageError
from stainqc.ingest.signature import signature_if_there
from stainqc.pipeline.judge import judge_slide
from stainqc.pipeline.plugins import load_plugins
from stainqc.pipeline.render import render_slide
from stainqc.pipeline.report import Job, SlideFacts
from stainqc.store.folder import sync_tree

from .order import Order, Outcome

log = structlog.get_logger()


def carry_out(order: Order) -> Outcome:
    # First, because a plugin's reader says which files make up the slide and its signature.
    with suppress(UsageError):  # the job meets it again, and reports it
        load_plugins(order.settings.plugins)
    before = signature_if_there(order.path)
    if before and order.signature in (None, before):
        outcome = _attempt(order, before)
        after = signature_if_there(order.path)
        if after == before:
            return outcome
    else:
        after = before
    if after is None:
        return Outcome("gone", "the slide's file is gone")
    return Outcome("changed", "the slide's files changed while they were read")


def _attempt(order: Order, signature: str) -> Outcome:
    # A cluster may give an order out twice, so each try has a folder of its own.
    made = order.work / uuid.uuid4().hex
    try:
        made.mkdir()
        if order.job == Job.JUDGE:
            report = judge_slide(order.path, made, order.settings)
        else:
            report = render_slide(order.path, order.judged, made, order.settings, order.threads)
        facts, named = report.slide, SlideFacts.named(order.path)
        facts.id, facts.source, facts.folder = order.slide_id, order.source, order.folder
        facts.name, facts.path = named.name, named.path
        report.save(made)
        sync_tree(made)
    except Exception as error:
        if not isinstance(error, StainQCError | OSError | MemoryError):
            log.exception("a job failed", slide_id=order.slide_id, job=order.job)
        return Outcome.of_error(error)
    return Outcome("ok", report=report, made=made, signature=signature)
