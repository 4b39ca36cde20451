"""Runs stages on a scan, with the timing, checking and error handling that all of them share."""

import json
import math
import re
import time
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

import numpy as np
import structlog

from stainqc.errors import NotApplicable, PluginError, StainQCError
from stainqc.machine_faults import machine_fault
from stainqc.mask import Mask
from stainqc.processes import in_this_process_only

from .declarations import MaskInfo, mask_info
from .findings import TISSUE, USABLE, Findings
from .plan import Plan, models_of
from .report import HOST_FILES, StageRecord, printable
from .scan import Scan
from .stage import Stage

log = structlog.get_logger()

_FILE_NAME = re.compile(r"[\w-]+(\.[\w-]+)+", re.ASCII)


def measure(scan: Scan, plan: Plan) -> dict[str, StageRecord]:
    """Adds each stage's findings to the scan. A stage that fails stops only those that need it."""
    skipped = {name: _turned_off(stage, plan) for name, stage in plan.off.items()}
    stand_in(scan, skipped)
    records: dict[str, StageRecord] = {}
    regions: list[str] = []
    for stage in plan.stages:
        # Without its region, a check would go on to the tissue that it was to keep out of.
        needs = (*stage.needs, *regions) if {TISSUE, USABLE} & {*stage.needs} else stage.needs
        records[stage.name] = _measure_one(scan, stage, needs)
        regions += stage.limiting_masks
    return records | skipped


def stand_in(scan: Scan, records: Mapping[str, StageRecord]) -> None:
    """Gives the scan what takes the place of the stages that are off."""
    for name, record in records.items():
        if record.replaced_by:
            scan.findings.replacements[name] = record.replaced_by
        elif record.turned_off:
            scan.add_empty(record.masks)


def _turned_off(stage: Stage, plan: Plan) -> StageRecord:
    other = plan.replacements.get(stage.name)
    needed = {need for each in plan.stages for need in each.needs} - {USABLE}
    return StageRecord(
        version=stage.version,
        outcome="skipped",
        cause=f"{other} runs in its place" if other else "it is turned off in the settings",
        required=False,
        masks={} if other else _declared(stage, needed),
        turned_off=True,
        replaced_by=other,
    )


def _declared(stage: Stage, among: Container[str]) -> dict[str, MaskInfo]:
    return {name: mask_info(stage.mask_info, name) for name in stage.gives if name in among}


def _is_met(scan: Scan, need: str) -> bool:
    return need in scan.masks or scan.findings.replacements.get(need, need) in scan.findings


def _measure_one(scan: Scan, stage: Stage, needs: Iterable[str]) -> StageRecord:
    record = StageRecord(
        version=stage.version,
        model=models_of(stage),
        outcome="ok",
        required=stage.required,
        settings=stage.settings.model_dump(mode="json"),
    )
    scan.opened_models.clear()
    # A correction is made for the whole slide, so it must know all of the tissue.
    seen = scan if stage.corrects() else scan.limited()
    started = time.perf_counter()
    try:
        for need in needs:
            if not _is_met(scan, need):
                raise NotApplicable(f"it needs {need}, which could not be measured")
        with in_this_process_only():
            findings = _checked(stage, stage.measure(seen))
    except NotApplicable as error:
        record.outcome, record.cause = "skipped", str(error)
    except Exception as error:
        if isinstance(error, MemoryError) or machine_fault(error):
            raise  # not the stage's fault: the whole attempt is made again
        expected = isinstance(error, StainQCError)
        log.error("stage failed", stage=stage.name, exc_info=not expected)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        record.outcome, record.cause = "failed", printable(cause)
    else:
        scan.add(stage, findings)
        if stage.spoiling_masks or USABLE in stage.gives:
            scan.trim_usable()
        record.regions = {name: list(regions) for name, regions in findings.regions.items()}
        record.parameters = dict(findings.parameters)
        record.masks = _declared(stage, stage.gives)
    record.seconds = round(time.perf_counter() - started, 4)
    record.backend = scan.opened_models[0].backend if scan.opened_models else None
    return record


def _checked(stage: Stage, findings: Findings) -> Findings:
    """The findings as they will be after storing, so that later runs see the same values."""
    if not isinstance(findings, Findings):
        raise PluginError(f"measure returned {type(findings).__name__}, not Findings")
    if set(findings.masks) != set(stage.gives):
        raise PluginError(f"it declares the masks {stage.gives} but gave {tuple(findings.masks)}")
    for name, mask in findings.masks.items():
        if not isinstance(mask, Mask):
            raise PluginError(f"the mask {name} must be made with scan.mask(...)")
    for name in findings.files:
        if not _FILE_NAME.fullmatch(name) or name in HOST_FILES:
            raise PluginError(f"{name!r} cannot be the name of a file in the slide's folder")
    measurements = {name: float(value) for name, value in findings.measurements.items()}
    for name, value in measurements.items():
        if not math.isfinite(value):
            raise PluginError(f"the measurement {name} is {value}")
    text = json.dumps(dict(findings.parameters), allow_nan=False, default=_plain)
    return replace(findings, measurements=measurements, parameters=json.loads(text))


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise PluginError(f"a parameter of type {type(value).__name__} cannot be stored as JSON")
