"""How a command reaches the running node: frames over loopback TCP, for one OS user alone.

Any user of the machine can connect to a port, or take it over once the node is dead. So the node
writes its port and a fresh secret to a file that only its owner can read, and each end proves
that it knows the secret. The node goes first: a stranger gets only a random challenge.
`ppmars_transport.local` is the node's end.
"""

import hmac
import math
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ppmars import storage
from ppmars.errors import Failure

HOST = "127.0.0.1"
FRAME_BYTES = 64 << 20
CHALLENGE_BYTES = PROOF_BYTES = 32
PATIENCE = 10.0
"""How long an end may take to prove itself, or to take a frame."""

FROZEN = "Your node does not answer. Check the terminal of `peer join`, or run `peer stop`."
_AT_ONCE = 0.2


class NotRunning(Failure):
    pass


class Door(msgspec.Struct, frozen=True):
    """Where a node listens, and the secret of this run. The node holds the file's lock."""

    port: Annotated[int, msgspec.Meta(ge=1, le=65535)]
    secret: bytes

    @staticmethod
    def path(home: Path) -> Path:
        """In a folder of our own making, since on Windows a file has its folder's rights."""
        return home / "channel" / "door.json"

    def proof(self, end: Literal[b"node", b"command"], challenge: bytes) -> bytes:
        return hmac.digest(self.secret, end + challenge, "sha256")


def framed(frame: bytes) -> bytes:
    if len(frame) > FRAME_BYTES:
        raise Failure(f"A command or its result is over {FRAME_BYTES >> 20} MB. Ask for less.")
    return len(frame).to_bytes(4) + frame


def unframed(received: bytearray, most: int) -> bytes | None:
    """Take the first frame out, if it is whole. ConnectionError if it has over `most` bytes."""
    size = int.from_bytes(received[:4])
    if size > most:
        raise ConnectionError("a frame is too large")
    if len(received) < 4 + size:
        return None
    frame = bytes(received[4 : 4 + size])
    del received[: 4 + size]
    return frame


class Line:
    """A command's end."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._received = connection, bytearray()

    def send(self, frame: bytes) -> None:
        """If the node has gone, the frame is lost, and `receive` says so."""
        self._socket.settimeout(PATIENCE)
        try:
            with suppress(ConnectionError):
                self._socket.sendall(framed(frame))
        except TimeoutError:
            raise Failure(FROZEN) from None

    def receive(self, timeout: float | None, most: int = FRAME_BYTES) -> bytes | None:
        """The next frame, or None at the end. After a TimeoutError the line is still good."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with suppress(ConnectionError):
            while (frame := unframed(self._received, most)) is None:
                # In slices, because Windows holds Ctrl-C back while a socket waits.
                self._socket.settimeout(min(max(deadline - time.monotonic(), 0.001), 0.5))
                try:
                    if not (data := self._socket.recv(1 << 16)):
                        return None
                    self._received += data
                except TimeoutError:
                    if time.monotonic() >= deadline:
                        raise
            return frame
        return None


@contextmanager
def connect(home: Path) -> Iterator[Line]:
    """A line to the node of this home. `NotRunning` if it has none; `Failure` if it is frozen."""
    path = Door.path(home)
    # Silence may be a busy node, a stranger, or Windows, which takes seconds to refuse a dial.
    # Only the lock tells them apart, and it is too slow to import for every command.
    for patience in (_AT_ONCE, PATIENCE):
        if (door := storage.load(path, Door, advice="Start your node again.")) is None:
            break
        with socket.socket() as connection:
            try:
                line = _enter(connection, door, patience)
            except TimeoutError:
                if storage.is_locked(path):
                    continue
                break
            except ConnectionError:
                break
            yield line
            return
    else:
        raise Failure(FROZEN)
    raise NotRunning(
        "Your node is not running. Run `peer start`, or leave `peer join` running in a terminal."
    )


def _enter(connection: socket.socket, door: Door, patience: float) -> Line:
    connection.settimeout(patience)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connection.connect((HOST, door.port))
    line = Line(connection)
    line.send(challenge := os.urandom(CHALLENGE_BYTES))
    reply = line.receive(patience, PROOF_BYTES + CHALLENGE_BYTES) or b""
    if not hmac.compare_digest(reply[:PROOF_BYTES], door.proof(b"node", challenge)):
        raise ConnectionError("a stranger has the port")
    line.send(door.proof(b"command", reply[PROOF_BYTES:]))
    return line
