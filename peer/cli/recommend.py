"""`peer recommend`."""

import sys
from typing import TYPE_CHECKING

import click

from peer.cli.presenting import age, group_option, plain
from peer.recommending.permissions import RESOURCES
from peer.service.api import Api
from ppmars import system
from ppmars.console import json_option, print_json, print_table, say

if TYPE_CHECKING:
    from peer.recommending.results import Model, Recommendation, Recommendations
    from peer.service.requests import Event

STAGES = {
    "roll call": "Asking who is online",
    "count": "Counting the group's secret ballots",
    "ceremony": "Sharing a fresh secret",
    "query": "Encrypting the query",
    "edge": "Waiting for the edge to combine the masked uploads",
    "ranking": "Decrypting and ranking",
}

top_option = click.option(
    "--top", type=click.IntRange(min=1), default=10, show_default=True, help="How many to show."
)
model_option = click.option(
    "--model",
    type=click.Choice(["similarity", "poisson"]),
    default="similarity",
    show_default=True,
    help="Rank by members like you, or by a model of function and permissions.",
)


def _resources(
    context: click.Context, option: click.Parameter, text: str | None
) -> list[str] | None:
    if text is None:
        return None
    named = [word for word in text.lower().replace(",", " ").split() if word != "none"]
    if unknown := [word for word in named if word not in RESOURCES]:
        raise click.BadParameter(f"{unknown[0]!r} is not none, or one of {', '.join(RESOURCES)}")
    return named


@click.command()
@group_option
@top_option
@model_option
@click.option(
    "--avoid",
    metavar="RESOURCES",
    callback=_resources,
    help=f"Leave out apps that ask for any of these, or whose permissions are unknown: "
    f"{', '.join(RESOURCES)}; or none.",
)
@click.option("--save", is_flag=True, help="Keep --avoid for later requests.")
@click.option("--local", is_flag=True, help="Let your own node be the edge.")
@json_option
def recommend(
    group: str | None,
    top: int,
    model: "Model",
    avoid: list[str] | None,
    save: bool,
    local: bool,
    as_json: bool,
) -> None:
    """Show the apps that members like you trust.

    Those that you have, or hid, are left out.
    """
    from peer.service.actions import NoCount
    from peer.service.requests import Progress, Recommend

    api, shown = Api(), set[str]()
    if save:
        if avoid is None:
            raise click.UsageError("--save needs --avoid.")
        api.avoid(avoid)

    def listener(event: "Event") -> None:
        if isinstance(event, Progress) and sys.stderr.isatty() and event.stage not in shown:
            shown.add(event.stage)
            say(f"{STAGES[event.stage]}...")

    avoided = tuple(api.avoided() if avoid is None else avoid)
    group = api.groups.chosen(group)
    try:
        result = api.groups.ask(Recommend(group, top, model, avoided, local), listener)
    except NoCount as none:
        if api.groups.is_online(group) or "peer sync" in str(none):
            raise
        raise NoCount(f"{none} Run `peer sync` to see whether that has changed.") from None
    if as_json:
        print_json(plain(result))
        _explain_avoided(result)
    else:
        show(result)


def show(result: "Recommendations") -> None:
    listed = result.recommendations
    if listed:
        asks = any(each.permissions is not None for each in listed)
        rows = (
            [place, _named(each), f"{each.score:.2f}", _about(each), _asks_for(each)][: 4 + asks]
            for place, each in enumerate(listed, 1)
        )
        print_table([">#", "App", ">Score", "About", "Asks for"][: 4 + asks], rows)
    elif not result.avoided:
        say("No app that you lack has two votes from the others yet. Invite more people.")
    if any(each.unfamiliar for each in listed):
        say("! marks a resource that none of your own apps is known to ask for.")
    _explain_avoided(result)
    say(f"From the votes of {result.counted} members, counted {age(result.counted_at)}.")
    if not result.own_apps:
        say("To leave out what you have, and fit it to your taste, run `peer scan` or `peer add`.")
    elif result.cohort:
        edge = "your own node" if result.edge == "local" else result.edge
        say(f"{result.cohort} took part in fitting it to your taste. The edge was {edge}.")
    elif result.scored_at:
        say(f"Fitted to your taste {age(result.scored_at)}, when enough members were online.")
    else:
        say("It is fitted to your taste once you ask while enough members are online.")
    for app in result.worth_a_tip:
        say(f"Others use {app} too, but cannot know its name: `peer tip {system.quote(app)}`.")


def _explain_avoided(result: "Recommendations") -> None:
    if result.avoided:
        say(f"Left out {result.avoided} that ask for what you avoid, or may do so.")
    if result.unknown_permissions:
        say(
            f"The permissions of {result.unknown_permissions} are unknown. They come from an "
            "F-Droid index or a phone that you `peer import`, or from a member's `peer tip`."
        )


def _named(each: "Recommendation") -> str:
    return each.label if each.category or each.label == each.app else f"{each.label} ({each.app})"


def _about(each: "Recommendation") -> str:
    about = each.summary or each.category or ""
    return f"{about} (tip from {each.tipped_by})".strip() if each.tipped_by else about


def _asks_for(each: "Recommendation") -> str:
    if each.permissions is None:
        return "unknown"
    marked = (name + "!" * (name in each.unfamiliar) for name in each.permissions)
    return ", ".join(marked) or "nothing sensitive"
