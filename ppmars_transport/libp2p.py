"""The transport over TCP: it listens, dials, and keeps the links that result."""

import errno
import logging
import socket
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address
from typing import TypeVar

import trio

from ppmars import system
from ppmars.errors import Failure
from ppmars_transport import lan, link
from ppmars_transport.link import Link
from ppmars_transport.moves import Moves
from ppmars_transport.runtime import in_thread
from protocol import limits
from sharing.keys import Identity

log = logging.getLogger(__name__)

T = TypeVar("T")

_DIAL = 5.0
_STAGGER = 0.25
_CAUSES = {
    errno.EADDRINUSE: "the port is in use",
    errno.EADDRNOTAVAIL: "this machine does not have that address",
    errno.EACCES: "the port is reserved",
}


@asynccontextmanager
async def open_transport(
    identity: Identity, listen: str = lan.LOOPBACK, last_port: int = 0
) -> AsyncIterator["Libp2pTransport"]:
    """Asked for port 0, it takes `last_port` if that is free, so stored addresses stay good."""
    system.allow_many_sockets()
    host, port = lan.parse(listen)
    async with await _listen(host, port, last_port) as listener, trio.open_nursery() as nursery:
        port = listener.socket.getsockname()[1]
        transport = Libp2pTransport(identity, partial(lan.reachable_at, host, port), port, nursery)
        accept = partial(transport.accept, loopback=host.is_loopback)
        nursery.start_soon(trio.serve_listeners, accept, [listener])
        nursery.start_soon(transport.moves.watch)
        yield transport
        nursery.cancel_scope.cancel()


@asynccontextmanager
async def open_dialler(
    identity: Identity, addresses: Sequence[str]
) -> AsyncIterator["Libp2pTransport"]:
    """It takes no calls, and gives as its own the addresses at which this peer usually does."""
    async with trio.open_nursery() as nursery:
        yield Libp2pTransport(identity, lambda: list(addresses), 0, nursery)
        nursery.cancel_scope.cancel()


async def _listen(host: lan.Host, port: int, last_port: int = 0) -> trio.SocketListener:
    if 0 < last_port <= 65535 and not port:
        with suppress(Failure):
            return await _listen(host, last_port)
    try:
        family = socket.AF_INET if host.version == 4 else socket.AF_INET6
        bound = socket.create_server((str(host), port), family=family, backlog=limits.MEMBERS)
    except OSError as error:
        cause = _CAUSES.get(error.errno or 0, error.strerror)
        raise Failure(
            f"Cannot listen on {lan.address(host, port)}: {cause}. "
            "Choose another address or port with --listen."
        ) from None
    return trio.SocketListener(trio.socket.from_stdlib_socket(bound))


