"""The commands that bring usage in and control what takes part."""

import csv
from pathlib import Path

import click

from peer import profile as profiles
from peer.usage import names
from ppmars import storage
from ppmars.console import json_option, print_json, print_table


@click.command("import")
@click.argument("file", type=click.File())
@json_option
def import_(file: list[str], as_json: bool) -> None:
    """Read usage history."""
    rows = csv.DictReader(file)
    seconds = {a: 60 * float(r["minutes"]) for r in rows if (a := names.canonical(r["app"]))}
    storage.save(storage.home() / "seconds.json", seconds)
    if as_json:
        print_json({"apps": len(seconds)})


@click.command()
def profile() -> None:
    """Show my apps."""
    show_profile(storage.home())


hide = unhide = sources = forget = profile


def show_profile(home: Path) -> None:
    print_table(["App", ">Trust"], profiles.load(home).trust.items())
