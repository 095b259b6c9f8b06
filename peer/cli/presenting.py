"""What the commands share: their way in, and how they put things."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from peer.service.api import Api
from ppmars import system
from ppmars.console import print_json, printable, say
from ppmars.errors import Failure
from ppmars_transport.options import whole_address

if TYPE_CHECKING:
    from peer.service.requests import Event, GroupStatus, Invitation
    from peer.service.usage import Usage
    from peer.usage.overview import WhyHidden

group_option = click.option("--group", help="Needed only if you are in several groups.")
edge_option = click.option(
    "--edge",
    metavar="MULTIADDR",
    callback=whole_address,
    help="The edge to use. The keeper's becomes the group's.",
)
yes_option = click.option("--yes", is_flag=True, help="Do not ask before first taking part.")

NOTHING_YET = "No usage is imported yet. Run `peer scan`, `peer import FILE` or `peer add APP`."

REASONS: dict["WhyHidden", str] = {
    "chosen": "you hid it",
    "lost": "your list of hidden apps was lost",
    "health": "health",
    "dating": "dating",
    "religion": "religion",
    "politics": "politics",
    "adult": "adult content",
    "finance": "finance",
    "jobs": "job seeking",
    "website": "a website",
    "unclassified": "the directory cannot say what it is",
    "unlisted": "not in the directory",
}


def my_usage() -> "Usage":
    return Api().usage


def plain(value: object) -> Any:
    """A result as JSON's own types."""
    import msgspec

    return msgspec.to_builtins(value)


def count_apps(count: int) -> str:
    return f"{count:,} app{'s' * (count != 1)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def age(moment: datetime) -> str:
    minutes = (datetime.now(UTC) - moment).total_seconds() // 60
    for unit, length in ("day", 1440), ("hour", 60), ("minute", 1):
        if (many := int(minutes // length)) > 0:
            return f"{many} {unit}{'s' * (many > 1)} ago"
    return "just now"


def invitation(group: str, code: str) -> str:
    return f"peer join --group {system.quote(group)} --invite {code}"


def say_how_to_invite(made: "Invitation") -> None:
    away = "You need not be online then." if made.names_edge else "Your node must be running then."
    say(f"It must be pasted within a week. {away} `peer invite` makes more.")


def say_news(event: "Event") -> None:
    from peer.service.requests import Said

    if isinstance(event, Said):
        say(event.text)


def when_heard(group: str) -> str:
    """The end of the report of a change that the others are to learn of."""
    if Api().groups.is_online(group):
        return "Those who are offline hear of it at their next visit."
    return "Run `peer sync` to tell the others."


def for_each_group(
    names: Sequence[str], status: Callable[[str], "GroupStatus"], as_json: bool
) -> None:
    """A group that fails does not keep the others from their turn."""
    statuses, failures = [], []
    for name in names:
        try:
            statuses.append(status(name))
        except Failure as failure:
            failures.append(str(failure))
    if statuses or not failures:
        show_statuses(statuses, as_json)
    if failures:
        raise Failure(" ".join(failures))


def show_statuses(statuses: "Sequence[GroupStatus]", as_json: bool) -> None:
    if as_json:
        print_json({"groups": plain(statuses)})
        return
    if not statuses:
        say("You are not in a group. Run `peer join --group NAME`.")
    ballot = {"none": "not cast", "waiting": "cast, and waits", "counted": "counted"}
    for each in statuses:
        lines = [each.next_step, *each.advice]
        if each.members:
            count = f"{each.counted} members, {age(each.counted_at)}" if each.counted_at else "none"
            lines.insert(0, f"Latest count: {count}. Your ballot is {ballot[each.my_ballot]}.")
        size = f": {each.members} in the group, kept by {each.keeper}" if each.members else ""
        click.echo(printable(each.group + size))
        for line in lines:
            click.echo(printable(f"  {line}"))
