"""The attacks on the live protocol, by a modified client among the product's own nodes.

Each reads only the frames that its parties received, and their own secrets. Each also runs with
the defence that stops it taken away: an attack that fails there too would prove nothing.
"""

import math
import operator
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import compress
from typing import TypeVar

from protocol.census import SEALED_BYTES, Tallier
from protocol.documents import Catalogue, Confirmation, Purpose, Request

from protocol import messages
from protocol.messages import News, Order, Pile, Product, Send, Upload
from protocol.scoring.ceremony import Convener, Holder
from protocol.scoring.layouts import Scoring
from protocol.scoring.rounds import Round
from protocol.scoring.similarity import Sums
from protocol.wire import sign
from sharing import masks, paillier, reports
from sharing.keys import OneTimeKey
from sharing.paillier import Ciphertext, OutOfRange, PublicKey
from simulation.attacks.audit.scene import Attack, Findings, Judged, Scene
from simulation.harness import clear
from simulation.harness.cluster import EDGE, Cluster, open_cluster

M = TypeVar("M")

MASKS = "masks"
PAIR_KEYS = "pairwise keys"
RANDOMISING = "random answers"
STICKING = "sticky answers"


async def on_uploads(scene: Scene, without: str | None) -> Findings:
    """The edge reads single uploads: alone, with the requester, and with all but the victim."""
    async with _staged(scene, without) as spy:
        holders: dict[str, Holder] = {}
        shared = OneTimeKey()
        changes: Mapping[str | None, Mapping[str, object]] = {
            MASKS: {"_exchange": lambda _: {}},
            PAIR_KEYS: {"_key": shared},  # as in the paper: what one member knows, all know
        }
        for member in scene.usage:
            _open_up(spy.cluster, member, holders, changes.get(without, {}))
        await spy.plant()
        received = spy.cluster.tap(EDGE).transcript = []
        await spy.ask()
        ((_, order),), uploads = _read(received, Order), dict(_read(received, Upload))
        key = await spy.cluster.requester(scene.curious).key()

    # An upload follows from the query and the answers, so whoever lacks the key can still test
    # guesses. We give it the best list there is: every member's answers, without the names.
    layout, query = Scoring(len(spy.apps), len(scene.others)), order.request.peek(Request).question
    rows = [spy.cluster.devices[member].answers(spy.apps) for member in scene.others]
    expected = {tuple(row): layout.contribute(key.public, query, row) for row in rows}

    def guess(victim: str, coalition: Collection[str]) -> Judged:
        upload = _unmasked(order, uploads, spy.cluster.id(victim), [holders[m] for m in coalition])
        if scene.curious in coalition:
            with suppress(OutOfRange):
                return scene.judge(victim, spy.yeses(layout.read(key, upload).votes))
        fits = {row: sum(map(operator.eq, upload, own)) for row, own in expected.items()}
        best = max(fits, key=fits.__getitem__)
        return scene.judge(victim, spy.yeses(best) if fits[best] else ())

    coalitions: Mapping[Attack, tuple[str, Callable[[str], Collection[str]]]] = {
        Attack.GCD: (MASKS, lambda _: []),
        Attack.EDGE_AND_ONE: (PAIR_KEYS, lambda _: [scene.curious]),
        Attack.EDGE_AND_ALL: (RANDOMISING, lambda victim: scene.usage.keys() - {victim}),
    }
    return {
        (attack, without): [guess(victim, coalition(victim)) for victim in scene.others]
        for attack, (defence, coalition) in coalitions.items()
        if without in (None, defence)
    }


