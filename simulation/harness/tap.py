"""A tap on a simulated party's transport: it counts bytes, and lets a script watch or meddle."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import trio

from ppmars_transport import Transport
from protocol import messages, wire
from protocol.messages import Message

T = TypeVar("T")

Meddler: TypeAlias = Callable[[bytes, Message], Message | None]
"""From the recipient and a message to what is sent in its place; None sends nothing."""


class Tap:
    def __init__(self, transport: Transport) -> None:
        self._inner = transport
        self.id = transport.id
        self.connect, self.linked, self.drop = transport.connect, transport.linked, transport.drop
        self.bytes_sent = self.bytes_received = 0
        self.frozen = False
        """While set, the party neither hears nor is heard, but its links stay open."""
        self.meddle: Meddler | None = None
        self.transcript: list[tuple[bytes, bytes]] | None = None
        """Set this to a list to record the sender and frame of all that the party receives."""

    @property
    def addresses(self) -> Sequence[str]:
        return self._inner.addresses

    def send(self, peer: bytes, frame: bytes) -> bool:
        if not self.linked(peer) or self.frozen:
            return self.frozen
        if self.meddle:
            message = self.meddle(peer, messages.decode(frame))
            if message is None:
                return True
            frame = wire.encode(message)
        self.bytes_sent += len(frame)
        return self._inner.send(peer, frame)

    async def receive(self) -> tuple[bytes, bytes | None]:
        peer, frame = await self._inner.receive()
        while self.frozen and frame is not None:
            peer, frame = await self._inner.receive()
        if frame is not None:
            self.bytes_received += len(frame)
            if self.transcript is not None:
                self.transcript.append((peer, frame))
        return peer, frame

    async def compute(self, work: Callable[[], T]) -> T:
        """On the party's own task, so that its CPU time is counted as the party's."""
        await trio.lowlevel.checkpoint()
        return work()
