"""What each request does to a group's state. A running node then passes the result on."""

from collections.abc import Sequence
from typing import Any

from peer.group import applying, folders, invites, keeper, seat, tips
from peer.group.device import Device
from peer.group.state import State
from peer.recommending import permissions, results
from peer.recommending.results import Live, Recommendations
from peer.service import requests, views
from peer.service.requests import Invitation, InviteRow, Judged, Left, Named, Request, TipRow
from peer.service.usage import Usage
from ppmars import storage, system
from ppmars.channel import NotRunning
from ppmars.errors import Failure
from protocol import limits, names
from protocol.group.cards import Location, Tip
from protocol.group.invite import parse, token_hash
from protocol.parcels import Kind


class NoCount(Failure):
    pass


def perform(request: Request[Any], state: State, device: Device, now: float) -> object:
    """Returns the request's `result_type`."""
    if isinstance(request, requests.Leave):
        return _leave(request, state, now)
    if isinstance(request, requests.Consent):
        if request.give and not state.notes.consent:
            state.note(consent=True)
        return state.notes.consent
    if state.id in state.group.former and not isinstance(
        request, requests.GetStatus | requests.GetTold
    ):
        raise removed(request.group)
    match request:
        case requests.Recommend():
            return recommend(request, state, device, None, now)
        case requests.GetTold():
            return views.told(state, device)
        case requests.GetTips():
            return [views.tip_row(state, device, *given) for given in tips.given(state)]
        case requests.GetSnapshot():
            raise not_running(request.group)
        case requests.GetStatus() | requests.Sync():
            pass
        case _ if state.id not in state.group.members:
            raise _not_yet(request.group)
        case requests.VoteNow():
            state.note(hurry=True)
        case requests.ChooseEdges():
            keeper.choose_edges(state, request.edges, now)
        case _:
            return _as_member(request, state, device, now)
    return views.status(request.group, state, device, now)


def recommend(
    request: requests.Recommend, state: State, device: Device, live: Live | None, now: float
) -> Recommendations:
    results.wish(state)
    if not (count := state.count):
        status = views.status(request.group, state, device, now)
        raise NoCount(
            " ".join([f"{request.group} has no count yet.", status.next_step, *status.advice])
        )
    return results.present(state, device, count, request.model, live, request.top, request.avoid)


def unadmitted(request: Request[Any]) -> object:
    """As `perform`, while our application waits."""
    match request:
        case requests.GetStatus() | requests.Sync():
            return views.outside(request.group)
        case requests.Consent():
            return True
        case requests.Leave():
            return Left(request.group)
        case requests.Recommend():
            applying.wish(folders.folder(request.group))
    raise _not_yet(request.group)


def invite(state: State, now: float, uses: int = 1) -> Invitation:
    return Invitation(
        keeper.make_invite(state, addresses(state), now, uses).code, bool(state.group.edges)
    )


def addresses(state: State) -> Sequence[str]:
    """Where we last listened. A node takes the same port again."""
    location = state.said(Kind.LOCATION, state.id, Location)
    return location.addresses if location else state.notes.hints.get(state.id, ())


def removed(group: str) -> Failure:
    return Failure(
        f"You are no longer in {group}. Run `peer leave`, or `peer join` with a new invite."
    )


def _not_yet(group: str) -> Failure:
    return Failure(f"You are not in {group} yet. {views.outside(group).next_step}")


def not_running(group: str) -> NotRunning:
    return NotRunning(
        f"Your node is not running. Start `peer join --group {system.quote(group)}` "
        "in another terminal and leave it running, or run `peer start`."
    )


def _as_member(request: Request[Any], state: State, device: Device, now: float) -> object:
    match request:
        case requests.MakeInvite():
            return invite(state, now, request.uses)
        case requests.GetInvites() | requests.RevokeInvites():
            return _invites(request, state, now)
        case requests.GiveTip() | requests.TakeTipBack():
            return _tip(request, state, device, now)
        case requests.SetStanding():
            member, value = _find(state, request.member), request.value
            if member == state.id:
                raise Failure("That is you. Name another member.")
            state.judge([member], lambda standing: standing.fixed_at(value))
            name = state.group.members[member].name
            return Judged(names.peer_id(member), name, state.standing(member).value)
        case requests.Evict() | requests.HandOver() | requests.Appoint():
            member = _find(state, request.member)
            named = Named(names.peer_id(member), state.group.members[member].name)
            _UPON_A_MEMBER[type(request)](state, member, now)
            return named
    raise TypeError(f"{request!r} needs the network")


_UPON_A_MEMBER = {
    requests.Evict: keeper.evict,
    requests.HandOver: keeper.hand_over,
    requests.Appoint: seat.back,
}


def _invites(
    request: requests.GetInvites | requests.RevokeInvites, state: State, now: float
) -> list[InviteRow]:
    keeper.require_keeper(state, "see or revoke invites")
    rows = {
        hash: InviteRow(hash[:4].hex(), each.uses_left, results.moment(each.expires))
        for hash, each in invites.unspent(state, now).items()
    }
    if isinstance(request, requests.RevokeInvites):
        if request.invite is not None:
            typed = request.invite.rpartition("--invite")[2].strip()
            id = typed.lower() if len(typed) < 32 else token_hash(parse(typed).token)[:4].hex()
            if not (rows := {hash: row for hash, row in rows.items() if row.id == id}):
                raise Failure("That is no open invite. `peer invite --list` shows them.")
        invites.revoke(state, rows)
    return list(rows.values())


def _leave(request: requests.Leave, state: State, now: float) -> Left:
    """The poll needs a keeper, so one who leaves hands over to the earliest member seen lately."""
    others = [id for id in keeper.seen_first(state, now - limits.MONTH) if id != state.id]
    successor = others[0] if state.is_keeper and others else None
    if successor:
        keeper.hand_over(state, successor, now)
    state.note(left=True)
    return Left(request.group, successor=state.name(successor) if successor else None)


def _tip(
    request: requests.GiveTip | requests.TakeTipBack, state: State, device: Device, now: float
) -> TipRow:
    usage, me = Usage(storage.home()), state.group.members[state.id].name
    app = usage.find(request.app)
    if isinstance(request, requests.TakeTipBack):
        return views.tip_row(state, device, me, tips.take_back(state, app, now))
    if usage.keeps_home(app):
        raise Failure(
            f"{device.label(app)} is hidden, and a tip goes out under your name. "
            f"If you mean it, first run `peer unhide {system.quote(app)}`."
        )
    asked = device.profile().permissions.get(app)
    bits = permissions.packed(None if asked is None else permissions.encode(asked))
    label = label if (label := device.label(app)) != app else " ".join(request.app.split())
    tip = Tip(app, label, request.note.strip(), request.link.strip(), bits, int(now))
    tips.give(state, tip, now)
    return views.tip_row(state, device, me, tip)


def _find(state: State, text: str) -> bytes:
    """An id outranks a name, because a member may call itself anything."""
    members = state.group.members
    found = [id for id in members if names.peer_id(id) == text]
    found += [id for id, member in members.items() if member.name == text]
    alike = [id for id, m in members.items() if names.folded(m.name) == names.folded(text)]
    found += alike if len(alike) == 1 else []
    if not found:
        known = views.listed([member.name for member in members.values()])
        raise Failure(f"No member is called {text}. Give an id, or one of: {known}.")
    return found[0]
