"""`peer join` and `peer sync`: the two ways of going online."""

import getpass
from functools import partial
from typing import TYPE_CHECKING

import click

from peer.cli.presenting import invitation, show_statuses
from peer.service.api import Api
from ppmars import system
from ppmars.console import json_option, print_json, say
from ppmars.errors import Failure, unwrapped
from ppmars_transport.options import discovery_option, edge_at, listen_option, whole_address
from protocol import limits

if TYPE_CHECKING:
    from peer.service.requests import Edges, Event

PROMISES = (
    "Each app that takes part becomes one vote, mixed with about 80 random decoy votes.",
    "Your ballot is split among several members. None of them alone can read it, nor can an edge.",
    "The group sees only totals, and only for apps with two or more votes.",
    "Even if all the others collude, they cannot prove that you use an app.",
    "A hidden app stays home. A vote that has been sent cannot be taken back.",
)

edge_option = click.option(
    "--edge",
    metavar="MULTIADDR",
    callback=whole_address,
    help="The edge to use. The keeper's becomes the group's.",
)
yes_option = click.option("--yes", is_flag=True, help="Do not ask before first taking part.")


def _name(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not (
        name.isprintable() and 0 < len(name.encode()) <= limits.NAME_LENGTH
    ):
        raise click.BadParameter(f"use 1 to {limits.NAME_LENGTH} bytes of printable text")
    return name


@click.command()
@click.option("--group", callback=_name, help="The group's name.")
@click.option("--invite", "code", metavar="CODE", help="Enter the group with its keeper's invite.")
@click.option("--name", callback=_name, help="What the others call you. Default: your login name.")
@click.option(
    "--threshold",
    type=click.IntRange(limits.LEAST_THRESHOLD, limits.MEMBERS - 1),
    default=limits.DEFAULT_THRESHOLD,
    show_default=True,
    help="When founding: how many members live scoring needs.",
)
@click.option("--found", is_flag=True, help="Found the group even if its name is on the network.")
@edge_option
@listen_option
@discovery_option
@yes_option
@json_option
def join(
    group: str | None,
    code: str | None,
    name: str | None,
    threshold: int,
    found: bool,
    edge: "Edges",
    listen: str,
    no_discovery: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Stay online in a group, founding it if it is new."""
    from msgspec import structs

    from peer.service.replies import InviteNeeded
    from peer.service.requests import Join, Network
    from ppmars_transport.runtime import run_until_signal
    from protocol.group.invite import parse

    api, invite = Api(), parse(code) if code is not None else None
    group = group or (invite.group if invite else api.groups.chosen(None))
    if group in api.groups.names():
        _ask_consent(api, group, yes or as_json)
    elif not (yes or as_json) and system.has_keyboard():
        _preview(api, "Go online?")

    name = name or getpass.getuser()[: limits.NAME_LENGTH]
    request = Join(group, Network(listen, not no_discovery, edge), name, code, threshold, found)
    listener = partial(_hear, api, group, as_json)
    try:
        with unwrapped():
            run_until_signal(partial(api.groups.stay_online, request, listener))
    except InviteNeeded as taken:
        if not system.has_keyboard():
            raise
        say(str(taken))
        pasted = click.prompt("Invite", err=True).rpartition("--invite")[2]
        request = structs.replace(request, invite=pasted)
        run_until_signal(partial(api.groups.stay_online, request, listener))


@click.command()
@click.option("--group", help="Only this group.")
@edge_option
@listen_option
@discovery_option
@yes_option
@json_option
def sync(
    group: str | None, edge: "Edges", listen: str, no_discovery: bool, yes: bool, as_json: bool
) -> None:
    """Go online, do all that is due in each group, and exit."""
    from peer.service.requests import Network, Sync

    api, statuses, failures = Api(), [], []
    for name in (
        api.groups.names() if api.groups.names() and not group else [api.groups.chosen(group)]
    ):
        try:
            _ask_consent(api, name, yes or as_json)
            request = Sync(name, Network(listen, not no_discovery, edge))
            statuses.append(api.groups.ask(request, partial(_hear, api, name, as_json)))
        except Failure as failure:  # the other groups still get their visit
            failures.append(str(failure))
    if statuses:
        show_statuses(statuses, as_json)
    if failures:
        raise Failure(" ".join(failures))


def _hear(api: Api, group: str, as_json: bool, event: "Event") -> None:
    from peer.service import requests

    match event:
        case requests.Online() if as_json:
            print_json({"event": "online", "address": event.address})
        case requests.Online():
            say(f"Online in {group} at {event.address}")
            say("Run `peer recommend` in another terminal. Later, `peer sync` makes a short visit.")
        case requests.Founded():
            say(f"You founded {group}. This line lets one friend in; `peer invite` makes more:")
            click.echo(invitation(group, event.invite), err=as_json)
        case requests.Said():
            say(event.text)
        case requests.EdgeFound():
            say(f"There is an edge at {event.address}.")
            say("It would keep the group's mail, and see who is online when, but read nothing.")
            if as_json or not system.has_keyboard():
                say(f"To use it: peer edge --group {system.quote(group)} {event.address}")
            elif click.confirm(f"Use it for {group}?", err=True):
                api.groups.ask(requests.ChooseEdges(group, edge_at(event.address)))


def _ask_consent(api: Api, group: str, implied: bool) -> None:
    """A member from version 1 agreed to other promises."""
    from peer.service.requests import Consent

    if api.groups.ask(Consent(group)):
        return
    say(f"{group} now has a poll in place of its census.")
    if implied or not system.has_keyboard():
        say(" ".join(PROMISES))
    else:
        _preview(api, f"Vote in {group}?")
    if implied or system.has_keyboard():
        api.groups.ask(Consent(group, give=True))
    else:
        say("You will not vote until you agree, at a terminal or with --yes.")


def _preview(api: Api, question: str) -> None:
    from peer.cli.scan import offer
    from peer.cli.usage import show_profile

    offer(api.home)
    show_profile(api.home)
    for promise in PROMISES:
        say(f"- {promise}")
    say("To keep an app out, answer no and run `peer hide APP`.")
    click.confirm(question, abort=True, err=True)