async def on_sums(scene: Scene, without: str | None) -> Findings:
    """The requester singles a member out of the sums: by a query, or by leaving it out."""
    async with _staged(scene, without) as spy:
        await spy.plant()
        one_hot, left_out, everyone = [], [], await spy.ask()
        for victim in scene.victims:
            # Only those who say yes to the marker have any weight. If several do, it gives up.
            if everyone.votes[spy.apps.index(_marker(scene, victim))] == 1:
                sums = await spy.ask(_marker(scene, victim))
                one_hot.append(scene.judge(victim, spy.yeses(sums.weighted)))
        for victim in scene.victims:
            await spy.cluster.drop(victim)
            rest = await spy.ask()
            change = (a - b for a, b in zip(everyone.votes, rest.votes, strict=True))
            left_out.append(scene.judge(victim, spy.yeses(change)))
            everyone = rest
    return {(Attack.ONE_HOT, without): one_hot, (Attack.WITHOUT, without): left_out}


async def on_repeats(scene: Scene, without: str | None) -> Findings:
    """The requester fills a quorum with allies who say no to all, and averages many requests."""
    victim, allies = scene.victims[0], scene.others[:2]
    async with _staged(scene, without, [scene.curious, *allies, victim]) as spy:
        for ally in allies:
            spy.cluster.corrupt(ally, deflate=spy.apps)
        await spy.plant()
        votes = Counter[str]()
        for time in range(scene.repeats):
            if without == STICKING:
                spy.cluster.devices[victim].key = clear.device_key(scene.seed + time, victim)
            votes.update(spy.yeses((await spy.ask()).votes))
    said = (app for app, count in votes.items() if 2 * count > scene.repeats)
    return {(Attack.REPEATED, without): [scene.judge(victim, said)]}


async def on_censuses(scene: Scene, without: str | None) -> Findings:
    """The tallier compares counts with and without a member, before and after a catalogue."""
    async with _staged(scene, without) as spy:

        async def compared() -> list[Judged]:
            guesses, everyone = [], await spy.census(scene.others)
            for victim in scene.victims:
                rest = await spy.census([member for member in scene.others if member != victim])
                # It has an opinion only on the names that open without the victim.
                guesses.append(scene.judge(victim, everyone - rest, among=rest))
            return guesses

        found: Findings = {} if without else {(Attack.NEW_APPS, None): await compared()}
        await spy.plant()
        return found | {(Attack.CENSUSES, without): await compared()}


RUNS = [
    *((on_repeats, without) for without in (None, STICKING)),
    *((on_uploads, without) for without in (None, MASKS, PAIR_KEYS, RANDOMISING)),
    *((on_sums, without) for without in (None, RANDOMISING)),
    *((on_censuses, without) for without in (None, RANDOMISING)),
]


class _Spy:
    """A member's modified client: it keeps all that it receives, and sets the catalogue."""

    def __init__(self, cluster: Cluster, name: str, apps: Sequence[str]) -> None:
        self.cluster, self.apps, self._name, self._node = cluster, apps, name, cluster.node(name)

    async def plant(self) -> None:
        """Any member may sign a catalogue, so the spy lists just what it wants to know."""
        node, group, apps = self._node, self._node.group, tuple(self.apps)
        made, unknown = int(node.around.clock()), (None,) * len(apps)
        catalogue = Catalogue(group.id, made, group.roster.version, 0, apps, unknown)
        node.learn(node.id, News(catalogue=sign(node.state.identity, catalogue)))
        await node.roll_call()

    async def ask(self, app: str | None = None) -> Sums:
        """The decrypted sums for a query that holds one app."""
        self.cluster.set_usage(self._name, {app or self.apps[0]: 1})
        received = self.cluster.tap(self._name).transcript = []
        cohort = (await self.cluster.recommend(self._name)).cohort
        layout = Scoring(len(self.apps), cohort - 1)
        ((_, product),) = _read(received, Product)
        key = await self.cluster.requester(self._name).key()
        return layout.read(key, paillier.from_bytes(product.ciphertexts, layout.ciphertexts))

    def yeses(self, values: Iterable[int]) -> list[str]:
        return list(compress(self.apps, values))

    async def census(self, reporters: Sequence[str]) -> Counter[str]:
        """The counts, which an honest tallier throws away. It signs no catalogue."""
        self.cluster.advance(24)  # members report three times a day at most
        node, key, holders = self._node, OneTimeKey(), [self.cluster.id(m) for m in reporters]
        received = self.cluster.tap(self._name).transcript = []
        round = Round.planned(
            node.state.identity,
            node.group,
            Purpose.CENSUS,
            holders,
            holders[0],
            sealing_key=key.public,
        )
        for role in Convener(round), Tallier(round, key):
            await node.lead(role, node.around.pace.wait(len(holders)))
            role.conclude()
        pile = b"".join(part.reports for _, part in _read(received, Pile))
        sealed = (pile[i : i + SEALED_BYTES] for i in range(0, len(pile), SEALED_BYTES))
        opened = reports.recover(filter(None, map(key.unseal, sealed)))
        return Counter({text.decode(): count for text, count in opened.items()})


