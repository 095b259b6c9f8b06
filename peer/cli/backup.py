"""`peer backup` and `peer restore`."""

import os
from functools import partial
from pathlib import Path

import click

from peer.cli.presenting import plain
from peer.service.api import Api
from ppmars import system
from ppmars.console import json_option, print_json, say
from ppmars.errors import Failure


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@json_option
def backup(file: Path, force: bool, as_json: bool) -> None:
    """Save my usage, keys and groups in one encrypted file.

    The passphrase is asked for, or taken from PPMARS_PASSPHRASE.
    """
    saved = Api().backup(file, _passphrase(new=True), replace=force)
    if as_json:
        print_json(plain(saved))
    else:
        say(f"Saved {_listed(saved.usage, saved.groups)} in {file}.")
        say("Keep it on another machine. Without the passphrase, nobody can open it.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def restore(file: Path, as_json: bool) -> None:
    """Bring back what this home lacks from a backup. Nothing newer is replaced."""
    restored = Api().restore(file, partial(_passphrase, new=False))
    if as_json:
        print_json(plain(restored))
    else:
        say(f"Restored {_listed(restored.usage, restored.groups)}.")
    if restored.kept:
        say(f"This home has {', '.join(restored.kept)} already, which stayed as it was.")
    if restored.groups:
        say("Read `peer profile` first: an app that you hid since the backup is not hidden here.")
        say("Then run `peer sync`, and stop using the old machine. Unused invites have ended.")
        say("Votes drawn since the backup may be withdrawn, which colluding seats could see.")


def _passphrase(*, new: bool) -> str:
    if given := os.environ.get("PPMARS_PASSPHRASE"):
        return given
    if not system.has_keyboard():
        raise Failure("A passphrase is needed. Run this at a terminal, or set PPMARS_PASSPHRASE.")
    typed: str = click.prompt("Passphrase", hide_input=True, confirmation_prompt=new, err=True)
    return typed


def _listed(usage: bool, groups: list[str]) -> str:
    return ", ".join(["your usage"] * usage + groups) or "nothing new"