class Libp2pTransport:
    def __init__(
        self,
        identity: Identity,
        addresses: Callable[[], list[str]],
        port: int,
        nursery: trio.Nursery,
    ) -> None:
        self.id, self.port = identity.id, port
        self.moves = Moves(self._abandon)
        self.vouched: Callable[[bytes], Collection[str]] = lambda _: ()
        """The addresses of a peer that may be public, or be names. Only an edge has any."""
        self._addresses, self._nursery = addresses, nursery
        self._dials: dict[tuple[bytes, str], trio.Event] = {}
        self._upgrader = link.upgrader(identity)
        self._links: dict[bytes, list[Link]] = {}
        self._inbound: Counter[str] = Counter()
        self._deliver, self._inbox = trio.open_memory_channel[tuple[bytes, bytes | None]](16)

    @property
    def addresses(self) -> list[str]:
        return self._addresses()

    @property
    def peers(self) -> int:
        return len(self._links)

    def linked(self, peer: bytes) -> bool:
        return peer in self._links

    def is_crowded(self, peer: bytes) -> bool:
        """Whether so much waits to be sent to a peer that a few bursts more would end its link."""
        return any(each.backlog > limits.BACKLOG_BYTES // 2 for each in self._links.get(peer, ()))

    def send(self, peer: bytes, frame: bytes) -> bool:
        """The newest link carries it: an older one may be left from before the peer slept."""
        if links := self._links.get(peer):
            links[-1].send(frame)
        return bool(links)

    async def receive(self) -> tuple[bytes, bytes | None]:
        return await self._inbox.receive()

    def drop(self, peer: bytes) -> None:
        for each in self._links.get(peer, ()):
            each.close()

    async def compute(self, work: Callable[[], T]) -> T:
        return await in_thread(work)

    async def connect(self, peer: bytes, addresses: Sequence[str]) -> bool:
        return await self._connect(peer, addresses, self.vouched(peer))

    async def accept(self, stream: trio.SocketStream, *, loopback: bool) -> None:
        try:
            source = stream.socket.getpeername()[0]
        except OSError:
            return
        crowded = self._inbound[source] >= limits.CONNECTIONS_FROM_ONE_HOST
        if self._inbound.total() >= limits.CONNECTIONS or (crowded and not loopback):
            return
        self._inbound[source] += 1
        try:
            await self._serve(Link(stream, self.id, None), trio.Event())
        finally:
            self._inbound -= Counter([source])

    async def _connect(
        self, peer: bytes, addresses: Sequence[str], vouched: Collection[str]
    ) -> bool:
        """Try each address a moment after the one before, until one of them gives a link."""
        attempts = []
        for address in dict.fromkeys(addresses):
            if self.linked(peer):
                break
            settled = self._dials.get((peer, address))
            if settled is None or settled.is_set():
                settled = self._dials[peer, address] = trio.Event()
                self._nursery.start_soon(self._dial, peer, address, address in vouched, settled)
            attempts.append(settled)
            with trio.move_on_after(_STAGGER):
                await settled.wait()
        while not self.linked(peer) and (open := [a for a in attempts if not a.is_set()]):
            with trio.move_on_after(_STAGGER):
                await open[-1].wait()
        return self.linked(peer)

    async def _dial(self, peer: bytes, address: str, vouched: bool, settled: trio.Event) -> None:
        try:
            if vouched and (name := lan.named(address)):
                with trio.fail_after(_DIAL):
                    found = await trio.socket.getaddrinfo(*name, socket.SOCK_STREAM)
                resolved = [lan.address(ip_address(at[0]), name[1]) for *_, at in found]
                await self._connect(peer, resolved[: limits.ADDRESSES], resolved)
                return
            host, port = lan.parse(address)
            if lan.is_local(host) or (vouched and lan.is_public(host)):
                with trio.fail_after(_DIAL):
                    stream = await trio.open_tcp_stream(str(host), port)
                await self._serve(Link(stream, self.id, peer), settled)
        except (ValueError, OSError, trio.TooSlowError) as error:
            log.debug("a dial failed: %r", error)
        finally:
            settled.set()
            if self._dials.get((peer, address)) is settled:
                del self._dials[peer, address]

    def _abandon(self, gone: Collection[lan.Host]) -> None:
        """TCP would go on sending from an address that we have lost, and old dials may hang."""
        self._dials.clear()
        for each in [each for links in self._links.values() for each in links]:
            with suppress(OSError, ValueError):
                if ip_address(each.socket.socket.getsockname()[0]) in gone:
                    each.close()

    async def _serve(self, new: Link, settled: trio.Event) -> None:
        def opened() -> None:
            # Two, because both ends may dial at once and then choose differently.
            links = self._links.setdefault(new.peer, [])
            links.append(new)
            for old in links[:-2]:
                old.close()
            settled.set()

        try:
            await new.run(self._upgrader, opened, self._deliver.send)
        except Exception as error:  # libp2p lets many kinds out, and each only ends this link
            log.debug("a link ended: %r", error)
        if new in (links := self._links.get(new.peer, [])):
            links.remove(new)
            if not links:
                del self._links[new.peer]
                await self._deliver.send((new.peer, None))
