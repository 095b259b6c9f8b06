"""Going online in one group: for one visit, for one request, or for as long as someone waits.

The caller holds the lock on the group's state.
"""

import gc
import shutil
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

import trio

from peer.group import applying, folders, invites, past
from peer.group.device import Device
from peer.group.state import State
from peer.node import following
from peer.node.environment import Environment
from peer.node.node import Node
from peer.node.syncing import Syncer
from peer.service import actions, entering, views
from peer.service.requests import ChooseEdges, Founded, GroupStatus, Join, Leave, Online, Said, Sync
from peer.service.session import Emit, Session
from ppmars import storage
from ppmars.errors import Failure
from ppmars_transport import beacons
from ppmars_transport.discovery import Discovery
from ppmars_transport.forwarding import Forwarding
from ppmars_transport.libp2p import Libp2pTransport, open_dialler, open_transport
from protocol import names
from protocol.group import invite
from protocol.mail.rollcall import RollCaller

_LOOK_FOR_EDGES = 2.0

_ALONE = (
    "Nobody else could be reached. With no edge, two members must be online at once: "
    "run `peer start`, or leave `peer join` running, while the others run `peer sync`."
)
_APART = (
    "Nobody answers at its last address, and --no-discovery keeps us from looking further. If "
    "addresses or ports have changed, give the edge's new one with --edge, or the keeper's with "
    "`peer join --invite CODE` and a new invite."
)


async def visit(request: Sync, emit: Emit) -> GroupStatus:
    started = trio.current_time()
    async with _opened(request, emit) as session:
        if not session:
            return views.outside(request.group)
        heard, state = await session.last_visit(), session.state
        # Those who are silent may have moved, and a keeper may be glad of an edge.
        if request.network.discover and (
            heard.silent or (state.is_keeper and not state.group.edges)
        ):
            await trio.sleep_until(started + entering.LOOK_AROUND)
            heard = await session.last_visit()
        if session.syncer.removed.is_set():
            raise actions.removed(request.group)
        await _report(request, session, heard, emit)
        session.offer_edges(emit)
        if heard.silent and not (heard.present or session.node.edges):
            emit(Said(_ALONE))
        return session.status()


async def call(request: Leave | ChooseEdges, state: State, emit: Emit) -> object:
    """A visit for one request. It dials the addresses that it knows, and so needs no options."""
    async with (
        open_dialler(state.identity, actions.addresses(state)) as transport,
        trio.open_nursery() as nursery,
    ):
        syncer = Syncer(_node(state, transport, Environment(), nursery))
        await nursery.start(syncer.run)
        await following.dial_far_edges(syncer.node)
        await syncer.visit()
        session = Session(request.group, syncer, Discovery())
        result = await session.perform(request, emit)
        nursery.cancel_scope.cancel()
    return result


async def stay(request: Join, emit: Emit, serving: Callable[[Session | None], None]) -> None:
    """Until cancelled, or removed from the group."""
    folder = folders.folder(request.group)
    is_new = not (request.invite or request.group in folders.joined())
    async with _opened(request, emit) as session, trio.open_nursery() as nursery:
        assert session
        removed, state = session.syncer.removed, session.state
        if not removed.is_set():
            serving(session)
            gc.freeze()  # libp2p's modules are many, and never garbage
            address = names.whole_address(session.node.transport.addresses[0], state.id)
            emit(Online(address, admitted=True))
            if is_new:
                emit(Founded(actions.invite(state, time.time())))
            for text in _ignored(request, state):
                emit(Said(text))
            nursery.start_soon(session.syncer.tend)
            nursery.start_soon(_look_about, request, session, emit)
            await removed.wait()
            if session.leaving:
                await trio.sleep_forever()  # `peer leave` ends the session, once it has its answer
        nursery.cancel_scope.cancel()
    serving(None)
    if not request.invite or applying.is_spent(folder, invite.parse(request.invite)):
        raise actions.removed(request.group)
    emit(Said(f"You were removed from {request.group}, so this invite is used to join again."))
    past.keep(state)
    shutil.rmtree(folder / folders.MAIL)
    (folder / folders.STATE).unlink()
    await stay(request, emit, serving)


