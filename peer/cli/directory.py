"""The commands that find an app in the directory, and say that I use it."""

import click

from peer.cli.presenting import REASONS, my_usage
from ppmars.console import json_option, print_json, print_table, printable, say

ENTRY = "app", "label", "summary", "category", "platforms", "link", "sensitive"


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@click.option("--limit", type=click.IntRange(1), default=20, help="The most apps to show.")
@json_option
def search(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Look for an app in the directory, by its name or by what it does."""
    text = " ".join(words)
    found = my_usage().search(text, limit)
    if as_json:
        print_json({"apps": [{key: getattr(one, key) for key in ENTRY} for one in found]})
    elif not found:
        say(f"The directory has nothing for {text}. Try fewer words.")
    else:
        rows = (
            [one.label, one.category or "", ", ".join(one.platforms), one.summary or "", one.app]
            for one in found
        )
        print_table(["App", "Category", "Platforms", "Summary", "Id"], rows)
        say("Say that you use one with `peer add ID`.")


@click.command()
@click.argument("apps", nargs=-1, required=True, metavar="APP...")
@click.option("--unlisted", is_flag=True, help="Take a name as typed, though a listed one is near.")
@json_option
def add(apps: tuple[str, ...], unlisted: bool, as_json: bool) -> None:
    """Say that I use these apps, by name or id."""
    added = my_usage().add(apps, unlisted=unlisted)
    if as_json:
        print_json({"added": [one.app for one in added]})
    for one in added:
        if not as_json:
            click.echo(printable(f"Added {one.label}."))
        if one.why_hidden:
            say(f"{one.label} is hidden ({REASONS[one.why_hidden]}). `peer unhide` lets it in.")
