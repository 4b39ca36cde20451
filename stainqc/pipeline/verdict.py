"""From stored findings to a verdict. Nothing here reads a slide."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from .plan import Plan
from .report import Report, State
from .stage import Flag, Stage, Verdict, review

HOST = "scan"
"""The `stage` of flags that are about the file itself."""
MISSING = "missing_check"


def judged(report: Report, plan: Plan) -> Report:
    """The report with the verdict that this plan's thresholds give."""
    if report.state != State.DONE:
        return report
    # A flag stands unless the stage that raised it is here to judge again.
    redone = {MISSING, *(stage.name for stage in plan.stages)}
    flags = [flag for flag in report.flags if flag.stage not in redone]
    for stage in plan.stages:
        flags += [replace(flag, stage=stage.name) for flag in _stage_flags(report, stage)]
    flags += [replace(flag, stage=MISSING) for flag in _missing_checks(report, plan)]
    return with_flags(report, flags)


def with_flags(report: Report, flags: Iterable[Flag]) -> Report:
    worst_first = sorted(flags, key=lambda flag: -list(Verdict).index(flag.verdict))
    return report.model_copy(
        update={
            "flags": worst_first,
            "reasons": [flag.reason for flag in worst_first],
            "verdict": worst_first[0].verdict if worst_first else Verdict.PASS,
        }
    )


def _stage_flags(report: Report, stage: Stage) -> list[Flag]:
    record = report.stages.get(stage.name)
    if record is None or record.outcome != "ok":
        return []
    try:
        flags = list(stage.judge(report.findings(stage.name)) or ())
        if not all(isinstance(flag, Flag) for flag in flags):
            raise TypeError("what it yielded is not a flag")
        return flags
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        return [review(f"The {stage.name} stage could not judge the slide ({cause}).")]


def _missing_checks(report: Report, plan: Plan) -> Iterator[Flag]:
    by_cause: dict[str, list[str]] = {}
    for name, record in report.stages.items():
        if record.outcome == "failed":
            yield review(f"The {name} stage failed ({record.cause}). Look at the slide yourself.")
        elif record.outcome == "skipped" and record.required:
            by_cause.setdefault(str(record.cause).rstrip("."), []).append(name)
    required = [*plan.left_out, *(stage.name for stage in plan.stages if stage.required)]
    if absent := [name for name in required if name not in report.stages]:
        by_cause["this run left it out" if len(absent) == 1 else "this run left them out"] = absent
    for cause, names in by_cause.items():
        yield review(f"Not checked for {', '.join(names)}: {cause}.")
    for plugin, error in plan.load_errors.items():
        yield review(f"The plugin {plugin} did not load, so its checks are missing ({error}).")
