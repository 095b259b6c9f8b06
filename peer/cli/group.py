"""The commands that manage a group."""

from typing import TYPE_CHECKING

import click

from peer.cli.presenting import (
    group_option,
    invitation,
    plain,
    say_how_to_invite,
    say_news,
    when_heard,
)
from peer.service.api import Api
from ppmars import system
from ppmars.console import json_option, print_json, print_table, say
from ppmars_transport.options import whole_address
from protocol import limits

if TYPE_CHECKING:
    from peer.service.requests import Edges, InviteRow


@click.command()
@click.option("--uses", type=click.IntRange(1, limits.MEMBERS), help="Let in so many, not one.")
@click.option("--list", "listing", is_flag=True, help="List the invites that are still open.")
@click.option(
    "--revoke",
    metavar="[ID]",
    is_flag=False,
    flag_value="all",
    help="End one invite, by its id or code, or else all.",
)
@group_option
@json_option
def invite(
    uses: int | None, listing: bool, revoke: str | None, group: str | None, as_json: bool
) -> None:
    """Print a line that lets a friend in, within a week. For the keeper."""
    from peer.service.requests import GetInvites, MakeInvite, RevokeInvites

    if sum([bool(uses), listing, revoke is not None]) > 1:
        raise click.UsageError("Give only one of --uses, --list and --revoke.")
    groups = Api().groups
    group = groups.chosen(group)
    if revoke is not None:
        ended = groups.ask(RevokeInvites(group, None if revoke == "all" else revoke))
        _report(
            {"revoked": ended}, as_json, f"Revoked: {', '.join(r.id for r in ended) or 'none'}."
        )
    elif listing:
        _show_invites(groups.ask(GetInvites(group)), as_json)
    else:
        result = groups.ask(MakeInvite(group, uses or 1))
        if as_json:
            print_json(plain(result))
        else:
            click.echo(invitation(group, result.invite))
            say_how_to_invite(result)


def _show_invites(rows: "list[InviteRow]", as_json: bool) -> None:
    if as_json or not rows:
        _report({"invites": rows}, as_json, "No invite is open.")
    else:
        cells = ([r.id, r.uses_left, f"{r.expires.astimezone():%Y-%m-%d %H:%M}"] for r in rows)
        print_table(["Id", ">Uses left", "Expires"], cells)


@click.command()
@group_option
@json_option
def members(group: str | None, as_json: bool) -> None:
    """List the members, who is online, and how far you trust each."""
    from peer.service.requests import GetSnapshot

    groups = Api().groups
    rows = groups.ask(GetSnapshot(groups.chosen(group))).members
    if as_json:
        print_json({"members": plain(rows)})
        return
    print_table(
        ["Name", "", "Online", ">Trust", "Id"],
        (
            [
                row.name,
                ", ".join(role for role in ("me", "keeper", "seat") if getattr(row, role)),
                "yes" if row.online else "no",
                f"{row.trust:.2f}",
                row.id,
            ]
            for row in rows
        ),
    )


@click.command()
@click.argument("member")
@click.argument("value", type=click.FloatRange(0, 1), required=False)
@click.option("--reset", is_flag=True, help="Go back to the value that your node observed.")
@group_option
@json_option
def trust(member: str, value: float | None, reset: bool, group: str | None, as_json: bool) -> None:
    """Set your trust in MEMBER.

    VALUE is from 0 (out of your requests) to 1 (your dealer).
    """
    from peer.service.requests import SetStanding

    if reset == (value is not None) or value != value:
        raise click.UsageError("Give either a VALUE from 0 to 1, or --reset.")
    groups = Api().groups
    result = groups.ask(SetStanding(groups.chosen(group), member, value))
    _report(result, as_json, f"Your trust in {result.name} is {result.trust:.2f}.")


@click.command()
@click.argument("member")
@group_option
@json_option
def evict(member: str, group: str | None, as_json: bool) -> None:
    """Take MEMBER, a name or an id, out of the group. For the keeper."""
    from peer.service.requests import Evict

    groups = Api().groups
    result = groups.ask(Evict(group := groups.chosen(group), member))
    _report(result, as_json, f"{result.name} is out of the group. {when_heard(group)}")


@click.command()
@click.argument("member")
@group_option
@json_option
def handover(member: str, group: str | None, as_json: bool) -> None:
    """Make MEMBER the keeper in your place. Your unused invites end."""
    from peer.service.requests import HandOver

    groups = Api().groups
    result = groups.ask(HandOver(group := groups.chosen(group), member))
    _report(result, as_json, f"{result.name} is the keeper. {when_heard(group)}")


@click.command()
@click.argument("member")
@group_option
@json_option
def appoint(member: str, group: str | None, as_json: bool) -> None:
    """Back MEMBER as keeper, for a month, when the keeper is lost. For a seat."""
    from peer.service.requests import Appoint

    groups = Api().groups
    result = groups.ask(Appoint(group := groups.chosen(group), member))
    backed = f"You back {result.name}, who is the keeper once most of the seats do."
    _report(result, as_json, f"{backed} {when_heard(group)}")


@click.command()
@click.argument("edge", metavar="MULTIADDR", required=False, callback=whole_address)
@click.option("--none", is_flag=True, help="Do without an edge.")
@group_option
@json_option
def edge(edge: "Edges", none: bool, group: str | None, as_json: bool) -> None:
    """Choose the edge that keeps the group's mail. For the keeper."""
    from peer.service.requests import ChooseEdges

    if none == bool(edge):
        raise click.UsageError("Give either the address that `edge-sp serve` prints, or --none.")
    groups = Api().groups
    result = groups.ask(ChooseEdges(groups.chosen(group), edge), say_news)
    _report(result, as_json, f"The group has {'no' if none else 'that'} edge.")


@click.command()
@group_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def leave(group: str | None, yes: bool, as_json: bool) -> None:
    """Leave a group and delete your key for it. Your usage stays."""
    from peer.service.replies import Unheard
    from peer.service.requests import Leave

    groups = Api().groups
    group = groups.chosen(group)
    if asks := not yes and system.has_keyboard():
        click.confirm(f"Leave {group}?", abort=True, err=True)
    try:
        result = groups.ask(Leave(group, anyway=not asks))
    except Unheard as unheard:
        say(str(unheard))
        click.confirm("Leave anyway?", abort=True, err=True)
        result = groups.ask(Leave(group))
    if result.told:
        after = f" {result.successor} is now the keeper." if result.successor else ""
    elif result.successor:
        after = " Nobody heard. Ask the others to choose a keeper with `peer appoint`."
    else:
        after = " Nobody heard. If others are in it, ask the keeper to evict you."
    _report(result, as_json, f"You left {group}.{after}")


def _report(result: object, as_json: bool, text: str) -> None:
    if as_json:
        print_json(plain(result))
    else:
        say(text)
