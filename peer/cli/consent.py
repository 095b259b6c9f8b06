"""Showing what will take part, and the promises, before anything is sent."""

import click

from peer.cli.presenting import count_apps
from peer.service.api import Api
from ppmars import system
from ppmars.console import say

PROMISES = (
    "Each app that takes part becomes one vote, mixed with about 80 random decoy votes.",
    "Your ballot is split among several members. None of them alone can read it, nor can an edge.",
    "The group sees only totals, and only for apps with two or more votes.",
    "If others collude, they may become nearly sure that you use an app, but cannot prove it.",
    "A hidden app stays home. A vote that has been sent cannot be taken back.",
)


def ask(api: Api, question: str) -> None:
    """Ends the command unless the answer is yes."""
    from peer.cli.scan import offer
    from peer.cli.usage import show_profile

    offer(api.home)
    show_profile(api.home)
    _promise()
    say("To keep an app out, answer no and run `peer hide APP`.")
    click.confirm(question, abort=True, err=True)


def renew(api: Api, group: str, implied: bool) -> None:
    """A member from version 1 agreed to other promises, and more of its apps took part."""
    from peer.service.requests import Consent

    if api.groups.ask(Consent(group)):
        return
    say(f"{group} now has a poll in place of its census.")
    if unlisted := sum(app.why_hidden == "unlisted" for app in api.usage.profile().apps):
        say(
            f"Apps that the directory lacks now start hidden, which keeps {count_apps(unlisted)} "
            "of yours out. `peer profile` lists them, and `peer unhide --unlisted` lets them in."
        )
    if implied or not system.has_keyboard():
        _promise()
    else:
        ask(api, f"Vote in {group}?")
    if implied or system.has_keyboard():
        api.groups.ask(Consent(group, give=True))
    else:
        say("You will not vote until you agree, at a terminal or with --yes.")


def _promise() -> None:
    for promise in PROMISES:
        say(f"- {promise}")
