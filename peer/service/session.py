"""One group online: for one visit, or for as long as someone waits on `peer join`."""

import gc
import shutil
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import trio

from peer.group import applying, folders, keeper
from peer.group.device import Device
from peer.group.state import State
from peer.node.asking import Requester
from peer.node.environment import CAUSES, Environment
from peer.node.node import Node
from peer.node.syncing import Syncer
from peer.recommending import results
from peer.service import actions, entering, requests, views
from peer.service.requests import (
    EdgeFound,
    EdgeRow,
    Event,
    Founded,
    GroupStatus,
    Join,
    Left,
    MemberRow,
    Online,
    Progress,
    Request,
    Said,
    Snapshot,
    Sync,
)
from ppmars import storage
from ppmars.errors import Failure
from ppmars_transport import discovery
from ppmars_transport.discovery import Discovery
from ppmars_transport.libp2p import open_transport
from protocol import names
from protocol.group import invite
from protocol.inquiry import Fault
from protocol.messages import Reason

Emit = Callable[[Event], None]

_LOOK_FOR_EDGES = 2.0
_EDGES_OFFERED = 16


class Session:
    def __init__(self, name: str, syncer: Syncer, found: Discovery) -> None:
        self.name, self.syncer, self.found = name, syncer, found
        self.node, self.state = syncer.node, syncer.node.state
        self.requester = Requester(syncer)

    async def perform(self, request: Request[Any], emit: Emit) -> object:
        """As `actions.perform`, with the help of whoever is online."""
        state, device, clock = self.state, self.node.device, self.node.outside.clock
        match request:
            case requests.GetSnapshot():
                return await self._snapshot()
            case requests.Sync():
                await self.syncer.visit(last=True)
            case requests.Recommend():
                results.wish(state)
                results.require_usage(device)
                live = await self.requester.ask(
                    request.model, local=request.local, progress=lambda s: emit(Progress(s))
                )
                return actions.recommend(request, state, device, live, clock())
        self.syncer.work()
        result = actions.perform(request, state, device, clock())
        if self.syncer.work() or isinstance(request, requests.Leave):
            call = await self.syncer.visit()
            if isinstance(result, Left):
                result.told = len(call.present) + list(call.causes.values()).count(Reason.REMOVED)
        return self.status() if isinstance(result, GroupStatus) else result

    def status(self) -> GroupStatus:
        return views.status(self.name, self.state, self.node.device, self.node.outside.clock())

    async def _snapshot(self) -> Snapshot:
        node, state = self.node, self.state
        call = await self.syncer.visit({*state.group.members, *self.syncer.hubs()})
        group, online = state.group, {node.id, *call.present}

        def addresses(peer: bytes) -> list[str]:
            return list(dict.fromkeys(node.addresses(peer)))

        def refusal(peer: bytes) -> str | None:
            cause = call.causes.get(peer, Fault.SILENT)
            return None if cause is Fault.SILENT else CAUSES[cause]

        members = [
            MemberRow(
                id=names.peer_id(id),
                name=member.name,
                online=id in online,
                trust=1.0 if id == node.id else state.standing(id).value,
                me=id == node.id,
                founder=id == group.founder,
                keeper=id == group.keeper,
                seat=bool(group.term and id in group.term.seats),
                addresses=addresses(id),
                refusal=refusal(id),
            )
            for id, member in group.members.items()
        ]
        edges = [
            EdgeRow(names.peer_id(e), addresses(e), e in online, refusal(e)) for e in node.edges
        ]
        catalogue = len(state.count.catalogue) if state.count else 0
        tasks = trio.lowlevel.current_statistics().tasks_living
        return Snapshot(
            group.id.hex(), group.threshold, catalogue, self.status(), members, edges, tasks
        )


