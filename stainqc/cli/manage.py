"""The commands that change results. They work whether or not a daemon is running."""

import getpass
from typing import Annotated

import typer

from stainqc.errors import StainQCError, UsageError

from .options import Config, Mpp, Out
from .progress import finish


def retry(
    out: Out,
    slides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SLIDE]...", help="By default, every failed or damaged slide."),
    ] = None,
    config: Config = None,
    mpp: Mpp = None,
) -> None:
    """Check slides again, through the daemon if one is running."""
    from stainqc.daemon.batch import batch_of
    from stainqc.daemon.requests import pending_requests
    from stainqc.settings import load_settings
    from stainqc.store.database import Database
    from stainqc.store.decisions import request
    from stainqc.store.folder import InUse
    from stainqc.store.queries import find_slide, troubled_slides
    from stainqc.store.results import path_of

    from .terminal import say

    settings = load_settings(config, mpp=mpp)
    with Database(out, settings) as database, database.writing.begin() as session:
        named = [find_slide(session, name, out) for name in slides or ()]
        if gone := [path_of(slide) for slide in named if not path_of(slide).exists()]:
            raise UsageError(f"{gone[0]} is gone, so it cannot be done again.")
        chosen = named or [slide for slide in troubled_slides(session) if path_of(slide).exists()]
        for slide in chosen:
            request(session, slide, "retry", **({"mpp": mpp} if mpp else {}))
        # The page's requests wait too, if it is served without a daemon.
        asked = session.scalars(pending_requests(retries=True).filter_by(kind="retry"))
        waiting = {each.slide_id for each in asked}
    if not waiting:
        say("No slide needs a retry.")
        return
    try:
        with batch_of([], out, settings) as batch:
            finish(batch)
    except InUse:
        say(f"Queued {len(waiting)} for the running daemon, which uses its own settings.")


def rejudge(
    out: Out,
    config: Config = None,
    preview: Annotated[
        bool, typer.Option("--preview", "--dry-run", help="Only show what would change.")
    ] = False,
) -> None:
    """Judge stored findings again with the given thresholds, without reading a slide."""
    from stainqc.daemon.rejudge import count_unmade, rejudging, request_changes
    from stainqc.daemon.requests import wait_until_served
    from stainqc.settings import load_settings
    from stainqc.store.database import Database

    from .terminal import say

    settings = load_settings(config)
    with Database(out, settings) as database:
        with database.reading() as session:
            found = rejudging(session, settings)
        changes = found.changes
        verdicts = [change for change in changes if change.after != change.before]
        for change in verdicts:
            say((f"{change.before} → {change.after}  ", "bold"), str(change.folder))
        if not preview:
            request_changes(database, changes)
            wait_until_served(out, database, settings, "rejudge")
            with database.reading() as session:
                if unmade := count_unmade(session, changes):
                    raise StainQCError(f"{unmade:,} of these could not be stored; see the log.")
    outcome = "would change" if preview else "changed"
    say(f"Verdicts that {outcome}: {len(verdicts)}. Reasons alone: {len(changes) - len(verdicts)}.")
    if found.unapplied:
        say(("These need the slides, so they are left out. `stainqc run` applies them:", "yellow"))
    for what, count in found.unapplied.most_common():
        say(f"  {what} ({count:,} {'slide' if count == 1 else 'slides'})")


def link(
    old: Annotated[str, typer.Argument(help="The slide that was scanned again.")],
    new: Annotated[str, typer.Argument(help="Its rescan, which has another name.")],
    out: Out,
    config: Config = None,
) -> None:
    """Record that one slide is a rescan of another."""
    from stainqc.settings import load_settings
    from stainqc.store.database import Database
    from stainqc.store.decisions import link_rescan
    from stainqc.store.queries import find_slide

    from .terminal import say

    with Database(out, load_settings(config)) as database, database.writing.begin() as session:
        earlier, later = find_slide(session, old, out), find_slide(session, new, out)
        link_rescan(session, earlier, later, getpass.getuser())
    say(f"{later.name} supersedes {earlier.name}.")


def forget(
    slides: Annotated[list[str], typer.Argument(metavar="SLIDE...", help="Names, paths or IDs.")],
    out: Out,
    config: Config = None,
) -> None:
    """Remove everything that is held about slides. The originals are not touched."""
    from stainqc.daemon.requests import wait_until_served
    from stainqc.settings import load_settings
    from stainqc.store.database import Database
    from stainqc.store.decisions import request
    from stainqc.store.queries import find_slide, slide_by_id

    from .terminal import say

    settings = load_settings(config)
    with Database(out, settings) as database:
        with database.writing.begin() as session:
            found = [find_slide(session, name, out) for name in slides]
            for slide in found:
                request(session, slide, "forget")
        wait_until_served(out, database, settings, "forget")
        with database.reading() as session:
            kept = [slide for slide in found if slide_by_id(session, slide.id)]
    if kept:
        raise StainQCError(f"The results of {kept[0].name} could not be removed; see the log.")
    say(f"Forgot {', '.join(slide.name for slide in found)}.")
