"""The requester: from a roll call, through a census if one is due, to scores on its own device."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial

import trio

from peer.group.standing import Standing
from peer.group.state import TrainedModel
from peer.node.attendance import Attendance
from peer.node.presence import Node
from peer.recommending import ranking
from peer.recommending.results import Scores
from ppmars.errors import Failure
from protocol.census import Tallier
from protocol.scoring.ceremony import Convener
from protocol.documents import Catalogue, Purpose, Request
from protocol.messages import News
from protocol.scoring.rounds import Lead, Round, Setback
from protocol.scoring.layouts import PlainSum, Scoring
from protocol.scoring.summing import Asker, Contributor
from protocol.wire import sign
from sharing.keys import OneTimeKey
from sharing.paillier import Ciphertext, OutOfRange, PrivateKey

ATTEMPTS = 16


class NothingInCommon(Failure):
    """The census named no app, and there is no older catalogue."""


class Requester:
    """Lives as long as its node, and makes one request at a time."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._key: PrivateKey | None = None
        self._turn, self._making_key = trio.Lock(), trio.Lock()
        self._lots: defaultdict[bytes, int] = defaultdict(partial(secrets.randbits, 64))

    async def key(self) -> PrivateKey:
        async with self._making_key:
            self._key = self._key or await self.node.transport.compute(PrivateKey)
        return self._key

    def dealer(self, holders: Sequence[bytes], passed_over: Collection[bytes] = ()) -> bytes:
        """The most trusted. Lots are drawn once, as each new dealer must dial the whole cohort."""
        standing = self.node.state.standing
        others = (holder for holder in holders if holder != self.node.id)
        return max(others, key=lambda h: (h not in passed_over, standing(h).value, self._lots[h]))

    async def ask(
        self,
        *,
        train: bool = False,
        local: bool = False,
        progress: Callable[[str], None] = lambda _: None,
    ) -> Scores:
        """Score the catalogue by similarity, or with `train` by the Poisson model."""
        if not self.node.device.profile().trust:
            raise Failure("No usage is imported, or all of it is hidden. Run `peer import FILE`.")
        async with self._turn:
            try:
                return await _Request(self, local, progress).run(train)
            except OutOfRange:
                # Never retried here: a tamperer could make the failure depend on the query.
                raise Failure(
                    "The sums failed their check, so the edge or a member tampered with them. "
                    "Asking again tells a tamperer one bit about your apps; "
                    "if you do, add --local to leave the edge out."
                ) from None
            finally:
                self.node.holding.end(lambda round: round.requester == self.node.id)


