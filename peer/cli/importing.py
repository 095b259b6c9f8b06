"""The commands that bring usage in, list where it came from, and delete it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from peer.cli.presenting import NOTHING_YET, count_apps, duration, my_usage, plain
from ppmars.console import json_option, print_json, print_table, printable, say

if TYPE_CHECKING:
    from peer.service.usage import Imported


@click.command("import")
@click.argument(
    "files", nargs=-1, type=click.Path(path_type=Path, readable=False), metavar="FILE..."
)
@click.option("--adb", is_flag=True, help="Read a connected Android phone; changes nothing on it.")
@click.option("--activitywatch", is_flag=True, help="Read the local server, and keep following it.")
@click.option("--port", type=click.IntRange(1, 65535), default=5600, help="ActivityWatch's port.")
@click.option(
    "--device", metavar="NAME", help="Whose files: a new name adds up, a known one merges."
)
@click.option(
    "--column", "columns", multiple=True, metavar="ROLE=HEADING", help="As in app=Program."
)
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="The order in 01/02/2024.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark.")
@json_option
def import_(
    files: tuple[Path, ...],
    adb: bool,
    activitywatch: bool,
    port: int,
    device: str | None,
    columns: tuple[str, ...],
    dates: str | None,
    decimal: str | None,
    as_json: bool,
) -> None:
    """Read usage history, or facts about apps.

    The format is told from the content: Android dumps, ActivityWatch, Screen Time, Google My
    Activity, F-Droid indexes, and CSV or Excel tables such as app,minutes. Nothing is counted
    twice, and nothing is stored unless every input can be read.
    """
    from peer.usage.readers.cells import Hints

    if not (files or adb or activitywatch):
        raise click.UsageError("Give a FILE, --adb or --activitywatch.")
    if device and activitywatch:
        raise click.UsageError("ActivityWatch names its own devices: leave out --device.")
    result = my_usage().import_(
        files,
        adb=adb,
        activitywatch_port=port if activitywatch else None,
        device=device,
        hints=Hints(_roles(columns), dates, {"point": ".", "comma": ","}.get(decimal or "")),
        progress=_progress,
    )
    show_imported(result, as_json)


def show_imported(result: "Imported", as_json: bool, **more: object) -> None:
    if as_json:
        counted = {"apps": result.apps, "hidden": result.hidden}
        print_json({"sources": plain(result.sources), **counted, **more})
    else:
        for one in result.sources:
            time = f", {duration(one.seconds)}" if one.seconds else ""
            verb = "Added" if one.new else "Updated"
            click.echo(printable(f"{verb} {one.name} ({one.format}): {count_apps(one.apps)}{time}"))
    for remark in result.remarks:
        say(remark)
    if not as_json:
        counts = f"You have {count_apps(result.apps)}, {result.hidden} of them hidden."
        say(f"{counts} See `peer profile`." if result.apps else NOTHING_YET)


@click.command()
@json_option
def sources(as_json: bool) -> None:
    """List where my usage came from."""
    stored = my_usage().sources()
    if as_json:
        print_json({"sources": plain(stored)})
    elif not stored:
        say(NOTHING_YET)
    else:
        rows = (
            [
                s.name,
                s.format + ", followed" * s.followed,
                s.apps,
                duration(s.seconds),
                s.last or "",
            ]
            for s in stored
        )
        print_table(["Source", "Format", ">Apps", ">Time", "Last use"], rows)


@click.command()
@click.argument("names", nargs=-1, metavar="SOURCE...")
@click.option("--all", "everything", is_flag=True, help="Forget every source.")
@json_option
def forget(names: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Delete what a source brought in. Hidden apps stay hidden."""
    if bool(names) == everything:
        raise click.UsageError("Give a SOURCE from `peer sources`, or --all.")
    gone = my_usage().forget(names or None)
    if gone.unfollowed:
        say("ActivityWatch is no longer followed.")
    if as_json:
        print_json({"forgotten": gone.sources})
    else:
        for name in gone.sources:
            click.echo(printable(f"Forgot {name}"))


def _roles(columns: tuple[str, ...]) -> dict[str, str]:
    from peer.usage.readers.layout import HEADINGS

    roles = {role.lower(): name for role, _, name in (text.partition("=") for text in columns)}
    if not (roles.keys() <= HEADINGS.keys() and all(roles.values())):
        raise click.UsageError(f"--column takes ROLE=HEADING; the roles are {', '.join(HEADINGS)}.")
    return roles


@contextmanager
def _progress(name: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and nothing elsewhere."""
    label, hidden = printable(f"Reading {name}"), not sys.stderr.isatty()
    bar: Any
    with click.progressbar(length=100, label=label, width=0, file=sys.stderr, hidden=hidden) as bar:
        yield lambda done: bar.update(int(100 * done) - bar.pos)
        bar.update(100 - bar.pos)
