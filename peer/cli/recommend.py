"""`peer recommend`."""

import sys
from collections.abc import Mapping
from typing import Any

import click

from peer.cli.group import group_option
from peer.group import folders
from peer.recommending.permissions import RESOURCES
from peer.service import control
from ppmars import storage
from ppmars.console import json_option, print_json, print_table, say

PHASES = {
    "roll call": "Asking who is online",
    "census": "Taking a census of the apps that at least 3 members use",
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
    model: str,
    avoid: list[str] | None,
    save: bool,
    local: bool,
    as_json: bool,
) -> None:
    """Show the apps that members like you trust.

    Those that you have, or hid, are left out.
    """
    path = storage.home() / "avoid.json"
    if save:
        if avoid is None:
            raise click.UsageError("--save needs --avoid.")
        with storage.locked(path):
            storage.save(path, avoid)
    if avoid is None:
        avoid = storage.load(path, list[str]) or []
    group, shown = folders.chosen(group), set[str]()

    def progress(phase: str) -> None:
        if sys.stderr.isatty() and phase not in shown:
            shown.add(phase)
            say(f"{PHASES[phase]}...")

    result = control.call(
        group, "recommend", progress, top=top, model=model, avoid=avoid, local=local
    )
    if as_json:
        print_json(result)
    else:
        show(result)


def show(result: Mapping[str, Any]) -> None:
    listed = result["recommendations"]
    if listed:
        print_table(
            [">#", "App", ">Score", "Asks for"],
            (
                [place, _named(each["label"], each["app"]), f"{each['score']:.2f}", _asks_for(each)]
                for place, each in enumerate(listed, 1)
            ),
        )
    elif not result["avoided"]:
        say(f"You have, or hid, all {result['catalogue']} apps on the group's catalogue.")
    if any(each["unfamiliar"] for each in listed):
        say("! marks a resource that none of your own apps is known to ask for.")
    if result["avoided"]:
        say(f"Left out {result['avoided']} that ask for what you avoid, or may do so.")
    local = result["edge"] == "local"
    edge = "Your own node was the edge." if local else f"The edge was {result['edge']}."
    say(f"{result['cohort']} members took part. {edge}")


def _named(label: str, app: str) -> str:
    return app if label == app else f"{label} ({app})"


def _asks_for(recommendation: Mapping[str, Any]) -> str:
    asked, unfamiliar = recommendation["permissions"], recommendation["unfamiliar"]
    if asked is None:
        return "unknown"
    return ", ".join(name + "!" * (name in unfamiliar) for name in asked) or "nothing sensitive"
