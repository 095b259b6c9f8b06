"""The attacks on the live protocol's scoring."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from random import Random

import trio
from msgspec import structs

from peer.group import voter
from protocol.messages import Collect, Message, Order, Propose, Send, Upload
from protocol.scoring.ceremony import Holder
from protocol.scoring.documents import Confirmation, Request, ScoringPlan
from protocol.scoring.layouts import Scoring
from sharing import masks, paillier
from sharing.keys import OneTimeKey
from sharing.paillier import Ciphertext, OutOfRange, PublicKey
from simulation.attacks import stock
from simulation.attacks.audit.scene import Attack, Findings, Judged, Scene
from simulation.attacks.audit.spy import Defence, Spy, read, staged
from simulation.harness.cluster import Cluster
from simulation.harness.life import EDGE

_PROBES = 6
"""The selective failure is tried on so many apps that the requester uses, and as many others."""

_DUMMIES = "half of its", "its rarer half"
"""The strongest of `stock.dummies`."""


async def on_uploads(scene: Scene, without: Defence | None) -> Findings:
    """The edge reads single uploads: alone, with the requester, and with all but the victim."""
    async with staged(scene, without) as spy:
        holders: dict[str, Holder] = {}
        shared = OneTimeKey(spy.state.random)
        changes: Mapping[Defence | None, Mapping[str, object]] = {
            Defence.MASKS: {"_exchange": lambda _: {}},
            Defence.PAIR_KEYS: {"_key": shared},  # as in the paper: what one knows, all know
        }
        for member in scene.usage:
            _open_up(spy.cluster, member, holders, changes.get(without, {}))
        received = spy.cluster.tap(EDGE).transcript = []
        await spy.ask()
        ((_, order),), uploads = read(received, Order), dict(read(received, Upload))
        key = await spy.cluster.requester(scene.curious).key()

    # An upload follows from the query and the answers, so whoever lacks the key can still test
    # guesses. We give it the best list there is: every member's answers, without the names.
    layout = Scoring(len(spy.catalogue), len(scene.others))
    query, rows = order.request.peek(Request).question, (_row(spy, m) for m in scene.others)
    expected = {tuple(row): layout.contribute(key.public, query, row) for row in rows}

    def guess(victim: str, coalition: Collection[str]) -> Judged:
        upload = _unmasked(order, uploads, spy.cluster.id(victim), [holders[m] for m in coalition])
        if scene.curious in coalition:
            with suppress(OutOfRange):
                return scene.judge(victim, spy.yeses(layout.read(key, upload).yeses), spy.catalogue)
        fits = {row: sum(map(operator.eq, upload, own)) for row, own in expected.items()}
        best = max(fits, key=fits.__getitem__)
        return scene.judge(victim, spy.yeses(best) if fits[best] else (), spy.catalogue)

    coalitions: Mapping[Attack, tuple[Defence, Callable[[str], Collection[str]]]] = {
        Attack.GCD: (Defence.MASKS, lambda _: []),
        Attack.EDGE_AND_ONE: (Defence.PAIR_KEYS, lambda _: [scene.curious]),
        Attack.EDGE_AND_ALL: (Defence.RANDOM_ANSWERS, lambda victim: scene.usage.keys() - {victim}),
    }
    return {
        (attack, without): [guess(victim, coalition(victim)) for victim in scene.others]
        for attack, (defence, coalition) in coalitions.items()
        if without in (None, defence)
    }


async def on_sums(scene: Scene, without: Defence | None) -> Findings:
    """The requester singles a member out of the sums: by a query, or by leaving it out.

    For the first, it is assumed to know an app that only this member uses.
    """
    markers = {victim: f"org.example.marker{n}" for n, victim in enumerate(scene.victims)}
    marked = {victim: {**scene.usage[victim], marker: 1} for victim, marker in markers.items()}
    async with staged(scene, without, {**scene.usage, **marked}) as spy:
        one_hot, everyone = [], await spy.ask()
        yeses = dict(zip(spy.catalogue, everyone.yeses, strict=True))
        for victim, marker in markers.items():
            # Only those who say yes to the marker have any weight. If several do, it gives up.
            if yeses.get(marker) == 1:
                sums = await spy.ask(marker)
                one_hot.append(scene.judge(victim, spy.yeses(sums.weighted), spy.catalogue))
        answers = await spy.answers(scene.victims)
    left_out = [scene.judge(victim, said, spy.catalogue) for victim, said in answers.items()]
    return {(Attack.ONE_HOT, without): one_hot, (Attack.WITHOUT, without): left_out}


async def on_repeats(scene: Scene, without: Defence | None) -> Findings:
    """The requester fills a quorum with allies who say yes to all, and averages many requests."""
    victim, allies = scene.victims[0], scene.others[:2]
    usage = {member: scene.usage[member] for member in (scene.curious, *allies, victim)}
    async with staged(scene, without, usage) as spy:
        for ally in allies:
            spy.cluster.corrupt(ally, inflate=scene.apps)
        state, yeses, rng = spy.cluster.states[victim], Counter[str](), Random(scene.seed)
        for _ in range(scene.repeats):
            if without is Defence.STICKY_ANSWERS and (votes := state.notes.votes):
                state.note(votes=structs.replace(votes, key=rng.randbytes(32), answers={}))
            sums = await spy.ask()
            yeses.update(spy.yeses(n > len(allies) for n in sums.yeses))
    said = (app for app, count in yeses.items() if 2 * count > scene.repeats)
    return {(Attack.REPEATED, without): [scene.judge(victim, said, spy.catalogue)]}


async def on_failures(scene: Scene, without: Defence | None) -> Findings:
    """A member spoils the sums only if the requester uses an app, and watches with the edge.

    It calls the app used if the request, the minute after it, or the next request looks unusual.
    """
    victim, allies = scene.victims[0], scene.others[:2]
    usage = {member: scene.usage[member] for member in (scene.curious, *allies, victim)}
    async with staged(scene, without, usage) as spy:
        cluster, tap = spy.cluster, spy.cluster.tap(spy.name)
        cluster.corrupt(allies[0], inflate=scene.apps)

        async def watch(app: str | None) -> object:
            heard = tap.transcript = cluster.tap(EDGE).transcript = []
            tap.meddle = partial(_spoiled, spy, heard, app) if app else None
            if not (await cluster.recommend(victim)).cohort and without is Defence.SILENCE:
                await cluster.recommend(victim)  # as a client would that tries again
            tap.meddle = None
            await trio.sleep(60)
            await cluster.recommend(victim)
            plans = [proposal.plan.peek(ScoringPlan) for _, proposal in read(heard, Propose)]
            kinds = Counter((sender, type(message)) for sender, message in read(heard, object))
            return kinds, [(plan.dealer, plan.holders, plan.edge) for plan in plans]

        await cluster.recommend(victim)
        usual = await watch(None)
        exposed = [app for app in spy.catalogue[::2] if app in scene.apps]
        probed = [
            *[app for app in exposed if app in usage[victim]][:_PROBES],
            *[app for app in exposed if app not in usage[victim]][:_PROBES],
        ]
        said = [app for app in probed if await watch(app) != usual]
    return {(Attack.SELECTIVE, without): [scene.judge(victim, said, probed)]}


async def by_stock_client(scene: Scene, without: Defence | None) -> Findings:
    """A user who knows some of a member's apps asks under them, before and after `peer trust X 0`.

    Its guesses are judged against the member's answers, which are easier to find than its use.
    """
    guesses, rng = [], Random(scene.seed)
    others = {member: scene.usage[member] for member in scene.others}
    async with staged(scene, without) as spy:

        async def shown(victim: str, standing: float | None) -> stock.Shown:
            spy.state.judge([spy.cluster.id(victim)], lambda own: own.fixed_at(standing))
            outcome = await spy.cluster.recommend(spy.name, top=len(scene.apps))
            return dict(zip(outcome.apps, outcome.scores, strict=True))

        spy.cluster.corrupt(spy.name)  # with no flaw: its votes are the stock client's too
        await spy.cluster.count(spy.name)
        for victim in scene.victims:
            dummies = stock.dummies(others, victim, rng)
            for dummy in filter(None, map(dummies.get, _DUMMIES)):
                spy.cluster.set_usage(spy.name, dict.fromkeys(dummy, 1))
                lacking = await shown(victim, 0)
                guessed = stock.guess(await shown(victim, None), lacking)
                said = (app for app, yes in guessed.items() if yes)
                asked = guessed.keys() & spy.catalogue
                guesses.append(Judged.of(said, spy.yeses(_row(spy, victim)), asked))
    return {(Attack.STOCK, without): guesses}


def _row(spy: Spy, member: str) -> list[bool]:
    """A member's answers, from its own state."""
    cluster, count = spy.cluster, spy.state.count
    state, device = cluster.states[member], cluster.devices[member]
    return voter.answers(state, device, count, cluster.now()) if count else []


