"""The requester: a roll call, a wait for a count that is due, and scoring if enough are online.

Nothing that is sent may depend on the query or the result (promise 2). So all that others can see
is settled before the sums are decrypted, and sums that fail their check are simply not used.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from random import Random
from typing import TypeVar

import trio

from peer.group.standing import Standing
from peer.group.stored import Lifts, Trained
from peer.node.cohort import Cohort
from peer.node.syncing import Syncer
from peer.recommending import permissions, ranking, results, training
from peer.recommending.results import Live, Model, Stage
from protocol import limits
from protocol.inquiry import Inquiry, Setback
from protocol.messages import Order
from protocol.poll.count import Count
from protocol.poll.positions import Positions
from protocol.scoring.ceremony import Convener
from protocol.scoring.documents import Request, ScoringPlan, TrainingPlan
from protocol.scoring.layouts import PlainSum, Scoring
from protocol.scoring.rounds import Round, holder_bits
from protocol.scoring.summing import Asker, Contributor
from protocol.wire import Signed, sign
from sharing.paillier import Ciphertext, OutOfRange, PrivateKey

T = TypeVar("T")

ATTEMPTS = 16


class Requester:
    """Lives as long as its node, and makes one request at a time."""

    def __init__(self, syncer: Syncer) -> None:
        self.syncer, self.node = syncer, syncer.node
        self._key: PrivateKey | None = None
        self._turn, self._making_key = trio.Lock(), trio.Lock()
        self._lots = defaultdict[bytes, bytes](partial(self.node.state.random, 8))

    async def key(self) -> PrivateKey:
        async with self._making_key:
            self._key = self._key or await self.node.transport.compute(PrivateKey)
        return self._key

    def dealer(self, holders: Sequence[bytes]) -> bytes:
        """By standing. Lots are drawn once, as each new dealer must dial the whole cohort."""
        standing = self.node.state.standing
        others = (holder for holder in holders if holder != self.node.id)
        return max(others, key=lambda holder: (standing(holder).value, self._lots[holder]))

    async def ask(
        self,
        model: Model = "similarity",
        *,
        local: bool = False,
        progress: Callable[[Stage], None] = lambda _: None,
    ) -> Live | None:
        """Store new lifts, and say who took part in them. None if there are none."""
        results.wish(self.node.state)
        async with self._turn:
            try:
                return await _Request(self, model, local, progress).run()
            finally:
                self.node.answering.end(lambda round: round.requester == self.node.id)


class _Request:
    def __init__(
        self, requester: Requester, model: Model, local: bool, progress: Callable[[Stage], None]
    ) -> None:
        self._requester, self._node, self._progress = requester, requester.node, progress
        self._state, self._compute = self._node.state, self._node.transport.compute
        self._model, self._local, self._cohort = model, local, Cohort(requester.syncer, local)

    async def run(self) -> Live | None:
        state, cohort = self._state, self._cohort
        for attempt in range(ATTEMPTS):
            self._progress(Stage.ROLL_CALL)
            await cohort.call()
            head = state.group.head, state.counted
            if not attempt:
                await self._requester.syncer.finish_count(
                    cohort.online, partial(self._progress, Stage.COUNT)
                )
            if head != (state.group.head, state.counted):
                self._progress(Stage.ROLL_CALL)
                await cohort.call()
            if not (count := state.count) or not count.catalogue:
                return None
            outcome = await (self._train if self._model == "poisson" else self._score)(count)
            if not isinstance(outcome, Setback):
                return outcome
            cohort.absorb(outcome)
        return None

    async def _score(self, count: Count) -> Live | Setback | None:
        if not isinstance(summing := await self._convene(None), _Summing):
            return summing
        self._progress(Stage.QUERY)
        key, trust, others = await self._requester.key(), self._trust(count), summing.others
        layout = Scoring(len(count.catalogue), len(others))
        query = ranking.query(trust, count.catalogue)
        encrypted = await self._compute(partial(layout.encrypt, key, query))
        product = await self._sum(summing, key, encrypted, layout.ciphertexts)
        if isinstance(product, Setback):
            return product
        self._state.judge(summing.round.holders, Standing.finished)
        self._progress(Stage.RANKING)
        try:
            sums = await self._compute(partial(layout.read, key, product))
        except OutOfRange:
            return None
        lifts = ranking.lifts(count, trust, sums, self._blur(others))
        return self._keep(lifts, others, summing.round.plan.edge, self._node.outside.clock())

    async def _train(self, count: Count) -> Live | Setback | None:
        trained = self._state.notes.trained
        # Whoever asks to leave the edge out must not get a model that passed through it.
        through_edge = trained and self._local and trained.edge != self._node.id
        if not trained or trained.count != count.call or through_edge:
            if not isinstance(outcome := await self._fit(count), Trained):
                return outcome
            trained = outcome
        if not trained.model:
            return None
        self._progress(Stage.RANKING)
        bits, noise = permissions.unpacked(trained.permissions), self._blur(trained.others)
        lifts = training.lifts(trained.model, count, self._trust(count), bits, noise)
        return self._keep(lifts, trained.others, trained.edge, trained.at)

    async def _fit(self, count: Count) -> Trained | Setback | None:
        public = results.public_permissions(self._state, self._node.device, count)
        if not isinstance(summing := await self._convene(public), _Summing):
            return summing
        # Each model shows what we decrypted. Under the scoring key, an edge could slip in a
        # ciphertext from an old query and have a member read it off the next model.
        key, members = await self._compute(PrivateKey), len(summing.others)
        bits, width = permissions.unpacked(public), training.width(len(public))
        layout = PlainSum(width, training.BOUND, members)
        model, sums, sound = training.start(bits), [0] * width, 0
        for step in range(training.STEPS):
            locked = summing.holder.locked_model(step, model)
            product = await self._sum(summing, key, locked, layout.ciphertexts)
            if isinstance(product, Setback):
                return product
            with suppress(OutOfRange):  # stopping would tell the edge whether its change passed
                sums = await self._compute(partial(layout.read, key, product))
                sound += 1
            model = training.step(model, sums, members, bits)
        self._state.judge(summing.round.holders, Standing.finished)
        kept, edge = model if sound == training.STEPS else None, summing.round.plan.edge
        trained = Trained(
            count.call, kept, public, summing.others, edge, self._node.outside.clock()
        )
        self._state.note(trained=trained)
        return trained

    async def _convene(
        self, public: tuple[bytes | None, ...] | None
    ) -> "_Summing | Setback | None":
        """For training if `public` permissions are given. None if too few are online."""
        state, group, holders = self._state, self._state.group, self._cohort.holders
        if len(holders) < group.threshold or not state.count or state.log.forked:
            return None
        edge, addresses = self._cohort.edge
        terms = (
            group.head,
            state.count.call,
            state.random(32),
            self._requester.dealer(holders),
            holder_bits(group, holders),
            edge,
            tuple(dict.fromkeys(addresses))[: limits.ADDRESSES],
        )
        plan = ScoringPlan(*terms) if public is None else TrainingPlan(*terms, public)
        round = Round.checked(state.id, group, state.count, sign(state.identity, plan))
        summing = _Summing(self._requester, round)
        outcome = await self._lead(Stage.CEREMONY, Convener(round), round, waits=1.5)
        if isinstance(outcome, Setback):
            return outcome
        summing.confirmations = outcome
        return summing

    async def _sum(
        self, summing: "_Summing", key: PrivateKey, question: bytes, size: int
    ) -> list[Ciphertext] | Setback:
        asker = await summing.asker(key, question, size)
        return await self._lead(Stage.EDGE, asker, summing.round, waits=3)

    async def _lead(
        self, stage: Stage, role: Inquiry[T], round: Round, waits: float
    ) -> T | Setback:
        """We wait longer than those we wait for, so that they can say who held them up."""
        self._progress(stage)
        await self._node.lead(role, waits * self._node.outside.pace.wait(len(round.holders)))
        return role.outcome()

    def _trust(self, count: Count) -> dict[int, float]:
        device = self._node.device
        return Positions(device.directory, count.length).trust(device.profile().trust)

    def _blur(self, others: Sequence[str]) -> Random:
        votes = self._state.notes.votes
        return ranking.blur(votes.key if votes else self._state.identity.seed, others)

    def _keep(self, lifts: dict[int, float], others: Sequence[str], edge: bytes, at: float) -> Live:
        self._state.note(lifts=self._state.notes.lifts | {self._model: Lifts(lifts, at)})
        return Live(len(others) + 1, edge)


class _Summing:
    """A round of masked sums, in which the requester is a holder too."""

    def __init__(self, requester: Requester, round: Round) -> None:
        self._node = node = requester.node
        self.round, self._step = round, 0
        self.others = tuple(node.name(holder) for holder in round.holders if holder != node.id)
        self.confirmations: tuple[Signed, ...] = ()
        self._zeros: list[Ciphertext] = []
        self.holder = Contributor(
            node.state.identity, round, node.state.random, lambda *_: self._zeros, linked=True
        )
        node.answering.end(lambda other: other.requester == node.id)
        node.post(node.answering.hold(self.holder, trio.current_time()))

    async def asker(self, key: PrivateKey, question: bytes, size: int) -> Asker:
        """Our upload is fresh encryptions of zero: without them the edge could read the product."""
        node, plan = self._node, self.round.hash
        self._zeros = await node.transport.compute(lambda: [key.encrypt(0) for _ in range(size)])
        request = sign(
            node.state.identity, Request(plan, self._step, key.public.modulus, size, question)
        )
        self._step += 1
        return Asker(self.round, Order(plan, node.group.id, request, self.confirmations))
