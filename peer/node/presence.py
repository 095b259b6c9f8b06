"""A member online in one group: it routes each message to a role, and keeps its view current."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import trio

from peer.group import founder
from peer.group.state import State
from peer.node.device import Device
from peer.node.holding import Holding
from ppmars_transport import Transport
from ppmars_transport.driver import Driver
from protocol import names
from protocol.documents import Location
from protocol.scoring.multiplier import Edge
from protocol.group.group import Group
from protocol.limits import Pace
from protocol.messages import (
    Batch,
    Collect,
    Decline,
    Echo,
    Join,
    Knock,
    Message,
    News,
    Order,
    Present,
    Proceed,
    Propose,
    Reason,
    Refused,
    RollCall,
    Send,
    Swap,
    Upload,
)
from protocol.rollcall import Knocker, RollCaller
from protocol.scoring.rounds import Lead
from protocol.wire import sign

CONTACTS = 16
"""A node stays linked to this many members after it on the roster. Other links open on demand."""

_TEND, _TENDS_TO_A_FULL_CALL = 10.0, 60
_LINGER = 0.05
"""Of the patience: how long a doomed phase waits for other refusals, to replan only once."""


@dataclass
class Surroundings:
    """What a node is told from outside."""

    edges: Callable[[], Mapping[bytes, Sequence[str]]] = dict
    """The edges to try, in order."""
    sighted: Callable[[bytes], Sequence[str]] = lambda _: ()
    """Where discovery last saw a peer."""
    notify: Callable[[str], None] = lambda _: None
    clock: Callable[[], float] = time.time
    pace: Pace = field(default_factory=Pace)


class Node:
    def __init__(
        self, state: State, device: Device, transport: Transport, around: Surroundings
    ) -> None:
        self.state, self.device, self.transport, self.around = state, device, transport, around
        self.id = state.identity.id
        self.leaving = False
        self.evicted = trio.Event()
        if self.id not in state.group.members:
            self.evicted.set()
        self.holding = Holding(state, device, around.pace, self.linked, around.clock, around.notify)
        self._edge = Edge(around.pace)
        self._driver = Driver(transport, self, self.addresses)
        self._leads: dict[bytes, tuple[Lead, trio.lowlevel.ParkingLot]] = {}
        self.run, self.post = self._driver.run, self._driver.post

    @property
    def group(self) -> Group:
        return self.state.group

    def name(self, peer: bytes) -> str:
        member = self.group.members.get(peer)
        return member.name if member else names.peer_id(peer)

    def linked(self, peer: bytes) -> bool:
        return peer == self.id or self.transport.linked(peer)

    def addresses(self, peer: bytes) -> list[str]:
        plans = (round.plan for round in self.holding.rounds)
        return [
            *self.around.edges().get(peer, ()),
            *self.around.sighted(peer),
            *self.group.location(peer).addresses,
            *(address for plan in plans if plan.edge == peer for address in plan.edge_addresses),
        ]

    # Leading

    async def lead(self, role: Lead, patience: float) -> None:
        """Run a role until all have answered, or nobody has for `patience` seconds."""
        woken = trio.lowlevel.ParkingLot()
        self._leads[role.exchange] = role, woken
        try:
            self.post(role.start())
            while role.waiting:
                linger = _LINGER * self.around.pace.patience
                with trio.move_on_after(linger if role.doomed else patience) as timer:
                    await woken.park()
                if timer.cancelled_caught:
                    break
        finally:
            del self._leads[role.exchange]

    async def roll_call(self, members: Collection[bytes] | None = None) -> RollCaller:
        """Find who is online, and bring them and us up to date."""
        self.locate()
        asked = self.group.members.keys() - {self.id} if members is None else members
        call = RollCaller(lambda: self.group, asked)
        linked = set(filter(self.transport.linked, asked))
        await self.lead(call, self.around.pace.patience)
        # Sleep or a move may have cut a link unnoticed, so silence on an old one proves nothing.
        if doubtful := linked & call.silent:
            await self._cut(doubtful)
            call.again(doubtful)
            await self.lead(call, self.around.pace.patience)
        self.post(call.news())
        return call

    async def reaches(self, edge: bytes) -> bool:
        knock, linked = Knocker(edge), self.transport.linked(edge)
        await self.lead(knock, self.around.pace.patience)
        if linked and not knock.echoed:
            await self._cut([edge])
            await self.lead(knock := Knocker(edge), self.around.pace.patience)
        return knock.echoed

    async def _cut(self, peers: Collection[bytes]) -> None:
        for peer in peers:
            self.transport.drop(peer)
        await trio.sleep(_LINGER * self.around.pace.patience)  # or their end would pass for silence

    async def tend(self) -> None:
        """Reconnect to contacts for ever, and now and then compare views with all of them."""
        while True:
            await self.roll_call(self.contacts())
            for _ in range(_TENDS_TO_A_FULL_CALL):
                await trio.sleep(_TEND)
                await self.roll_call([c for c in self.contacts() if not self.linked(c)])

    def contacts(self) -> list[bytes]:
        ring = list(self.group.members)
        place = ring.index(self.id) if self.id in ring else 0
        return [*ring[place + 1 :], *ring[:place]][:CONTACTS]

    def locate(self) -> None:
        """Sign our addresses anew if they have changed. Only then do they travel."""
        old, addresses = self.group.location(self.id), tuple(self.transport.addresses)
        if (old.addresses, old.left) != (addresses, self.leaving):
            version = max(old.version + 1, int(self.around.clock()))
            signed = sign(self.state.identity, Location(version, addresses, self.leaving))
            self.learn(self.id, News(locations=(signed,)))
            self.post([(id, News(locations=(signed,))) for id in self.contacts()])
        else:
            self.learn(self.id, News())

    def learn(self, sender: bytes, news: News) -> None:
        self._adopt(self.group.updated(sender, news, self.around.clock()))
        if self.group.founder == self.id:
            moved = {signed.signer for signed in news.locations} - {self.id}
            if left := [member for member in moved if self.group.location(member).left]:
                self.evict(left)

    def evict(self, members: Collection[bytes]) -> None:
        before = self.group
        self._adopt(founder.without(self.state, members))
        self.post([(id, News(self.group.signed_roster)) for id in before.members if id != self.id])

    def _adopt(self, group: Group) -> None:
        before = self.group
        self.state.adopt(group, self.around.clock())
        self._announce(before)

    def _announce(self, before: Group) -> None:
        if before.signed_roster is self.group.signed_roster:
            return
        members, name = self.group.members, before.charter.name
        for id in members.keys() - before.members.keys():
            self.around.notify(f"{members[id].name} joined {name}.")
        if gone := before.members.keys() - members.keys():
            self.holding.end(lambda round: not gone.isdisjoint([round.requester, *round.holders]))
        for id in gone - {self.id}:
            self.around.notify(f"{before.members[id].name} is no longer in {name}.")
        if self.id in gone:
            self.evicted.set()

    # Answering: the `Party` that the driver runs

    @property
    def deadline(self) -> float:
        return min(self.holding.deadline, self._edge.deadline)

    def receive(self, sender: bytes, message: Message, now: float) -> list[Send]:
        match message:
            case News():
                self.learn(sender, message)
                return []
            case Join():
                return self._admit(sender, message)
            case RollCall():
                return self._answer_roll_call(sender, message)
            case Propose():
                return self.holding.propose(sender, message, now)
            case Order() if sender != self.id:
                return [(sender, Decline(message.exchange, Reason.NOT_SERVED))]
            case Order() | Knock() | Upload():
                return self._edge.receive(sender, message, now)
            case Swap() | Proceed() | Batch() | Collect():
                return self.holding.receive(sender, message, now)
            case Echo():
                return self.holding.receive(sender, message, now) + self._hear(sender, message)
            case Decline(reason=Reason.BAD_REQUEST) if self._edge.requests:
                return self._edge.receive(sender, message, now)
        return self._hear(sender, message)

    def lost(self, peer: bytes, now: float) -> list[Send]:
        for role, woken in self._leads.values():
            if peer in role.waiting:
                role.lost(peer)
                woken.unpark()
        return self.holding.lost(peer, now) + self._edge.lost(peer, now)

    def expire(self, now: float) -> list[Send]:
        return self.holding.expire(now) + self._edge.expire(now)

    def _hear(self, sender: bytes, message: Message) -> list[Send]:
        if isinstance(message, News) or message.exchange not in self._leads:
            return []
        role, woken = self._leads[message.exchange]
        waiting = len(role.waiting)
        sends = role.receive(sender, message)
        if len(role.waiting) < waiting:  # only progress buys time
            woken.unpark()
        return sends

    def _answer_roll_call(self, sender: bytes, call: RollCall) -> list[Send]:
        if sender not in self.group.members:
            return [(sender, Decline(call.exchange, Reason.STRANGER))]
        may_report = self.state.may_report(self.around.clock())
        present = Present(call.exchange, self.group.summary, may_report)
        news = self.group.news_for(call.summary)
        return [(sender, present)] if news == News() else [(sender, news), (sender, present)]

    def _admit(self, sender: bytes, join: Join) -> list[Send]:
        before = self.group
        try:
            if before.founder != self.id:
                raise Refused(Reason.BAD_INVITE)
            welcome = founder.admit(self.state, sender, join, self.around.clock())
        except Refused as refusal:
            return [(sender, Decline(join.exchange, refusal.reason))]
        self._announce(before)
        news = News(self.group.signed_roster, locations=(join.location,))
        others = [id for id in before.members if self.transport.linked(id)]
        return [(sender, welcome), *((id, news) for id in others)]
