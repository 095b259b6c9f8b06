"""The commands that manage a group."""

import click

from peer.cli.join import invitation
from peer.group import folders
from peer.service import control
from ppmars import storage, system
from ppmars.console import json_option, print_json, print_table, say

group_option = click.option("--group", help="Needed only if you are in several groups.")


@click.command()
@group_option
@json_option
def invite(group: str | None, as_json: bool) -> None:
    """Print a line that lets one friend in, within a week. For the founder."""
    group = folders.chosen(group)
    result = control.call(group, "invite")
    if as_json:
        print_json(result)
    else:
        click.echo(invitation(group, result["invite"]))


@click.command()
@group_option
@json_option
def members(group: str | None, as_json: bool) -> None:
    """List the members, who is online, and how far you trust each."""
    result = control.call(folders.chosen(group), "members")
    if as_json:
        print_json(result)
        return
    print_table(
        ["Name", "", "Online", ">Trust", "Id"],
        (
            [
                member["name"],
                ", ".join(role for role in ("me", "founder") if member[role]),
                "yes" if member["online"] else "no",
                f"{member['trust']:.2f}",
                member["id"],
            ]
            for member in result["members"]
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
    if reset == (value is not None) or value != value:
        raise click.UsageError("Give either a VALUE from 0 to 1, or --reset.")
    result = control.call(folders.chosen(group), "trust", member=member, value=value)
    if as_json:
        print_json(result)
    else:
        say(f"Your trust in {result['name']} is {result['trust']:.2f}.")


@click.command()
@click.argument("member")
@group_option
@json_option
def evict(member: str, group: str | None, as_json: bool) -> None:
    """Take MEMBER, a name or an id, off the roster. For the founder."""
    result = control.call(folders.chosen(group), "evict", member=member)
    if as_json:
        print_json(result)
    else:
        say(f"{result['name']} is off the roster.")


@click.command()
@group_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def leave(group: str | None, yes: bool, as_json: bool) -> None:
    """Leave a group and delete your key for it. Your usage stays."""
    group = folders.chosen(group)
    if not yes and system.has_keyboard():
        say("If you founded the group, nobody can be invited or evicted after you leave.")
        click.confirm(f"Leave {group}?", abort=True, err=True)
    try:
        told = control.call(group, "leave")["told"]
    except control.NotRunning:
        told = 0
    storage.remove_folder(folders.folder(group), folders.folder(group) / folders.STATE)
    if as_json:
        print_json({"left": group, "told": told})
    else:
        say(f"You left {group}." + ("" if told else " No member heard; its founder can evict you."))
