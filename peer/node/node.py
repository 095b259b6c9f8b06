"""A member online in one group: it routes each message to a role, and runs the roles that it leads.

`syncing.Syncer` decides when it calls others and does its duties.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import trio

from peer.group.device import Device
from peer.group.state import State
from peer.node.answering import Answering
from peer.node.environment import CAUSES, Environment
from ppmars_transport import Transport
from ppmars_transport.driver import Driver
from protocol import names, version1
from protocol.group.cards import Location
from protocol.group.group import Group
from protocol.inquiry import Fault, Inquiry
from protocol.mail.courier import Courier
from protocol.mail.rollcall import RollCaller
from protocol.messages import (
    Apply,
    Collect,
    Decline,
    Echo,
    Knock,
    Message,
    Offer,
    Order,
    Post,
    Present,
    Propose,
    Reason,
    RollCall,
    Send,
    Swap,
    Upload,
    Want,
)
from protocol.parcels import Kind, Slip
from protocol.scoring.multiplier import Multiplier

_LINGER = 0.05
"""Of the patience: how long a doomed phase waits for other refusals, to replan only once."""

_SLOWEST, _TRANSFER = 32 << 10, 15
"""A party that has answered gets the time that its parcels take at so many bytes a second, up to
so many times the patience."""

_LONGEST_CALL = 60
"""Of the patience. What has not come by then comes at the next roll call."""

_OUR_LAST_RUN = 2
"""Seconds by which the version of a parcel from just before a restart may be ahead."""

TWINNED = (
    "A copy of this home is online on another machine. Stop one of the two, and use the other from "
    "now on: each misses the other's requests, and a keeper's would fork the log."
)


class Node:
    def __init__(
        self, state: State, device: Device, transport: Transport, outside: Environment
    ) -> None:
        self.state, self.device, self.transport, self.outside = state, device, transport, outside
        self.id, patience = state.id, outside.pace.patience
        self.answering = Answering(state, device, self.linked, outside)
        self.courier = Courier(state.group.id, state.mailbox, patience, self._arrived, self._serves)
        self.on_parcel: Callable[[Slip], None] = lambda _: None
        self.on_call: Callable[[], object] = lambda: None
        """Before we answer a roll call or an application, so that the answer is up to date."""
        self.failures: list[str] = []
        """Why duties failed when they last ran."""
        self.twinned = False
        """Whether this member's key has been used elsewhere since we started."""
        self._started = outside.clock()
        self.outdated: set[bytes] = set()
        """Members who last spoke version 1."""
        self._multiplier = Multiplier(outside.pace)
        self._driver = Driver(transport, self, self.addresses, self._tell_to_upgrade)
        self._leading: dict[bytes, tuple[Inquiry[Any], trio.lowlevel.ParkingLot]] = {}
        self._asked_for = Counter[bytes]()
        """The bytes of all parcels asked for on each link, either way."""
        self.run, self.post = self._driver.run, self._driver.post

    @property
    def group(self) -> Group:
        return self.state.group

    @property
    def edges(self) -> Mapping[bytes, Sequence[str]]:
        given = self.outside.edges
        return {**given, **{id: at for id, at in self.group.edges.items() if id not in given}}

    @property
    def doors(self) -> Collection[bytes]:
        """A newcomer's invite names those who have the log that it lacks."""
        return () if self.id in self.group.members else self.state.notes.hints

    @property
    def troubles(self) -> list[str]:
        return self.failures + [TWINNED] * self.twinned

    def name(self, peer: bytes) -> str:
        return self.state.name(peer) or names.peer_id(peer)

    def linked(self, peer: bytes) -> bool:
        return peer == self.id or self.transport.linked(peer)

    def addresses(self, peer: bytes) -> list[str]:
        plans = (round.plan for round in self.answering.rounds)
        location = self.state.said(Kind.LOCATION, peer, Location)
        return [
            *self.edges.get(peer, ()),
            *self.outside.sighted(peer),
            *(location.addresses if location else self.state.notes.hints.get(peer, ())),
            *(address for plan in plans if plan.edge == peer for address in plan.edge_addresses),
        ]

    def vouched(self, peer: bytes) -> Sequence[str]:
        """An edge's addresses from our user, the log or our invite. These alone may be public."""
        group, doors = self.group, list(self.doors)[1:]  # the first is the keeper
        invited = peer in doors and peer not in group.members and peer not in group.former
        return self.edges.get(peer) or (self.state.notes.hints[peer] if invited else ())

    # Leading

    async def lead(self, role: Inquiry[Any], patience: float) -> None:
        """Run a role until all have answered, or nobody has for `patience` seconds."""
        self._leading[role.exchange] = role, trio.lowlevel.ParkingLot()
        try:
            self.post(role.start())
            before = self._asked_for.copy()
            await self._wait(role, lambda: patience)
            if isinstance(role, RollCaller):
                role.silence(role.waiting - role.replies.keys())
                await self._wait(role, lambda: self._transfer_time(role.waiting, before))
                role.silence(role.waiting)
        finally:
            del self._leading[role.exchange]

    async def roll_call(self, parties: Collection[bytes]) -> RollCaller:
        """Find which of these members and edges are online, and come level with them."""
        asked, patience = set(parties) - {self.id}, self.outside.pace.patience
        call = RollCaller(
            self.state.random(32), self.group.id, asked, self.courier, self._introduce
        )
        linked = set(filter(self.transport.linked, asked))
        located = self.state.mailbox.latest(Kind.LOCATION)
        with trio.move_on_after(_LONGEST_CALL * patience):
            await self.lead(call, patience)
            # Sleep or a move may cut a link unnoticed, so silence on an old one proves nothing.
            # Nor does silence at an old address, if another has just brought us the new one.
            latest = self.state.mailbox.latest(Kind.LOCATION)
            moved = {peer for peer in call.silent if latest.get(peer) != located.get(peer)}
            if doubtful := (linked & call.silent) | moved:
                for peer in doubtful & linked:
                    self.transport.drop(peer)
                await trio.sleep(_LINGER * patience)  # or their end would pass for silence
                call.again(doubtful)
                await self.lead(call, patience)
        call.silence(call.waiting)
        self.outdated -= call.present.keys()
        call.causes |= dict.fromkeys(call.silent & self.outdated, Fault.OUTDATED)
        return call

    async def _wait(self, role: Inquiry[Any], patience: Callable[[], float]) -> None:
        linger, heard = _LINGER * self.outside.pace.patience, trio.current_time()
        while role.waiting:
            deadline = heard + (linger if role.doomed else patience())
            if trio.current_time() >= deadline:
                break
            with trio.move_on_at(deadline):
                await self._leading[role.exchange][1].park()
                heard = trio.current_time()

    def _transfer_time(self, parties: Collection[bytes], before: Counter[bytes]) -> float:
        pace, size = self.outside.pace, sum(self._asked_for[p] - before[p] for p in parties)
        return pace.wait(len(self.group.members)) + min(size / _SLOWEST, _TRANSFER * pace.patience)

    def _introduce(self, party: bytes) -> list[Send]:
        mailbox = self.state.mailbox
        notice = mailbox.newest(Kind.NOTICE, self.group.keeper)
        first = [(party, Post(self.group.id, mailbox.read(notice.hash)))] if notice else []
        return [*first, *self.courier.offer(party, mailbox.slips(Kind.ENTRY))]

    # Answering: the `Logic` that the driver runs

    @property
    def deadline(self) -> float:
        return min(self.answering.deadline, self._multiplier.deadline)

    def receive(self, sender: bytes, message: Message, now: float) -> list[Send]:
        match message:
            case Offer() | Want() | Post():
                return self._carry(sender, message, now) if message.group == self.group.id else []
            case RollCall():
                return self._answer(sender, message)
            case Apply():
                refusal = self.courier.lodge(sender, message)
                self.on_call()
                return refusal or [(sender, self.courier.verdict(sender, message))]
            case Propose():
                return self.answering.propose(sender, message, now)
            case Order() if sender != self.id:
                return [(sender, Decline(message.exchange, Reason.NOT_SERVED))]
            case Order() | Knock() | Upload():
                return self._multiplier.receive(sender, message, now)
            case Swap() | Collect() | Echo():
                return self.answering.receive(sender, message, now)
            case Decline(reason=Reason.BAD_REQUEST) if self._multiplier.requests:
                return self._multiplier.receive(sender, message, now)
        return self._hear(sender, message)

    def lost(self, peer: bytes, now: float) -> list[Send]:
        self.courier.lost(peer)
        del self._asked_for[peer]
        for role, woken in self._leading.values():
            if peer in role.waiting:
                role.lost(peer)
                woken.unpark()
        return self.answering.lost(peer, now) + self._multiplier.lost(peer, now)

    def expire(self, now: float) -> list[Send]:
        return self.answering.expire(now) + self._multiplier.expire(now)

    def _carry(self, sender: bytes, message: Offer | Want | Post, now: float) -> list[Send]:
        sends = self.courier.receive(sender, message, now)
        for _, reply in sends:
            if isinstance(reply, Post):
                self._asked_for[sender] += len(reply.parcel.body)
            elif isinstance(reply, Want) and isinstance(message, Offer):
                wanted = set(reply.hashes)
                self._asked_for[sender] += sum(s.size for s in message.slips if s.hash in wanted)
        return sends

    def _answer(self, caller: bytes, call: RollCall) -> list[Send]:
        if call.group != self.group.id:
            return [(caller, Decline(call.exchange, Reason.NOT_SERVED))]
        if caller in self.group.members:
            self.on_call()
        trouble = Reason.BROKEN if self.failures else self.answering.refusals.get(caller)
        now = max(int(self.outside.clock()), 0)
        present = Present(call.exchange, self.courier.digests, clock=now, trouble=trouble)
        return self.courier.answer(caller, call, present)

    def _hear(self, sender: bytes, message: Message) -> list[Send]:
        if isinstance(message, Offer | Want | Post) or message.exchange not in self._leading:
            return []
        role, woken = self._leading[message.exchange]
        waiting = len(role.waiting)
        sends = role.receive(sender, message)
        if sends or len(role.waiting) < waiting:  # only progress buys time
            woken.unpark()
        return sends

    def _serves(self, peer: bytes) -> bool:
        return peer in self.edges or peer in self.doors

    def _arrived(self, sender: bytes, slip: Slip) -> list[Send]:
        if slip.author == self.id and slip.kind is Kind.LOCATION and not self.twinned:
            self.twinned = slip.version > self._started + _OUR_LAST_RUN
            if self.twinned:
                self.outside.notify(TWINNED)
        self.state.arrived(slip)
        self.on_parcel(slip)
        return []

    def _tell_to_upgrade(self, peer: bytes, frame: bytes) -> bytes | None:
        identity, addresses = self.state.identity, self.transport.addresses
        reply = version1.upgrade_notice(identity, addresses, frame, self.outside.clock())
        if reply and peer in self.group.members and peer not in self.outdated:
            self.outdated.add(peer)
            self.outside.notify(f"{self.name(peer)} {CAUSES[Fault.OUTDATED]}.")
        return reply