def _spoiled(
    spy: Spy, heard: list[tuple[bytes, bytes]], app: str, recipient: bytes, message: Message
) -> Message:
    """Add (q0 + q1 B) / B to an upload: a small number if q0 is 0, and else one out of range."""
    if not isinstance(message, Upload):
        return message
    *_, (_, collect) = read(heard, Collect)
    request, catalogue = collect.request.peek(Request), spy.catalogue
    key, layout = PublicKey(request.modulus), Scoring(len(catalogue), len(spy.cluster.states) - 1)
    pairs = paillier.from_bytes(request.question, math.ceil(len(catalogue) / 2))
    trap = pow(pairs[catalogue.index(app) // 2], pow(2, -vars(layout)["_bits"], key.n), key.n**2)
    first, *rest = paillier.from_bytes(message.ciphertexts, request.ciphertexts)
    spoiled = paillier.to_bytes([key.product([first, trap]), *rest])
    return structs.replace(message, ciphertexts=spoiled)


def _open_up(
    cluster: Cluster, member: str, holders: dict[str, Holder], changes: Mapping[str, object]
) -> None:
    """Keep the member's role in its next round, with its secrets, and alter it for a control."""
    answering = cluster.node(member).answering
    hold = answering.hold

    def keep(holder: Holder, now: float) -> list[Send]:
        vars(holder).update(changes)
        holders[member] = holder
        return hold(holder, now)

    vars(answering)["hold"] = keep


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

    offered = [signed.peek(Confirmation).one_time_key for signed in order.confirmations]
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
