"""Entering a group: an application waits with the keeper, an edge or a member, until admitted."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import trio

from peer.group import past
from peer.group.state import State
from peer.group.stored import Notes, Origin
from ppmars.errors import Failure
from ppmars_transport import Transport
from protocol import limits, messages, wire
from protocol.group import keyring
from protocol.group.entries import Member
from protocol.group.invite import Invite
from protocol.messages import Apply, Decline, Lodged, Message, Reason, Welcome
from protocol.parcels import Parcel
from protocol.wire import BadMessage, Signed
from sharing.keys import Identity

_PATIENCE = 10.0
_LINGER: dict[type, float] = {Welcome: 0.5, Lodged: 2.0}
"""An edge lodges at once, and a keeper who is online may need longer to admit."""


class Unreachable(Failure):
    pass


class TurnedDown(Failure):
    pass


async def apply(
    identity: Identity,
    transport: Transport,
    invite: Invite,
    application: Signed,
    folder: Path | None,
    sighted: Mapping[bytes, Sequence[str]],
) -> State | None:
    """The new member's state, whose log is still to fetch; None if the application waits."""
    doors = {id: [*sighted.get(id, ()), *at] for id, at in invite.doors.items()}
    request, lodged = Apply(os.urandom(32), application), False
    for reply in (replies := await _replies(transport, doors, request)):
        if isinstance(reply, Welcome) and (origin := _origin(identity, invite, reply.admission)):
            hints = {id: tuple(addresses) for id, addresses in invite.doors.items()}
            notes = past.resumed(origin.id, Notes(hints=hints)) if folder else Notes(hints=hints)
            return State.new(identity, origin, notes, folder)
        if isinstance(reply, Decline) and reply.reason in (Reason.BAD_INVITE, Reason.REMOVED):
            raise TurnedDown(
                f"The keeper of {invite.group} does not know this invite: it was used or is over "
                "a week old, or the group is full. Ask for a new invite."
            )
        lodged |= isinstance(reply, Lodged)
    if lodged:
        return None
    if Decline(request.exchange, Reason.BROKEN) in replies:
        raise Unreachable(
            f"The keeper or the edge of {invite.group} cannot store your request: its disk may be "
            "full. Tell the keeper, and try again. The invite is still good."
        )
    where = ", ".join(address for addresses in invite.doors.values() for address in addresses)
    raise Unreachable(
        f"Cannot reach the keeper of {invite.group}, or an edge of its group, at {where}. "
        "One of them must be running on this network, with ppmars 0.2 or later. "
        "The invite is still good."
    )


async def _replies(
    transport: Transport, doors: Mapping[bytes, Sequence[str]], request: Apply
) -> list[Message]:
    """Once one door has answered, the others get only a moment more."""
    replies, waiting = list[Message](), set(doors)

    async def knock(door: bytes) -> None:
        await transport.connect(door, doors[door])
        if not transport.send(door, wire.encode(request)):
            heard(door)

    def heard(door: bytes) -> None:
        waiting.discard(door)
        if not waiting:
            nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        scope = nursery.cancel_scope
        scope.deadline = trio.current_time() + _PATIENCE
        for door in doors:
            nursery.start_soon(knock, door)
        while True:
            sender, frame = await transport.receive()
            if sender not in doors:
                transport.drop(sender)  # a member who heard of us first; it will dial again
            elif frame is None:
                heard(sender)
            elif reply := _reply(frame, request):
                replies.append(reply)
                heard(sender)
                linger = _LINGER.get(type(reply), _PATIENCE)
                scope.deadline = min(scope.deadline, trio.current_time() + linger)
    return replies


def _reply(frame: bytes, request: Apply) -> Message | None:
    with suppress(BadMessage):
        reply = messages.decode(frame)
        if isinstance(reply, Welcome | Lodged | Decline) and reply.exchange == request.exchange:
            return reply
    return None


def _origin(identity: Identity, invite: Invite, admission: Signed) -> Origin | None:
    """Only the keeper who gave the invite can say which group it is for."""
    with suppress(BadMessage):
        parcel = admission.read(Parcel, invite.keeper)
        _, earlier = keyring.received(identity, parcel) or (b"", None)
        if earlier and earlier.keys:
            founder, threshold = Member(earlier.founder, "the founder"), limits.DEFAULT_THRESHOLD
            return Origin(
                parcel.group, founder.id, invite.group, threshold, (founder,), earlier.keys
            )
    return None
