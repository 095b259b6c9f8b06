"""Entering a group with an invite."""

import time
from collections.abc import Sequence
from pathlib import Path

import trio

from peer.group.state import Notes, State
from ppmars.errors import Failure
from ppmars_transport import Transport
from protocol import messages, wire
from protocol.documents import Location
from protocol.group.group import Group, group_of
from protocol.group.invite import Invite
from protocol.messages import Decline, Join, Welcome
from protocol.rollcall import nonce
from protocol.wire import BadMessage, sign
from sharing.keys import Identity

_PATIENCE = 10.0


async def redeem(
    identity: Identity,
    transport: Transport,
    invite: Invite,
    name: str,
    folder: Path | None,
    sighted: Sequence[str] = (),
) -> State:
    location = sign(identity, Location(int(time.time()), tuple(transport.addresses)))
    join = wire.encode(Join(nonce(), invite.token, name, location))
    with trio.move_on_after(_PATIENCE):
        await transport.connect(invite.founder, [*sighted, *invite.addresses])
        if transport.send(invite.founder, join):
            try:
                if welcome := await _reply(transport, invite.founder):
                    group = Group.restored(invite.founder, welcome.charter, welcome.news)
                    if group_of(welcome.membership, identity.id) != group.id:
                        raise BadMessage("the membership is of another group")
                    state = State(identity, group, Notes(welcome.membership), folder)
                    state.save()
                    return state
            except BadMessage as error:
                raise Failure(f"The founder's reply is no welcome: {error}.") from None
    raise Failure(
        f"Cannot reach the founder of {invite.group} at {', '.join(invite.addresses)}. "
        "Its `peer join` must be running on this network. The invite is still good."
    )


async def _reply(transport: Transport, founder: bytes) -> Welcome | None:
    while True:
        sender, frame = await transport.receive()
        if sender != founder:
            transport.drop(sender)  # a member who heard of us first; it will dial again
        elif frame is None:
            return None
        elif isinstance(message := messages.decode(frame), Welcome):
            return message
        elif isinstance(message, Decline):
            raise Failure(f"The founder {message.reason}. Ask for a new invite.")
