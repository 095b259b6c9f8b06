"""A small group of real nodes in memory, and the means for one party to misbehave."""

from contextlib import asynccontextmanager, suppress

import trio
from msgspec.structs import replace
from protocol.documents import Catalogue, Purpose

from peer.group.standing import Standing
from ppmars.errors import Failure
from protocol import messages
from protocol.messages import News, Propose
from protocol.scoring.rounds import Round
from protocol.wire import sign
from sharing.keys import OneTimeKey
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
OTHERS = list(USAGE)[1:]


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

    async def try_to_ask(self):
        """For tests of what others did on the way, however the request ends."""
        with suppress(Failure):
            await self.ask()
        await trio.sleep(0.01)

    def trust(self, name, judge="ann"):
        return self.node(judge).state.standing(self.id(name)).value

    def catalogue(self, name, apps=APPS, **changes):
        node = self.node(name)
        group, unknown = node.group, (None,) * len(apps)
        made = max(int(node.around.clock()), group.catalogue.made + 1 if group.catalogue else 0)
        catalogue = Catalogue(group.id, made, group.roster.version, 4, tuple(apps), unknown)
        return self.sign(name, replace(catalogue, **changes))

    def publish(self, apps=APPS, **changes):
        """Give everyone a catalogue without the cost of a census."""
        news = News(catalogue=self.catalogue("ann", apps, **changes))
        for name in self.cluster.online.keys() - {EDGE}:
            self.node(name).learn(self.id("ann"), news)

    def round(self, purpose=Purpose.CENSUS, holders=OTHERS, dealer="ben", **extras):
        """A plan of Ann's, made by hand."""
        census = purpose is Purpose.CENSUS
        usual = {"sealing_key": OneTimeKey().public} if census else {"edge": (self.id(EDGE), ["/"])}
        node, ids = self.node("ann"), [self.id(holder) for holder in holders]
        return Round.planned(
            node.state.identity, node.group, purpose, ids, self.id(dealer), **usual | extras
        )

    async def propose(self, signed, to=OTHERS, sender="ann"):
        for name in to:
            await self.send(sender, name, Propose(signed.hash, signed))


@asynccontextmanager
async def scene(*, catalogue=True, usage=USAGE):
    async with open_cluster(usage) as cluster:
        made = Scene(cluster)
        made.node("ann").state.judge([made.id("ben")], Standing.finished)
        if catalogue:
            made.publish()
        yield made
