"""The commands about the poll: where it stands, what this device has sent, and tips."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from peer.cli.presenting import age, for_each_group, group_option, plain, show_statuses, when_heard
from peer.service.api import Api
from ppmars import system
from ppmars.console import json_option, print_json, print_table, printable, say
from ppmars.errors import Failure

if TYPE_CHECKING:
    from peer.service.requests import TipRow


@click.command()
@click.option("--group", help="Only this group.")
@json_option
def status(group: str | None, as_json: bool) -> None:
    """Show each group's latest count, my ballot, and whom it waits for."""
    from peer.service.requests import GetStatus

    groups = Api().groups
    names = [groups.chosen(group)] if group else groups.names()
    for_each_group(names, lambda name: groups.ask(GetStatus(name)), as_json)


@click.command()
@click.option("--now", is_flag=True, required=True, help="Do not wait for a batch.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@group_option
@json_option
def vote(now: bool, yes: bool, group: str | None, as_json: bool) -> None:
    """Let my first ballot be counted without waiting for others'."""
    from peer.service.requests import VoteNow

    groups = Api().groups
    group = groups.chosen(group)
    say("A first ballot waits until three enter together, so that nobody can tell whose is whose.")
    say("If yours enters alone, the others can tell which of the group's apps you use.")
    say("You get recommendations either way. This cannot be undone.")
    if not (yes or as_json):
        if not system.has_keyboard():
            raise Failure("Nothing has changed. To go ahead, add --yes.")
        click.confirm("Let your ballot enter alone?", abort=True, err=True)
    show_statuses([groups.ask(VoteNow(group))], as_json)
    say(when_heard(group))


@click.command()
@group_option
@json_option
def told(group: str | None, as_json: bool) -> None:
    """Show all that this device has sent the group, and who can learn it."""
    from peer.service.requests import GetTold

    groups = Api().groups
    sent = groups.ask(GetTold(groups.chosen(group)))
    if as_json:
        print_json(plain(sent))
        return

    def paragraph(text: str, labels: Sequence[str] = ()) -> None:
        click.echo(click.wrap_text(printable(f"{text} {', '.join(labels)}".strip())) + "\n")

    if not sent.ballots:
        paragraph("No ballot has been sent.")
    else:
        real, decoys = ([v.label for v in sent.votes if v.decoy is d] for d in (False, True))
        paragraph(
            f"Ballots: {len(sent.ballots)}, the last {age(sent.ballots[-1])}. A ballot is split "
            f"among the seats ({', '.join(sent.seats) or 'none now'}). No one of them, and no "
            f"edge, can read it; {sent.collusion} seats together could. The group sees only totals "
            "of two or more."
        )
        paragraph(f"Votes for my apps ({len(real)}):", real)
        named = [label for label in decoys if label]
        unnamed = [f"and {len(decoys) - len(named)} for no listed app"] * (named != decoys)
        paragraph(f"Decoy votes, drawn at random ({len(decoys)}):", named + unnamed)
    if sent.answers:
        paragraph(
            f"Answers on {len(sent.answers)} of the group's apps were used in scoring. A member "
            "with a modified client could learn them, but about one in 21 is flipped, so "
            "none is proof."
        )
        paragraph(
            "Answered yes:", [answer.label or answer.app for answer in sent.answers if answer.yes]
        )
    if sent.tips:
        paragraph("Tips, which every member reads under my name:", [t.label for t in sent.tips])
    paragraph("Members also know my name, my addresses, and when I was online or asked.")


@click.command()
@click.argument("app")
@click.option("--note", default="", help="One line on why.")
@click.option("--link", default="", metavar="URL", help="Where to get it.")
@click.option("--undo", is_flag=True, help="Take my tip for this app off the list.")
@group_option
@json_option
def tip(app: str, note: str, link: str, undo: bool, group: str | None, as_json: bool) -> None:
    """Tell the group of an app, under my name, with its permissions if I know them."""
    from peer.service.requests import GiveTip, TakeTipBack

    groups = Api().groups
    group = groups.chosen(group)
    row = groups.ask(TakeTipBack(group, app) if undo else GiveTip(group, app, note, link))
    if as_json:
        print_json({"tip": plain(row)})
    elif undo:
        say(
            f"Your tip for {row.label} is off the list, but may have been seen. {when_heard(group)}"
        )
    else:
        say(f"You tip {row.label}, under your name. {when_heard(group)}")


@click.command()
@group_option
@json_option
def tips(group: str | None, as_json: bool) -> None:
    """List the group's tips."""
    from peer.service.requests import GetTips

    groups = Api().groups
    rows = groups.ask(GetTips(groups.chosen(group)))
    if as_json:
        print_json({"tips": plain(rows)})
    elif rows:
        print_table(["App", "From", ">Votes", "Note", "Link"], map(_cells, rows))
    else:
        say("Nobody has given a tip. Give one with `peer tip APP`.")


def _cells(row: "TipRow") -> list[object]:
    return [row.label, row.author, row.votes or "", row.note or "", row.link or ""]
