"""A member's modified client among the product's own nodes, and the defences that it meets.

An attack reads only the frames that its parties received, and their own secrets.
"""

from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from enum import StrEnum
from itertools import compress
from typing import TypeVar
from unittest.mock import patch

from peer.recommending import ranking
from protocol import messages
from protocol.group import terms
from protocol.messages import Product
from protocol.poll.positions import Positions, full_length
from protocol.scoring.layouts import Scoring
from protocol.scoring.similarity import Sums
from sharing import paillier
from simulation.attacks import stock
from simulation.attacks.audit.scene import Scene
from simulation.harness.clear import Usage
from simulation.harness.cluster import Cluster, open_cluster

M = TypeVar("M")


class Defence(StrEnum):
    MASKS = "masks"
    PAIR_KEYS = "pairwise keys"
    RANDOM_ANSWERS = "random answers"
    STICKY_ANSWERS = "sticky answers"
    RANDOM_VOTES = "random votes"
    KEPT_VOTES = "kept votes"
    BATCHES = "batches"
    SILENCE = "silent failure"
    BLUR = "blur"


class Spy:
    """It votes for all that it wants to know about, so that one other's vote shows in a count."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster, self.name, self.state = cluster, name, cluster.states[name]
        directory = cluster.devices[name].directory
        self.positions = Positions(directory, full_length(directory))

    @property
    def catalogue(self) -> list[str]:
        """A hashed position has no name."""
        count = self.state.count
        return [self.positions.app(at) or "" for at in count.catalogue] if count else []

    def votes(self) -> dict[str, int]:
        """In the latest count that it has opened."""
        count = self.state.count
        return {self.positions.app(at) or "": n for at, n in count.votes.items()} if count else {}

    def yeses(self, values: Iterable[int]) -> list[str]:
        return list(compress(self.catalogue, values))

    async def ask(self, app: str | None = None) -> Sums:
        """The decrypted sums, for a query that holds one app."""
        if app:
            self.cluster.set_usage(self.name, {app: 1})
        received = self.cluster.tap(self.name).transcript = []
        cohort = (await self.cluster.recommend(self.name)).cohort
        layout = Scoring(len(self.catalogue), cohort - 1)
        ((_, product),) = read(received, Product)
        key = await self.cluster.requester(self.name).key()
        return layout.read(key, paillier.from_bytes(product.ciphertexts, layout.ciphertexts))

    async def answers(self, members: Collection[str]) -> dict[str, set[str]]:
        """The yeses of each, from the sums with it and without."""
        everyone, found = await self.ask(), {}
        for member in members:
            await self.cluster.drop(member)
            rest = await self.ask()
            found[member] = set(self.yeses(map(int.__sub__, everyone.yeses, rest.yeses)))
            everyone = rest
        for member in members:
            await self.cluster.restart(member)
        return found


@asynccontextmanager
async def staged(
    scene: Scene, without: Defence | None, usage: Usage | None = None
) -> AsyncIterator[Spy]:
    """The scene's group, or this `usage`, before its first count. The spy is its keeper."""
    usage = usage or scene.usage
    apps = {*scene.apps, *(app for own in usage.values() for app in own)}
    with _taken_away(without):
        async with open_cluster(usage, seed=scene.seed) as cluster:
            cluster.corrupt(scene.curious, inflate=apps)
            if without in (Defence.RANDOM_ANSWERS, Defence.RANDOM_VOTES):
                for member in usage.keys() - {scene.curious}:
                    own = usage[member]
                    cluster.corrupt(member, inflate=own, deflate=apps.difference(own))
            yield Spy(cluster, scene.curious)


def read(transcript: Iterable[tuple[bytes, bytes]], kind: type[M]) -> list[tuple[bytes, M]]:
    decoded = ((sender, messages.decode(frame)) for sender, frame in transcript)
    return [(sender, message) for sender, message in decoded if isinstance(message, kind)]


def _taken_away(defence: Defence | None) -> AbstractContextManager[object]:
    """These two are changed in every node of this process."""
    if defence is Defence.BATCHES:
        return patch.object(terms, "batch", lambda threshold: 1)
    if defence is Defence.BLUR:
        return patch.object(ranking, "blurred", stock.unblurred)
    return nullcontext()
