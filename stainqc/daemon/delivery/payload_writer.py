"""Makes the copy of a slide that one destination is to get."""

import os
import shutil
import threading
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from stainqc.daemon.workers.executors import NICENESS
from stainqc.daemon.workers.pool import Pool, WorkerLost
from stainqc.errors import StainQCError
from stainqc.ingest.names import split_extension
from stainqc.pipeline.report import Job
from stainqc.settings import DeliverSettings, Settings
from stainqc.store.delivery_queue import DueDelivery
from stainqc.store.folder import ResultsFolder
from stainqc.store.results import path_of

from .conversion import CONVERT, Conversion, convert
from .payload import BODY, Payload


@dataclass
class PayloadWriter:
    own: DeliverSettings
    token: str
    """The destination's, which sets its studies' UIDs apart from any other lab's."""
    settings: Settings
    results: ResultsFolder
    threads: int
    inline: bool
    """Whether to convert in this process, as the Python API does all its work."""
    _pool: Pool = field(default_factory=lambda: Pool(CONVERT))

    def payload_of(self, due: DueDelivery) -> Payload:
        slide = due.slide
        return Payload(
            settings=self.own,
            report=due.report,
            original=path_of(slide),
            stamp=slide.checked_stamp if slide.verdict else slide.stamp,
            results=self.results.of(slide.folder),
            path=PurePath(slide.source.name * slide.source.prefixed, os.fsdecode(slide.path)),
        )

    def write(
        self, payload: Payload, due: DueDelivery, staging: Path, stopping: threading.Event
    ) -> None:
        if self.own.url:
            staging.parent.mkdir(exist_ok=True)
        # A server's copies wait among the results, whose disk must not be filled.
        floor_bytes = self.settings.min_free_gb * 1e9 if self.own.url else 0
        if shutil.disk_usage(staging.parent).free < payload.size_bytes + floor_bytes:
            raise StainQCError(f"There is too little free space in {staging.parent}.")
        staging.mkdir()
        if payload.format == "as-is":
            payload.copy_to(staging)
        elif self.inline:
            convert(self._conversion(payload, due, staging))
        else:
            self._convert_apart(self._conversion(payload, due, staging), payload, stopping)

    def close(self) -> None:
        self._pool.close()

    def _conversion(self, payload: Payload, due: DueDelivery, staging: Path) -> Conversion:
        slide, report = due.slide, due.report
        name = slide.identifier or split_extension(report.slide.name)[0]
        study = f"case/{slide.case}" if slide.case else f"slide/{slide.id}"
        named = self.own.names_slides
        return Conversion(
            source=payload.source,
            target=staging / BODY,
            format=payload.format,
            mpp=report.slide.mpp,
            corrections=report.corrected.corrections if payload.is_corrected else None,
            key=due.delivery.token,
            study_key=f"{self.token}/{study}",
            container=name if named else f"stainqc-{slide.id}",
            case=slide.case if named else None,
            plugins=self.settings.plugins,
            threads=self.threads,
        )

    def _convert_apart(
        self, order: Conversion, payload: Payload, stopping: threading.Event
    ) -> None:
        box, settings = payload.report.slide.box, self.settings
        seconds = settings.deadline_for(box.width * box.height)
        worker = self._pool.take(NICENESS[Job.RENDER])
        try:
            worker.call(order, seconds, settings.memory_bytes, stopping)
        except WorkerLost as lost:
            raise StainQCError(f"The slide could not be converted: {lost.cause}.") from None
