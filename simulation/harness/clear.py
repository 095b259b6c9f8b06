"""The `clear` transport: the live protocol's votes, answers, arithmetic and ranking, unencrypted.

Under one seed it gives the same list as the encrypted transports, fast enough for thousands of
trials.
"""

import hashlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from random import Random

from msgspec import structs

from peer.recommending import ranking
from protocol.limits import DAY, NAME_LENGTH
from protocol.poll.count import Count, in_the_clear
from protocol.poll.positions import Directory, Positions, full_length
from protocol.poll.votes import ANSWER_EPSILON, VOTE_EPSILON, Votes, draws_due
from protocol.scoring.similarity import sums_in_the_clear
from simulation.harness.directory import SimulatedDirectory

Usage = Mapping[str, Mapping[str, float]]
"""For each member, its amount of use of each app, in any one unit."""

Listed = list[tuple[str, float]]

Rows = Mapping[str, Sequence[bool]]
"""For each member who takes part in scoring, its answers on the catalogue."""


def coin_key(seed: int, user: str) -> bytes:
    """A simulated member's key for its coins. Anyone can compute it, so no live node may use it."""
    return hashlib.sha256(f"simulated device {seed} {user}".encode()).digest()


def member_name(user: str) -> str:
    """A user's name in the group's log, where no name is empty, long, or another's."""
    if 0 < len(user) <= NAME_LENGTH:
        return user
    return f"{user[: NAME_LENGTH - 9]}-{hashlib.sha256(user.encode()).hexdigest()[:8]}"


def trust(amounts: Mapping[str, float]) -> dict[str, float]:
    """A simulated member's trust: 1 for every app that it uses.

    On a device, trust reaches 1 for any app in steady use. Amounts with no unit and no dates
    cannot tell steady use from a trial.
    """
    return {app: 1.0 for app, amount in amounts.items() if amount > 0}


def calendar() -> Iterator[int]:
    """The time of each draw, in seconds after the first."""
    days = itertools.count(0, DAY)
    return (next(times) for _, times in itertools.groupby(days, draws_due))


def directory_of(usage: Usage, *, fame: bool = True) -> SimulatedDirectory:
    return SimulatedDirectory((app for own in usage.values() for app in own), fame=fame)


class ClearGroup:
    """A group in one term, whose members all draw on time. Call `draw`, then `tally`, then ask."""

    count: Count

    def __init__(self, directory: Directory, seed: int, vote_epsilon: float = VOTE_EPSILON) -> None:
        self.positions = Positions(directory, full_length(directory))
        self.trust: dict[str, dict[int, float]] = {}
        self.votes: dict[str, Votes] = {}
        self._seed, self._vote_epsilon, self._now = seed, vote_epsilon, 0

    def draw(self, usage: Usage, now: int = 0) -> None:
        """The draw that is due at `now`. A member's first waits until it uses something."""
        self._now = now
        for user, amounts in usage.items():
            own = self.trust[user] = self.positions.trust(trust(amounts))
            if own or user in self.votes:
                votes = self.votes.get(user, Votes(coin_key(self._seed, user)))
                self.votes[user] = votes.drawn(own, self.positions.length, now, self._vote_epsilon)

    def tally(self, lies: Mapping[str, Iterable[int]] | None = None) -> None:
        """Count every member's ballot. `lies` has the yeses of those who cast other votes."""
        ballots = {**{user: votes.yeses for user, votes in self.votes.items()}, **(lies or {})}
        votes = in_the_clear(ballots.values(), {})
        self.count = Count(b"", len(ballots), self.positions.length, self._now, 0, votes)

    def answers(self, members: Iterable[str], epsilon: float = ANSWER_EPSILON) -> Rows:
        """A member without votes says no to all. Answers under another epsilon are not kept."""
        catalogue = self.count.catalogue

        def row(user: str) -> list[bool]:
            if (votes := self.votes.get(user)) is None:
                return [False] * len(catalogue)
            if epsilon == ANSWER_EPSILON:
                votes = self.votes[user] = votes.answered(catalogue, self._now)
            else:
                votes = structs.replace(votes, answers={}).answered(catalogue, self._now, epsilon)
            return [votes.answers[position] for position in catalogue]

        return {user: row(user) for user in members}

    def lifts(self, requester: str, rows: Rows) -> dict[int, float]:
        own, catalogue = self.trust[requester], self.count.catalogue
        if not (catalogue and rows):
            return {}
        sums = sums_in_the_clear(ranking.query(own, catalogue), list(rows.values()))
        return ranking.lifts(self.count, own, sums, self._blur(requester, rows))

    def poisson_lifts(
        self, requester: str, rows: Rows, permissions: Sequence[int | None] | None = None
    ) -> dict[int, float]:
        """As `lifts`, from the live Poisson model. By default no permissions are known."""
        from peer.recommending import training  # NumPy

        if not (self.count.catalogue and rows):
            return {}
        permissions = permissions or [None] * len(self.count.catalogue)
        model = training.start(permissions)
        for _ in range(training.STEPS):
            parts = [training.contribute(model, row, permissions) for row in rows.values()]
            sums = list(map(sum, zip(*parts, strict=True)))
            model = training.step(model, sums, len(rows), permissions)
        noise = self._blur(requester, rows)
        return training.lifts(model, self.count, self.trust[requester], permissions, noise)

    def listed(self, requester: str, lifts: Mapping[int, float]) -> Listed:
        yeses, directory = self.votes[requester].yeses, self.positions.directory
        weights = ranking.weights(self.count, yeses, directory, self._vote_epsilon)
        named = {
            app: score
            for at, score in ranking.scores(weights, lifts).items()
            if at not in self.trust[requester] and (app := self.positions.app(at))
        }
        return ranking.ranked(named, ())

    def _blur(self, requester: str, rows: Rows) -> Random:
        return ranking.blur(self.votes[requester].key, list(map(member_name, rows)))


def recommend(
    usage: Usage, requester: str, *, seed: int, online: Collection[str] | None = None
) -> Listed:
    """A group's first count, and then scoring among those `online`: by default, everyone."""
    group = ClearGroup(directory_of(usage), seed)
    group.draw(usage)
    group.tally()
    rows = group.answers(u for u in (usage if online is None else online) if u != requester)
    return group.listed(requester, group.lifts(requester, rows))
