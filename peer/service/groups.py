"""The way in to a member's groups. A request goes to the node if that has the group online, and
is otherwise carried out here, on the stored state. Only going online loads the network."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from peer.group import folders, past
from peer.group.device import Device
from peer.group.state import State
from peer.service import actions, replies
from peer.service.requests import (
    ChooseEdges,
    Event,
    Evict,
    HandOver,
    Join,
    Leave,
    Left,
    Online,
    Request,
    Sync,
)
from ppmars import channel, storage
from ppmars.channel import NotRunning
from ppmars.errors import Failure, unwrapped

R = TypeVar("R")

Listener = Callable[[Event], None]

_SILENCE = 30.0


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

    def spelled(self, name: str) -> str:
        return folders.spelled(name)

    def is_online(self, group: str) -> bool:
        """Also in the moment in which one `peer join` takes over from another as the node."""
        return self.is_attended(group) or self.is_served(group)

    def is_attended(self, group: str) -> bool:
        """By a `peer join`."""
        return storage.is_locked(folders.folder(group) / folders.ATTENDED)

    def is_served(self, group: str) -> bool:
        """By the background node."""
        return storage.is_locked(folders.folder(group) / folders.SERVED)

    def ask(self, request: Request[R], listener: Listener = lambda _: None) -> R:
        """Any request but `Join`."""
        if not isinstance(request, Leave):
            return cast(R, self._carry_out(request, listener))
        with storage.locked(folders.leaving()):
            result = cast(R, self._carry_out(request, listener))
            folder = folders.folder(request.group)
            with storage.locked(folder / folders.STATE), suppress(storage.Damaged):
                if state := State.load(folder):
                    past.keep(state)
            storage.remove_folder(folder, folder / folders.STATE)
        return result

    def serve(self, request: Join, listener: Listener) -> None:
        """As the background node: until the group is left, or a terminal takes it over."""
        with storage.locked(folders.folder(request.group) / folders.SERVED):
            self._through_node(request, listener, None)

    async def stay_online(self, request: Join, listener: Listener) -> None:
        """Until cancelled, or the group is left. If this home has no node, this process is it.

        The listener runs in a thread, so it may ask the user something.
        """
        from ppmars_transport.runtime import in_thread, relayed

        group, heard = request.group, set[Event]()
        busy = f"A node is already running for {group} in {self.home}. Use that one, or stop it."

        def once(event: Event) -> None:
            """A new node says again that we are online."""
            if event not in heard:
                listener(event)
            if isinstance(event, Online):
                heard.add(event)

        with storage.locked(folders.folder(group) / folders.ATTENDED, busy=busy), unwrapped():
            async with relayed(once) as emit:
                while True:
                    with suppress(NotRunning):
                        await in_thread(partial(self._through_node, request, emit, None))
                        return
                    if heard and group not in folders.joined():  # it was left as the node ended
                        return
                    from peer.service.host import Host

                    # Another `peer join` may become the node first.
                    with suppress(storage.Busy), unwrapped():
                        await Host(self.home).run(request, emit)
                        return

    def _carry_out(self, request: Request[Any], listener: Listener) -> object:
        """It waits while a visit or a command holds the group, or while a node starts."""
        group, deadline = request.group, time.monotonic() + folders.PATIENCE
        while time.monotonic() < deadline:
            if group not in folders.joined():
                folders.chosen(group)  # which says so
            if self.is_online(group):
                try:
                    return self._through_node(request, listener, _SILENCE)
                except NotRunning as stopped:
                    if isinstance(stopped, NodeEnded) and isinstance(request, Evict | HandOver):
                        raise  # these cannot be done twice
            else:
                with folders.held(group) as held:
                    if held:
                        return self._here(request, listener)
            time.sleep(0.05)
        raise folders.busy(group)

    def _here(self, request: Request[Any], listener: Listener) -> object:
        if isinstance(request, Sync):
            from peer.service import host

            return host.visit(self.home, request, listener)
        try:
            state = State.load(folders.folder(request.group))
        except storage.Damaged:
            if isinstance(request, Leave):
                return Left(request.group)
            raise
        if not state:
            return actions.unadmitted(request)
        if isinstance(request, Leave | ChooseEdges) and state.id in state.group.members:
            from peer.service import host

            return host.call(request, state, listener)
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
                raise Failure(channel.FROZEN) from None
        raise NodeEnded("Your node stopped. See `peer status` for whether this took effect.")
