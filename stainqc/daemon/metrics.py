"""Prometheus metrics. Workers return numbers and this process counts them."""

import itertools
from collections import Counter as Tally
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy.orm import Session

from stainqc.pipeline.findings import Verdict
from stainqc.pipeline.plan import Plan
from stainqc.pipeline.report import Job, Report, State
from stainqc.pipeline.verdict import HOST, MISSING, TILES
from stainqc.store import cohort, queries, queue
from stainqc.store.deliveries import count_at_gate, destination_statuses
from stainqc.store.models import now
from stainqc.store.outbox import count_pending
from stainqc.store.stain_keys import FOLLOWED, quantity_of

from .dispatcher import Ended
from .health import faults_of
from .loop import Loop
from .workers.order import FAULTS, MACHINE_FAULTS

# A job's label is `task`, because Prometheus keeps `job` for the name of its target.
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 60, 120, 300, 600, 1800, 3600)
_UNJUDGED = (State.DAMAGED, State.UNSUPPORTED, State.FAILED)
_ERRORS = (*FAULTS, *MACHINE_FAULTS, "stage", *_UNJUDGED)


class Metrics:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._sources = [inbox.source for inbox in loop.inboxes.values()]
        self.registry = CollectorRegistry()
        stages = [stage.name for stage in Plan.of(loop.settings).stages]
        held = (Verdict.REVIEW, Verdict.RESCAN)
        self._verdicts = self._counter(
            "verdicts", "Slides judged", source=self._sources, verdict=Verdict
        )
        self._flags = self._counter(
            "flags",
            "Slides held back by a stage",
            source=self._sources,
            stage=[*stages, HOST, TILES, MISSING],
            verdict=held,
        )
        self._pixels = self._counter(
            "pixels", "Full-resolution pixels of finished slides", task=Job
        )
        self._bytes = self._counter(
            "bytes", "Bytes of slides taken in and written", direction=("read", "written")
        )
        self._errors = self._counter("errors", "Failed attempts, stages and slides", kind=_ERRORS)
        self._to_verdict = self._histogram("time_to_verdict", "From arrival to verdict")
        self._stage_seconds = self._histogram("stage", "A stage's time on one slide", "stage")
        self._job_seconds = self._histogram("job", "A worker's time on one slide", "task")
        for stage in stages:
            self._stage_seconds.labels(stage)
        for job in Job:
            self._job_seconds.labels(job)
        ProcessCollector("stainqc", registry=self.registry)
        self.registry.register(self)

    def count(self, ended: Ended) -> None:
        attempt, report, job = ended.attempt, ended.report, ended.order.job
        if ended.outcome.ending in _ERRORS:
            self._errors.labels(ended.outcome.ending).inc()
        if report is None or attempt.finished_at is None:
            return
        self._job_seconds.labels(job).observe(
            (attempt.finished_at - attempt.started_at).total_seconds()
        )
        self._pixels.labels(job).inc(attempt.pixels)
        self._bytes.labels("written").inc(attempt.bytes_written)
        source = self._label(ended.order.source)
        if earlier := ended.order.report:
            self._count_flags(source, _causes(report) - _causes(earlier))
            return
        self._bytes.labels("read").inc(attempt.bytes_read)
        if report.verdict is None:
            self._errors.labels(report.state).inc()
            return
        self._verdicts.labels(source, report.verdict).inc()
        waited = (attempt.finished_at - ended.slide.waits_since).total_seconds()
        self._to_verdict.observe(max(waited, 0))
        self._count_flags(source, _causes(report))
        for stage, record in report.stages.items():
            self._stage_seconds.labels(stage).observe(record.seconds)
            self._errors.labels("stage").inc(record.outcome == "failed")

    def _count_flags(self, source: str, causes: Iterable[tuple[str, Verdict]]) -> None:
        for stage, verdict in causes:
            self._flags.labels(source, stage, verdict).inc()

    def collect(self) -> Iterator[Metric]:
        loop = self._loop
        fault = loop.database.fault()
        yield _gauge("database_up", "Whether the database answers", {(): not fault})
        healthy = not fault and not any(faults_of(loop))
        yield _gauge("healthy", "Whether /healthz finds no fault", {(): healthy})
        yield _gauge("slides_held_up", "Slides that wait for the machine", {(): loop.held_up})
        yield _gauge(
            "inbox_available",
            "Whether the inbox can be read",
            {(inbox.source,): inbox.answers for inbox in loop.inboxes.values()},
            "source",
        )
        yield _gauge(
            "workers", "Workers", {(job,): loop.executor.capacity(job) for job in Job}, "task"
        )
        yield _gauge(
            "workers_busy",
            "Jobs in progress",
            {(job,): loop.dispatcher.busy(job) for job in Job},
            "task",
        )
        yield _gauge(
            "backend_info", "What runs the networks", {(loop.executor.backend,): 1}, "backend"
        )
        with suppress(OSError):  # a lost disk must not hide the gauges that tell of it
            yield _gauge("disk_free_bytes", "Free space for results", {(): loop.results.free_bytes})
        yield _gauge(
            "disk_floor_bytes", "Rendering needs this free", {(): loop.settings.min_free_gb * 1e9}
        )
        yield _gauge(
            "render_paused",
            "Whether low disk has paused rendering",
            {(): loop.dispatcher.render_paused},
        )
        if not fault:
            with loop.database.reading() as session:
                yield from self._stored(session)

    def _stored(self, session: Session) -> Iterator[Metric]:
        standings = [(State.DONE, verdict) for verdict in Verdict]
        standings += [(state, "") for state in State if state != State.DONE]  # type: ignore[misc]
        slides = Tally(
            {(source, *standing): 0 for source in self._sources for standing in standings}
        )
        for source, state, verdict, count in queries.tally(session):
            slides[self._label(source), state, verdict or ""] += count  # type: ignore[index]
        yield _gauge("slides", "Slides in the database", slides, "source", "state", "verdict")
        backlogs = {(job,): queue.backlog(session, job) for job in Job}
        counts = {job: count for job, (count, _) in backlogs.items()}
        ages = {
            job: (now() - (oldest or now())).total_seconds()
            for job, (_, oldest) in backlogs.items()
        }
        yield _gauge("backlog", "Slides that await the job or are in it", counts, "task")
        ages = {job: max(age, 0) for job, age in ages.items()}
        yield _gauge("backlog_age_seconds", "How long the oldest has waited", ages, "task")
        unsent = count_pending(session, [each.target for each in self._loop.publisher.senders])
        yield _gauge("notifications_pending", "Messages and hook calls that wait", {(): unsent})
        yield from self._of_delivery(session)
        drift: dict[tuple[str, str, str], float] = {}
        for source_id, inbox in self._loop.inboxes.items():
            own = self._loop.settings.inbox.get(inbox.source)
            for kind in FOLLOWED:
                for name, value in cohort.stain_drift(session, source_id, own, kind).items():
                    drift[inbox.source, kind.value, quantity_of(name)] = value
        meaning = "Recent slides of a stain from the source's baseline, in its standard deviations"
        yield _gauge("stain_drift", meaning, drift, "source", "stain", "quantity")

    def _of_delivery(self, session: Session) -> Iterator[Metric]:
        gates = {(gate,): count for gate, count in count_at_gate(session).items()}
        yield _gauge("gate_slides", "Slides that are released, and held", gates, "gate")
        statuses = destination_statuses(session, self._loop.settings.deliver)
        counts = {
            (name, state): count
            for name, status in statuses.items()
            for state, count in status.by_state.items()
        }
        yield _gauge("deliveries", "Deliveries in the database", counts, "destination", "state")
        ages = {(name,): status.oldest_seconds for name, status in statuses.items()}
        yield _gauge("delivery_age_seconds", "How long the oldest has waited", ages, "destination")
        up = {(name,): not status.fault for name, status in statuses.items()}
        yield _gauge("destination_up", "Whether it can be reached", up, "destination")

    def _label(self, source: str) -> str:
        # A folder that was given to `run` may be named after a patient.
        return source if source in self._sources else "other"

    def _counter(self, name: str, meaning: str, **labels: Iterable[str]) -> Counter:
        """Every series starts at 0, so that a rate sees its first event."""
        counter = Counter(f"stainqc_{name}", meaning, labels, registry=self.registry)
        for values in itertools.product(*labels.values()):
            counter.labels(*values)
        return counter

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(
            f"stainqc_{name}_seconds", meaning, labels, buckets=_SECONDS, registry=self.registry
        )


def _causes(report: Report) -> set[tuple[str, Verdict]]:
    return {(flag.stage, flag.verdict) for flag in report.flags if flag.verdict != Verdict.PASS}


def _gauge(name: str, meaning: str, values: Mapping[Any, float], *labels: str) -> Metric:
    gauge = GaugeMetricFamily(f"stainqc_{name}", meaning, labels=labels)
    for key, value in values.items():
        gauge.add_metric([str(part) for part in key], float(value))
    return gauge
