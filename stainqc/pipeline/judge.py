"""The first job: one slide in, its verdict and pictures out."""

import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from stainqc.errors import DamagedSlide, UnsupportedSlide
from stainqc.machine_faults import machine_fault
from stainqc.settings import Settings
from stainqc.slide.labels.recognition import refuse_label
from stainqc.slide.reading.acquisition import written_at
from stainqc.slide.slide import Slide, open_slide

from .annotations import geojson
from .audit import audited
from .findings import TISSUE, Flag, note, rescan, review
from .fingerprints import judging_fingerprint, measuring_fingerprint, rendering_fingerprint
from .identity import identify, identity_flags
from .legend import Legend
from .measure import measure
from .overview import PICTURE_STYLE, draw_findings, thumbnail
from .plan import Plan
from .report import (
    ANNOTATIONS_FILE,
    OVERVIEW_FILE,
    THUMBNAIL_FILE,
    Corrected,
    Identity,
    Report,
    SlideFacts,
    State,
    Verification,
    printable,
)
from .scan import Scan
from .stored import save_findings
from .verdict import HOST, judged
from .verify import undecodable_flags


def judge_slide(
    path: Path,
    folder: Path,
    settings: Settings,
    outdated_sidecars: Collection[Path] = (),
    stated: Identity | None = None,
) -> Report:
    """Fills an empty folder with everything but the corrected slide.

    A damaged or unsupported file gets a report too. Any other error is the caller's to retry.
    """
    started = time.perf_counter()
    plan = Plan.of(settings)
    identity = identify(path, settings.identity, stated)
    try:
        slide = _open_scan(path, settings.mpp)
    except (DamagedSlide, UnsupportedSlide) as error:
        if machine_fault(error):
            raise
        if isinstance(error, DamagedSlide):
            report = Report.unjudged(path, State.DAMAGED, f"{error} Copy or scan the slide again.")
        else:
            report = Report.unjudged(path, State.UNSUPPORTED, str(error))
    else:
        with slide:
            scan = Scan(slide, settings.backend, outdated_sidecars, identity)
            report = _judge(scan, plan, folder, settings.audit_share)
        if report.corrected.state == "pending" and not settings.render:
            report.corrected = report.corrected.switched_off()
    status = path.stat()
    report.identity, report.slide.size_bytes = identity, status.st_size
    report.slide.scanned_at = report.slide.scanned_at or written_at(status.st_mtime)
    report.measuring_fingerprint = measuring_fingerprint(plan)
    report.fingerprint = judging_fingerprint(plan)
    report.seconds = round(time.perf_counter() - started, 4)
    report.save(folder)
    return report


def file_flags(slide: Slide) -> Iterator[Flag]:
    """What is wrong with the file itself, as far as it has been read."""
    yield from undecodable_flags(slide)
    if slide.mpp is None:
        stated = slide.source.facts.mpp_xy
        cause = f"claims {stated[0]:,.4g} µm a pixel" if stated else "does not state it"
        reason = (
            f"The scale is unknown: the file {cause}. Have it checked again with its micrometres "
            "a pixel (mpp)."
        )
        yield replace(review(reason, cause="unknown scale"), stage=HOST)
    if (scans := slide.source.facts.scans) > 1:
        reason = (
            f"The file holds {scans} scans, and only one was checked: the largest, or the first "
            "of equals. Save each scan as a file of its own."
        )
        yield replace(review(reason, cause="several scans"), stage=HOST)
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


def _edit_flags(scan: Scan) -> Iterator[Flag]:
    for path in sorted(scan.passed_over):
        ending = printable("".join(path.suffixes[-2:]))
        reason = (
            f"The {ending} file beside the slide was drawn on an earlier scan, so it is not used. "
            "Delete it, or save it again if it fits this scan."
        )
        yield replace(note(reason), stage=HOST)


def _no_tissue_flags(scan: Scan, plan: Plan) -> Iterator[Flag]:
    """The usual tissue stage holds an empty scan, which one in its place may not think of."""
    replaced = any(TISSUE in stage.gives for stage in plan.off.values())
    if replaced and TISSUE in scan.masks and not scan.masks[TISSUE]:
        reason = "No tissue was found. Check that the scanned area covers the section, then rescan."
        yield replace(rescan(reason, cause="no tissue"), stage=HOST)


def _judge(scan: Scan, plan: Plan, folder: Path, audit_share: float) -> Report:
    slide = scan.slide
    records = measure(scan, plan)
    masks = scan.found_masks()
    plain = thumbnail(scan.overview())
    corrects = any(stage.corrects() and stage.name in scan.findings for stage in plan.stages)
    report = Report(
        slide=_facts(slide),
        state=State.DONE,
        flags=[
            *file_flags(slide),
            *_edit_flags(scan),
            *_no_tissue_flags(scan, plan),
            *identity_flags(scan.identity, plan.identity),
        ],
        measurements={
            f"{stage}.{name}": value
            for stage, findings in scan.findings.items()
            for name, value in findings.measurements.items()
        },
        stages=records,
        masks=list(masks),
        files=[name for findings in scan.findings.values() for name in findings.files],
        verification=Verification(state="pending"),
        corrected=Corrected(state="pending", fingerprint=rendering_fingerprint(plan, scan))
        if corrects
        else Corrected(state="unchanged"),
    )
    report = audited(judged(report, plan), audit_share)
    save_findings(scan, folder)
    (folder / THUMBNAIL_FILE).write_bytes(PICTURE_STYLE.encode(plain))
    (folder / OVERVIEW_FILE).write_bytes(draw_findings(plain, masks, report))
    legend = Legend.of().for_report(report)
    (folder / ANNOTATIONS_FILE).write_text(geojson(masks, report.slide.origin, legend))
    return report


def _facts(slide: Slide) -> SlideFacts:
    facts = slide.source.facts
    return SlideFacts.named(slide.path).model_copy(
        update={
            "size_bytes": slide.path.stat().st_size,
            "format": facts.format,
            "width": slide.width,
            "height": slide.height,
            "origin": (facts.bounds.x, facts.bounds.y),
            "levels": len(facts.levels),
            "magnification": facts.magnification,
            "mpp": slide.mpp,
            "mpp_xy": slide.mpp_xy,
            "mpp_assumed": slide.mpp_assumed,
            "scanner": facts.scanner,
            "scanned_at": facts.scanned_at,
        }
    )