async def visit(request: Sync, emit: Emit) -> GroupStatus:
    """The caller holds the lock on the group's folder."""
    started = trio.current_time()
    async with _opened(request, emit) as session:
        if not session:
            return views.outside(request.group)
        call = await session.syncer.visit(last=True)
        if request.network.discover and call.causes:  # they may have moved
            await trio.sleep_until(started + entering.LOOK_AROUND)
            await session.syncer.visit(last=True)
        if session.syncer.removed.is_set():
            raise actions.removed(request.group)
        for party, cause in call.causes.items():
            if cause is not Fault.SILENT or party in session.node.edges:
                emit(Said(f"{session.node.name(party)} {CAUSES[cause]}."))
        return session.status()


async def stay(request: Join, emit: Emit, opened: Callable[[Session], None]) -> None:
    """Until cancelled, or removed from the group. The caller holds the lock on its folder."""
    folder, announced = folders.folder(request.group), set[Event]()
    is_new = not (request.invite or request.group in folders.joined())

    def emit_once(event: Event) -> None:
        if not isinstance(event, Online) or event not in announced:
            emit(event)
        if isinstance(event, Online):
            announced.add(event)

    async with _opened(request, emit_once) as session, trio.open_nursery() as nursery:
        assert session
        removed, state = session.syncer.removed, session.state
        if not removed.is_set():
            opened(session)
            await session.requester.key()
            gc.freeze()  # libp2p's modules are many, and never garbage
            emit_once(Online(names.whole_address(session.node.transport.addresses[0], state.id)))
            if is_new:
                addresses = session.node.transport.addresses
                emit(Founded(keeper.make_invite(state, addresses, time.time()).code))
            nursery.start_soon(session.syncer.tend)
            nursery.start_soon(_offer_edges, session, emit)
            await removed.wait()
            if state.notes.left:
                await trio.sleep_forever()  # `peer leave` ends the session, once it has its answer
        nursery.cancel_scope.cancel()
    if announced or not request.invite:
        raise actions.removed(request.group)
    # We were evicted while away, and have come back with a new invite.
    shutil.rmtree(folder / "mail")
    (folder / folders.STATE).unlink()
    await stay(request, emit, opened)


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
        found = Discovery(lambda: transport.addresses)

        def lodged() -> None:
            emit(Online(names.whole_address(transport.addresses[0], identity.id)))
            emit(Said("Your request to join is lodged. You may stop, and run `peer sync` later."))

        state = state or await entering.enter(request, folder, identity, transport, found, lodged)
        if not state:
            yield None
            return
        state.note(port=transport.port)
        applying.clear(folder)
        group = state.group.id
        outside = Environment(
            network.edges,
            lambda peer: [*found.addresses(group, peer), *doors.get(peer, ())],
            lambda text: emit(Said(text)),
        )
        syncer = Syncer(Node(state, Device(storage.home()), transport, outside))
        await nursery.start(syncer.run)
        if network.discover:
            nursery.start_soon(found.run, discovery.member_beacon(state.id, group, request.group))
        await syncer.visit()
        if network.edges and state.is_keeper:
            keeper.choose_edges(state, network.edges, time.time())
            await syncer.visit()
        yield Session(request.group, syncer, found)
        nursery.cancel_scope.cancel()


def _doors(request: Join | Sync, state: State | None) -> dict[bytes, list[str]]:
    """An invite for a group that we are in says where its keeper is now."""
    if not (state and isinstance(request, Join) and request.invite):
        return {}
    offer, group = invite.parse(request.invite), state.group
    known = {*group.members, *group.former, *state.notes.hints}
    if offer.keeper not in known and state.id not in group.former:
        raise Failure(f"You are in another group called {request.group}. Run `peer leave` first.")
    return offer.doors


async def _offer_edges(session: Session, emit: Emit) -> None:
    state = session.state
    while True:
        await trio.sleep(_LOOK_FOR_EDGES)
        for edge, addresses in session.found.edges().items():
            offered = state.notes.offered
            new = edge not in (*offered, *session.node.edges) and len(offered) < _EDGES_OFFERED
            if state.is_keeper and new and addresses:
                state.note(offered=(*offered, edge))
                emit(EdgeFound(names.whole_address(addresses[0], edge)))
