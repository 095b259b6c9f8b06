"""The transport with no sockets, for tests and large simulations."""

import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

import trio

from sharing.keys import Identity

T = TypeVar("T")


class Network:
    """Peers on one network find each other by id, whatever address they are given."""

    def __init__(self) -> None:
        self._online: dict[bytes, MemoryTransport] = {}

    @asynccontextmanager
    async def open(self, identity: Identity) -> AsyncIterator["MemoryTransport"]:
        transport = self._online[identity.id] = MemoryTransport(identity.id, self._online)
        try:
            yield transport
        finally:
            del self._online[identity.id]
            for peer in list(transport.links):
                transport.drop(peer)


class MemoryTransport:
    def __init__(self, id: bytes, online: dict[bytes, "MemoryTransport"]) -> None:
        self.id, self._online = id, online
        self.addresses = ["/memory"]
        self.links: dict[bytes, MemoryTransport] = {}
        self._deliver, self._inbox = trio.open_memory_channel[tuple[bytes, bytes | None]](math.inf)

    async def connect(self, peer: bytes, addresses: Sequence[str]) -> bool:
        await trio.lowlevel.checkpoint()
        if addresses and (other := self._online.get(peer)):
            self.links[peer], other.links[self.id] = other, self
        return self.linked(peer)

    def linked(self, peer: bytes) -> bool:
        return peer in self.links

    def send(self, peer: bytes, frame: bytes) -> bool:
        if other := self.links.get(peer):
            other._deliver.send_nowait((self.id, frame))
        return other is not None

    async def receive(self) -> tuple[bytes, bytes | None]:
        return await self._inbox.receive()

    def drop(self, peer: bytes) -> None:
        if other := self.links.pop(peer, None):
            del other.links[self.id]
            other._deliver.send_nowait((self.id, None))
            self._deliver.send_nowait((peer, None))

    async def compute(self, work: Callable[[], T]) -> T:
        """No thread: a mock clock would take the wait for idleness, and jump ahead."""
        await trio.lowlevel.checkpoint()
        return work()
