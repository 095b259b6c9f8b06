"""One libp2p connection: multistream, Noise, yamux, and one stream of length-prefixed frames.

This is the only module that imports libp2p, and it uses the layers below its `Swarm`. In 0.8.1
the swarm accepts plaintext, leaks a task and an inbound slot per connection, dials by itself,
blocks a peer after one failed dial, and lets two hosts share a port. Without it, a connection is
one task with one socket, and cancelling that task is the only way that it ends. Stock libp2p
hosts can still dial us.
"""

import logging
import math
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import cast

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


with _deferred("libp2p", "libp2p.transport", "libp2p.network"):
    from libp2p.abc import IMuxedConn, IMuxedStream
    from libp2p.crypto import ed25519, x25519
    from libp2p.custom_types import TProtocol
    from libp2p.exceptions import BaseLibp2pError
    from libp2p.io.abc import ReadWriteCloser
    from libp2p.io.exceptions import ConnectionClosedError
    from libp2p.network.connection.raw_connection import RawConnection
    from libp2p.peer.id import ID
    from libp2p.protocol_muxer.multiselect import Multiselect
    from libp2p.protocol_muxer.multiselect_client import MultiselectClient
    from libp2p.protocol_muxer.multiselect_communicator import MultiselectCommunicator
    from libp2p.security.noise import transport as noise
    from libp2p.stream_muxer.yamux import yamux
    from libp2p.transport.upgrader import TransportUpgrader

logging.getLogger("libp2p").addHandler(logging.NullHandler())

PROTOCOL = TProtocol("/ppmars/1")
"""The framing. Each frame has a version of its own, so an older peer can be told to upgrade."""

HANDSHAKE = 10.0
HEARTBEAT = 15.0
SILENCE = 3 * HEARTBEAT
BACKLOG_BYTES = 64 << 20
"""Room for several bursts of parcels. A peer that lets more build up is dropped."""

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

    def __init__(self, socket: trio.SocketStream, dialled: bytes | None) -> None:
        self.peer = dialled or b""
        self._socket, self._dialled = socket, dialled
        self._queue, self._frames = trio.open_memory_channel[bytes](math.inf)
        self._backlog = 0
        self._life = trio.CancelScope()

    def send(self, frame: bytes) -> None:
        self._backlog += len(frame)
        if self._backlog > BACKLOG_BYTES:
            self.close()
        else:
            self._queue.send_nowait(frame)

    def close(self) -> None:
        self._life.cancel()

    async def run(
        self,
        upgrader: TransportUpgrader,
        opened: Callable[[], None],
        deliver: Callable[[tuple[bytes, bytes]], Awaitable[None]],
    ) -> None:
        """Until the link is closed, falls silent or fails. Raises whatever libp2p raised."""
        self._life.deadline = trio.current_time() + HANDSHAKE
        with self._life:
            async with self._socket, trio.open_nursery() as nursery:
                connection = await self._secure(upgrader)
                nursery.start_soon(self._until, connection.start)
                stream = await self._negotiate(connection)
                opened()
                nursery.start_soon(self._write, stream)
                nursery.start_soon(self._refuse_streams, connection)
                await self._read(cast(yamux.YamuxStream, stream), deliver)

    async def _secure(self, upgrader: TransportUpgrader) -> IMuxedConn:
        dialling = self._dialled is not None
        expected = ID.from_base58(names.peer_id(self.peer)) if dialling else None
        raw = RawConnection(_Socket(self._socket), dialling)
        secured = await upgrader.upgrade_security(raw, dialling, expected)
        self.peer = names.public_key(secured.get_remote_peer().to_base58())
        return await upgrader.upgrade_connection(secured, secured.get_remote_peer())

    async def _negotiate(self, connection: IMuxedConn) -> IMuxedStream:
        if self._dialled:
            stream = await connection.open_stream()
            await MultiselectClient().select_one_of([PROTOCOL], MultiselectCommunicator(stream))
            return stream
        while True:  # a stock host may first offer streams for protocols of its own
            stream = await connection.accept_stream()
            try:
                await Multiselect({PROTOCOL: None}).negotiate(MultiselectCommunicator(stream))
            except BaseLibp2pError:
                await stream.reset()
            else:
                return stream

    async def _until(self, task: Callable[[], Awaitable[None]]) -> None:
        await task()
        self.close()

    async def _refuse_streams(self, connection: IMuxedConn) -> None:
        """yamux would buffer without limit what is sent on a stream that nobody reads."""
        while True:
            await (await connection.accept_stream()).reset()

    async def _write(self, stream: IMuxedStream) -> None:
        while True:
            frame = b""  # a heartbeat
            with trio.move_on_after(HEARTBEAT):
                frame = await self._frames.receive()
            await stream.write(len(frame).to_bytes(4) + frame)
            self._backlog -= len(frame)

    async def _read(
        self, stream: yamux.YamuxStream, deliver: Callable[[tuple[bytes, bytes]], Awaitable[None]]
    ) -> None:
        buffer, unacknowledged = bytearray(), 0
        while True:
            self._life.deadline = trio.current_time() + SILENCE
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


class _Socket(ReadWriteCloser):
    """Reads ahead, and returns all that was asked for.

    libp2p gives up on a message after 100 short reads, which a small MTU exceeds; and it reads a
    handshake a byte at a time.
    """

    def __init__(self, socket: trio.SocketStream) -> None:
        self._socket, self._buffer = socket, bytearray()

    async def read(self, n: int | None = None) -> bytes:
        if n is None or n > _LARGEST_READ:
            raise wire.BadMessage("a handshake is too large")
        while len(self._buffer) < n:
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