@asynccontextmanager
async def _opened(request: Join | Sync, emit: Emit) -> AsyncIterator[Session | None]:
    """A member that has caught up, or None for one whose application still waits."""
    folder, network = folders.folder(request.group), request.network
    state = State.load(folder)
    doors = _doors(request, state)
    identity = state.identity if state else applying.identity(folder)
    async with (
        open_transport(identity, network.listen, state.notes.port if state else 0) as transport,
        trio.open_nursery() as nursery,
    ):
        found = Discovery()
        state = state or await entering.enter(request, folder, identity, transport, found, emit)
        if not state:
            yield None
            return
        if state.notes.port != transport.port:
            state.note(port=transport.port)
        applying.clear(folder)
        outside = Environment(
            network.edges,
            lambda peer: [*found.addresses(peer), *doors.get(peer, ())],
            lambda text: emit(Said(text)),
        )
        syncer = Syncer(_node(state, transport, outside, nursery))
        await nursery.start(syncer.run)
        if network.discover:
            beacon = beacons.of_member(state.id, partial(_invites_to, state, request.group))
            nursery.start_soon(found.run, transport, beacon)
        await following.dial_far_edges(syncer.node)
        session = Session(request.group, syncer, found)
        unattended = isinstance(request, Join) and request.background
        chooses = state.is_keeper and network.edges and not unattended
        if chooses or isinstance(request, Join):
            await syncer.visit()
        if chooses and state.is_keeper:  # unless the others have just told us otherwise
            await session.choose_edges(ChooseEdges(request.group, network.edges), emit)
        if isinstance(request, Join):
            nursery.start_soon(following.follow, syncer, transport.moves)
        yield session
        nursery.cancel_scope.cancel()


def _node(
    state: State, direct: Libp2pTransport, outside: Environment, nursery: trio.Nursery
) -> Node:
    def edges() -> dict[bytes, Sequence[str]]:
        return {edge: node.addresses(edge) for edge in node.edges}

    transport = Forwarding(
        direct, state.identity, state.group.id, lambda: state.group.members, edges, nursery
    )
    node = Node(state, Device(storage.home()), transport, outside)
    direct.vouched = node.vouched
    return node


def _invites_to(state: State, group: str) -> str | None:
    return group if invites.unspent(state, time.time()) else None


def _doors(request: Join | Sync, state: State | None) -> Mapping[bytes, Sequence[str]]:
    """An invite for a group that we are in says where its keeper is now."""
    if not (state and isinstance(request, Join) and request.invite):
        return {}
    offer, group = invite.parse(request.invite), state.group
    known = {*group.members, *group.former, *state.notes.hints}
    if offer.keeper not in known and state.id not in group.former:
        raise Failure(f"You are in another group called {request.group}. Run `peer leave` first.")
    return offer.doors


def _ignored(request: Join, state: State) -> list[str]:
    group, me, said = state.group, state.name(state.id), list[str]()
    if me and request.threshold not in (None, group.threshold):
        said.append(
            f"--threshold counts only when founding. That of {request.group} is {group.threshold}."
        )
    if me and request.name not in (None, me):
        said.append(f"You are called {me} in {request.group}. A name is fixed when you enter.")
    return said


async def _report(request: Join | Sync, session: Session, heard: RollCaller, emit: Emit) -> None:
    await session.report(heard, emit)
    answered = heard.present or heard.causes.keys() - heard.silent
    if heard.silent and not (answered or request.network.discover):
        emit(Said(_APART))


async def _look_about(request: Join, session: Session, emit: Emit) -> None:
    await trio.sleep(entering.LOOK_AROUND)
    await _report(request, session, await session.syncer.visit(), emit)
    while True:
        session.offer_edges(emit)
        await trio.sleep(_LOOK_FOR_EDGES)
