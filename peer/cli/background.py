"""`peer start` and `peer stop`, and what `peer join` says of the background node."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from peer.cli import consent
from peer.cli.presenting import edge_option, yes_option
from peer.service.api import Api
from ppmars import system
from ppmars.console import json_option, print_json, say
from ppmars.errors import Failure
from ppmars_transport import lan
from ppmars_transport.options import discovery_option, listen_option

if TYPE_CHECKING:
    from peer.service.background import Report
    from peer.service.requests import Edges, Event, Network

MAY_CLOSE = "You may close this terminal: the background node then takes over."


@click.command()
@click.option("--at-login", is_flag=True, help="Also start it whenever you log in.")
@edge_option
@listen_option
@discovery_option
@yes_option
@json_option
def start(
    at_login: bool, edge: "Edges", listen: str, no_discovery: bool, yes: bool, as_json: bool
) -> None:
    """Keep all your groups online, with no terminal open.

    Without network options, it keeps those that it has had since the last `peer stop`.
    """
    from peer.service.requests import ChooseEdges, Network

    api, network = Api(), Network(listen, not no_discovery, edge)
    if _is_default(network):
        network = api.background.network() or network
    for group in api.groups.names() if yes or not as_json else ():
        with suppress(Failure):  # the node's report names a broken group
            consent.renew(api, group, yes)
    report = api.background.start(network, at_login=at_login)
    for group in report.online if edge else ():
        with suppress(Failure):  # only a keeper's edge becomes the group's
            api.groups.ask(ChooseEdges(group, edge), _pass_on)
    _show(api, report, as_json)


@click.command()
@click.option("--at-login", is_flag=True, hidden=True, expose_value=False)
@json_option
def stop(as_json: bool) -> None:
    """Stop the background node, and do not start it at login."""
    background = Api().background
    ran, at_login = background.is_running(), background.at_login()
    background.stop()
    if as_json:
        print_json({"running": False, "at_login": False})
        return
    say("The background node has stopped." if ran else "No background node was running.")
    if at_login:
        say("It no longer starts when you log in.")


def offer(api: Api, network: "Network", *, may_ask: bool) -> None:
    """Ask once, and only at a terminal. The user is online, so a failure here is only told."""
    background = api.background
    try:
        if background.is_running():
            say(MAY_CLOSE)
        elif may_ask and _at_terminal() and not background.was_offered():
            say("A background node keeps your groups up to date, with no terminal open.")
            wanted = click.confirm("Run it now, and whenever you log in?", err=True)
            background.note_offered()
            if wanted:
                _show(api, background.start(network, at_login=True), as_json=False)
            say(MAY_CLOSE if wanted else "You can run `peer start` later.")
    except Failure as failure:
        say(str(failure))
    except click.Abort:
        say("")


def address_in(api: Api, group: str, network: "Network") -> str | None:
    """Where the background node has this group online, unless other options are asked for."""
    from peer.service.requests import GetSnapshot

    with suppress(Failure):
        if api.groups.is_served(group) and (
            _is_default(network) or network == api.background.network()
        ):
            for member in api.groups.ask(GetSnapshot(group)).members:
                if member.me and member.addresses:
                    return f"{member.addresses[0]}/p2p/{member.id}"
    return None


def _pass_on(event: "Event") -> None:
    from peer.service.requests import Said

    if isinstance(event, Said):
        say(event.text)


def _at_terminal() -> bool:
    return system.has_keyboard() and sys.stderr.isatty()


def _is_default(network: "Network") -> bool:
    return network.listen == lan.ANYWHERE and network.discover and not network.edges


def _show(api: Api, report: "Report", as_json: bool) -> None:
    at_login, log = api.background.at_login(), api.background.log_file
    groups = sorted([*report.online, *report.starting])
    if as_json:
        state = {"running": True, "at_login": at_login, "log": str(log)}
        print_json(state | {"groups": groups, "problems": report.problems})
        return
    serves = f"It keeps {', '.join(groups)} online." if groups else "It has no group online yet."
    say(f"The background node runs. {serves}")
    for group, problem in report.problems.items():
        say(f"{group} is not online: {problem}")
    if at_login:
        say("It also starts whenever you log in. `peer stop` ends that.")
    else:
        say("It runs until `peer stop` or a restart. With --at-login, it comes back.")
    say(f"Its log is {log}")
