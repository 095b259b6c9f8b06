"""Why a group cannot be reached, has no count, or is short of a quorum."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median_low
from typing import Literal

from msgspec import Struct

from peer.group.outlook import Step
from peer.service import views
from peer.service.groups import Groups
from peer.service.requests import GetSnapshot, GetStatus, GroupStatus, MemberRow, Snapshot
from peer.usage import profile
from ppmars import storage
from ppmars.channel import NotRunning
from ppmars.errors import Failure
from protocol.limits import HOUR

_ROOM = 1 << 20
"""Enough for a ballot and the state that notes it."""


class Finding(Struct):
    check: str
    status: Literal["ok", "note", "problem"]
    detail: str


def findings(groups: Groups, group: str | None) -> list[Finding]:
    found = [_usage(groups), *_disk(groups.home)]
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


def _disk(home: Path) -> Iterator[Finding]:
    if home.exists():
        try:
            storage.save_bytes(probe := home / "doctor.probe", bytes(_ROOM))
            probe.unlink()
        except OSError as error:
            yield Finding("disk", "problem", str(error))


def _clocks(members: Sequence[MemberRow]) -> Iterator[Finding]:
    """Whoever is far from the middle of those online is taken to be wrong."""
    ahead = {m.name: m.clock_ahead or 0 for m in members if m.online}
    middle = median_low(ahead.values()) if len(ahead) > 2 else 0
    for member in members:
        if member.online and abs(off := ahead[member.name] - middle) >= HOUR:
            whose = "Your" if member.me else f"{member.name}'s"
            how = f"{round(abs(off) / HOUR)} h {'ahead' if off > 0 else 'behind'}"
            detail = f"{whose} clock is {how}. Draws and invites go by the date, so set it right."
            yield Finding("clock", "problem" if member.me else "note", detail)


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
    yield from (Finding("node", "problem", trouble) for trouble in snapshot.troubles)
    yield from _clocks(snapshot.members)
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
