"""When a node does its duties, whom it tells what they made, and whom it calls to catch up."""

import logging
import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import trio

from peer.group import duties, outlook, seat
from peer.node.environment import CAUSES
from peer.node.node import Node
from ppmars.errors import Failure
from protocol.group.cards import Location
from protocol.mail.rollcall import RollCaller
from protocol.messages import Reason
from protocol.parcels import Kind, Slip

log = logging.getLogger(__name__)

CONTACTS = 16
"""A node stays linked to this many members after it in the log. Other links open on demand."""

_GATHER = 0.01
"""Parcels come in bursts, and the duties need look at each burst only once."""

_TEND, _TENDS_TO_A_FULL_CALL = 10.0, 6
_MOST_PASSES = 8


class Syncer:
    def __init__(self, node: Node, *, caught_up: bool = False) -> None:
        """Duties wait for a first roll call: a restored home must learn what it has done since."""
        self.node, self._state, self._caught_up = node, node.state, caught_up
        node.on_parcel, node.on_call = self._arrived, self.work
        self.removed = trio.Event()
        self._stirred, self._worked = trio.Event(), trio.lowlevel.ParkingLot()
        self._last_ballot, self._call_at = trio.current_time(), math.inf
        self._casters: set[bytes] = set()
        """Whose ballots have come since the last entry. Each puts a count off only once."""
        self._known, self._told = node.group, set[str]()
        self._behind = trio.Event()
        self._asked_at: object = None
        self._gave_up_at: object = None
        self._announce()

    async def run(self, task_status: Any = trio.TASK_STATUS_IGNORED) -> None:
        async with trio.open_nursery() as nursery:
            await nursery.start(self.node.run)
            nursery.start_soon(self._catch_up)
            task_status.started()
            while True:
                with trio.move_on_at(self._call_at):
                    await self._stirred.wait()
                await trio.sleep(_GATHER)
                self._stirred = trio.Event()
                self.work()
                with self.survived():
                    if self._is_behind():
                        self._behind.set()

    async def tend(self) -> None:
        """Reconnect for ever, follow the calendar, and now and then compare mail with all."""
        while True:
            for _ in range(_TENDS_TO_A_FULL_CALL):
                await trio.sleep(_TEND)
                await self.visit([peer for peer in self.contacts() if not self.node.linked(peer)])
            await self.visit()

    def work(self, *, patient: bool = True) -> bool:
        """Do what is due, and offer what comes of it. True if anything did."""
        node, state = self.node, self._state
        self._call_at = math.inf
        if self._caught_up:
            with self.survived():
                self._do_duties(patient)
        self._announce()
        made, state.outbox = state.outbox, []
        offered: dict[bytes, list[Slip]] = {}
        for slip in made:
            for peer in self._audience(slip.kind):
                offered.setdefault(peer, []).append(slip)
        node.post(send for peer in offered for send in node.courier.offer(peer, offered[peer]))
        self._worked.unpark_all()
        return bool(made)

    async def visit(
        self, parties: Collection[bytes] | None = None, *, last: bool = False
    ) -> RollCaller:
        """Come level with these, or with our contacts, until our duties have nothing to add.

        On its `last` visit, a keeper waits for no more ballots.
        """
        node, asked = self.node, set[bytes]()
        first = call = await node.roll_call(self.contacts() if parties is None else parties)
        for _ in range(_MOST_PASSES):
            # The log that has just come may name others, such as a newcomer's seats.
            asked |= {*call.present, *call.causes}
            more = set(self.contacts()) - asked if parties is None else set()
            self._caught_up |= not more
            if self._caught_up:
                self._locate()
            if not (self.work(patient=not last or bool(more)) or more):
                break
            reached = (peer for peer in asked - first.silent if node.linked(peer))
            call = await node.roll_call({*reached, *more})
            first.present |= call.present
            first.causes = {
                p: c for p, c in (first.causes | call.causes).items() if p not in call.present
            }
        full = [edge for edge, present in first.present.items() if present.full]
        self._tell([f"The edge {node.name(edge)} {CAUSES[Reason.FULL]}." for edge in full])
        return first

    async def finish_count(
        self, online: Collection[bytes], waiting: Callable[[], None] = lambda: None
    ) -> None:
        """If those online are enough for the poll's next step, wait while they take it.

        Only what is new buys time, so no member can keep us waiting by sending more.
        """
        node, state = self.node, self._state
        patience, seen = 3 * node.outside.pace.wait(len(state.group.members)), list[object]()
        while True:
            ahead = outlook.of(state, node.outside.clock())
            able = set(online) - state.idle() if ahead.step is outlook.Step.BALLOTS else online
            point = state.group.head, ahead
            if not ahead.within(able) or point == self._gave_up_at:
                return
            waiting()
            if (progress := (point, self._last_ballot)) not in seen:
                seen.append(progress)
                deadline, called = trio.current_time() + patience, False
            elif called:
                self._gave_up_at = point
                return
            with trio.move_on_at(deadline):
                await self._worked.park()
            if called := trio.current_time() >= deadline:
                await self.visit(self.hubs())

    def hubs(self) -> set[bytes]:
        """Those through whom the poll's parcels go."""
        group = self._state.group
        return {*self.node.edges, *self.node.doors, group.keeper, *group.seats} - {self.node.id}

    def contacts(self) -> set[bytes]:
        ring = list(self._state.group.members)
        place = ring.index(self.node.id) if self.node.id in ring else 0
        return {*[*ring[place + 1 :], *ring[:place]][:CONTACTS], *self.hubs()}

    def _do_duties(self, patient: bool) -> None:
        node, state = self.node, self._state
        term, moment = state.group.term, node.outside.pace.wait(len(state.group.members))
        patient &= not term or trio.current_time() < self._last_ballot + moment
        done = duties.do(state, node.device, node.outside.clock(), patient=patient)
        if state.group.term is not term:
            self._last_ballot = trio.current_time()
        if done.waits:
            self._call_at = self._last_ballot + moment
        node.failures = list(dict.fromkeys(done.troubles))
        self._tell(done.troubles)

    @contextmanager
    def survived(self) -> Iterator[None]:
        """A node that cannot do its own part still carries the others' mail."""
        try:
            yield
        except (Failure, OSError) as error:
            self._tell([str(error)])
        except Exception as error:
            text = f"A fault in ppmars ({type(error).__name__}) holds up this node. Report it."
            if text not in self._told:
                log.exception("failed in a duty")
            self._tell([text])

    async def _catch_up(self) -> None:
        """One roll call at a time, however many parcels come out of turn."""
        while True:
            await self._behind.wait()
            self._behind = trio.Event()
            await self.node.roll_call(self.hubs())

    def _audience(self, kind: Kind) -> set[bytes]:
        """Who is told at once. All others hear at a roll call."""
        node, state = self.node, self._state
        members: Collection[bytes]
        if kind is Kind.NOTICE:
            members = ()
        elif kind is Kind.LOCATION:
            members = self.contacts()
        elif kind in (Kind.CARD, Kind.ACCUSATION):
            members = [state.group.keeper]
        elif kind is Kind.ENTRY:  # whoever it removes learns so, if online
            members = [*state.group.members, *filter(node.linked, state.group.former)]
        else:
            members = list(state.carriers(kind))
        return {*members, *node.edges} - {node.id}

    def _arrived(self, slip: Slip) -> None:
        if slip.kind is Kind.BALLOT and slip.author not in self._casters:
            self._casters.add(slip.author)
            self._last_ballot = trio.current_time()
        self._stirred.set()

    def _is_behind(self) -> bool:
        """Whether a parcel has overtaken what it needs. We ask once at each such point."""
        state = self._state
        loose = state.loose_entries()
        point = state.group.head, loose
        lacking = loose or seat.lacks_ballots(state) or outlook.lacks_carried_count(state)
        if not lacking or point == self._asked_at:
            return False
        self._asked_at = point
        return True

    def _locate(self) -> None:
        state, location = self._state, Location(tuple(self.node.transport.addresses))
        member = state.id in state.group.members
        with self.survived():
            if member and location != state.said(Kind.LOCATION, state.id, Location):
                state.publish(Kind.LOCATION, location, self.node.outside.clock())

    def _tell(self, news: Collection[str]) -> None:
        """Each thing once, since duties are tried again and again."""
        for text in set(news) - self._told:
            self._told.add(text)
            self.node.outside.notify(text)

    def _announce(self) -> None:
        node, before, group = self.node, self._known, self._state.group
        self._known, notify = group, node.outside.notify
        if node.id in group.former:
            self.removed.set()
        if self._state.log.forked:
            self._tell(
                [f"The log of {group.name} has forked. No count is made until its keeper is back."]
            )
        if group is not before:
            self._casters.clear()
        if group is before or node.id not in before.members:
            return
        if group.members is not before.members:
            for id in group.members.keys() - before.members.keys():
                notify(f"{node.name(id)} joined {group.name}.")
            gone = before.members.keys() - group.members.keys()
            node.answering.end(lambda round: not gone.isdisjoint(round.holders))
            for id in gone - {node.id}:
                notify(f"{before.members[id].name} is no longer in {group.name}.")
        for id in group.cheats - before.cheats:
            notify(f"{node.name(id)} sent a bad ballot, and is left out of the counts.")
        if group.keeper != before.keeper:
            notify(f"{node.name(group.keeper)} is now the keeper of {group.name}.")
