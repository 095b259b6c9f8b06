"""A modified client: it signs and encrypts rightly, and says whatever its kinds of record allow."""

import functools
import random
from contextlib import suppress
from copy import copy
from types import SimpleNamespace

from groups import cluster
from msgspec import inspect, structs

import simulation
from peer.group import duties, tips
from peer.group.state import State
from peer.node.environment import Environment
from peer.node.node import Node
from peer.recommending import results
from peer.service import views
from protocol import messages, wire
from protocol.edge import Edge
from protocol.group import cards, entries, keyring, succession
from protocol.group.invite import Application
from protocol.group.notice import Notice
from protocol.limits import Pace
from protocol.mail.office import PostOffice, Quota
from protocol.messages import Post
from protocol.parcels import Kind, Parcel
from protocol.poll.ballots import Ballot, Release
from protocol.scoring import documents
from protocol.scoring.multiplier import Multiplier
from protocol.wire import Signed
from sharing import keys
from sharing.keys import Identity

DOCUMENTS = {
    Kind.NOTICE: Notice,
    Kind.ENTRY: entries.Entry,
    Kind.LOCATION: cards.Location,
    Kind.APPLICATION: Application,
    Kind.BACKING: cards.Support,
    Kind.TIPS: cards.Tips,
    Kind.ACCUSATION: cards.Accusations,
    Kind.BALLOT: Ballot,
    Kind.RELEASE: Release,
    Kind.CARD: cards.Card,
}
SIGNED = {
    "waiver": entries.Waiver,
    "waivers": entries.Waiver,
    "mandate": succession.Mandate,
    "backing": succession.Backing,
    "backings": succession.Backing,
    "plan": documents.ScoringPlan | documents.TrainingPlan,
    "share": documents.Share,
    "evidence": documents.Share | documents.Commitment,
    "commitment": documents.Commitment,
    "request": documents.Request,
    **dict.fromkeys(["confirmation", "confirmations", "neighbours"], documents.Confirmation),
}
TEXTS = [
    *("", " ", "ben", "\0", "\x1b[2J\x07", "a\nb\r", "\u202egpj.exe", "😀" * 300, "%s{0}[/b]"),
    *("../../x", "javascript:alert(1)", "https://[", "https://example.org", "org.example.app7"),
    *("/memory", "/p2p/", "/ip4/127.0.0.1/tcp/99999"),
]


