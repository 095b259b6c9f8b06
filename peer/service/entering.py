"""How someone who is not yet in a group founds it, or gets in."""

import getpass
import os
import time
from collections.abc import Callable
from pathlib import Path

import trio

from peer.group import applying, joining, keeper
from peer.group.applying import Pending
from peer.group.joining import TurnedDown, Unreachable
from peer.group.state import State
from peer.service.replies import InviteNeeded
from peer.service.requests import Event, Join, Online, Said, Sync
from ppmars.errors import Failure
from ppmars_transport.discovery import Discovery
from ppmars_transport.libp2p import Libp2pTransport
from protocol import limits, names
from protocol.group import invite
from protocol.group.entries import Member
from sharing.keys import Identity

LOOK_AROUND = 1.5
_ASK_AGAIN = 1.0


async def enter(
    request: Join | Sync,
    folder: Path,
    identity: Identity,
    transport: Libp2pTransport,
    found: Discovery,
    emit: Callable[[Event], None],
) -> State | None:
    """`Join` waits for the keeper. `Sync` asks once, and gives None if the keeper has not come."""
    pending = applying.load(folder)
    if request.network.discover and not (isinstance(request, Join) and request.found):
        with trio.move_on_after(LOOK_AROUND):
            await found.run(transport)
    if isinstance(request, Join) and request.invite:
        pending = _application(request, request.invite, identity, pending)
    if not pending:
        return _found(request, folder, identity, found) if isinstance(request, Join) else None

    offer = invite.parse(pending.invite)
    given = request.network.edges
    sighted = {door: [*given.get(door, ()), *found.addresses(door)] for door in offer.doors}
    edges = {door: [*given.get(door, ()), *at] for door, at in offer.doors.items()}
    transport.vouched = lambda door: () if door == offer.keeper else edges.get(door, ())
    told = False
    while True:
        waits = (stored := applying.load(folder)) and stored.application == pending.application
        try:
            state = await joining.apply(
                identity, transport, offer, pending.application, folder, sighted
            )
        except TurnedDown:
            applying.clear(folder)
            raise
        except Unreachable:
            if not waits:
                raise
            if isinstance(request, Sync):
                emit(Said(f"Neither the keeper of {offer.group} nor its edge can be reached."))
        else:
            if state:
                applying.spend(folder, offer)
                if waits:
                    emit(Said(f"You are now in {offer.group}."))
                state.note(wish=bool((stored := applying.load(folder)) and stored.wish))
                return state
            if not waits:
                applying.save(folder, pending)
        if isinstance(request, Sync):
            return None
        if not told:
            told = True
            emit(Online(names.whole_address(transport.addresses[0], identity.id), admitted=False))
        await trio.sleep(_ASK_AGAIN)


def _application(request: Join, code: str, identity: Identity, pending: Pending | None) -> Pending:
    offer = invite.parse(code)
    if offer.group != request.group:
        raise Failure(f"This invite is for the group {offer.group}. Use that name with --group.")
    if pending and pending.invite == offer.code:
        return pending
    return Pending(offer.code, offer.application(identity, _name(request), time.time(), os.urandom))


def _found(request: Join, folder: Path, identity: Identity, found: Discovery) -> State:
    if found.has_group(request.group):
        raise InviteNeeded(
            f"A group called {request.group} is already on this network. Ask its keeper for an "
            "invite and add --invite CODE, or found another with --found."
        )
    members = [Member(identity.id, _name(request))]
    threshold = request.threshold or limits.DEFAULT_THRESHOLD
    return keeper.found(identity, request.group, threshold, members, folder, os.urandom)


def _name(request: Join) -> str:
    return request.name or getpass.getuser().encode()[: limits.NAME_LENGTH].decode(errors="ignore")
