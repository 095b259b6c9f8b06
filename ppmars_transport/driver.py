"""Runs a party's logic on a transport: the one place where messages meet links and the clock."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Protocol

import trio

from ppmars.errors import Failure
from ppmars_transport import Transport
from protocol import messages, wire
from protocol.messages import Message, Send
from protocol.wire import BadMessage, OtherVersion

log = logging.getLogger(__name__)

_HELD_FRAMES = 256


class Logic(Protocol):
    @property
    def deadline(self) -> float: ...

    def receive(self, sender: bytes, message: Message, now: float) -> list[Send]: ...

    def lost(self, peer: bytes, now: float) -> list[Send]:
        """A link ended, or could not be opened."""

    def expire(self, now: float) -> list[Send]: ...


class Driver:
    def __init__(
        self,
        transport: Transport,
        logic: Logic,
        addresses: Callable[[bytes], Sequence[str]] = lambda _: (),
        outdated: Callable[[bytes, bytes], bytes | None] = lambda *_: None,
    ) -> None:
        """`addresses` says where to dial a peer to which there is no link.

        `outdated` gives the reply to a peer's frame of another protocol version.
        """
        self._outdated = outdated
        self._transport, self._logic, self._addresses = transport, logic, addresses
        self._held: dict[bytes, list[bytes]] = {}
        self._alarm = trio.CancelScope()

    async def run(self, task_status: Any = trio.TASK_STATUS_IGNORED) -> None:
        async with trio.open_nursery() as self._nursery:
            self._nursery.start_soon(self._keep_time)
            task_status.started()
            while True:
                peer, frame = await self._transport.receive()
                if frame is None:
                    self._step(peer, partial(self._logic.lost, peer))
                else:
                    self._step(peer, partial(self._decode, peer, frame))

    def post(self, sends: Iterable[Send]) -> None:
        """Send in order, dialling where needed. A message to ourselves is handled at once."""
        last, frame, own = None, b"", []
        for peer, message in sends:
            if peer == self._transport.id:
                own.append(message)
                continue
            if message is not last:
                last, frame = message, wire.encode(message)
            if peer in self._held:
                self._held[peer] = [*self._held[peer][-_HELD_FRAMES:], frame]
            elif not self._transport.send(peer, frame):
                self._held[peer] = [frame]
                self._nursery.start_soon(self._dial, peer)
        for message in own:
            self._step(
                self._transport.id, partial(self._logic.receive, self._transport.id, message)
            )
        self._alarm.deadline = self._logic.deadline

    def _decode(self, peer: bytes, frame: bytes, now: float) -> list[Send]:
        try:
            message = messages.decode(frame)
        except OtherVersion:
            if not (reply := self._outdated(peer, frame)):
                raise
            self._transport.send(peer, reply)
            return []
        return self._logic.receive(peer, message, now)

    def _step(self, peer: bytes, step: Callable[[float], list[Send]]) -> None:
        """Whatever one peer sends, the party goes on serving the others."""
        try:
            self.post(step(trio.current_time()))
        except BadMessage as error:
            log.debug("dropped a link: %s", error)
            self._transport.drop(peer)
        except (Failure, OSError) as error:  # our own disk: the peer can try again later
            log.warning("%s", error)
        except Exception:
            log.exception("failed on a message")
            self._transport.drop(peer)

    async def _dial(self, peer: bytes) -> None:
        try:
            addresses = self._addresses(peer)
        except (Failure, OSError) as error:
            log.warning("%s", error)
            addresses = ()
        await self._transport.connect(peer, addresses)
        if not all(self._transport.send(peer, frame) for frame in self._held.pop(peer)):
            self._step(peer, partial(self._logic.lost, peer))

    async def _keep_time(self) -> None:
        while True:
            with self._alarm:
                await trio.sleep(math.inf)
            self._alarm = trio.CancelScope()
            self._step(self._transport.id, self._logic.expire)
