"""A small group of real nodes in memory, and the means for one party to misbehave."""

import os
from contextlib import asynccontextmanager

import trio
from msgspec.structs import replace

from peer.group.standing import Standing
from protocol import messages
from protocol.messages import Propose
from protocol.poll.positions import Positions
from protocol.scoring.documents import ScoringPlan
from protocol.scoring.rounds import Round, holder_bits
from protocol.wire import sign
from sharing import paillier
from simulation.harness.cluster import EDGE, open_cluster

MAPS, CHESS, RADIO, DIARY, NOTES = (
    f"org.example.{app}" for app in ("maps", "chess", "radio", "diary", "notes")
)
APPS = tuple(sorted([MAPS, CHESS, RADIO, DIARY, NOTES]))

USAGE = {
    "ann": {MAPS: 1, NOTES: 1},
    "ben": {MAPS: 1, CHESS: 1, RADIO: 1},
    "cat": {MAPS: 1, CHESS: 1, DIARY: 1},
    "dan": {MAPS: 1, CHESS: 1, RADIO: 1},
    "eve": {MAPS: 1, CHESS: 1, DIARY: 1},
    "fay": {MAPS: 1, RADIO: 1},
    "gus": {MAPS: 1, CHESS: 1, RADIO: 1},
}
"""In ring order. Ann asks, Ben deals, and the quorum is 4."""
ALL = list(USAGE)
OTHERS = ALL[1:]


def ciphertexts(data):
    return paillier.from_bytes(data, len(data) // paillier.CIPHERTEXT_BYTES)


class Scene:
    def __init__(self, cluster):
        self.cluster = cluster
        self.id, self.node, self.tap = cluster.id, cluster.node, cluster.tap
        self.forget()

    def forget(self):
        for name in self.cluster.online:
            self.tap(name).transcript = []

    def heard(self, name, kind=object, sender=None):
        """What `name` has received of that kind, in order."""
        return [
            message
            for source, frame in self.tap(name).transcript
            if sender is None or source == self.id(sender)
            if isinstance(message := messages.decode(frame), kind)
        ]

    def said(self, name, kind=object):
        return [m for other in self.cluster.online for m in self.heard(other, kind, name)]

    def state(self, name):
        return self.cluster.states[name]

    def at(self, app):
        length = self.state("ann").group.length
        return Positions(self.cluster.devices["ann"].directory, length).of(app)

    def answers(self, name):
        """As they are stored, once it has taken part."""
        answers = self.state(name).notes.votes.answers
        return [answers[position] for position in self.state(name).count.catalogue]

    def sign(self, name, document):
        return sign(self.node(name).state.identity, document)

    def resigned(self, name, signed, kind, **changes):
        return self.sign(name, replace(signed.peek(kind), **changes))

    def meddle(self, name, kind, change, to=None):
        """`name` sends `change(message)` in place of each message of that kind."""

        def meddler(recipient, message):
            chosen = isinstance(message, kind) and (to is None or recipient == self.id(to))
            return change(message) if chosen else message

        self.tap(name).meddle = meddler

    async def send(self, name, recipient, message):
        self.node(name).post([(self.id(recipient), message)])
        await trio.sleep(0.01)

    async def ask(self, name="ann", **options):
        outcome = await self.cluster.recommend(name, **options)
        await trio.sleep(0.01)
        return outcome

    async def count(self):
        self.state("ann").note(wish=True)
        await self.cluster.settle()
        self.forget()

    def trust(self, name, judge="ann"):
        return self.state(judge).standing(self.id(name)).value

    def plan(self, holders=ALL, dealer="ben", kind=ScoringPlan, **changes):
        """One of Ann's, made by hand."""
        state = self.state("ann")
        usual = {
            "head": state.group.head,
            "count": state.count.call if state.count else bytes(32),
            "nonce": os.urandom(32),
            "dealer": self.id(dealer),
            "holders": holder_bits(state.group, map(self.id, holders)),
            "edge": self.id(EDGE),
            "edge_addresses": (),
        }
        return self.sign("ann", kind(**usual | changes))

    def round(self, signed):
        state = self.state("ann")
        return Round.checked(state.id, state.group, state.count, signed)

    async def propose(self, signed, to=OTHERS, sender="ann"):
        for name in to:
            await self.send(sender, name, Propose(signed.hash, signed))


@asynccontextmanager
async def scene(usage=USAGE):
    async with open_cluster(usage) as cluster:
        made = Scene(cluster)
        made.state("ann").judge([made.id("ben")], Standing.finished)
        yield made
