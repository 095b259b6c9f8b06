"""The node's end of `ppmars.channel`."""

import hmac
import logging
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio

from ppmars import channel, storage, system
from ppmars.channel import Door

log = logging.getLogger(__name__)

UNPROVEN = 64
"""How many callers may be proving themselves. One more pushes the oldest out."""


class AsyncLine:
    """Many tasks may send while one receives. Cancelling either leaves the line good."""

    def __init__(self, stream: trio.SocketStream) -> None:
        self._socket, self._sending = stream.socket, trio.Lock()
        self._received, self._unsent = bytearray(), bytearray()

    async def send(self, frame: bytes) -> None:
        """If the caller has gone, the frame is lost, and `receive` says so."""
        async with self._sending:
            self._unsent += channel.framed(frame)
            try:
                while self._unsent:
                    del self._unsent[: await self._socket.send(self._unsent[: 1 << 16])]
            except (OSError, trio.ClosedResourceError):
                self._unsent.clear()

    async def receive(self, most: int = channel.FRAME_BYTES) -> bytes | None:
        """The next frame, or None at the end."""
        await trio.lowlevel.checkpoint()
        with suppress(OSError, trio.ClosedResourceError):
            while (frame := channel.unframed(self._received, most)) is None:
                if not (data := await self._socket.recv(1 << 16)):
                    break
                self._received += data
            return frame
        return None


async def serve(
    home: Path,
    handler: Callable[[AsyncLine], Awaitable[None]],
    task_status: Any = trio.TASK_STATUS_IGNORED,
) -> None:
    """Run `handler` for each caller that is this home's owner, and then close its line.

    Raises `storage.Busy` if the home is served already. A handler's fault is logged, and ends
    only its own line.
    """
    unproven: list[trio.CancelScope] = []

    async def answer(stream: trio.SocketStream) -> None:
        line, proven = AsyncLine(stream), False
        with trio.move_on_after(channel.PATIENCE) as proving:
            unproven.append(proving)
            for oldest in unproven[:-UNPROVEN]:
                oldest.cancel()
            proven = await _is_owner(line, door)
        unproven.remove(proving)
        if proven:
            try:
                await handler(line)
            except Exception:
                log.exception("a command failed")

    path = Door.path(home)
    busy = f"A node is already running in {home}. Use that one, or stop it."
    with storage.locked(path, busy=busy), socket.create_server((channel.HOST, 0)) as bound:
        door = Door(bound.getsockname()[1], os.urandom(32))
        async with trio.SocketListener(trio.socket.from_stdlib_socket(bound)) as listener:
            storage.save(path, door)
            try:
                task_status.started()
                await trio.serve_listeners(answer, [listener])
            finally:
                with suppress(OSError):
                    system.when_unshared(path.unlink)


async def _is_owner(line: AsyncLine, door: Door) -> bool:
    if (theirs := await line.receive(channel.CHALLENGE_BYTES)) is None:
        return False
    ours = os.urandom(channel.CHALLENGE_BYTES)
    await line.send(door.proof(b"node", theirs) + ours)
    proof = await line.receive(channel.PROOF_BYTES) or b""
    return hmac.compare_digest(proof, door.proof(b"command", ours))
