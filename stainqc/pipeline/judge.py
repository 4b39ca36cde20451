"""The first job: one slide in, its verdict and pictures out."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from stainqc.errors import DamagedSlide, UnsupportedSlide
from stainqc.geometry import Region
from stainqc.settings import Settings
from stainqc.slide.labels import refuse_label
from stainqc.slide.slide import Slide, open_slide

from .annotations import geojson
from .measure import measure
from .overview import PICTURE_STYLE, draw_findings, thumbnail
from .plan import Plan
from .report import (
    ANNOTATIONS_FILE,
    OVERVIEW_FILE,
    THUMBNAIL_FILE,
    Corrected,
    Report,
    SlideFacts,
    State,
)
from .scan import Scan
from .stage import Flag, note, rescan, review
from .stored import save_findings
from .verdict import HOST, judged


def judge_slide(path: Path, folder: Path, settings: Settings) -> Report:
    """Fills an empty folder with everything but the corrected slide.

    A damaged or unsupported file gets a report too. Any other error is the caller's to retry.
    """
    started = time.perf_counter()
    plan = Plan.of(settings)
    try:
        slide = _open_scan(path, settings.mpp)
    except DamagedSlide as error:
        report = Report.unjudged(path, State.DAMAGED, f"{error} Copy or scan the slide again.")
    except UnsupportedSlide as error:
        report = Report.unjudged(path, State.UNSUPPORTED, str(error))
    else:
        with slide:
            report = _judge(Scan(slide, settings.backend), plan, folder)
        if report.corrected.state == "pending" and not settings.render:
            report.corrected = Corrected.switched_off()
    report.slide.size_bytes = path.stat().st_size
    report.fingerprint = plan.fingerprint
    report.seconds = round(time.perf_counter() - started, 4)
    report.save(folder)
    return report


def file_flags(slide: Slide) -> Iterator[Flag]:
    """What is wrong with the file itself, as far as it has been read."""
    if tiles := sorted(slide.unreadable, key=lambda tile: (tile.y, tile.x)):
        region = Region.of(tiles[0], slide.box)
        reason = (
            f"{len(tiles):,} of the tiles that were read cannot be decoded, {region.place}. "
            "Copy or scan the slide again."
        )
        yield replace(rescan(reason, region), stage=HOST)
    if slide.mpp is None:
        stated = slide.source.facts.mpp_xy
        cause = f"claims {stated[0]:,.4g} µm a pixel" if stated else "does not state it"
        reason = f"The scale is unknown: the file {cause}. Give it with --mpp or the mpp setting."
        yield replace(review(reason), stage=HOST)
    if (scans := slide.source.facts.scans) > 1:
        reason = (
            f"The file holds {scans} scans, and only one was checked: the largest, or the first "
            "of equals. Save each scan as a file of its own."
        )
        yield replace(review(reason), stage=HOST)
    if (planes := slide.source.facts.planes) > 1:
        reason = f"Focal plane {slide.plane + 1} of {planes} is the sharpest, and was checked."
        yield replace(note(reason), stage=HOST)


def _open_scan(path: Path, mpp: float | None) -> Slide:
    slide = open_slide(path, mpp)
    try:
        refuse_label(slide.source)
    except BaseException:
        slide.close()
        raise
    return slide


def _judge(scan: Scan, plan: Plan, folder: Path) -> Report:
    slide = scan.slide
    records = measure(scan, plan.stages)
    plain = thumbnail(scan.overview())
    corrects = any(stage.corrects() and stage.name in scan.findings for stage in plan.stages)
    report = Report(
        slide=_facts(slide),
        state=State.DONE,
        flags=list(file_flags(slide)),
        measurements={
            f"{stage}.{name}": value
            for stage, findings in scan.findings.items()
            for name, value in findings.measurements.items()
        },
        stages=records,
        masks=list(scan.masks),
        files=[name for findings in scan.findings.values() for name in findings.files],
        corrected=Corrected(state="pending" if corrects else "unchanged"),
    )
    report = judged(report, plan)
    save_findings(scan, folder)
    (folder / THUMBNAIL_FILE).write_bytes(PICTURE_STYLE.encode(plain))
    (folder / OVERVIEW_FILE).write_bytes(draw_findings(plain, slide.box, scan.masks, report.flags))
    (folder / ANNOTATIONS_FILE).write_text(geojson(scan.masks, report.slide.origin))
    return report


def _facts(slide: Slide) -> SlideFacts:
    facts = slide.source.facts
    return SlideFacts.named(slide.path).model_copy(
        update={
            "format": facts.format,
            "width": slide.width,
            "height": slide.height,
            "origin": (facts.bounds.x, facts.bounds.y),
            "levels": len(facts.levels),
            "magnification": facts.magnification,
            "mpp": slide.mpp,
            "mpp_xy": slide.mpp_xy,
            "mpp_assumed": slide.mpp_assumed,
        }
    )
