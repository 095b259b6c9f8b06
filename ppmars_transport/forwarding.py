"""A transport that reaches a member through an edge when it cannot reach it directly.

Its user sees one link to each peer. A direct link is dialled first, and takes over from a circuit
as soon as all that was sent on that has arrived, so frames stay in order.
"""

import os
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import trio
from msgspec import structs

from ppmars_transport import Transport
from protocol import limits, wire
from protocol.circuit import Circuit, is_call
from protocol.messages import Forward
from protocol.wire import BadMessage
from sharing.keys import Identity

HEAD_START = 0.25
"""A direct dial has so long to itself. Behind a firewall it hangs, and a roll call lasts 2 s."""

_CALL = 3.0


@dataclass
class _Route:
    edge: bytes
    circuit: Circuit
    doubts_link: bool = False
    """The peer called while we had a direct link, so that may be left from before it moved."""


class Forwarding:
    def __init__(
        self,
        direct: Transport,
        identity: Identity,
        group: bytes,
        members: Callable[[], Collection[bytes]],
        edges: Callable[[], Mapping[bytes, Sequence[str]]],
        nursery: trio.Nursery,
    ) -> None:
        """Circuits move only while somebody waits in `receive`."""
        self.id, self.compute = direct.id, direct.compute
        self._direct, self._members, self._edges, self._nursery = direct, members, edges, nursery
        self._new = partial(Circuit, identity, group, random=os.urandom)
        self._routes: dict[bytes, _Route] = {}
        self._news = defaultdict[bytes, trio.lowlevel.ParkingLot](trio.lowlevel.ParkingLot)
        self._inbox, self._waiting = deque[tuple[bytes, bytes | None]](), trio.CancelScope()

    @property
    def addresses(self) -> Sequence[str]:
        return self._direct.addresses

    def linked(self, peer: bytes) -> bool:
        return self._direct.linked(peer) or bool(self._open(peer))

    async def connect(self, peer: bytes, addresses: Sequence[str]) -> bool:
        """With a circuit open it returns at once, and tries for a direct link meanwhile."""
        if self._direct.linked(peer) or peer not in self._members():
            return await self._direct.connect(peer, addresses)
        ended = []

        async def attempt(way: Callable[[], Awaitable[object]]) -> None:
            await way()
            ended.append(way)
            self._news[peer].unpark_all()

        self._nursery.start_soon(attempt, partial(self._direct.connect, peer, addresses))
        with trio.move_on_after(HEAD_START):
            await self._until(peer, lambda: bool(ended))
        if not self.linked(peer):
            self._nursery.start_soon(attempt, partial(self._call, peer))
            await self._until(peer, lambda: len(ended) == 2)
        return self.linked(peer)

    def send(self, peer: bytes, frame: bytes) -> bool:
        route = self._open(peer)
        if not route or not self._carries(peer, route):
            return self._direct.send(peer, frame)
        if route.circuit.backlog + len(frame) > limits.BACKLOG_BYTES:
            self.drop(peer)
        else:
            self._post(route.edge, route.circuit.send(frame))
        return True

    async def receive(self) -> tuple[bytes, bytes | None]:
        await trio.lowlevel.checkpoint_if_cancelled()
        while not self._inbox:
            with trio.CancelScope() as self._waiting:
                self._take(*await self._direct.receive())
        return self._inbox.popleft()

    def drop(self, peer: bytes) -> None:
        self._hang_up(peer)
        self._direct.drop(peer)

    def _open(self, peer: bytes) -> _Route | None:
        route = self._routes.get(peer)
        return route if route and route.circuit.is_open else None

    def _carries(self, peer: bytes, route: _Route) -> bool:
        return route.doubts_link or route.circuit.backlog > 0 or not self._direct.linked(peer)

    async def _until(self, peer: bytes, over: Callable[[], bool]) -> None:
        while not (self.linked(peer) or over()):
            await self._news[peer].park()

    async def _call(self, peer: bytes) -> None:
        edges = self._edges()
        for edge in sorted(edges, key=self._direct.linked, reverse=True):
            if not await self._direct.connect(edge, edges[edge]) or self.linked(peer):
                continue
            if peer not in self._routes:
                self._routes[peer] = _Route(edge, circuit := self._new(peer))
                self._post(edge, circuit.call())
            with trio.move_on_after(_CALL):
                await self._until(peer, lambda: peer not in self._routes)
            if not self._open(peer):
                self._hang_up(peer)
            if self.linked(peer):
                return

    def _take(self, sender: bytes, frame: bytes | None) -> None:
        if frame is None:
            for peer in [peer for peer, route in self._routes.items() if route.edge == sender]:
                self._forget(peer)
        elif sender not in self._members() and (message := _forwarded(frame)):
            if sender in self._edges():
                self._hear(sender, message)
            return
        if (route := self._routes.get(sender)) and route.doubts_link:
            route.doubts_link = False
            if frame is None and route.circuit.is_open:  # nothing was sent on that link
                return
        self._inbox.append((sender, frame))

    def _hear(self, edge: bytes, message: Forward) -> None:
        peer, route = message.peer, self._routes.get(message.peer)
        if route and (route.edge, route.circuit.id) == (edge, message.exchange):
            self._advance(peer, route, message)
            return
        with suppress(BadMessage):
            if peer in self._members() and is_call(message):
                # When two call each other, the lower id's call stands. It may have come too early.
                if route and route.circuit.is_calling and self.id < peer:
                    self._post(route.edge, route.circuit.call())
                else:
                    answer = (circuit := self._new(peer)).answer(message)
                    self._forget(peer)
                    self._routes[peer] = _Route(edge, circuit, self._direct.linked(peer))
                    self._post(edge, answer)
                return
        if message.content is not None:
            self._post(edge, [structs.replace(message, content=None)])

    def _advance(self, peer: bytes, route: _Route, message: Forward) -> None:
        if message.content is None:
            self._forget(peer)
            return
        try:
            frame, replies = route.circuit.receive(message.content)
        except BadMessage:
            self._hang_up(peer)
            return
        self._post(route.edge, replies)
        self._news[peer].unpark_all()
        if frame:
            self._inbox.append((peer, frame))

    def _hang_up(self, peer: bytes) -> None:
        if route := self._routes.get(peer):
            self._post(route.edge, route.circuit.end())
            self._forget(peer)

    def _forget(self, peer: bytes) -> None:
        """The end of a circuit that a direct link has taken over from is no loss."""
        if (route := self._open(peer)) and self._carries(peer, route):
            self._inbox.append((peer, None))
            self._waiting.cancel()
        self._routes.pop(peer, None)
        self._news[peer].unpark_all()

    def _post(self, edge: bytes, messages: Iterable[Forward]) -> None:
        for message in messages:
            self._direct.send(edge, wire.encode(message))


def _forwarded(frame: bytes) -> Forward | None:
    try:
        message: Forward = wire.decode(frame, Forward)
    except BadMessage:
        return None
    return message
