"""`peer join` and `peer sync`: the two ways of going online."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from peer.cli import background, consent
from peer.cli.presenting import (
    edge_option,
    for_each_group,
    invitation,
    say_how_to_invite,
    yes_option,
)
from peer.service.api import Api
from ppmars import system
from ppmars.console import json_option, print_json, say
from ppmars.errors import unwrapped
from ppmars_transport.options import discovery_option, edge_at, listen_option
from protocol import limits, names

if TYPE_CHECKING:
    from peer.service.requests import Edges, Event, GroupStatus


def _name(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    name = name and name.strip()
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
    help="When founding: how many members live scoring needs. "
    f"Default: {limits.DEFAULT_THRESHOLD}.",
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
    threshold: int | None,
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
    if invite and names.folded(group or invite.group) == names.folded(invite.group):
        group = invite.group
    group = group if invite and group else api.groups.spelled(group or api.groups.chosen(None))
    if group in api.groups.names():
        consent.renew(api, group, yes or as_json)
    elif not (yes or as_json) and system.has_keyboard():
        consent.ask(api, "Go online?")

    request = Join(group, Network(listen, not no_discovery, edge), name, code, threshold, found)
    if not invite and (address := background.address_in(api, group, request.network)):
        if as_json:
            print_json({"event": "online", "address": address})
        say(f"The background node already keeps {group} online, at {address}")
        say("Nothing need stay open. Run `peer recommend`, or `peer stop` to go offline.")
        return

    offer = partial(background.offer, api, request.network, may_ask=not (yes or as_json))
    listener = _Listener(api, group, as_json, offer, not (invite or group in api.groups.names()))
    try:
        with unwrapped():
            run_until_signal(partial(api.groups.stay_online, request, listener))
    except InviteNeeded as taken:
        if not system.has_keyboard():
            raise
        say(str(taken))
        pasted = parse(click.prompt("Invite", err=True).rpartition("--invite")[2])
        request = structs.replace(request, group=pasted.group, invite=pasted.code)
        listener = _Listener(api, pasted.group, as_json, offer)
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
    from peer.service.requests import EdgeFound, Network, Sync

    api, network = Api(), Network(listen, not no_discovery, edge)

    def visit(name: str) -> "GroupStatus":
        consent.renew(api, name, yes or as_json)
        listener, edges = _Listener(api, name, as_json), list[EdgeFound]()

        def hear(event: "Event") -> None:
            """A question waits, since the visit holds the group."""
            if isinstance(event, EdgeFound):
                edges.append(event)
            else:
                listener(event)

        status = api.groups.ask(Sync(name, network), hear)
        for found in edges:
            listener(found)
        return status

    mine = api.groups.names()
    for_each_group(mine if mine and not group else [api.groups.chosen(group)], visit, as_json)


class _Listener:
    def __init__(
        self,
        api: Api,
        group: str,
        as_json: bool,
        settled: Callable[[], None] = lambda: None,
        founding: bool = False,
    ) -> None:
        """`settled` is called once, when we are online and a founder has its invite."""
        self._settled, self._founding = settled, founding
        self._api, self._group, self._as_json = api, group, as_json
        self._address: str | None = None

    def __call__(self, event: "Event") -> None:
        from peer.service import requests

        match event:
            case requests.Online():
                is_first = not self._address
                self._online(event.address, event.admitted)
                if is_first and not self._founding:
                    self._settled()
            case requests.Founded():
                say(f"You founded {self._group}. This line lets one friend in:")
                click.echo(invitation(self._group, event.invitation.invite), err=self._as_json)
                say_how_to_invite(event.invitation)
                self._settled()
            case requests.Said():
                say(event.text)
            case requests.EdgeFound():
                self._offer(event.address)

    def _offer(self, address: str) -> None:
        from peer.service.requests import ChooseEdges

        say(f"There is an edge at {address}.")
        say("It would keep the group's mail, and see who is online when, but read nothing.")
        asks = system.has_keyboard() and not self._as_json
        if not (asks and click.confirm(f"Use it for {self._group}?", err=True)):
            say(f"To use it later: peer edge --group {system.quote(self._group)} {address}")
            return
        self._api.groups.ask(ChooseEdges(self._group, edge_at(address)), self)
        say("Invites that you make from now on work while you are away.")

    def _online(self, address: str, admitted: bool) -> None:
        if self._as_json and address != self._address:
            print_json({"event": "online", "address": address})
        self._address = address
        if not admitted:
            say(f"Your request to join {self._group} is lodged, and waits for its keeper.")
            say("You may stop with Ctrl-C, and run `peer sync` later.")
        elif not self._as_json:
            say(f"Online in {self._group} at {address}")
            say("Run `peer recommend` in another terminal. Later, `peer sync` makes a short visit.")
