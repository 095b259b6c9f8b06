"""One libp2p connection: multistream, Noise, yamux, and one stream of length-prefixed frames.

This is the only module that imports libp2p, and it uses the layers below its `Swarm`. In 0.8.1
the swarm accepts plaintext, leaks a task and an inbound slot per connection, dials by itself,
blocks a peer after one failed dial, and lets two hosts share a port. Without it, a connection is
one task with one socket, and cancelling that task is the only way that it ends. Stock libp2p
hosts can still dial us, and stay connected, since we answer their ping and identify.
"""

import logging
import math
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TypeAlias, cast

import trio

from protocol import limits, names, wire
from sharing.keys import Identity


@contextmanager
def _deferred(*packages: str) -> Iterator[None]:
    """These packages run their `__init__` only once a name in it is wanted, and we want none.

    libp2p's would import all its hosts and transports, which takes longer than the rest of a
    visit, and make a DNS resolver, which fails on a LAN that has no name server.
    """

    def load(package: ModuleType, name: str) -> object:
        del package.__getattr__
        assert package.__spec__ and package.__spec__.loader
        package.__spec__.loader.exec_module(package)
        return getattr(package, name)

    for name in packages:
        if name not in sys.modules and (spec := find_spec(name)):
            sys.modules[name] = package = module_from_spec(spec)
            vars(package)["__getattr__"] = partial(load, package)
    yield


with _deferred(
    "libp2p", "libp2p.transport", "libp2p.network", "libp2p.identity", "libp2p.identity.identify"
):
    from libp2p.abc import IMuxedConn, IMuxedStream
    from libp2p.crypto import ed25519, x25519
    from libp2p.custom_types import TProtocol
    from libp2p.exceptions import BaseLibp2pError
    from libp2p.identity.identify.pb.identify_pb2 import Identify
    from libp2p.io.abc import ReadWriteCloser
    from libp2p.io.exceptions import ConnectionClosedError
    from libp2p.network.connection.raw_connection import RawConnection
    from libp2p.peer.id import ID
    from libp2p.protocol_muxer.multiselect import Multiselect
    from libp2p.protocol_muxer.multiselect_client import MultiselectClient
    from libp2p.protocol_muxer.multiselect_communicator import MultiselectCommunicator
    from libp2p.security.noise import transport as noise
    from libp2p.stream_muxer.exceptions import MuxedStreamEOF
    from libp2p.stream_muxer.yamux import yamux
    from libp2p.transport.upgrader import TransportUpgrader
    from libp2p.utils import encode_varint_prefixed

logging.getLogger("libp2p").addHandler(logging.NullHandler())
logging.getLogger("libp2p").propagate = False

PROTOCOL = TProtocol("/ppmars/1")
"""The framing. Each frame has a version of its own, so an older peer can be told to upgrade."""

PING, IDENTIFY = TProtocol("/ipfs/ping/1.0.0"), TProtocol("/ipfs/id/1.0.0")

HANDSHAKE = 10.0
HEARTBEAT = 15.0
SILENCE = 3 * HEARTBEAT
STREAMS = 8
"""At once, on one connection. Any more are reset."""

Deliver: TypeAlias = Callable[[tuple[bytes, bytes]], Awaitable[None]]

_PROTOCOLS = PROTOCOL, PING, IDENTIFY
_PING_BYTES = 32
_UNREAD_BYTES = 2 * limits.FRAME_BYTES
_LARGEST_READ = 1 << 17
_WINDOW_STEP = yamux.DEFAULT_WINDOW_SIZE // 4


def upgrader(identity: Identity) -> TransportUpgrader:
    """Noise only."""
    key = ed25519.create_new_key_pair(identity.seed)
    secure = noise.Transport(key, noise_privkey=x25519.create_new_key_pair().private_key)
    return TransportUpgrader(
        {noise.PROTOCOL_ID: secure}, {TProtocol(yamux.PROTOCOL_ID): yamux.Yamux}
    )