class _Request:
    def __init__(self, requester: Requester, local: bool, progress: Callable[[str], None]) -> None:
        self._requester, self._node, self._progress = requester, requester.node, progress
        self._state, self._compute = self._node.state, self._node.transport.compute
        self._attendance = Attendance(self._node, local)
        self._local, self._counted = local, False

    async def run(self, train: bool) -> Scores:
        attendance = self._attendance
        for _ in range(ATTEMPTS):
            self._progress("roll call")
            online, reporters = await attendance.take()
            census = self._census_wanted(online, reporters)
            try:
                if census:
                    await self._census(reporters)
                elif catalogue := self._node.group.catalogue:
                    return await (self._train if train else self._score)(catalogue, online)
                else:
                    raise NothingInCommon("No app is used by 3 other members. Invite more people.")
            except Setback as setback:
                attendance.absorb(setback, census)
        raise Failure(f"Gave up after {ATTEMPTS} plans.{attendance.causes()} Run `peer doctor`.")

    def _census_wanted(self, online: Sequence[bytes], reporters: Sequence[bytes]) -> bool:
        """One that is due but cannot be taken leaves the old catalogue to serve."""
        group, attendance = self._node.group, self._attendance
        if self._counted or not group.census_due(self._node.around.clock()):
            return False
        # Members may report only three times a day, so a spoiled census gets one more dealer.
        possible = len(reporters) >= group.charter.threshold and len(attendance.passed_over) < 2
        if possible or group.catalogue:
            return possible
        attendance.require(group.charter.threshold + 1, online)
        raise Failure(
            f"The group has no catalogue, and a census is not possible now.{attendance.causes()} "
            "Ask again later, or invite more people."
        )

    async def _phase(self, name: str, role: Lead, round: Round, waits: float = 1.5) -> None:
        """We wait longer than those we wait for, so that they can say who held them up."""
        self._progress(name)
        await self._node.lead(role, waits * self._node.around.pace.wait(len(round.holders)))
        role.conclude()

    def _dealer(self, holders: Sequence[bytes]) -> bytes:
        return self._requester.dealer(holders, self._attendance.passed_over)

    async def _census(self, holders: Sequence[bytes]) -> None:
        node, identity, key = self._node, self._state.identity, OneTimeKey()
        dealer = self._dealer(holders)
        round = Round.planned(
            identity, node.group, Purpose.CENSUS, holders, dealer, sealing_key=key.public
        )
        await self._phase("census", Convener(round), round)
        tallier = Tallier(round, key)
        await self._phase("census", tallier, round)
        now = node.around.clock()
        catalogue = await self._compute(partial(tallier.catalogue, self._state.seen(now), now))
        self._counted = True
        self._state.judge(holders, Standing.finished)
        if catalogue:
            news = News(catalogue=sign(identity, catalogue))
            node.learn(node.id, news)
            node.post([(holder, news) for holder in holders])

    async def _convene(self, purpose: Purpose, holders: Sequence[bytes], steps: int) -> "_Cohort":
        group = self._node.group
        self._attendance.require(group.charter.threshold, holders)
        dealer, edge = self._dealer(holders), await self._attendance.edge()
        round = Round.planned(self._state.identity, group, purpose, holders, dealer, edge=edge)
        cohort = _Cohort(self._node, round, steps)
        await self._phase("ceremony", cohort.convener, round)
        return cohort

    async def _sum(
        self, cohort: "_Cohort", key: PrivateKey, question: bytes, size: int
    ) -> list[Ciphertext]:
        asker = await cohort.asker(key, question, size)
        await self._phase("edge", asker, cohort.round, waits=3)
        return asker.product

    async def _score(self, catalogue: Catalogue, holders: Sequence[bytes]) -> Scores:
        apps, members = catalogue.apps, len(holders) - 1
        cohort = await self._convene(Purpose.SCORING, holders, 1)
        self._progress("query")
        key, trust = await self._requester.key(), self._node.device.profile().trust
        layout, query = Scoring(len(apps), members), ranking.query(trust, apps)
        encrypted = await self._compute(partial(layout.encrypt, key, query))
        product = await self._sum(cohort, key, encrypted, layout.ciphertexts)
        self._state.judge(holders, Standing.finished)
        self._progress("ranking")  # from here on, nothing is sent
        sums = await self._compute(partial(layout.read, key, product))
        return Scores(catalogue, ranking.scores(trust, apps, sums), len(holders), cohort.edge)

    async def _train(self, catalogue: Catalogue, holders: Sequence[bytes]) -> Scores:
        from peer.recommending import training  # NumPy: only a node that trains pays for it

        notes, bits = self._state.notes, catalogue.permission_bits
        if not notes.trained or not self._serves(notes.trained):
            cohort = await self._convene(Purpose.TRAINING, holders, training.STEPS)
            # Each model shows what we decrypted. Under the scoring key, an edge could slip in a
            # ciphertext from an old query and have a member read it off the next model.
            key, members = await self._compute(PrivateKey), len(holders) - 1
            layout = PlainSum(training.width(len(bits)), training.BOUND, members)
            model, sums, tampered = training.start(bits), [0] * training.width(len(bits)), False
            for step in range(training.STEPS):
                locked = cohort.holder.locked_model(step, model)
                product = await self._sum(cohort, key, locked, layout.ciphertexts)
                try:
                    sums = await self._compute(partial(layout.read, key, product))
                except OutOfRange:
                    tampered = True  # stopping now would tell the edge whether its change passed
                model = training.step(model, sums, members, bits)
            if tampered:
                raise OutOfRange
            trained_on = cohort.round.plan.catalogue or b""
            notes.trained = TrainedModel(trained_on, model, len(holders), cohort.edge)
            self._state.save()
            self._state.judge(holders, Standing.finished)
        self._progress("ranking")
        trained, trust = notes.trained, self._node.device.profile().trust
        values = training.scores(trained.model, [trust.get(a, 0.0) for a in catalogue.apps], bits)
        return Scores(catalogue, values, trained.cohort, trained.edge)

    def _serves(self, trained: TrainedModel) -> bool:
        """Whoever asks to leave the edge out must not get a model that passed through it."""
        current = trained.catalogue == self._node.group.catalogue_hash
        return current and (trained.edge == self._node.id or not self._local)


class _Cohort:
    """A round of masked sums, in which the requester is a holder too."""

    def __init__(self, node: Node, round: Round, steps: int) -> None:
        self.round, self.edge, self.convener = round, round.plan.edge or b"", Convener(round)
        self._node, self._step = node, 0
        self._zeros: list[Ciphertext] = []
        self.holder = Contributor(
            node.state.identity, round, lambda *_: self._zeros, steps, linked=True
        )
        node.holding.end(lambda other: other.requester == node.id)
        node.post(node.holding.hold(self.holder, trio.current_time()))

    async def asker(self, key: PrivateKey, question: bytes, size: int) -> Asker:
        """Our upload is fresh encryptions of zero: without them the edge could read the product."""
        state = self._node.state
        self._zeros = await self._node.transport.compute(
            lambda: [key.encrypt(0) for _ in range(size)]
        )
        request = Request(self.round.hash, self._step, key.public.modulus, size, question)
        self._step += 1
        signed = sign(state.identity, request)
        return Asker(self.round, state.notes.membership, signed, self.convener.confirmations)
