"""The requester: from a roll call, through a census if one is due, to scores on its own device."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import trio

from peer import ranking
from peer.node import Node
from peer.standing import Standing
from peer.state import TrainedModel
from ppmars.errors import Failure
from protocol.census import Tallier
from protocol.ceremony import Convener
from protocol.documents import Catalogue, Purpose, Request
from protocol.messages import News, Reason
from protocol.rounds import Cause, Fault, Lead, Round, Setback
from protocol.scoring import PlainSum, Scoring
from protocol.summing import Asker, Contributor
from protocol.wire import sign
from sharing.keys import OneTimeKey
from sharing.paillier import Ciphertext, OutOfRange, PrivateKey, PublicKey

ATTEMPTS = 16


class NothingInCommon(Failure):
    """The census named no app, and there is no older catalogue."""


@dataclass(frozen=True)
class Scores:
    catalogue: Catalogue
    values: Sequence[float]
    cohort: int
    edge: bytes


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

    def dealer(self, holders: Sequence[bytes]) -> bytes:
        """The most trusted. Lots are drawn once, as each new dealer must dial the whole cohort."""
        standing = self.node.state.standing
        others = (holder for holder in holders if holder != self.node.id)
        return max(others, key=lambda holder: (standing(holder).value, self._lots[holder]))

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
        self._state, self._pace = self._node.state, self._node.around.pace
        self._edges = {} if local else dict(self._node.around.edges())
        self._left_out: dict[bytes, Cause] = {}
        self._stale: set[bytes] = set()
        self._census_over = False

    async def run(self, train: bool) -> Scores:
        for _ in range(ATTEMPTS):
            try:
                online, reporters = await self._roll_call()
                if self._census_wanted(online, reporters):
                    await self._census(reporters)
                    continue
                catalogue = self._node.group.catalogue
                if catalogue is None:
                    raise NothingInCommon("No app is used by 3 other members. Invite more people.")
                return await (self._train if train else self._score)(catalogue, online)
            except Setback as setback:
                self._absorb(setback)
        raise Failure(f"Gave up after {ATTEMPTS} plans.{self._causes()} Run `peer doctor`.")

    async def _roll_call(self) -> tuple[list[bytes], list[bytes]]:
        """Who is online, ourselves included, and which of the others may still report today."""
        self._progress("roll call")
        node = self._node
        asked = node.group.members.keys() - self._left_out.keys() - {node.id}
        call = await node.roll_call([id for id in asked if self._state.standing(id).value > 0])
        self._left_out |= dict.fromkeys(call.waiting, Fault.SILENT) | call.causes
        present = [id for id in call.present if id in node.group.members]
        return [node.id, *present], [id for id in present if call.present[id].may_report]

    def _census_wanted(self, online: Sequence[bytes], reporters: Sequence[bytes]) -> bool:
        group = self._node.group
        quorum = group.charter.threshold
        if group.catalogue and group.census_due(self._node.around.clock()):
            return len(reporters) >= quorum and not self._census_over
        if group.catalogue or self._census_over:
            return False
        self._require(
            quorum + 1, online, " A group's first request needs one more than later ones."
        )
        if len(reporters) < quorum:
            raise Failure(
                "The group has no catalogue, and too few members may report again today "
                "(each does so three times a day). Invite more people, or ask tomorrow."
            )
        return True

    def _require(self, needed: int, online: Sequence[bytes], note: str = "") -> None:
        if len(online) < needed:
            raise Failure(
                f"{len(online)} of the {needed} needed are online.{note}{self._causes()} "
                "Ask more members to run `peer join`, or run `peer doctor`."
            )

    def _causes(self) -> str:
        causes = [f" {self._node.name(id)} {cause}." for id, cause in self._left_out.items()]
        return "".join(causes[-5:])

    def _absorb(self, setback: Setback) -> None:
        for party, cause in setback.causes.items():
            if party in self._edges:
                del self._edges[party]
            elif cause is Reason.NO_EDGE and self._edges:
                self._edges.clear()
            elif cause is Reason.NO_EDGE or party == self._node.id:
                continue  # more of the above, or one side of a dispute
            elif cause is Reason.STALE and party not in self._stale:
                self._stale.add(party)  # another census overtook ours: one roll call mends that
            else:
                self._left_out[party] = cause
                if cause is Fault.CHEATED:
                    self._state.judge([party], Standing.cheated)
                elif cause in (Fault.SILENT, Fault.SPOILED):
                    self._state.judge([party], Standing.dropped_out)
            self._node.around.notify(f"{self._node.name(party)} {cause}; planning again.")

    async def _phase(self, name: str, role: Lead, round: Round, waits: float = 1.5) -> None:
        """We wait longer than those we wait for, so that they can say who held them up."""
        self._progress(name)
        await self._node.lead(role, waits * self._pace.wait(len(round.holders)))
        role.conclude()

    async def _census(self, holders: Sequence[bytes]) -> None:
        node, key = self._node, OneTimeKey()
        round = Round.planned(
            self._state.identity,
            node.group,
            Purpose.CENSUS,
            holders,
            self._requester.dealer(holders),
            sealing_key=key.public,
        )
        await self._phase("census", Convener(round), round)
        tallier = Tallier(round, key)
        await self._phase("census", tallier, round)
        now = node.around.clock()
        tally = partial(tallier.catalogue, self._state.decoys(now), now)
        catalogue = await node.transport.compute(tally)
        self._census_over = True
        self._state.judge(holders, Standing.finished)
        if catalogue:
            news = News(catalogue=sign(self._state.identity, catalogue))
            node.learn(node.id, news)
            node.post([(holder, news) for holder in holders])

    async def _find_edge(self) -> tuple[bytes, Sequence[str]]:
        for edge, addresses in list(self._edges.items())[:3]:
            if await self._node.reaches(edge):
                return edge, addresses
            del self._edges[edge]
        self._edges.clear()
        return self._node.id, ()

    async def _convene(self, purpose: Purpose, holders: Sequence[bytes], steps: int) -> "_Cohort":
        node, group = self._node, self._node.group
        self._require(group.charter.threshold, holders)
        dealer, edge = self._requester.dealer(holders), await self._find_edge()
        round = Round.planned(self._state.identity, group, purpose, holders, dealer, edge=edge)
        cohort = _Cohort(node, round, steps)
        await self._phase("ceremony", cohort.convener, round)
        return cohort

    async def _sum(
        self, cohort: "_Cohort", key: PrivateKey, question: bytes, size: int
    ) -> list[Ciphertext]:
        asker = await cohort.asker(key, question, size)
        await self._phase("edge", asker, cohort.round, waits=3)
        return asker.product

    async def _score(self, catalogue: Catalogue, holders: Sequence[bytes]) -> Scores:
        compute, apps, members = self._node.transport.compute, catalogue.apps, len(holders) - 1
        cohort = await self._convene(Purpose.SCORING, holders, 1)
        self._progress("query")
        key, trust = await self._requester.key(), self._node.device.profile().trust
        layout = Scoring(len(apps), members)
        query = await compute(partial(layout.encrypt, key, ranking.query(trust, apps, members)))
        product = await self._sum(cohort, key, query, layout.ciphertexts)
        self._state.judge(holders, Standing.finished)
        self._progress("ranking")  # from here on, nothing is sent
        sums = await compute(partial(layout.read, key, product))
        return Scores(catalogue, ranking.scores(trust, apps, sums), len(holders), cohort.edge)

    async def _train(self, catalogue: Catalogue, holders: Sequence[bytes]) -> Scores:
        from peer import training

        notes, bits = self._state.notes, catalogue.permission_bits
        if not notes.trained or notes.trained.catalogue != self._node.group.catalogue_hash:
            compute, members = self._node.transport.compute, len(holders) - 1
            cohort = await self._convene(Purpose.TRAINING, holders, training.STEPS)
            # Each model shows what we decrypted. Under the scoring key, an edge could slip in a
            # ciphertext from an old query and have a member read it off the next model.
            key = await compute(PrivateKey)
            layout = PlainSum(training.width(len(bits)), training.BOUND, members)
            model = training.start(bits)
            for step in range(training.STEPS):
                locked = cohort.holder.locked_model(step, model)
                product = await self._sum(cohort, key, locked, layout.ciphertexts)
                sums = await compute(partial(layout.read, key, product))
                model = training.step(model, sums, members, bits)
            trained_on = cohort.round.plan.catalogue or b""
            notes.trained = TrainedModel(trained_on, model, len(holders), cohort.edge)
            self._state.save()
        self._progress("ranking")
        trained, trust = notes.trained, self._node.device.profile().trust
        own = [trust.get(app, 0.0) for app in catalogue.apps]
        return Scores(
            catalogue, training.scores(trained.model, own, bits), trained.cohort, trained.edge
        )


class _Cohort:
    """A round of masked sums, in which the requester is a holder too."""

    def __init__(self, node: Node, round: Round, steps: int) -> None:
        self.round, self.edge, self.convener = round, round.plan.edge or b"", Convener(round)
        self._node, self._step = node, 0
        self._zeros: list[Ciphertext] = []
        self.holder = Contributor(node.state.identity, round, self._contribute, steps, linked=True)
        node.holding.end(lambda other: other.requester == node.id)
        node.post(node.holding.hold(self.holder, trio.current_time()))

    def _contribute(self, key: PublicKey, question: bytes) -> list[Ciphertext]:
        return self._zeros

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
