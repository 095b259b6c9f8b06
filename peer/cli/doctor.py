"""`peer doctor`: why a group cannot be reached, or is short of a quorum."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import click

from peer.cli.group import group_option
from peer.group import folders
from peer.service import control
from ppmars import storage
from ppmars.console import json_option, print_json, print_table
from ppmars.errors import Failure


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "note", "problem"]
    detail: str


@click.command()
@group_option
@json_option
def doctor(group: str | None, as_json: bool) -> None:
    """Check your node, group and edge, and say what to do next."""
    findings = [_usage()]
    try:
        findings += _group(control.call(folders.chosen(group), "status"))
    except Failure as failure:
        findings.append(Finding("node", "problem", str(failure)))
    healthy = all(finding.status != "problem" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": [finding._asdict() for finding in findings]})
    else:
        print_table(["Check", "Status", "Detail"], findings)
    raise SystemExit(0 if healthy else 1)


def _usage() -> Finding:
    from peer.usage import profile

    try:
        apps = len(profile.load(storage.home()).trust)
    except Failure as failure:
        return Finding("usage", "problem", str(failure))
    if not apps:
        return Finding("usage", "problem", "None is imported. Run `peer import FILE`.")
    return Finding("usage", "ok", f"{apps} apps take part.")


def _group(status: Mapping[str, Any]) -> Iterator[Finding]:
    members = status["members"]
    addresses: list[str] = next((member["addresses"] for member in members if member["me"]), [])
    yield Finding("node", "ok", f"Listening on {', '.join(addresses)}. Group id {status['group']}.")
    if all(address.startswith(("/ip4/127.", "/ip6/::1/")) for address in addresses):
        yield Finding(
            "node", "note", "Other machines cannot reach loopback. Check --listen and your network."
        )

    for member in members:
        if trouble := _trouble(member):
            yield Finding("member", "note", f"{member['name']} {trouble}")
    online = sum(member["online"] and member["trust"] > 0 for member in members)
    needed = status["threshold"] + (not status["catalogue"])
    count = f"{online} of the {needed} needed are online."
    if online >= needed:
        yield Finding("quorum", "ok", f"{online} are online, and a request needs {needed}.")
    elif len(members) < needed:
        yield Finding("quorum", "problem", f"{count} The founder must run `peer invite` for more.")
    else:
        yield Finding("quorum", "problem", f"{count} Ask the others to run `peer join`.")

    apps = status["catalogue"]
    yield Finding(
        "catalogue", "ok", f"{apps} apps." if apps else "The first request will make one."
    )
    for edge in status["edges"]:
        where = f"{edge['id']} at {', '.join(edge['addresses'])}"
        yield (
            Finding("edge", "ok", where)
            if edge["online"]
            else Finding("edge", "note", f"{where} does not answer.")
        )
    if not any(edge["online"] for edge in status["edges"]):
        yield Finding("edge", "note", "None can be reached, so your own node will be the edge.")


def _trouble(member: Mapping[str, Any]) -> str | None:
    if member["refusal"]:
        return f"{member['refusal']}. You may have been evicted; ask the founder."
    if not member["trust"]:
        return "has trust 0, so is left out of your requests. See `peer trust`."
    if member["online"]:
        return None
    where = ", ".join(member["addresses"]) or "any known address"
    return f"does not answer at {where}: asleep, stopped, on another network, or behind a firewall."
