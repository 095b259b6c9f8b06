"""`peer join`."""

import getpass
from collections.abc import Mapping, Sequence
from functools import partial

import click

from peer.group import folders
from ppmars import storage, system
from ppmars.console import json_option, print_json, say
from ppmars.errors import Failure
from ppmars_transport.options import discovery_option, listen_option, whole_address
from protocol import limits


def _name(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not (
        name.isprintable() and 0 < len(name.encode()) <= limits.NAME_LENGTH
    ):
        raise click.BadParameter(f"use 1 to {limits.NAME_LENGTH} bytes of printable text")
    return name


@click.command()
@click.option("--group", callback=_name, help="The group's name.")
@click.option("--invite", "code", metavar="CODE", help="Enter the group with its founder's invite.")
@click.option("--name", callback=_name, help="What the others call you. Default: your login name.")
@click.option(
    "--threshold",
    type=click.IntRange(limits.LEAST_THRESHOLD, limits.MEMBERS - 1),
    default=limits.DEFAULT_THRESHOLD,
    show_default=True,
    help="When founding: how many members a request needs.",
)
@click.option("--found", is_flag=True, help="Found the group even if its name is on the network.")
@click.option("--edge", metavar="MULTIADDR", callback=whole_address, help="The edge to use.")
@listen_option
@discovery_option
@click.option("--yes", is_flag=True, help="Do not ask before taking part for the first time.")
@json_option
def join(
    group: str | None,
    code: str | None,
    name: str | None,
    threshold: int,
    found: bool,
    edge: Mapping[bytes, Sequence[str]],
    listen: str,
    no_discovery: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Stay online in a group, founding it if it is new."""
    from protocol.group.invite import parse

    invite = parse(code) if code is not None else None
    group = group or (invite.group if invite else folders.chosen(None))
    if not (yes or as_json) and system.has_keyboard() and group not in folders.joined():
        _preview()

    from peer.service.running import Settings, Terminal, stay_online
    from ppmars_transport.runtime import run_until_signal

    def online(address: str) -> None:
        if as_json:
            print_json({"event": "online", "address": address})
        else:
            say(f"Online in {group} at {address}")
            say("Leave this running, and run `peer recommend` in another terminal.")

    def founded(code: str) -> None:
        say(f"You founded {group}. This line lets one friend in; `peer invite` makes more:")
        click.echo(invitation(group, code), err=as_json)

    name = name or getpass.getuser()[: limits.NAME_LENGTH]
    settings = Settings(group, name, invite, threshold, listen, edge, not no_discovery, found)
    terminal = Terminal(online, founded, say, partial(_ask_for_invite, group))
    busy = f"A node is already running for {group} in {storage.home()}. Use that one, or stop it."
    with storage.locked(folders.folder(group) / folders.STATE, busy=busy):
        run_until_signal(partial(stay_online, settings, terminal))


def invitation(group: str, code: str) -> str:
    return f"peer join --group {system.quote(group)} --invite {code}"


def _preview() -> None:
    from peer.cli.usage import show_profile

    show_profile(storage.home())
    say("The apps that are not hidden will take part, each as one randomised yes or no.")
    say("To keep an app out, answer no and run `peer hide APP`.")
    click.confirm("Go online?", abort=True, err=True)


def _ask_for_invite(group: str) -> str:
    advice = f"A group called {group} is already on this network. Ask its founder for an invite"
    if not system.has_keyboard():
        raise Failure(f"{advice} and add --invite CODE, or found another with --found.")
    say(f"{advice}, or stop and add --found to found another.")
    line: str = click.prompt("Invite", err=True)
    return line.rpartition("--invite")[2]
