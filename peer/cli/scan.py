"""`peer scan`, and the offer of it to a new member."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from peer.cli.importing import show_imported
from peer.cli.presenting import plain
from peer.service.api import Api
from ppmars import system
from ppmars.console import json_option, print_json, say

if TYPE_CHECKING:
    from peer.service.scanning import Scan, Scanned

NOTHING_FOUND = (
    "Found no record of apps on this computer. Try `peer add APP` or `peer import FILE`."
)


@click.command()
@click.option("--only", multiple=True, metavar="SOURCE", help="Read just these, as in gnome,steam.")
@click.option("--skip", multiple=True, metavar="SOURCE", help="Leave these out, also day by day.")
@click.option("--shell", is_flag=True, help="Also count the known programs in shell history.")
@click.option("--list", "just_list", is_flag=True, help="List the sources, and read none.")
@json_option
def scan(
    only: tuple[str, ...], skip: tuple[str, ...], shell: bool, just_list: bool, as_json: bool
) -> None:
    """Import what this computer already records about its apps.

    It keeps names, times and counts: no path, title or argument. A running node reads the same
    sources again each day, until you skip or forget them.
    """
    planned = Api().scan(only=_names(only), skip=_names(skip), shell=shell)
    _list(planned)
    if just_list:
        if as_json:
            print_json({"found": plain(planned.found)})
        return
    result = planned.run()
    _show(result, as_json)
    if result.unread and not result.imported.sources:
        raise SystemExit(1)


def offer(home: Path) -> None:
    """Ask once, and only at a terminal, whether to scan."""
    from peer.service import scanning

    if not _at_terminal() or scanning.was_offered(home):
        return
    planned = scanning.Scan(home)
    if not any(found.chosen for found in planned.found):
        return
    _list(planned)
    say("A scan keeps the apps' names, times and counts on this computer, and repeats each day.")
    if click.confirm("Scan now?", default=True, err=True):
        _show(planned.run(), as_json=False)
    else:
        scanning.decline(home)
        say("You can run `peer scan` later, and choose sources with --only or --skip.")


def _at_terminal() -> bool:
    return system.has_keyboard() and sys.stdout.isatty() and sys.stderr.isatty()


def _names(options: tuple[str, ...]) -> list[str]:
    return [name.strip().lower() for option in options for name in option.split(",")]


def _list(planned: "Scan") -> None:
    say("This computer records:" if planned.found else NOTHING_FOUND)
    for found in planned.found:
        left_out = "only with --shell" if found.name == "shell" else "left out"
        say(f"  {found.name:<14} {found.gives}" + f" ({left_out})" * (not found.chosen))


def _show(result: "Scanned", as_json: bool) -> None:
    for unread in result.unread:
        say(f"Could not read {unread.source}: {unread.why}")
    show_imported(result.imported, as_json, unread=plain(result.unread))
