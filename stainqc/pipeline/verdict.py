"""From stored findings to a verdict. Nothing here reads a slide."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stainqc.errors import sentence
from stainqc.processes import in_this_process_only

from .findings import Findings, Flag, Verdict, note, review
from .fingerprints import judging_fingerprint, measuring_fingerprint
from .plan import Plan
from .report import Report, Verification
from .stage import Stage

HOST = "scan"
"""The `stage` of flags that are about the file itself."""
TILES = "tiles"
"""The `stage` of flags that verifying raises, and raises anew each time."""
MISSING = "missing_check"
AUDIT = "audit"
"""The `stage` of the flag that sends a pass to a person by chance."""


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
    # Unless the plan would measure the same, it does not give this report from scratch.
    measured_so = report.measuring_fingerprint == measuring_fingerprint(plan)
    fingerprint = judging_fingerprint(plan) if measured_so else None
    changes = {"judged_with": kept | used, "fingerprint": fingerprint}
    return _with_stage_flags(report, plan).model_copy(update=changes)


def _with_stage_flags(report: Report, plan: Plan) -> Report:
    flags = [
        replace(flag, stage=stage.name)
        for stage in plan.stages
        for flag in _stage_flags(report, stage)
    ]
    # A flag stands unless the stage that raised it is here to judge again.
    kept = [flag for flag in report.flags if flag.stage not in plan.names]
    about_the_file = [flag for flag in kept if flag.stage in (TILES, HOST)]
    return with_flags(
        report, [*about_the_file, *flags, *(flag for flag in kept if flag not in about_the_file)]
    )


def with_tile_flags(report: Report, verification: Verification, flags: Iterable[Flag]) -> Report:
    """The report with this verification, whose flags take the place of any earlier one's."""
    own = [replace(flag, stage=TILES) for flag in flags]
    others = [flag for flag in report.flags if flag.stage != TILES]
    return with_flags(report, [*own, *others]).model_copy(update={"verification": verification})


def with_verification_of(report: Report, other: Report) -> Report:
    flags = [flag for flag in other.flags if flag.stage == TILES]
    return with_tile_flags(report, other.verification, flags)


def with_failed_verification(report: Report, cause: str) -> Report:
    """A check that could not be made holds the slide, and what was found before it stands."""
    found = [
        flag for flag in report.flags if flag.stage == TILES and flag.verdict == Verdict.RESCAN
    ]
    flags = [*found, review(f"Not every tile was checked. {cause}")]
    return with_tile_flags(report, report.verification.moved_to("failed", cause), flags)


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
    return flags_of(stage, report.findings(stage.name))


def flags_of(stage: Stage, findings: Findings) -> list[Flag]:
    """A stage that cannot judge holds the slide."""
    try:
        with in_this_process_only():
            flags = list(stage.judge(findings) or ())
        if not all(isinstance(flag, Flag) for flag in flags):
            raise TypeError("what it yielded is not a flag")
        return flags
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        return [review(f"The {stage.name} stage could not judge the slide. {sentence(cause)}")]


def _missing_checks(report: Report, plan: Plan) -> Iterator[Flag]:
    by_cause: dict[str, list[str]] = {}
    for name, record in report.stages.items():
        if record.outcome == "failed":
            cause = sentence(str(record.cause))
            yield review(f"The {name} stage failed. {cause} Look at the slide yourself.")
        elif record.outcome == "skipped" and record.required:
            by_cause.setdefault(str(record.cause).rstrip("."), []).append(name)
    if absent := list(plan.left_out):
        by_cause["this run left it out" if len(absent) == 1 else "this run left them out"] = absent
    for cause, names in by_cause.items():
        yield review(f"Not checked for {', '.join(names)}: {cause}.")
    for name, stage in plan.off.items():
        if stage.required and name not in plan.replacements:
            yield note(f"Not checked for {name}: it is turned off in the settings.")
    for plugin, error in plan.load_errors.items():
        cause = sentence(error)
        yield review(f"The plugin {plugin} did not load, so its checks are missing. {cause}")
