"""A whole group in one process, on the product's own nodes, for a script to drive.

async with open_cluster(usage, transport="memory") as cluster:
    before = await cluster.recommend("ann")
    await cluster.drop("ben")
    after = await cluster.recommend("ann")
"""

import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from copy import copy
from functools import partial
from weakref import WeakValueDictionary

import msgspec
import trio

from peer.group import joining, keeper
from peer.group.state import State
from peer.group.stored import Notes, Stored
from peer.node.asking import Requester
from peer.node.environment import Environment
from peer.node.node import Node
from peer.node.syncing import Syncer
from peer.recommending import results
from peer.recommending.results import Model
from peer.service import actions
from peer.service.requests import Recommend
from ppmars.errors import Failure
from ppmars_transport.driver import Driver
from protocol import limits
from protocol.edge import Edge
from protocol.group.cards import Location
from protocol.group.entries import Member
from protocol.limits import Pace
from protocol.mail.mailbox import Mailbox, MemoryShelf
from protocol.mail.office import PostOffice, Quota
from protocol.parcels import Kind, Parcel, Slip
from protocol.scoring.multiplier import Multiplier
from protocol.wire import Signed, sign
from simulation.harness import clear
from simulation.harness.clear import Usage
from simulation.harness.corruption import Corruption, SimulatedDevice
from simulation.harness.directory import SimulatedDirectory
from simulation.harness.life import EDGE, Lives, party, scripted
from simulation.harness.outcome import Outcome
from simulation.harness.tap import Tap

PACE = Pace(patience=10.0, plans_a_minute=10**6)
"""All parties share one core here, and a script asks faster than any person."""

PERIOD = 28 * limits.DAY
"""Every member has a draw due in each."""

_GROUP = "simulation"
_PARCELS = WeakValueDictionary[bytes, Signed]()


class _SharedShelf(MemoryShelf):
    """Parties that hold the same parcel share one copy, or 1,000 members would need 4 GB."""

    def write(self, slip: Slip, parcel: Signed) -> None:
        super().write(slip, _PARCELS.setdefault(slip.hash, parcel))


