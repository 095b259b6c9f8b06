"""One group while it is online: the requests that need the others, and who could not be reached."""

from collections.abc import Callable
from typing import Any

import trio

from peer.group import invites
from peer.node.asking import Requester
from peer.node.environment import CAUSES
from peer.node.syncing import Syncer
from peer.recommending import results
from peer.service import actions, requests, views
from peer.service.replies import Unheard
from peer.service.requests import (
    EdgeFound,
    EdgeRow,
    Event,
    GroupStatus,
    Left,
    MemberRow,
    Progress,
    Request,
    Said,
    Snapshot,
)
from ppmars_transport.discovery import Discovery
from protocol import names, version1
from protocol.inquiry import Fault
from protocol.mail.rollcall import RollCaller
from protocol.messages import Reason
from protocol.parcels import Kind

Emit = Callable[[Event], None]

_EDGES_OFFERED = 16
_PROBE = 0.5


class Session:
    def __init__(self, name: str, syncer: Syncer, found: Discovery) -> None:
        self.name, self.syncer, self.found = name, syncer, found
        self.node, self.state = syncer.node, syncer.node.state
        self.requester = Requester(syncer)
        self.leaving = False

    async def perform(self, request: Request[Any], emit: Emit) -> object:
        """As `actions.perform`, with the help of whoever is online."""
        state, device, clock = self.state, self.node.device, self.node.outside.clock
        match request:
            case requests.GetSnapshot():
                return await self._snapshot()
            case requests.Sync():
                await self.report(await self.last_visit(), emit)
            case requests.Leave():
                return await self._leave(request)
            case requests.ChooseEdges():
                await self.report(await self.choose_edges(request, emit), emit)
                return self.status()
            case requests.Recommend():
                if sum(map(self.node.linked, state.group.members)) >= state.group.threshold:
                    await self.requester.key()  # or the cohort would wait while it is made
                live = await self.requester.ask(
                    request.model, local=request.local, progress=lambda s: emit(Progress(s))
                )
                return actions.recommend(request, state, device, live, clock())
        self.syncer.work()
        result = actions.perform(request, state, device, clock())
        if self.syncer.work():
            await self.syncer.visit()
        return self.status() if isinstance(result, GroupStatus) else result

    async def last_visit(self) -> RollCaller:
        """A keeper may not be back for days, so it starts the poll unless several are to come."""
        call, state = await self.syncer.visit(last=True), self.state
        group, now = state.group, self.node.outside.clock()
        awaited = sum(each.uses_left for each in invites.unspent(state, now).values())
        complete = len(group.members) >= group.quorum and awaited <= 1
        if state.is_keeper and complete and not group.length:
            results.wish(state)
            return await self.syncer.visit(last=True)
        return call

    async def choose_edges(self, request: requests.ChooseEdges, emit: Emit) -> RollCaller:
        """The old edge must hear too, since that is where the members will look."""
        node, given, old = self.node, self.node.outside.edges, self.state.group.edges
        actions.perform(request, self.state, node.device, node.outside.clock())
        node.outside.edges = {**old, **given}
        try:
            call = await self.syncer.visit()
        finally:
            node.outside.edges = {id: at for id, at in given.items() if id in request.edges}
        for edge, addresses in request.edges.items():
            if (old.keys() - {edge}) & call.causes.keys():
                line = f"peer sync --edge {names.whole_address(addresses[0], edge)}"
                emit(Said(f"The old edge cannot pass this on. Ask each member to run `{line}`."))
        call.causes = {id: cause for id, cause in call.causes.items() if id in request.edges}
        return call

    async def report(self, call: RollCaller, emit: Emit) -> None:
        """Say who refused us, and what is wrong with an edge. Members are often just away."""
        node, outdated = self.node, await self._outdated(call)
        for party, cause in call.causes.items():
            is_edge = party in node.edges
            who = f"The edge at {', '.join(node.edges[party])}" if is_edge else node.name(party)
            if party in outdated:
                emit(Said(f"{who} hangs up on us. If it runs ppmars 0.1, it must upgrade."))
            elif is_edge and cause is Reason.NOT_SERVED:
                emit(Said(f"{who} {CAUSES[cause]}. It needs --allow {node.group.id.hex()}."))
            elif is_edge or cause is not Fault.SILENT:
                emit(Said(f"{who} {CAUSES[cause]}."))

    def offer_edges(self, emit: Emit) -> None:
        """The keeper's user is asked about each edge on the LAN, once."""
        state = self.state
        for edge, addresses in self.found.edges().items():
            offered = state.notes.offered
            new = edge not in (*offered, *self.node.edges) and len(offered) < _EDGES_OFFERED
            if state.is_keeper and new and addresses:
                state.note(offered=(*offered, edge))
                emit(EdgeFound(names.whole_address(addresses[0], edge)))

    def status(self) -> GroupStatus:
        return views.status(self.name, self.state, self.node.device, self.node.outside.clock())

    async def _leave(self, request: requests.Leave) -> object:
        state, node = self.state, self.node
        needed = state.is_keeper and len(state.group.members) > 1
        if needed and not (request.anyway or (await self.syncer.visit()).present):
            raise Unheard(
                f"You keep {self.name}, and no member or edge can be reached to take over. If you "
                "leave now, most of the others must run `peer appoint` before there is a new count."
            )
        self.leaving = True
        left = actions.perform(request, state, node.device, node.outside.clock())
        assert isinstance(left, Left)
        self.syncer.work()
        call = await self.syncer.visit()
        acted = {party for party, cause in call.causes.items() if cause is Reason.REMOVED}
        left.told = len(acted | call.present.keys())
        return left

    async def _outdated(self, call: RollCaller) -> set[bytes]:
        """Version 1 takes a link, and ends it at our first frame. It is told why, if it can be."""
        node, transport, found = self.node, self.node.transport, set[bytes]()
        notice = version1.upgrade_notice(
            self.state.identity,
            transport.addresses,
            bytes([version1.VERSION]),
            node.outside.clock(),
        )

        async def probe(party: bytes) -> None:
            if await transport.connect(party, node.addresses(party)):
                found.add(party)
                if notice and party not in node.edges:
                    transport.send(party, notice)
                    await trio.sleep_forever()  # so that it is sent before a visit ends

        with trio.move_on_after(_PROBE):
            async with trio.open_nursery() as nursery:
                for party in call.silent & {*node.edges, *self.state.notes.hints}:
                    if not self.state.mailbox.newest(Kind.LOCATION, party):
                        nursery.start_soon(probe, party)
        return found

    async def _snapshot(self) -> Snapshot:
        node, state = self.node, self.state
        call = await self.syncer.visit({*state.group.members, *self.syncer.hubs()})
        group, online = state.group, {node.id, *call.present}

        def addresses(peer: bytes) -> list[str]:
            return list(dict.fromkeys(node.addresses(peer)))

        def refusal(peer: bytes) -> str | None:
            present = call.present.get(peer)
            cause = (present and present.trouble) or call.causes.get(peer, Fault.SILENT)
            return None if cause is Fault.SILENT else CAUSES[cause]

        def clock_ahead(peer: bytes) -> int | None:
            present = call.present.get(peer)
            return present.clock - int(node.outside.clock()) if present else None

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
                clock_ahead=clock_ahead(id),
            )
            for id, member in group.members.items()
        ]
        edges = [
            EdgeRow(names.peer_id(e), addresses(e), e in online, refusal(e)) for e in node.edges
        ]
        catalogue = len(state.count.catalogue) if state.count else 0
        tasks = trio.lowlevel.current_statistics().tasks_living
        return Snapshot(
            group.threshold, catalogue, self.status(), members, edges, tasks, node.troubles
        )
