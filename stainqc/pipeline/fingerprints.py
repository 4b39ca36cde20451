"""Digests of what measuring, judging and rendering each depend on, so that none is done twice."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from .plan import Plan, models_of
from .report import Report
from .stage import Stage

if TYPE_CHECKING:
    from .scan import Scan


def measuring_fingerprint(plan: Plan) -> str:
    """Equal for two plans that find the same on a slide, whatever they then make of it."""
    return _of_plan(plan, [_recipe(stage) for stage in plan.stages])


def judging_fingerprint(plan: Plan) -> str:
    """Equal for two plans that give the same verdicts."""
    recipes = [
        (stage.name, stage.version, stage.settings.model_dump(mode="json"), models_of(stage))
        for stage in plan.stages
    ]
    return _of_plan(plan, recipes)


def rendering_fingerprint(plan: Plan, scan: "Scan") -> str:
    """Equal when one file's corrections are rebuilt by the same stages from the same findings."""
    correcting = [
        stage for stage in plan.stages if stage.corrects() and stage.name in scan.findings
    ]
    recipes = [_recipe(stage) for stage in correcting]
    digest = hashlib.sha256(json.dumps([recipes, plan.local_code, scan.slide.mpp_xy]).encode())
    for stage in _with_forerunners(plan, correcting):
        if findings := scan.findings.get(stage.name):
            values = [stage.name, findings.measurements, findings.parameters, findings.regions]
            digest.update(json.dumps(values, default=repr).encode())
            masks = {name: mask.levels for name, mask in findings.masks.items()}
            for name, array in (*masks.items(), *findings.arrays.items()):
                digest.update(f"{name}{array.shape}".encode())
                digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def unmeasured_changes(report: Report, plan: Plan) -> Iterator[str]:
    """What differs in this plan and cannot be applied to the report without its slide."""
    for stage in plan.stages:
        if (record := report.stages.get(stage.name)) is None or record.turned_off:
            yield f"the {stage.name} stage"
            continue
        then, now = stage.Settings.measuring_part(record.settings), _measuring_settings(stage)
        changed = [key for key in now if key in then and then[key] != now[key]]
        yield from (f"stage.{stage.name}.{key}" for key in changed)
        if not changed and (record.version, record.model) != (stage.version, models_of(stage)):
            yield f"the {stage.name} stage's version or model"
    for name in plan.off:
        record, other = report.stages.get(name), plan.replacements.get(name)
        if not (record and record.turned_off and record.replaced_by == other):
            yield f"stage.{name}.{'replaced_by' if other else 'enabled'}"
    states_none = report.slide.mpp is None or report.slide.mpp_assumed
    if states_none and plan.mpp not in (None, report.slide.mpp):
        yield "mpp"
    if plan.identity.is_on and report.identity is None:
        yield "identity"


def _measuring_settings(stage: Stage) -> dict[str, object]:
    return stage.Settings.measuring_part(stage.settings.model_dump(mode="json"))


def _recipe(stage: Stage) -> tuple[object, ...]:
    return stage.name, stage.version, _measuring_settings(stage), models_of(stage)


def _of_plan(plan: Plan, recipes: object) -> str:
    plugins = sorted(plan.load_errors), plan.local_code
    identity = [plan.identity.model_dump()] if plan.identity.is_on else []
    off = [(name, plan.replacements.get(name)) for name in sorted(plan.off)]
    text = json.dumps([recipes, sorted(plan.left_out), plugins, plan.mpp, *identity, *off])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _with_forerunners(plan: Plan, stages: Iterable[Stage]) -> Iterator[Stage]:
    """These stages and all that they come after, last first."""
    wanted = {stage.name for stage in stages}
    for stage in reversed(plan.stages):
        if wanted & {stage.name, *stage.gives}:
            earlier = (*stage.needs, *stage.after)
            wanted.update(earlier, (plan.replacements.get(name, name) for name in earlier))
            yield stage
