"""`peer profile`: my apps, which of them take part, and why the others do not."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from peer.cli.presenting import NOTHING_YET, REASONS, duration, my_usage, plain
from ppmars.console import json_option, print_columns, print_json, printable, say

if TYPE_CHECKING:
    from peer.service.usage import AppStatus
    from peer.usage.overview import MyApp


@click.command()
@json_option
def profile(as_json: bool) -> None:
    """Show my apps, their behaviours, and which are hidden."""
    usage = my_usage()
    if as_json:
        view = usage.profile()
        print_json(plain(view) | {"hidden": [one.app for one in view.hidden]})
    else:
        show_profile(usage.home)


def show_profile(home: Path) -> None:
    """Print what takes part in a group, and what does not."""
    from peer.service.usage import Usage

    view = Usage(home).profile()
    if not view.apps:
        say(NOTHING_YET)
    if shown := [app for app in view.apps if not app.hidden]:
        _show_apps(shown)
    if view.hidden:
        _show_hidden(view.hidden)
    if accepted := view.privacy_preference.items():
        click.echo()
        rows = ([resource, _bar(value), f"{value:.2f}"] for resource, value in accepted)
        print_columns([["Privacy preference", "Accepted", ""], *rows], "<>")
    if view.apps:
        say("Change what takes part with `peer hide APP` and `peer unhide APP`.")
    reasons = {one.why_hidden for one in view.hidden}
    if "unlisted" in reasons:
        say("`peer unhide --unlisted` lets in all that are not in the directory. Read them first.")
    if "lost" in reasons:
        say(
            "Your list of hidden apps was damaged, so no app takes part. `peer hide` again what "
            "you had hidden, and then let the rest in with `peer unhide --reviewed`."
        )


def _show_apps(apps: Sequence["MyApp"]) -> None:
    rows = (
        [
            app.label,
            duration(app.seconds),
            "" if app.launches is None else f"{app.launches:,}",
            *map(_bar, (app.ub, app.rb, app.cb)),
            f"{app.trust:.2f}",
        ]
        for app in apps
    )
    print_columns([["App", "Time", "Launches", "UB", "RB", "CB", "Trust"], *rows], ">><<<>")
    click.echo("\nUB: how much I use it. RB: whether that holds up. CB: against its rivals.")
    click.echo("A group gets one randomised yes or no for an app, never these figures.")


def _show_hidden(hidden: Sequence["AppStatus"]) -> None:
    click.echo("\nHidden, and in no computation:")
    for why, reason in REASONS.items():
        labels = sorted((one.label for one in hidden if one.why_hidden == why), key=str.casefold)
        if labels:
            click.echo(printable(f"  {reason.capitalize()}: {', '.join(labels)}"))


def _bar(value: float) -> str:
    full, empty = "█░" if "utf" in (sys.stdout.encoding or "").lower() else "#."
    return (full * round(6 * value)).ljust(6, empty)