class Link:
    """Callers only touch a queue, so none of them can cancel a read or a write half way."""

    def __init__(self, socket: trio.SocketStream, id: bytes, dialled: bytes | None) -> None:
        self.peer = dialled or b""
        self.backlog = 0
        """The bytes that wait to be sent."""
        self.socket, self._id, self._dialled = socket, id, dialled
        self._queue, self._frames = trio.open_memory_channel[bytes](math.inf)
        self._life = trio.CancelScope()
        self._framed, self._streams = dialled is not None, 0

    def send(self, frame: bytes) -> None:
        self.backlog += len(frame)
        if self.backlog > limits.BACKLOG_BYTES:
            self.close()
        else:
            self._queue.send_nowait(frame)

    def close(self) -> None:
        self._life.cancel()

    async def run(
        self, upgrader: TransportUpgrader, opened: Callable[[], None], deliver: Deliver
    ) -> None:
        """Until the link is closed, falls silent or fails. Raises whatever libp2p raised."""

        def carry(stream: IMuxedStream) -> None:
            opened()
            nursery.start_soon(self._write, stream)
            nursery.start_soon(self._read, cast(yamux.YamuxStream, stream), deliver)

        self._life.deadline = trio.current_time() + HANDSHAKE
        with self._life:
            async with self.socket, trio.open_nursery() as nursery:
                connection = await self._secure(upgrader)
                nursery.start_soon(self._until, connection.start)
                if self._dialled:
                    stream = await connection.open_stream()
                    talk = MultiselectCommunicator(stream)
                    await MultiselectClient().select_one_of([PROTOCOL], talk)
                    carry(stream)
                self._heard()
                while True:
                    stream = await connection.accept_stream()
                    if self._streams < STREAMS:
                        self._streams += 1
                        nursery.start_soon(self._answer, stream, carry)
                    else:
                        await _forget(stream)

    async def _secure(self, upgrader: TransportUpgrader) -> IMuxedConn:
        dialling = self._dialled is not None
        expected = ID.from_base58(names.peer_id(self.peer)) if dialling else None
        raw = RawConnection(socket := _Socket(self.socket), dialling)
        secured = await upgrader.upgrade_security(raw, dialling, expected)
        self.peer = names.public_key(secured.get_remote_peer().to_base58())
        connection = await upgrader.upgrade_connection(secured, secured.get_remote_peer())
        socket.unread = cast(yamux.Yamux, connection).stream_buffers
        return connection

    async def _answer(self, stream: IMuxedStream, carry: Callable[[IMuxedStream], None]) -> None:
        """A stream that the peer opened. One alone may carry frames."""
        with suppress(BaseLibp2pError):
            offered = Multiselect(dict.fromkeys(_PROTOCOLS))
            protocol, _ = await offered.negotiate(MultiselectCommunicator(stream))
            if protocol == PROTOCOL and not self._framed:
                self._framed = True
                carry(stream)
                return
            if protocol == PING:
                await self._echo(stream)
            elif protocol == IDENTIFY:
                await self._identify(stream)
        await _forget(stream)
        self._streams -= 1

    async def _echo(self, stream: IMuxedStream) -> None:
        with suppress(MuxedStreamEOF):
            while data := await stream.read(_PING_BYTES):
                await stream.write(data)
                self._heard()
        await stream.close()

    async def _identify(self, stream: IMuxedStream) -> None:
        """Only what the caller has seen or could try. Anyone may ask, so no address or version."""
        key = ed25519.Ed25519PublicKey.from_bytes(self._id).serialize()
        answer = Identify(public_key=key, protocols=_PROTOCOLS)
        await stream.write(encode_varint_prefixed(answer.SerializeToString()))
        await stream.close()

    def _heard(self) -> None:
        self._life.deadline = trio.current_time() + SILENCE

    async def _until(self, task: Callable[[], Awaitable[None]]) -> None:
        await task()
        self.close()

    async def _write(self, stream: IMuxedStream) -> None:
        while True:
            frame = b""  # a heartbeat
            with trio.move_on_after(HEARTBEAT):
                frame = await self._frames.receive()
            await stream.write(len(frame).to_bytes(4) + frame)
            self.backlog -= len(frame)

    async def _read(self, stream: yamux.YamuxStream, deliver: Deliver) -> None:
        buffer, unacknowledged = bytearray(), 0
        while True:
            self._heard()
            # `stream.read` would answer every small frame with a window update of its own.
            buffer += (data := await stream.conn.read_stream(stream.stream_id))
            if (unacknowledged := unacknowledged + len(data)) >= _WINDOW_STEP:
                await stream.send_window_update(unacknowledged)
                unacknowledged = 0
            while len(buffer) >= 4:
                size = int.from_bytes(buffer[:4])
                if size > limits.FRAME_BYTES:
                    raise wire.BadMessage("a frame is too large")
                if len(buffer) < 4 + size:
                    break
                if size:
                    await deliver((self.peer, bytes(buffer[4 : 4 + size])))
                del buffer[: 4 + size]


async def _forget(stream: IMuxedStream) -> None:
    """yamux keeps a stream for as long as it is half open or has unread data."""
    assert isinstance(stream, yamux.YamuxStream)
    if not stream.send_closed:
        await stream.reset()
    for kept in stream.conn.streams, stream.conn.stream_buffers, stream.conn.stream_events:
        kept.pop(stream.stream_id, None)


class _Socket(ReadWriteCloser):
    """Reads ahead, and returns all that was asked for.

    libp2p gives up on a message after 100 short reads, which a small MTU exceeds; and it reads a
    handshake a byte at a time.
    """

    def __init__(self, socket: trio.SocketStream) -> None:
        self._socket, self._buffer = socket, bytearray()
        self.unread: Mapping[int, bytearray] = {}
        """yamux's buffers, which it lets a peer fill past their windows."""

    async def read(self, n: int | None = None) -> bytes:
        if n is None or n > _LARGEST_READ:
            raise wire.BadMessage("a handshake is too large")
        while len(self._buffer) < n:
            if sum(map(len, self.unread.values())) > _UNREAD_BYTES:
                raise ConnectionClosedError("the peer ignores flow control")
            if not (data := await self._socket.receive_some(_LARGEST_READ)):
                raise ConnectionClosedError("the peer closed the connection")
            self._buffer += data
        data = bytes(self._buffer[:n])
        del self._buffer[:n]
        return data

    async def write(self, data: bytes) -> None:
        await self._socket.send_all(data)

    async def close(self) -> None:
        await self._socket.aclose()

    def get_remote_address(self) -> None:
        return None
