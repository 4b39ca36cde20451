"""Carries out one order. It runs in a worker, and writes only into the order's private folder."""

import uuid
from contextlib import suppress
from pathlib import Path

import structlog

from stainqc.errors import StainQCError, UsageError
from stainqc.ingest.edits import JudgedScan, outdated_sidecars
from stainqc.ingest.signature import checksum_of, content_of, signature_of
from stainqc.machine_faults import machine_fault
from stainqc.pipeline.judge import judge_slide
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.plugins import load_plugins
from stainqc.pipeline.render import render_slide
from stainqc.pipeline.report import REPORT_FILE, Job, SlideFacts
from stainqc.pipeline.verify import verify_slide
from stainqc.store.folder import sync_tree

from .order import Order, Outcome

log = structlog.get_logger()


def carry_out(order: Order) -> Outcome:
    # First, because a plugin's reader says which files make up the slide and its signature.
    with suppress(UsageError):  # the job meets it again, and reports it
        load_plugins(order.settings.plugins)
    try:
        signature = signature_of(order.path)
        if order.signature in (None, signature):
            outcome = _attempt(order, signature)
            # This also unmasks a reader that took a lost share for a damaged file.
            if signature_of(order.path) == signature:
                return outcome
    except OSError as error:
        if machine_fault(error):
            return Outcome.of_error(error)
        return Outcome("gone", "the slide's file is gone")
    return Outcome("changed", "the slide's files changed while they were read")


def _attempt(order: Order, signature: str) -> Outcome:
    try:
        return _judge(order, signature) if order.job == Job.JUDGE else _follow_up(order)
    except Exception as error:
        if not isinstance(error, StainQCError | OSError | MemoryError):
            log.exception("a job failed", slide_id=order.slide_id, job=order.job)
        return Outcome.of_error(error)


def _judge(order: Order, signature: str) -> Outcome:
    made, this = _new_folder(order), JudgedScan(signature, content_of(order.path), "")
    endings = Plan.of(order.settings).sidecars if order.earlier_scans else ()
    outdated = outdated_sidecars(order.path, endings, this, order.earlier_scans)
    report = judge_slide(order.path, made, order.settings, outdated, order.stated)
    facts, named = report.slide, SlideFacts.named(order.path)
    facts.id, facts.source, facts.folder = order.slide_id, order.source, order.folder
    facts.name, facts.path = named.name, named.path
    report.save(made)
    sync_tree(made)
    return Outcome("ok", report=report, made=made, signature=signature, content=this.content)


def _follow_up(order: Order) -> Outcome:
    assert order.report
    report, made, checksum = order.report, None, order.report.verification.checksum
    if order.verifies:
        known, checksum = checksum, checksum_of(order.path)
        if known not in (None, checksum):
            return Outcome("replaced", "the file's content is no longer what was judged")
    if order.job == Job.RENDER:
        made = _new_folder(order)
        report = render_slide(order.path, order.judged, made, order.settings, order.threads)
        (made / REPORT_FILE).unlink()  # the daemon writes it, from its own copy
        sync_tree(made)
    elif not report.verification.is_done:
        report = verify_slide(order.path, report, order.threads)
    verification = report.verification.model_copy(update={"checksum": checksum})
    return Outcome("ok", report=report.model_copy(update={"verification": verification}), made=made)


def _new_folder(order: Order) -> Path:
    """A cluster may give an order out twice, so each try has a folder of its own."""
    made = order.work / uuid.uuid4().hex
    made.mkdir()
    return made