class Forger:
    def __init__(self, state, rng, now):
        self.state, self.rng, self.now = state, rng, int(now)

    def message(self):
        return self.value(inspect.type_info(messages.Message))

    def parcel(self, kind=None):
        """Mostly right on the outside, so that it is kept and read."""
        state, rng, group = self.state, self.rng, self.state.group
        kind, term, call = kind or rng.choice(list(Kind)), group.term, group.call
        document, key = self.document(kind), term.key if term and kind is Kind.BALLOT else group.key
        if key not in state.log.keyring:
            key = keyring.key_hash(state.origin.keys[0])
        if rng.random() < 0.1:
            document = self.value(inspect.type_info(rng.choice(list(DOCUMENTS.values()))))
        content = state.log.keyring.lock(key, document, rng.randbytes)
        if rng.random() < 0.1:
            nonce, garbage = rng.randbytes(24), bytes([wire.VERSION]) + self.noise()
            content = nonce + keys.lock(state.log.keyring[key], garbage, nonce)
        elif kind is Kind.NOTICE:
            content = wire.encode(document)
        topic = {Kind.BALLOT: term, Kind.RELEASE: call, Kind.ACCUSATION: call}.get(kind)
        self.now += 1
        version = group.number + 1 if kind is Kind.ENTRY else self.now
        parcel = Parcel(group.id, kind, version, topic.hash if topic else b"", key, content)
        signer = state.identity
        if kind is Kind.APPLICATION:
            signer, sender = Identity(rng.randbytes(32)), Identity(rng.randbytes(32))
            content = keys.lock_for(sender, group.keeper, wire.encode(document))
            parcel = Parcel(group.keeper, kind, version, group.keeper, sender.id, content)
        elif kind is Kind.ENTRY and rng.random() < 0.3:
            handout = wire.encode(self.value(inspect.type_info(keyring.Handout)))
            parcel = structs.replace(parcel, handout=handout)
        return wire.sign(signer, self.warped(parcel) if rng.random() < 0.25 else parcel)

    def document(self, kind):
        state, group, rng = self.state, self.state.group, self.rng
        if kind is Kind.BALLOT and group.term and group.term.key in state.log.keyring:
            real = state.poll(group.term).cast(state.id, self.now + 1, [9000], rng.randbytes)
            return self.warped(real)
        if kind is Kind.RELEASE and rng.random() < 0.7:
            return Release(rng.choice([bytes, rng.randbytes])(2 * group.length))
        if kind is Kind.NOTICE and (real := state.said(kind, group.keeper, Notice)):
            return self.warped(real)
        made = self.value(inspect.type_info(DOCUMENTS[kind]))
        return structs.replace(made, previous=group.head) if kind is Kind.ENTRY else made

    def warped(self, record):
        field = self.rng.choice(inspect.type_info(type(record)).fields)
        return structs.replace(record, **{field.name: self.value(field.type, field.name)})

    def value(self, of, name=""):
        rng, group = self.rng, self.state.group
        match of:
            case inspect.StructType() if of.cls is Signed:
                if name not in SIGNED:
                    return self.parcel()
                document = self.value(inspect.type_info(SIGNED[name]))
                return wire.sign(self.state.identity, document)
            case inspect.StructType():
                return of.cls(*(self.value(field.type, field.name) for field in of.fields))
            case inspect.UnionType():
                return self.value(rng.choice(of.types), name)
            case inspect.TupleType():
                return tuple(self.value(each, name) for each in of.item_types)
            case inspect.VarTupleType() if name == "seats" and rng.random() < 0.7:
                return tuple(rng.sample(list(group.members), min(4, len(group.members))))
            case inspect.VarTupleType():
                length = _within(rng.choice([0, 1, 1, 2, 4]), of.min_length, of.max_length)
                return tuple(self.value(of.item_type, name) for _ in range(length))
            case inspect.BytesType():
                data = self.known(name) if rng.random() < 0.8 else self.noise()
                return data.ljust(of.min_length or 0, b"\0")[: of.max_length]
            case inspect.StrType():
                return rng.choice(TEXTS).ljust(of.min_length or 0)[: of.max_length]
            case inspect.IntType():
                sizes = 0, 1, group.number, 8192, group.length, 60_000, self.now, 2**34, 2**53 - 1
                return _within(rng.choice(sizes), of.ge, of.le)
            case inspect.EnumType():
                return rng.choice(list(of.cls))
            case inspect.BoolType():
                return rng.random() < 0.5 and name != "left"
        return None

    def known(self, name):
        """An id or a hash that means something here, and most often what the field asks for."""
        group, mailbox = self.state.group, self.state.mailbox
        ids, ballots = list(group.members), [slip.hash for slip in mailbox.slips(Kind.BALLOT)]
        fitting = {
            **dict.fromkeys(["member", "seat", "successor", "dealer", "about"], ids),
            "group": [group.id],
            "head": [group.head],
            "key": [group.key],
            "ballot": ballots,
            **{name: list(group.calls) for name in ("call", "count")},
            "holders": [((1 << len(ids)) - 1).to_bytes(2)],
        }
        anything = [*ids, *ballots, *group.edges, *self.state.log.entries, group.id, bytes(32)]
        return self.rng.choice((self.rng.random() < 0.85 and fitting.get(name)) or anything)

    def noise(self):
        return self.rng.randbytes(self.rng.choice([0, 1, 23, 32, 96, 384, 2000]))


def _within(number, least, most):
    return max(least or 0, number if most is None else min(number, most))


def look_at_everything(state, device, now):
    """All that the commands show. Returns it."""
    shown = [views.status("group", state, device, now), views.told(state, device)]
    shown += [views.tip_row(state, device, *given) for given in tips.given(state)]
    if state.count:
        shown.append(results.present(state, device, state.count, "similarity", None, 10))
    return shown


def twin(state):
    """As after a restart."""
    return State(state.kept(), None, copy(state.mailbox))


class Dice(random.Random):
    """Its choices follow the given bytes while they last, so that a fuzzer can steer them."""

    def __init__(self, data):
        super().__init__(data)
        self._steer = iter(data)

    def choice(self, options):
        byte = next(self._steer, None)
        return super().choice(options) if byte is None else options[byte % len(options)]

    def random(self):
        byte = next(self._steer, None)
        return super().random() if byte is None else byte / 256


@functools.cache
def _counted_group():
    async def count():
        async with cluster(5) as group:
            await group.recommend("ann")
            await group.settle()
            return group

    return simulation.run(count, "memory")


def forged(data):
    """A fuzzing target: the keeper or a member forges mail for a member's node and an edge."""
    group, rng = _counted_group(), Dice(data)
    now, id = group.now(), group.states["ann"].group.id
    forger = Forger(twin(group.states[rng.choice(["ann", "eve"])]), rng, now)
    state, device = twin(group.states[name := rng.choice(["ann", "ben"])]), group.devices[name]
    tap = SimpleNamespace(id=state.id, linked=lambda _: True)
    node = Node(state, device, tap, Environment(clock=lambda: now))
    office = PostOffice(lambda id: copy(group._shelves[id]), [id], None, Quota(), 2)
    edge = Edge(office, Multiplier(Pace(), office.serves))
    for _ in range(rng.choice([1, 2, 4])):
        message = Post(id, forger.parcel()) if rng.random() < 0.7 else forger.message()
        if isinstance(message, Post):
            forger.state.log.add(message.parcel)
        for party in node, edge:
            with suppress(wire.BadMessage):
                received = messages.decode(wire.encode(message))
                for _, reply in party.receive(forger.state.id, received, 0):
                    wire.encode(reply)
        duties.do(state, device, now)
    assert look_at_everything(twin(state), device, now)
