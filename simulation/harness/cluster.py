"""A whole group in one process, on the product's own nodes, for a script to drive.

async with open_cluster(usage, transport="memory") as cluster:
    before = await cluster.recommend("ann")
    await cluster.drop("ben")
    after = await cluster.recommend("ann")
"""

import gc
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias, TypeVar

import trio
from trio.testing import MockClock

from peer.group import founder, joining
from peer.group.state import Notes, State
from peer.node.presence import Node, Surroundings
from peer.node.requester import Requester
from peer.recommending import results
from peer.usage.names import label
from peer.usage.profile import Profile
from ppmars.errors import Failure
from ppmars_transport import Transport
from ppmars_transport.driver import Driver
from ppmars_transport.memory import Network
from protocol import limits
from protocol.documents import Location, Member
from protocol.scoring.multiplier import Edge
from protocol.limits import Pace
from protocol.messages import News
from protocol.wire import sign
from sharing.keys import Identity
from simulation.harness import clear
from simulation.harness.clear import Usage
from simulation.harness.corruption import Corruption, SimulatedDevice
from simulation.harness.outcome import Outcome, ShortNames
from simulation.harness.tap import Tap

T = TypeVar("T")

Opener: TypeAlias = Callable[[Identity], AbstractAsyncContextManager[Transport]]

PACE = Pace(patience=10.0, plans_a_minute=10**6)
"""All parties share one core here, and a script asks faster than any person."""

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
class Party:
    """A member or the edge, while it is online."""

    tap: Tap
    stop: trio.CancelScope = field(default_factory=trio.CancelScope)
    stopped: trio.Event = field(default_factory=trio.Event)


