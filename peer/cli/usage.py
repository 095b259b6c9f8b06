"""The commands that bring usage in, show it, and control what takes part."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ppmars.console import json_option, print_columns, print_json, print_table, printable, say
from ppmars.errors import Failure

if TYPE_CHECKING:
    from peer.usage.records.source import Source
    from peer.usage.summary import Summary

NOTHING_YET = "No usage is imported yet. Run `peer import FILE`, --adb or --activitywatch."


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
    from peer.usage import history, names, readers, summary
    from peer.usage.readers.cells import Hints
    from peer.usage.records import devices
    from peer.usage.records.ledger import Ledger
    from ppmars import storage

    if not (files or adb or activitywatch):
        raise click.UsageError("Give a FILE, --adb or --activitywatch.")
    if device and activitywatch:
        raise click.UsageError("ActivityWatch names its own devices: leave out --device.")
    hints = Hints(_roles(columns), dates, {"point": ".", "comma": ","}.get(decimal or ""))
    found: list[Source] = []
    for path in files:
        with _progress(path.name) as progress:
            found += readers.read(path, hints, progress)
    if adb:
        from peer.usage.readers.adb import read

        with _progress("phone") as progress:
            found += read(progress)
    if device:
        for source in found:
            source.assign(names.tidy(device))
    if activitywatch:
        from peer.usage.readers import aw_server

        with _progress("ActivityWatch") as progress:
            if not (served := aw_server.read(port, progress=progress)):
                raise Failure("ActivityWatch has recorded no windows yet. Start its watchers.")
        found += served

    home, remarks = storage.home(), [text for source in found for text in source.remarks()]
    with history.editing(home) as stored:
        formats = [source.format for source in (*stored, *found)]
        guessed = any(
            isinstance(s, Ledger) and not s.device and formats.count(s.format) > 1 for s in found
        )
        added = [history.add(stored, source) for source in found]
    result = summary.load(home)
    news = {source.name for source, known in added if not known}
    touched = {source.name for source, _ in added}
    imported = [source for source in result.sources if source.name in touched]
    hidden = [app.label for app in result.apps if app.hidden]
    for remark in remarks + devices.remarks(stored, touched):
        say(remark)
    if as_json:
        listed = [_plain(source) | {"new": source.name in news} for source in imported]
        print_json({"sources": listed, "apps": len(result.apps), "hidden": len(hidden)})
        return
    for one in imported:
        time = f", {_duration(one.seconds)}" if one.seconds else ""
        verb = "Added" if one.name in news else "Updated"
        click.echo(printable(f"{verb} {one.name} ({one.format}): {_apps(one.apps)}{time}"))
    if guessed:
        say(
            "A table does not name its device. If this was judged wrongly, `peer forget` the "
            "source and import again with --device NAME."
        )
    if not result.apps:
        say(NOTHING_YET)
        return
    say(f"You use {_apps(len(result.apps))}, {len(hidden)} of them hidden. See `peer profile`.")


@click.command()
@json_option
def profile(as_json: bool) -> None:
    """Show my apps, their behaviours, and which are hidden."""
    from peer.usage import summary
    from ppmars import storage

    if not as_json:
        show_profile(storage.home())
        return
    stored = summary.load(storage.home())
    print_json(
        {
            "apps": _plain(stored.apps),
            "hidden": stored.hidden,
            "privacy_preference": dict(_preference(stored)),
        }
    )


def show_profile(home: Path) -> None:
    """Print what takes part in a group, and what does not."""
    from peer.usage import summary

    stored = summary.load(home)
    if not stored.apps:
        say(NOTHING_YET)
    if shown := [app for app in stored.apps if not app.hidden]:
        rows = (
            [
                app.label,
                _duration(app.seconds),
                "" if app.launches is None else f"{app.launches:,}",
                *map(_bar, (app.ub, app.rb, app.cb)),
                f"{app.trust:.2f}",
            ]
            for app in shown
        )
        print_columns([["App", "Time", "Launches", "UB", "RB", "CB", "Trust"], *rows], ">><<<>")
        click.echo("\nUB: how much I use it. RB: whether that holds up. CB: against its rivals.")
        click.echo("A group gets one randomised yes or no for an app, never these figures.")
    if stored.hidden:
        labels = {app.app: app.label for app in stored.apps}
        hidden = ", ".join(labels.get(app, app) for app in stored.hidden)
        click.echo("\n" + printable(f"Hidden, and in no computation: {hidden}"))
    if preference := _preference(stored):
        click.echo()
        rows = ([resource, _bar(value), f"{value:.2f}"] for resource, value in preference)
        print_columns([["Privacy preference", "Accepted", ""], *rows], "<>")
    if stored.apps:
        say("Change what takes part with `peer hide APP` and `peer unhide APP`.")


@click.command()
@click.argument("apps", nargs=-1, required=True, metavar="APP...")
@json_option
def hide(apps: tuple[str, ...], as_json: bool) -> None:
    """Keep an app out of everything, by its name or label."""
    _choose(apps, as_json, hidden=True)


@click.command()
@click.argument("apps", nargs=-1, required=True, metavar="APP...")
@json_option
def unhide(apps: tuple[str, ...], as_json: bool) -> None:
    """Let a hidden app take part."""
    _choose(apps, as_json, hidden=False)


@click.command()
@json_option
def sources(as_json: bool) -> None:
    """List where my usage came from."""
    from peer.usage import summary
    from ppmars import storage

    stored = summary.load(storage.home()).sources
    if as_json:
        print_json({"sources": _plain(stored)})
    elif not stored:
        say(NOTHING_YET)
    else:
        rows = (
            [
                s.name,
                s.format + ", followed" * s.followed,
                s.apps,
                _duration(s.seconds),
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
    from peer.usage import history
    from ppmars import storage

    if bool(names) == everything:
        raise click.UsageError("Give a SOURCE from `peer sources`, or --all.")
    gone = history.forget(storage.home(), names or None)
    if history.followed(gone):
        say("ActivityWatch is no longer followed.")
    if as_json:
        print_json({"forgotten": [source.name for source in gone]})
    else:
        for source in gone:
            click.echo(printable(f"Forgot {source.name}"))


def _choose(typed: tuple[str, ...], as_json: bool, *, hidden: bool) -> None:
    from peer.usage import history, lookup, names, summary
    from ppmars import storage

    stored = summary.load(storage.home())
    apps = sorted({app for text in typed for app in lookup.find(stored, text, strangers=hidden)})
    history.choose(storage.home(), apps, hidden=hidden)
    if as_json:
        print_json({"hidden" if hidden else "unhidden": apps})
    for app in apps:
        label = stored.labels.get(app) or names.label(app)
        if not as_json:
            click.echo(printable(f"{label} {'is hidden' if hidden else 'takes part'}."))
        if hidden and app not in stored.have:
            say(f"{app} is not among your apps. It will not be recommended to you.")


def _roles(columns: tuple[str, ...]) -> dict[str, str]:
    from peer.usage.readers.layout import HEADINGS

    roles = {role.lower(): name for role, _, name in (text.partition("=") for text in columns)}
    if not (roles.keys() <= HEADINGS.keys() and all(roles.values())):
        raise click.UsageError(f"--column takes ROLE=HEADING; the roles are {', '.join(HEADINGS)}.")
    return roles


def _preference(stored: "Summary") -> list[tuple[str, float]]:
    from peer.recommending import preference
    from peer.usage.profile import of

    return preference.describe(of(stored))


@contextmanager
def _progress(name: str) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and nothing elsewhere."""
    label, hidden = printable(f"Reading {name}"), not sys.stderr.isatty()
    bar: Any
    with click.progressbar(length=100, label=label, width=0, file=sys.stderr, hidden=hidden) as bar:
        yield lambda done: bar.update(int(100 * done) - bar.pos)
        bar.update(100 - bar.pos)


def _plain(value: object) -> Any:
    import msgspec

    return msgspec.to_builtins(value)


def _bar(value: float) -> str:
    full, empty = "█░" if "utf" in (sys.stdout.encoding or "").lower() else "#."
    return (full * round(6 * value)).ljust(6, empty)


def _apps(count: int) -> str:
    return f"{count:,} app{'s' * (count != 1)}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"
