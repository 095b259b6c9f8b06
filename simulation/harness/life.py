"""The life of simulated parties in one process: their clock, their transports, and their deaths."""

import gc
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import trio
from trio.testing import MockClock

from ppmars.errors import Failure
from ppmars_transport import Transport
from ppmars_transport.memory import Network
from sharing.keys import Identity
from simulation.harness.tap import Tap

T = TypeVar("T")

Opener: TypeAlias = Callable[[Identity], AbstractAsyncContextManager[Transport]]

EDGE = "(edge)"

_GC_THRESHOLD = 100_000
"""One heap holds every party's links, and Python's usual threshold would walk it too often."""

party: ContextVar[str] = ContextVar("party", default="")
"""Whose work the current task does: a member's name, or EDGE."""


def opener(transport: str) -> Opener:
    """Opens transports that can reach each other: real ones on loopback, or in memory."""
    if transport == "memory":
        return Network().open
    if transport == "libp2p":
        from ppmars_transport.libp2p import open_transport

        return open_transport
    raise ValueError(f"transport must be libp2p or memory, not {transport!r}")


class _IdleClock(trio.abc.Clock, trio.abc.Instrument):
    """Runs only while every party waits. They share one core, which real devices would not."""

    def __init__(self) -> None:
        self._now = self._idle_since = 0.0

    def start_clock(self) -> None:
        pass

    def current_time(self) -> float:
        return self._now

    def deadline_to_sleep_time(self, deadline: float) -> float:
        return deadline - self._now

    def before_io_wait(self, timeout: float) -> None:
        self._idle_since = time.monotonic()

    def after_io_wait(self, timeout: float) -> None:
        self._now += min(timeout, time.monotonic() - self._idle_since)


def run(main: Callable[[], Awaitable[T]], transport: str) -> T:
    """`trio.run`, but work never makes a party late. In memory, waiting takes no time either."""
    usual = gc.get_threshold()
    gc.set_threshold(_GC_THRESHOLD)
    try:
        if transport == "memory":
            return trio.run(main, clock=MockClock(autojump_threshold=0))
        clock = _IdleClock()
        return trio.run(main, clock=clock, instruments=[clock])
    finally:
        gc.set_threshold(*usual)


@asynccontextmanager
async def scripted() -> AsyncIterator[trio.Nursery]:
    """A nursery whose tasks end with the script, and which leaves the script's error unwrapped."""
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
            nursery.cancel_scope.cancel()
    except ExceptionGroup as group:
        raise group.exceptions[0] if len(group.exceptions) == 1 else group from None


@dataclass
class Life:
    """A party while it is online. Its tasks go in its nursery, and end with it."""

    tap: Tap
    nursery: trio.Nursery
    ended: trio.Event = field(default_factory=trio.Event)


class Lives:
    """Parties by name. Each keeps its identity from one life to the next."""

    def __init__(self, nursery: trio.Nursery, transport: str) -> None:
        self._nursery, self._open = nursery, opener(transport)
        self.identities: dict[str, Identity] = {}
        self.online: dict[str, Life] = {}

    def __getitem__(self, name: str) -> Life:
        if name not in self.online:
            raise Failure(f"{name} is not online in this cluster.")
        return self.online[name]

    async def begin(self, name: str) -> Life:
        if name in self.identities:
            raise Failure(f"{name} is already in this cluster.")
        self.identities[name] = Identity()
        return await self.again(name)

    async def again(self, name: str) -> Life:
        if name not in self.identities:
            raise Failure(f"{name} has never been in this cluster.")
        if name in self.online:
            await self.end(name)

        async def live(task_status: Any) -> None:
            party.set(name)
            async with self._open(self.identities[name]) as transport, trio.open_nursery() as tasks:
                life = self.online[name] = Life(Tap(transport), tasks)
                task_status.started(life)
                await trio.sleep_forever()
            life.ended.set()

        started: Life = await self._nursery.start(live)
        return started

    async def end(self, name: str) -> None:
        life = self[name]
        del self.online[name]
        life.nursery.cancel_scope.cancel()
        await life.ended.wait()
