"""The `calibrate` command. All that it prints is TOML, with the figures as comments."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson, Config, Out
from .results import reading
from .selection import selecting

if TYPE_CHECKING:
    from stainqc.calibration.agreement import Errors, Rate
    from stainqc.calibration.calibrate import Calibration
    from stainqc.calibration.proposal import Proposal
    from stainqc.store.selection import Selection


@selecting
def calibrate(
    out: Out,
    chosen: "Selection",
    decisions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A CSV of further decisions: slide, decision, cause."),
    ] = None,
    false_pass_cost: Annotated[
        float, typer.Option(help="The cost of a false pass, in needless reviews.")
    ] = 10,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Compare verdicts with people's decisions, and propose thresholds. Nothing is changed."""
    from pydantic_core import to_json

    from stainqc.calibration.calibrate import calibration_of
    from stainqc.errors import UsageError

    from .terminal import harmless

    if not 0 < false_pass_cost <= 1e6:
        raise UsageError("--false-pass-cost must be over 0, and a million at most.")
    with reading(out, config) as (session, settings):
        chosen.check(session)
        found = calibration_of(session, chosen, settings, false_pass_cost, decisions)
    if as_json:
        typer.echo(to_json(found, indent=2))
        return
    comments = [*_agreement(found), "", *_scores(found.proposal)]
    lines = [*(f"# {line}".rstrip() for line in comments), *_toml(found.proposal)]
    typer.echo("\n".join(map(harmless, lines)).encode())


def _agreement(found: "Calibration") -> Iterator[str]:
    agreement = found.agreement
    yield f"{found.holds:,} scans were held and {found.passes:,} passed. Ranges are 95% intervals."
    yield from _errors("False holds, among the holds that were decided", agreement.false_holds)
    yield from _errors("False passes, among audited passes", agreement.false_passes)
    yield from _errors("False passes, among passes that people chose", agreement.other_false_passes)
    if not agreement.false_passes.overall.of:
        yield from ("", "No pass was audited. Set audit_share to learn how many are false.")
    if marks := agreement.marked_wrong:
        listed = ", ".join(f"{cause} {count:,}" for cause, count in marks.items())
        yield from ("", f"Findings marked as wrong: {listed}.")


def _errors(title: str, errors: "Errors") -> Iterator[str]:
    if errors.overall.of or errors.by_cause:
        rates = [("all", errors.overall), *errors.by_cause.items()]
        yield from ("", title, *_aligned([(cause, *_rate(rate)) for cause, rate in rates]))


def _scores(proposal: "Proposal") -> Iterator[str]:
    if not proposal.moves:
        yield f"No threshold would do better on the {proposal.fitted_on:,} decisions for fitting."
        return
    yield (
        f"Thresholds were fitted on {proposal.fitted_on:,} decisions, and scored on "
        f"{proposal.scored_on:,} others"
    )
    yield from _aligned(
        [
            (f"{what}, {when}", *_rate(getattr(score, kind)))
            for what, kind in (("good but held", "good_held"), ("bad but passed", "bad_passed"))
            for when, score in (("now", proposal.present), ("proposed", proposal.proposed))
        ]
    )
    yield ""
    if proposal.is_better:
        yield "Put these in your settings. `stainqc rejudge --preview` shows what they change."
    else:
        yield "They did no better on those, so they are not proposed."


def _toml(proposal: "Proposal") -> Iterator[str]:
    mark = "" if proposal.is_better else "# "
    for table, moves in itertools.groupby(proposal.moves, lambda move: move.table):
        yield from ("", f"{mark}[{'.'.join(map(_key, table))}]")
        for move in moves:
            yield f"{mark}{_key(move.name)} = {move.value!r}  # now {move.was:g}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name, ensure_ascii=False)


def _rate(rate: "Rate") -> tuple[str, str, str]:
    from stainqc.reporting.wording import percent

    return (
        f"{rate.count:,} of {rate.of:,}",
        percent(rate.share),
        f"{percent(rate.low)} to {percent(rate.high)}",
    )


def _aligned(rows: Sequence[Sequence[str]]) -> Iterable[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return (
        "   ".join([f"  {name:{first}}", *map(str.rjust, cells, widths)]) for name, *cells in rows
    )
