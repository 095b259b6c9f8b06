"""Why a group cannot be reached, has no count, or is short of a quorum."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from peer.group.outlook import Step
from peer.service import views
from peer.service.groups import Groups
from peer.service.requests import GetSnapshot, GetStatus, GroupStatus, MemberRow, Snapshot
from peer.usage import profile
from ppmars.channel import NotRunning
from ppmars.errors import Failure


class Finding(Struct):
    check: str
    status: Literal["ok", "note", "problem"]
    detail: str


def findings(groups: Groups, group: str | None) -> list[Finding]:
    found = [_usage(groups)]
    try:
        name = groups.chosen(group)
        try:
            found += _online(groups.ask(GetSnapshot(name)))
        except NotRunning as stopped:
            status = groups.ask(GetStatus(name))
            id = f" Group id {status.id}." if status.id else ""
            found += [Finding("node", "problem", f"{stopped}{id}"), *_count(status)]
    except Failure as failure:
        found.append(Finding("node", "problem", str(failure)))
    return found


def _usage(groups: Groups) -> Finding:
    try:
        apps = len(profile.load(groups.home).trust)
    except Failure as failure:
        return Finding("usage", "problem", str(failure))
    if not apps:
        return Finding("usage", "problem", views.NO_USAGE)
    return Finding("usage", "ok", f"{apps} apps take part.")


def _count(status: GroupStatus) -> Iterator[Finding]:
    if status.counted:
        yield Finding("count", "ok", f"{status.counted} members are counted. {status.next_step}")
    else:
        stuck = status.step in (Step.MEMBERS, Step.UPGRADE, Step.FORK)
        yield Finding("count", "problem" if stuck else "note", f"None yet. {status.next_step}")
    for advice in status.advice:
        yield Finding("count", "note", advice)


def _online(snapshot: Snapshot) -> Iterator[Finding]:
    addresses = next((member.addresses for member in snapshot.members if member.me), [])
    yield Finding(
        "node", "ok", f"Listening on {', '.join(addresses)}. Group id {snapshot.status.id}."
    )
    if all(address.startswith(("/ip4/127.", "/ip6/::1/")) for address in addresses):
        yield Finding(
            "node", "note", "Other machines cannot reach loopback. Check --listen and your network."
        )
    for member in snapshot.members:
        if trouble := _trouble(member):
            yield Finding("member", "note", f"{member.name} {trouble}")

    online, needed = sum(m.online and m.trust > 0 for m in snapshot.members), snapshot.threshold
    if online >= needed:
        yield Finding("quorum", "ok", f"{online} are online, and scoring needs {needed}.")
    else:
        short = f"{online} of the {needed} needed for scoring are online, so lists use the count."
        yield Finding("quorum", "note", short)
    yield from _count(snapshot.status)
    if snapshot.catalogue:
        yield Finding("catalogue", "ok", f"{snapshot.catalogue} apps.")

    for edge in snapshot.edges:
        where = f"{edge.id} at {', '.join(edge.addresses)}"
        if edge.online:
            yield Finding("edge", "ok", where)
        else:
            yield Finding("edge", "note", f"{where} {edge.refusal or 'does not answer'}.")
    if not any(edge.online for edge in snapshot.edges):
        yield Finding(
            "edge",
            "note",
            "None can be reached, so mail moves only between members who are online.",
        )


def _trouble(member: MemberRow) -> str | None:
    if member.refusal:
        return f"{member.refusal}."
    if not member.trust:
        return "has trust 0, so is left out of your requests. See `peer trust`."
    if member.online:
        return None
    where = ", ".join(member.addresses) or "any known address"
    return f"does not answer at {where}: asleep, stopped, on another network, or behind a firewall."
