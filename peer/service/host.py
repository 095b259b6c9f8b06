"""The node: one process that keeps all of a user's groups online, and answers its commands."""

import logging
import math
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import trio

from peer.group import folders
from peer.group.state import State
from peer.service import actions, presence, replies, scanning
from peer.service.requests import ChooseEdges, GroupStatus, Join, Leave, Request, Said, Sync
from peer.service.session import Emit, Session
from peer.usage import profile
from ppmars import storage
from ppmars.errors import Failure, unwrapped
from ppmars_transport import local
from ppmars_transport.local import AsyncLine
from ppmars_transport.runtime import in_thread
from protocol import limits

log = logging.getLogger(__name__)

_HEARTBEAT = 3.0


@dataclass
class _Group:
    gives_way: bool
    stop: trio.CancelScope = field(default_factory=trio.CancelScope)
    session: Session | None = None
    """None until it has been admitted, and has caught up."""


class Host:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._groups: dict[str, _Group] = {}

    async def run(self, request: Join, emit: Emit) -> None:
        """Serve for as long as this group stays online. Another `peer join` then takes over."""
        async with trio.open_nursery() as nursery:
            await nursery.start(self.serve, emit)
            await self._hold(request, emit)
            await trio.sleep(0.1)  # for the answer to `peer leave`
            nursery.cancel_scope.cancel()

    async def serve(self, emit: Emit, task_status: Any = trio.TASK_STATUS_IGNORED) -> None:
        """Until cancelled, whichever groups are online. `storage.Busy` if the home has a host."""
        async with trio.open_nursery() as nursery:
            await nursery.start(local.serve, self._home, self._answer)
            task_status.started()
            await self._refresh(emit)

    async def _hold(self, request: Join, emit: Emit) -> None:
        name = request.group

        def make_way() -> None:
            if (other := self._groups.get(name)) and other.gives_way:
                other.stop.cancel()

        async with _locked(name, make_way):  # also waits for a caller who has gone to be let go of
            if request.background and (
                storage.is_locked(folders.leaving()) or name not in folders.joined()
            ):
                return
            held = self._groups[name] = _Group(request.background)
            try:
                with held.stop:
                    await presence.stay(request, emit, partial(setattr, held, "session"))
            finally:
                del self._groups[name]

    async def _perform(self, request: Request[Any], emit: Emit) -> object:
        if isinstance(request, Join):
            await self._hold(request, emit)
            return None
        held = self._groups.get(request.group)
        if held and held.session:
            result = await held.session.perform(request, emit)
        elif held and folders.applying(request.group):
            result = actions.unadmitted(request)
        else:
            raise actions.not_running(request.group)
        if isinstance(request, Leave):
            held.stop.cancel()
        return result

    async def _answer(self, line: AsyncLine) -> None:
        """Run one request. If its caller goes away, it is cancelled."""
        if (frame := await line.receive()) is None:
            return
        post, outbox = trio.open_memory_channel[object](math.inf)

        async def run() -> None:
            with post:
                post.send_nowait(await self._ending(frame, post.send_nowait))

        async def write() -> None:
            while True:
                reply: object = replies.Working()
                with trio.move_on_after(_HEARTBEAT):
                    reply = await outbox.receive()
                await line.send(replies.encode(reply))
                if isinstance(reply, replies.Result | replies.Error):
                    return

        async with trio.open_nursery() as nursery:
            nursery.start_soon(run)
            nursery.start_soon(write)
            await line.receive()
            nursery.cancel_scope.cancel()

    async def _ending(self, frame: bytes, emit: Emit) -> replies.Result | replies.Error:
        try:
            with unwrapped():
                result = await self._perform(replies.request(frame), emit)
        except (Failure, OSError) as error:
            return replies.Error(str(error), type(error).__name__)
        except Exception as error:
            log.exception("a command failed")
            return replies.Error(f"The node hit a fault ({error!r}). See its terminal or log.")
        return replies.Result(msgspec.Raw(replies.encode(result)))

    async def _refresh(self, emit: Emit) -> None:
        while True:
            await _refresh_usage(self._home, emit)
            await trio.sleep(limits.HOUR)


def visit(home: Path, request: Sync, emit: Emit) -> GroupStatus:
    """With no node: the caller holds the lock on the group's folder."""

    async def run() -> GroupStatus:
        await _refresh_usage(home, emit)
        return await presence.visit(request, emit)

    with unwrapped():
        return trio.run(run)


def call(request: Leave | ChooseEdges, state: State, emit: Emit) -> object:
    """Likewise."""
    with unwrapped():
        return trio.run(presence.call, request, state, emit)


async def _refresh_usage(home: Path, emit: Emit) -> None:
    try:
        for unread in await in_thread(partial(scanning.refresh, home)):
            emit(Said(f"{unread.source} was not scanned: {unread.why}"))
        await in_thread(partial(profile.refresh, home))
    except (Failure, OSError) as error:
        emit(Said(f"Usage was not refreshed: {error}"))


@asynccontextmanager
async def _locked(group: str, waiting: Callable[[], None]) -> AsyncIterator[None]:
    """A command or a visit may hold the group for a while."""
    deadline = trio.current_time() + folders.PATIENCE
    with ExitStack() as stack:
        while not stack.enter_context(folders.held(group)):
            stack.close()
            if trio.current_time() > deadline:
                raise folders.busy(group)
            waiting()
            await trio.sleep(0.1)
        yield
