"""From stored findings to a verdict. Nothing here reads a slide."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from .plan import Plan
from .report import Report
from .stage import Flag, Stage, Verdict, review

HOST = "scan"
"""The `stage` of flags that are about the file itself."""
MISSING = "missing_check"


def judged(report: Report, plan: Plan) -> Report:
    """The report of a slide that this plan has just measured, with its verdict."""
    missing = [replace(flag, stage=MISSING) for flag in _missing_checks(report, plan)]
    return _with_stage_flags(with_flags(report, [*report.flags, *missing]), plan)


def rejudged(report: Report, plan: Plan) -> Report:
    """The verdict under other thresholds. A check that was missing stays missing."""
    used = {
        stage.name: settings
        for stage in plan.stages
        if stage.name in report.stages
        and (settings := stage.settings.model_dump(mode="json"))
        != report.stages[stage.name].settings
    }
    kept = {name: own for name, own in report.judged_with.items() if name not in plan.names}
    # No plan gives this report from scratch, so none may skip the slide as already done.
    changes = {"judged_with": kept | used, "fingerprint": None}
    return _with_stage_flags(report, plan).model_copy(update=changes)


def _with_stage_flags(report: Report, plan: Plan) -> Report:
    flags = [
        replace(flag, stage=stage.name)
        for stage in plan.stages
        for flag in _stage_flags(report, stage)
    ]
    # A flag stands unless the stage that raised it is here to judge again.
    kept = [flag for flag in report.flags if flag.stage not in plan.names]
    about_the_file = [flag for flag in kept if flag.stage == HOST]
    return with_flags(
        report, [*about_the_file, *flags, *(flag for flag in kept if flag.stage != HOST)]
    )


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
    if absent := list(plan.left_out):
        by_cause["this run left it out" if len(absent) == 1 else "this run left them out"] = absent
    for cause, names in by_cause.items():
        yield review(f"Not checked for {', '.join(names)}: {cause}.")
    for plugin, error in plan.load_errors.items():
        yield review(f"The plugin {plugin} did not load, so its checks are missing ({error}).")
