"""The commands that control which apps take part."""

import click

from peer.cli.presenting import my_usage
from ppmars.console import json_option, print_json, printable, say


@click.command()
@click.argument("apps", nargs=-1, required=True, metavar="APP...")
@json_option
def hide(apps: tuple[str, ...], as_json: bool) -> None:
    """Keep an app out of everything from now on, under all its names.

    Hiding takes back nothing that a group was already sent: a withdrawal would prove use.
    """
    hidden = my_usage().hide(apps)
    if as_json:
        print_json({"hidden": [one.app for one in hidden]})
    for one in hidden:
        if not as_json:
            click.echo(printable(f"{one.label} is hidden."))
        if not one.mine:
            say(f"{one.app} is not among your apps. It will not be recommended to you.")
    if any(one.mine for one in hidden):
        say(
            "Hiding takes back nothing that a group was already sent: a withdrawal would prove use."
        )


@click.command()
@click.argument("apps", nargs=-1, metavar="APP...")
@click.option(
    "--unlisted", is_flag=True, help="All that are hidden only because the directory lacks them."
)
@click.option("--reviewed", is_flag=True, help="All that were held back when my choices were lost.")
@json_option
def unhide(apps: tuple[str, ...], unlisted: bool, reviewed: bool, as_json: bool) -> None:
    """Let a hidden app take part."""
    if not (apps or unlisted or reviewed):
        raise click.UsageError("Give an APP from `peer profile`, or --unlisted.")
    freed = my_usage().unhide(apps, unlisted=unlisted, reviewed=reviewed)
    if as_json:
        print_json({"unhidden": [one.app for one in freed]})
        return
    for one in freed:
        result = "takes part" if one.mine else "is no longer hidden"
        click.echo(printable(f"{one.label} {result}."))
    if not freed:
        say("No app was hidden for that reason alone.")
    elif unlisted:
        say("An unlisted app that you get later starts hidden again.")