@asynccontextmanager
async def _staged(
    scene: Scene, without: str | None, members: Sequence[str] = ()
) -> AsyncIterator[_Spy]:
    usage = {member: dict(scene.usage[member]) for member in members or scene.usage}
    markers = {victim: _marker(scene, victim) for victim in scene.victims if victim in usage}
    for victim, marker in markers.items():
        usage[victim][marker] = 1
    apps = sorted([*scene.apps, *markers.values()])
    async with open_cluster(usage, seed=scene.seed) as cluster:
        for member, own in usage.items() if without == RANDOMISING else ():
            cluster.corrupt(member, inflate=own, deflate=set(apps) - set(own))
        yield _Spy(cluster, scene.curious, apps)


def _marker(scene: Scene, victim: str) -> str:
    """An app that only this member uses, as the spy is assumed to know."""
    return f"org.example.marker{scene.victims.index(victim)}"


def _open_up(
    cluster: Cluster, member: str, holders: dict[str, Holder], changes: Mapping[str, object]
) -> None:
    """Keep the member's role in its next round, with its secrets, and alter it for a control."""
    holding = cluster.node(member).holding
    hold = holding.hold

    def keep(holder: Holder, now: float) -> list[Send]:
        vars(holder).update(changes)
        holders[member] = holder
        return hold(holder, now)

    vars(holding)["hold"] = keep


def _unmasked(
    order: Order, uploads: Mapping[bytes, Upload], victim: bytes, allies: Sequence[Holder]
) -> list[Ciphertext]:
    """The victim's upload, less any factor common to all, and each mask that the allies know."""
    request = order.request.peek(Request)
    key = PublicKey(request.modulus)
    rows = {
        id: paillier.from_bytes(u.ciphertexts, request.ciphertexts) for id, u in uploads.items()
    }
    common = math.gcd(*(ciphertext for row in rows.values() for ciphertext in row))
    row = [ciphertext // common for ciphertext in rows[victim]]

    offered = [signed.peek(Confirmation).one_time_key or b"" for signed in order.confirmations]
    place = [signed.signer for signed in order.confirmations].index(victim)
    held = {own.public: own for own in (vars(ally)["_key"] for ally in allies)}
    shared = {
        other: held[offered[other]].exchange(offered[place])
        for other in masks.neighbours(place, len(offered))
        if offered[other] in held
    }
    secret = allies[0].secret if allies else None
    ones = [key.unhidden(0)] * len(row)
    known = masks.masked(key, ones, place, shared, secret or b"", order.request.hash)
    return [key.product([own, key.inverse(mask)]) for own, mask in zip(row, known, strict=True)]


def _read(transcript: Iterable[tuple[bytes, bytes]], kind: type[M]) -> list[tuple[bytes, M]]:
    decoded = ((sender, messages.decode(frame)) for sender, frame in transcript)
    return [(sender, message) for sender, message in decoded if isinstance(message, kind)]
