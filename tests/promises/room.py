"""A small group's states with no nodes, so that a test says who works and who hears, and when."""

import os

from promises.scene import USAGE

from peer.group import duties, keeper
from peer.group.state import State
from peer.group.stored import Notes, Stored
from protocol.group.entries import CallCount, Listed, Member
from protocol.limits import DAY
from protocol.parcels import Kind, Parcel, Slip
from protocol.poll.count import in_the_clear
from protocol.poll.positions import Positions, full_length
from sharing.keys import Identity
from simulation.harness import clear
from simulation.harness.corruption import SimulatedDevice

FIVE = dict(list(USAGE.items())[:5])


class Room:
    """Ann is the keeper, and has asked for a list. A member with no usage casts nothing."""

    def __init__(self, usage=FIVE, threshold=4):
        self.now, self.directory = 1_800_000_000, clear.directory_of(USAGE)
        self.positions = Positions(self.directory, full_length(self.directory))
        identities = {name: Identity() for name in usage}
        members = [Member(identity.id, name) for name, identity in identities.items()]
        origin = keeper.found(
            identities["ann"], "room", threshold, members, None, os.urandom
        ).origin
        self.states = {
            name: State(Stored(own.seed, own.id, origin, (), Notes(wish=name == "ann")), None)
            for name, own in identities.items()
        }
        self.devices = {
            name: SimulatedDevice(clear.coin_key(0, name), self.directory) for name in usage
        }
        for name, amounts in usage.items():
            self.devices[name].use(amounts)

    def __getitem__(self, name):
        return self.states[name]

    def spread(self, *names):
        """These members, or all, come level."""
        states = [self[name] for name in names or self.states]
        held = {slip: s.mailbox.read(slip.hash) for s in states for slip in slips(s, *Kind)}
        for slip in sorted(held, key=lambda slip: (slip.kind, slip.version)):
            for state in states:
                if state.mailbox.wants(slip):
                    state.mailbox.put(slip, held[slip], lambda s=state, a=slip: s.arrived(a))

    def work(self, *names):
        """Each does its duties once. True if anything came of them."""
        for name in names:
            self[name].outbox.clear()
            assert not duties.do(self[name], self.devices[name], self.now).troubles
        return any(self[name].outbox for name in names)

    def settle(self, but=()):
        """All others do their duties, until nothing more comes of them. Everyone hears."""
        names = [name for name in self.states if name not in but]
        for _ in range(20):
            self.spread()
            if not self.work(*names):
                return
        raise AssertionError("the duties never come to rest")

    def wait(self, days):
        self.now += int(days * DAY)

    def cast(self):
        """Up to the point where the keeper would call a count. Its own ballot is among them."""
        self.work("ann")
        self.settle(but=["ann"])

    def listed(self, *names):
        """The newest ballot of each."""
        newest = [self["ann"].mailbox.newest(Kind.BALLOT, self[name].id) for name in names]
        return {slip.author: Listed(slip.author, slip.version, slip.hash) for slip in newest}

    def write(self, event, author="ann"):
        """An entry that its author did not check. The others then do what they will."""
        state = self[author]
        signed = state.log.written(event, self.now, os.urandom)
        slip = Slip.of(signed, signed.peek(Parcel))
        for each in self.states.values():
            each.mailbox.put(slip, signed, lambda each=each: each.arrived(slip))
        self.settle(but=["ann"])
        return signed.hash

    def call(self, listing, waivers=()):
        """Ann calls a count. Returns the seats that release it."""
        return self.released(self.write(CallCount(tuple(listing.values()), tuple(waivers))))

    def released(self, call):
        held = slips(self["ben"], Kind.RELEASE)
        return {self["ben"].name(slip.author) for slip in held if slip.topic == call}

    def yeses(self, name):
        return self[name].notes.votes.yeses

    def sum_of(self, *names):
        return in_the_clear(map(self.yeses, names), {})

    def at(self, app):
        return self.positions.of(app)


def slips(state, *kinds):
    return [slip for kind in kinds for slip in state.mailbox.slips(kind)]
