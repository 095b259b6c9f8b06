"""A group on the product's own state, duties, couriers and post office, with no trio.

Only the disks, the devices and the network are made up. Tests need the fixture `short_rows`.
"""

from collections import deque
from contextlib import contextmanager
from copy import copy
from random import Random

import msgspec

from peer.group import duties, keeper, seat
from peer.group.device import Device
from peer.group.state import State
from peer.group.stored import Notes, Origin, Stored
from peer.usage.profile import Profile
from protocol import limits
from protocol.group import keyring
from protocol.group.entries import Member
from protocol.mail.courier import Courier
from protocol.mail.mailbox import Mailbox, MemoryShelf
from protocol.mail.office import PostOffice, Quota
from protocol.mail.rollcall import RollCaller
from protocol.messages import Apply, Offer, Post, Present, RollCall, Want, Welcome
from protocol.parcels import Kind, Parcel
from sharing.keys import Identity

HASHED = 64
NAMES = ["ann", "ben", "cat", "dan", "eve", "fay", "gus", "hal", "ida", "jon", "kim", "lee"]
APPS = [f"app{number}" for number in range(24)]
PATIENCE = 2.0
START = 1_800_000_000


class Killed(BaseException):
    pass


class Disk(MemoryShelf):
    """A party's folder and shelf. With a `fuse`, its owner is killed after so many writes."""

    def __init__(self, owner=None):
        super().__init__()
        self.owner, self.kept, self.fuse = owner, None, None

    def __truediv__(self, name):
        return self

    def save(self, kept):
        self._burn()
        self.kept = kept
        self.owner.world.saved(self.owner, kept)

    def write(self, slip, parcel):
        self._burn()
        super().write(slip, parcel)

    def delete(self, hashes):
        for hash in hashes:
            self._burn()
            super().delete([hash])

    def backup(self):
        twin = copy(self)
        twin.owner, twin.kept = self.owner, self.kept
        return twin

    def _burn(self):
        if self.fuse == 0:
            self.fuse = None
            raise Killed(self.owner)
        self.fuse = self.fuse and self.fuse - 1


class Laptop(Device):
    def __init__(self, key, apps):
        self.key, self.apps, self.directory = key, set(apps), Shortlist(len(APPS))

    def profile(self):
        return Profile(dict.fromkeys(self.apps, 1.0), frozenset(self.apps), {})

    def coin_key(self, group):
        return self.key


class Shortlist(int):
    """A directory of so many apps."""

    def __len__(self):
        return int(self)

    def index(self, app):
        return APPS.index(app)


class Person:
    """What `peer.node` does with a state, at once and in one thread."""

    def __init__(self, world, name, apps):
        self.world, self.name, self.identity = world, name, Identity(world.random(32))
        self.id, self.disk = self.identity.id, Disk(self)
        self.device = Laptop(world.random(32), apps)
        self.state = self.invite = self.application = self.call = None

    def __repr__(self):
        return self.name

    def enter(self, origin, notes):
        self.disk.kept = Stored(self.identity.seed, self.id, origin, (), notes)
        self.restart()

    def restart(self):
        self.disk.fuse = self.call = None
        kept = msgspec.json.decode(msgspec.json.encode(self.disk.kept), type=Stored)
        self.state = state = State(kept, self.disk, Mailbox(self.disk), self.world.random)
        self.courier = Courier(state.group.id, state.mailbox, PATIENCE, self._arrived, self._serves)

    def restore(self, backup):
        self.disk = backup.backup()
        self.restart()

    @property
    def group(self):
        return self.state.group

    @property
    def inside(self):
        return bool(self.state) and self.id in self.group.members

    def work(self):
        """True if the duties made anything."""
        world = self.world
        self.troubles = duties.do(
            self.state, self.device, world.now, patient=world.patient
        ).troubles
        assert all("holds it back" in trouble for trouble in self.troubles)
        made, self.state.outbox = self.state.outbox, []
        return bool(made)

    def receive(self, sender, message, now):
        match message:
            case Offer() | Want() | Post():
                return self.courier.receive(sender, message, now)
            case RollCall():
                if sender in self.group.members:
                    self.work()
                present = Present(message.exchange, self.courier.digests)
                return self.courier.answer(sender, message, present)
        ours = self.call and self.call.exchange == message.exchange
        return self.call.receive(sender, message) if ours else []

    def lodge(self, newcomer, request):
        self.courier.lodge(newcomer, request)
        self.work()
        return [(newcomer, self.courier.verdict(newcomer, request))]

    def lost(self, peer):
        self.courier.lost(peer)

    def introduce(self, party):
        mailbox = self.state.mailbox
        notice = mailbox.newest(Kind.NOTICE, self.group.keeper)
        first = [(party, Post(self.group.id, mailbox.read(notice.hash)))] if notice else []
        return [*first, *self.courier.offer(party, mailbox.slips(Kind.ENTRY))]

    def _serves(self, peer):
        door = not self.inside and self.invite and peer in self.invite.doors
        return peer in self.group.edges or bool(door)

    def _arrived(self, sender, slip):
        self.state.arrived(slip)
        return []