class Cluster:
    def __init__(self, nursery: trio.Nursery, open: Opener, seed: int, pace: Pace) -> None:
        self._nursery, self._open, self._seed, self._pace = nursery, open, seed, pace
        self._identities = {EDGE: Identity()}
        self._states: dict[str, State] = {}
        self._requesters: dict[str, Requester] = {}
        self._edges: dict[bytes, Sequence[str]] = {}
        self._names = ShortNames()
        self._nurseries: dict[str, trio.Nursery] = {}
        self._elapsed = 0.0
        self.devices: dict[str, SimulatedDevice] = {}
        self.online: dict[str, Party] = {}

    def id(self, name: str) -> bytes:
        return self._identities[name].id

    def node(self, name: str) -> Node:
        return self.requester(name).node

    def requester(self, name: str) -> Requester:
        if name not in self.online or name == EDGE:
            raise Failure(f"{name} is not an online member of this cluster.")
        return self._requesters[name]

    def tap(self, name: str) -> Tap:
        if name not in self.online:
            raise Failure(f"{name} is not online in this cluster.")
        return self.online[name].tap

    def advance(self, hours: float) -> None:
        """Move the members' calendars on. After 12 hours, the next request takes a census."""
        self._elapsed += hours * limits.HOUR

    async def next_period(self) -> None:
        """A period is the life of a catalogue, so the first request in each takes a census."""
        self._elapsed += limits.CATALOGUE_LIFE + 1

    def corrupt(
        self,
        name: str,
        *,
        inflate: Collection[str] = (),
        deflate: Collection[str] = (),
        bad_shares: bool = False,
        spoil_uploads: bool = False,
    ) -> None:
        """Give a member a modified client, which outlasts a restart. With no flaw, it is honest."""
        self.requester(name)
        raised, lowered = (self._names.shortened(dict.fromkeys(a, 1)) for a in (inflate, deflate))
        self.devices[name].corruption = Corruption(raised, lowered, bad_shares, spoil_uploads)
        self._wire(name)

    def set_usage(self, name: str, amounts: Mapping[str, float]) -> None:
        """Give a member other usage. Its device key stays."""
        trust = clear.trust(self._names.shortened(amounts))
        profile = Profile(trust, frozenset(trust), {})
        if name in self.devices:
            self.devices[name].profile = lambda: profile
        else:
            self.devices[name] = SimulatedDevice(
                clear.device_key(self._seed, name), lambda: profile
            )

    async def recommend(
        self,
        name: str,
        top: int = 10,
        *,
        model: str = "similarity",
        progress: Callable[[str], None] = lambda _: None,
    ) -> Outcome:
        """Raises `ppmars.errors.Failure` where `peer recommend` would fail."""
        requester, token = self.requester(name), party.set(name)
        try:
            scores = await requester.ask(train=model == "poisson", progress=progress)
        finally:
            party.reset(token)
        result = results.present(scores, self.devices[name].profile(), self.id(name), label, top)
        return self._names.restored(Outcome(result))

    async def join(self, name: str, amounts: Mapping[str, float]) -> None:
        """A new member enters with an invite. The founder must be online."""
        if name in self._identities:
            raise Failure(f"{name} is already in this cluster.")
        host = self.node(next(iter(self._states)))
        invite = founder.invite(host.state, host.transport.addresses, self._now())
        self._identities[name] = Identity()
        self.set_usage(name, amounts)
        tap = await self._plug_in(name)
        self._states[name] = await joining.redeem(
            self._identities[name], tap, invite, name[: limits.NAME_LENGTH], None
        )
        await self._start(name)

    async def drop(self, name: str) -> None:
        """Kill a member, or EDGE. To freeze one instead, set `cluster.tap(name).frozen`."""
        self.tap(name)
        dropped = self.online.pop(name)
        dropped.stop.cancel()
        await dropped.stopped.wait()

    async def restart(self, name: str) -> None:
        """Bring a member, or EDGE, back with all that it had stored."""
        if name not in self._identities:
            raise Failure(f"{name} has never been in this cluster.")
        if name in self.online:
            await self.drop(name)
        await self._plug_in(name)
        await self._start(name)
        if name != EDGE:
            await self.node(name).roll_call(self.node(name).contacts())

    async def found(self, usage: Usage, threshold: int) -> None:
        """Start everyone on one roster at once: L invites would sign and send L rosters."""
        if not 0 < len(usage) <= limits.MEMBERS or EDGE in usage:
            raise Failure(f"A group has 1 to {limits.MEMBERS} members, and none is called {EDGE}.")
        self._identities |= {name: Identity() for name in usage}
        shown = {name: name[: limits.NAME_LENGTH] or "?" for name in usage}
        first = self._identities[next(iter(usage))]
        group = founder.found(first, "simulation", threshold, "founder", None).group
        group = group.with_members(first, [Member(self.id(n), shown[n], 1) for n in usage])
        locations = [
            sign(self._identities[name], Location(1, tuple((await self._plug_in(name)).addresses)))
            for name in usage
        ]
        group = group.updated(first.id, News(locations=tuple(locations)), self._now())
        for name, amounts in usage.items():
            notes = Notes(founder.membership(first, group, self.id(name)))
            self._states[name] = State(self._identities[name], group, notes, None)
            self.set_usage(name, amounts)
            await self._start(name)

    def _now(self) -> float:
        return time.time() + self._elapsed

    def _wire(self, name: str) -> None:
        corruption = self.devices[name].corruption
        meddles = corruption.bad_shares or corruption.spoil_uploads
        meddle = partial(corruption.meddle, self._identities[name])
        self.tap(name).meddle = meddle if meddles else None

    async def _plug_in(self, name: str) -> Tap:
        async def live(task_status: Any) -> None:
            party.set(name)
            async with self._open(self._identities[name]) as transport:
                me = self.online[name] = Party(Tap(transport))
                with me.stop:
                    async with trio.open_nursery() as self._nurseries[name]:
                        task_status.started(me.tap)
                        await trio.sleep_forever()
            me.stopped.set()

        tap: Tap = await self._nursery.start(live)
        return tap

    async def _start(self, name: str) -> None:
        tap, token = self.tap(name), party.set(name)
        if name == EDGE:
            self._edges[tap.id] = tap.addresses
            await self._nurseries[name].start(Driver(tap, Edge(self._pace, linked=tap.linked)).run)
        else:
            self._wire(name)
            around = Surroundings(lambda: self._edges, clock=self._now, pace=self._pace)
            node = Node(self._states[name], self.devices[name], tap, around)
            self._requesters[name] = Requester(node)
            await self._nurseries[name].start(node.run)
        party.reset(token)


@asynccontextmanager
async def open_cluster(
    usage: Usage,
    *,
    transport: str = "memory",
    seed: int = 0,
    threshold: int = limits.DEFAULT_THRESHOLD,
    pace: Pace = PACE,
) -> AsyncIterator[Cluster]:
    """An edge, and one member for each user. The first user is the founder."""
    async with scripted() as nursery:
        cluster = Cluster(nursery, opener(transport), seed, pace)
        await cluster.restart(EDGE)
        await cluster.found(usage, threshold)
        yield cluster
