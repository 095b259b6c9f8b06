"""The way in to a member's groups. A request goes to the node if that has the group online, and
is otherwise carried out here, on the stored state. Only going online loads the network."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from peer.group import applying, folders
from peer.group.device import Device
from peer.group.state import State
from peer.service import actions, replies, views
from peer.service.requests import (
    Consent,
    Event,
    GetStatus,
    Join,
    Leave,
    Left,
    Recommend,
    Request,
    Sync,
)
from ppmars import channel, storage
from ppmars.channel import NotRunning
from ppmars.errors import Failure, unwrapped

R = TypeVar("R")

Listener = Callable[[Event], None]

_SILENCE = 30.0
_A_VISIT = 90.0


class NodeEnded(NotRunning):
    pass


class Groups:
    def __init__(self, home: Path) -> None:
        self.home = home

    def names(self) -> list[str]:
        """Those that we are in, or have applied to."""
        return folders.joined()

    def chosen(self, name: str | None) -> str:
        return folders.chosen(name)

    def ask(self, request: Request[R], listener: Listener = lambda _: None) -> R:
        """Any request but `Join`."""
        folder = folders.folder(request.group)
        result = cast(R, self._carry_out(request, folder, listener))
        if isinstance(request, Leave):
            storage.remove_folder(folder, folder / folders.STATE)
        return result

    async def stay_online(self, request: Join, listener: Listener) -> None:
        """Until cancelled, or the group is left. If this home has no node, this process is it.

        The listener runs in a thread, so it may ask the user something.
        """
        from ppmars_transport.runtime import in_thread, relayed

        async with relayed(listener) as emit:
            while True:
                with suppress(NotRunning):
                    await in_thread(partial(self._through_node, request, emit, None))
                    return
                from peer.service.host import Host

                # Another `peer join` may become the node first.
                with suppress(storage.Busy), unwrapped():
                    await Host(self.home).run(request, emit)
                    return

    def _carry_out(self, request: Request[Any], folder: Path, listener: Listener) -> object:
        deadline = time.monotonic() + _A_VISIT
        if isinstance(request, Recommend) and folders.applying(request.group):
            applying.wish(folder)
        while time.monotonic() < deadline:
            unheld = not storage.is_locked(folder / folders.STATE)
            with ExitStack() as stack:
                try:
                    if not unheld:
                        return self._through_node(request, listener, _SILENCE)
                    stack.enter_context(storage.locked(folder / folders.STATE, busy="Busy."))
                except NodeEnded:
                    if not isinstance(request, Leave):
                        raise
                except (NotRunning, storage.Busy):
                    if folders.applying(request.group):
                        return _unadmitted(request)
                    time.sleep(0.1)  # a visit or a command holds it, or a node is starting
                else:
                    return self._here(request, folder, listener)
        raise Failure(f"Another command is busy with {request.group}. Stop it, and try again.")

    def _here(self, request: Request[Any], folder: Path, listener: Listener) -> object:
        if isinstance(request, Sync):
            from peer.service import host

            return host.visit(self.home, request, listener)
        if isinstance(request, Leave):  # even if the state is damaged
            return Left(request.group, 0)
        if not (state := State.load(folder)):
            return _unadmitted(request)
        return actions.perform(request, state, Device(self.home), time.time())

    def _through_node(self, request: Request[R], listener: Listener, silence: float | None) -> R:
        with channel.connect(self.home) as line:
            line.send(replies.encode(request))
            try:
                while (frame := line.receive(silence)) is not None:
                    match reply := replies.reply(frame):
                        case replies.Result():
                            return msgspec.msgpack.decode(reply.value, type=request.result_type())
                        case replies.Error():
                            raise reply.failure()
                        case Event():
                            listener(reply)
            except TimeoutError:
                raise Failure("Your node stopped answering. Check its terminal.") from None
        raise NodeEnded("Your node stopped. Check the terminal in which `peer join` ran.")


def _unadmitted(request: Request[Any]) -> object:
    status = views.outside(request.group)
    if isinstance(request, GetStatus | Sync):
        return status
    if isinstance(request, Consent):
        return True
    raise Failure(f"You are not in {request.group} yet. {status.next_step}")