class Cluster:
    def __init__(self, lives: Lives, directory: SimulatedDirectory, seed: int, pace: Pace) -> None:
        self._lives, self._directory, self._seed, self._pace = lives, directory, seed, pace
        self._requesters: dict[str, Requester] = {}
        self._shelves: dict[bytes, MemoryShelf] = {}
        self._elapsed = 0.0
        self.online = lives.online
        self.states: dict[str, State] = {}
        self.devices: dict[str, SimulatedDevice] = {}

    def id(self, name: str) -> bytes:
        return self._lives.identities[name].id

    def now(self) -> float:
        return time.time() + self._elapsed

    def node(self, name: str) -> Node:
        return self.requester(name).node

    def syncer(self, name: str) -> Syncer:
        return self.requester(name).syncer

    def requester(self, name: str) -> Requester:
        if name not in self.online or name == EDGE:
            raise Failure(f"{name} is not an online member of this cluster.")
        return self._requesters[name]

    def tap(self, name: str) -> Tap:
        return self._lives[name].tap

    def advance(self, hours: float) -> None:
        """Move the members' calendars on."""
        self._elapsed += hours * limits.HOUR

    async def next_period(self) -> None:
        """Four weeks pass. Those who are online draw, and if they are enough, count again."""
        self._elapsed += PERIOD
        await self.settle()

    async def count(self, name: str) -> None:
        """Have the first count made, as a member's first request would, but score nothing."""
        results.wish(self.node(name).state)
        await self.settle()

    async def settle(self) -> None:
        """Let everyone online do what is due, until nothing more comes of it."""
        for name in self.online.keys() - {EDGE}:
            token = party.set(name)
            self.syncer(name).work()
            party.reset(token)
        for name in self.online.keys() - {EDGE}:
            if self.states[name].is_keeper:
                await self.syncer(name).finish_count([*map(self.id, self.online)])
        await trio.sleep(0.1)

    def corrupt(
        self,
        name: str,
        *,
        inflate: Collection[str] = (),
        deflate: Collection[str] = (),
        bad_shares: bool = False,
        spoil_uploads: bool = False,
        bad_ballots: bool = False,
        false_releases: bool = False,
    ) -> None:
        """Give a member a modified client, which outlasts a restart. With no flaw, it is honest."""
        self.requester(name)
        self._directory.add(inflate)
        self.devices[name].corruption = Corruption(
            inflate, deflate, bad_shares, spoil_uploads, bad_ballots, false_releases
        )
        self._wire(name)

    def set_usage(self, name: str, amounts: Mapping[str, float]) -> None:
        """Give a member other usage. Its coins stay, and the group sees it at its next draw."""
        self._directory.add(amounts)
        key = clear.coin_key(self._seed, name)
        self.devices.setdefault(name, SimulatedDevice(key, self._directory)).use(amounts)

    async def recommend(
        self,
        name: str,
        top: int = 10,
        *,
        model: Model = "similarity",
        progress: Callable[[str], None] = lambda _: None,
    ) -> Outcome:
        """Raises `ppmars.errors.Failure` where `peer recommend` would fail."""
        requester, token = self.requester(name), party.set(name)
        state, device = self.states[name], self.devices[name]
        try:
            live = await requester.ask(model, progress=progress)
            result = actions.recommend(
                Recommend(_GROUP, top, model), state, device, live, self.now()
            )
        finally:
            party.reset(token)
        return Outcome(msgspec.to_builtins(result))

    async def join(self, name: str, amounts: Mapping[str, float]) -> None:
        """A new member enters with an invite. The keeper must be online."""
        host = self.node(next(each for each, state in self.states.items() if state.is_keeper))
        invite = keeper.make_invite(host.state, host.transport.addresses, self.now())
        tap, identity = (await self._lives.begin(name)).tap, self._lives.identities[name]
        application = invite.application(identity, clear.member_name(name), self.now(), os.urandom)
        if not (state := await joining.apply(identity, tap, invite, application, None, {})):
            raise Failure(f"The keeper has not admitted {name}.")
        self.states[name] = state
        self.set_usage(name, amounts)
        await self._start(name, caught_up=False)

    async def drop(self, name: str) -> None:
        """Kill a member, or EDGE. To freeze one instead, set `cluster.tap(name).frozen`."""
        await self._lives.end(name)

    async def restart(self, name: str) -> None:
        """Bring a member, or EDGE, back with all that it had stored."""
        await self._lives.again(name)
        await (self._start_edge() if name == EDGE else self._start(name, caught_up=False))

    async def found(self, usage: Usage, threshold: int) -> None:
        """Start everyone from one first entry, with each other's addresses."""
        if not 0 < len(usage) <= limits.MEMBERS or EDGE in usage:
            raise Failure(f"A group has 1 to {limits.MEMBERS} members, and none is called {EDGE}.")
        for name in EDGE, *usage:
            await self._lives.begin(name)
        await self._start_edge()
        identities, now, founder = self._lives.identities, self.now(), next(iter(usage))
        members = [Member(self.id(name), clear.member_name(name)) for name in usage]
        first = keeper.found(identities[founder], _GROUP, threshold, members, None, os.urandom)
        keeper.choose_edges(first, {self.id(EDGE): self.tap(EDGE).addresses}, now)
        group, mail = first.group, Mailbox(_SharedShelf())
        mail.follow(first.mailbox.rules)
        for name in usage:
            location = Location(tuple(self.tap(name).addresses))
            content = first.log.keyring.lock(group.key, location, os.urandom)
            parcel = Parcel(group.id, Kind.LOCATION, int(now), b"", group.key, content)
            mail.put(Slip.of(signed := sign(identities[name], parcel), parcel), signed)
        for name, amounts in usage.items():
            kept = Stored(
                identities[name].seed, self.id(name), first.origin, first.kept().log, Notes()
            )
            self.states[name] = State(kept, None, copy(mail))
            self.set_usage(name, amounts)
            await self._start(name, caught_up=True)
        await self.syncer(founder).visit([self.id(EDGE)])

    def _wire(self, name: str) -> None:
        corruption = self.devices[name].corruption
        meddles = corruption.bad_shares or corruption.spoil_uploads
        meddle = partial(corruption.meddle, self._lives.identities[name])
        self.tap(name).meddle = meddle if meddles else None
        vars(self.states[name])["poll"] = partial(self.devices[name].poll, self.states[name])

    async def _start_edge(self) -> None:
        life, token = self._lives[EDGE], party.set(EDGE)
        office = PostOffice(self._shelf, list(self._shelves), None, Quota(), self._pace.patience)
        multiplier = Multiplier(self._pace, office.serves, linked=life.tap.linked)
        await life.nursery.start(Driver(life.tap, Edge(office, multiplier)).run)
        party.reset(token)

    def _shelf(self, group: bytes) -> MemoryShelf:
        return self._shelves.setdefault(group, _SharedShelf())

    async def _start(self, name: str, *, caught_up: bool) -> None:
        life, token = self._lives[name], party.set(name)
        self._wire(name)
        outside = Environment(sighted=self._sighted, clock=self.now, pace=self._pace)
        node = Node(self.states[name], self.devices[name], life.tap, outside)
        self._requesters[name] = Requester(syncer := Syncer(node, caught_up=caught_up))
        await life.nursery.start(syncer.run)
        if not caught_up:
            await syncer.visit()
        party.reset(token)

    def _sighted(self, peer: bytes) -> list[str]:
        """As discovery would find an edge that has restarted on another port."""
        is_edge = EDGE in self.online and peer == self.id(EDGE)
        return list(self.tap(EDGE).addresses) if is_edge else []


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
        cluster = Cluster(Lives(nursery, transport), clear.directory_of(usage), seed, pace)
        await cluster.found(usage, threshold)
        yield cluster