class Edge:
    def __init__(self, world, quota):
        self.id, self.disk = Identity(world.random(32)).id, Disk(self)
        self.world, self.quota, self.allowed = world, quota, None
        self.restart()

    def __repr__(self):
        return "edge"

    def restart(self):
        self.disk.fuse = None
        stored = [self.world.id] if self.disk.slips() else []
        self.office = PostOffice(lambda _: self.disk, stored, self.allowed, self.quota, PATIENCE)
        self.receive, self.lodge, self.lost = (
            self.office.receive,
            self.office.lodge,
            self.office.lost,
        )

    def serves(self, person):
        return self.office.serves(self.world.id, [person.id])


class World:
    """Each person is an attribute too. Ann founds the group, and the others join in turn."""

    current = None

    def __init__(self, members=4, *, edge=False, threshold=4, quota=None, seed=0):
        World.current, self.dice, self.now = self, Random(seed), START
        self.random = self.dice.randbytes
        self.people, self.late, self.trouble, self.patient = [], [], 0.0, False
        self.edge = Edge(self, quota or Quota()) if edge else None
        ann = self.add()
        founded = keeper.found(
            ann.identity, "club", threshold, [Member(ann.id, "ann")], None, self.random
        )
        self.id = founded.group.id
        ann.enter(founded.origin, Notes())
        keeper.choose_edges(ann.state, {self.edge.id: ()} if edge else {}, self.now)
        for _ in range(members - 1):
            self.join()

    def casting(self, voter, yeses):
        """Hears of each row that is cast."""

    def saved(self, person, kept):
        """Hears of each save."""

    def add(self, apps=None):
        place = len(self.people)
        apps = [app for n, app in enumerate(APPS) if n % (place + 2) == 0] if apps is None else apps
        self.people.append(person := Person(self, NAMES[place], apps))
        setattr(self, person.name, person)
        return person

    def invite(self, host, apps=None):
        invite = keeper.make_invite(host.state, [], self.now)
        guest = self.add(apps)
        guest.invite = invite
        guest.application = invite.application(guest.identity, guest.name, self.now, self.random)
        return guest

    def apply(self, guest, door):
        """The door's verdict. A guest who is welcome has a state from then on."""
        verdict = door.lodge(guest.id, Apply(self.random(32), guest.application))[-1][1]
        if isinstance(verdict, Welcome) and verdict.admission.signer == guest.invite.keeper:
            parcel = verdict.admission.read(Parcel, guest.invite.keeper)
            _, past = keyring.received(guest.identity, parcel)
            founder = (Member(past.founder, "the founder"),)
            guest.enter(Origin(parcel.group, past.founder, "club", 4, founder, past.keys), Notes())
        return verdict

    def join(self, host=None, apps=None):
        host = host or self.ann
        self.apply(guest := self.invite(host, apps), host)
        self.meet(guest, host)
        return guest

    def evict(self, host, member):
        keeper.evict(host.state, member.id, self.now)

    def hand_over(self, host, successor):
        keeper.hand_over(host.state, successor.id, self.now)

    def appoint(self, successor, *seats):
        for each in seats:
            seat.back(each.state, successor.id, self.now)
            each.work()

    def wait(self, days):
        self.now += int(days * limits.DAY)

    def roll_call(self, caller, other):
        """Each message may be lost, come twice or come late, with a chance of `trouble`."""
        call = RollCaller(self.random(32), self.id, [other.id], caller.courier, caller.introduce)
        caller.call = call
        try:
            self.deliver((caller, other, message) for _, message in call.start())
        finally:
            caller.lost(other.id)
            other.lost(caller.id)
        assert call.replies[other.id] < 100, "a roll call does not end"
        return call

    def deliver(self, letters):
        queue = deque(letters)
        while queue:
            sender, recipient, message = letter = queue.popleft()
            if self.trouble and self.dice.random() < self.trouble:
                fate = self.dice.choice(["never", "twice", "late", "overtaken"])
                if fate in ("twice", "late"):
                    self.late.append(letter)
                if fate == "overtaken":
                    queue.append(letter)
                if fate != "twice":
                    continue
            replies = recipient.receive(sender.id, message, self.now)
            queue.extend((recipient, sender, reply) for to, reply in replies if to == sender.id)

    def meet(self, visitor, other):
        """One visit: come level, and do the duties, until they have nothing to add."""
        call = self.roll_call(visitor, other)
        for _ in range(8):
            if not visitor.work():
                break
            call = self.roll_call(visitor, other)
        return call

    def gather(self, *people):
        """These, or all, meet each other and any edge until nothing changes."""
        people = people or [person for person in self.people if person.state]
        try:
            self.patient = True  # as a keeper is for a moment
            self._mingle(people)
        finally:
            self.patient = False
        self._mingle(people)

    def _mingle(self, people):
        for _ in range(30):
            before = [person.courier.digests for person in people]
            for place, person in enumerate(people):
                person.work()
                for other in [*people[:place], *([self.edge] if self.edge else [])]:
                    self.meet(person, other)
            if before == [person.courier.digests for person in people]:
                return
        raise AssertionError("a gathering does not end")

    @contextmanager
    def mishaps(self):
        """Whoever is killed starts again from its disk."""
        try:
            yield
        except Killed as killed:
            killed.args[0].restart()

    def names(self, ids):
        return {person.name for person in self.people if person.id in ids}


def counted(members=4, **options):
    """A group that has its first count."""
    world = World(members, **options)
    world.wait(2)
    world.gather()
    assert all(person.state.count for person in world.people)
    return world
