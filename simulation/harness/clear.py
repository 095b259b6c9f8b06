"""The `clear` transport: the live protocol's votes, answers, arithmetic and ranking, unencrypted.

Under one seed it gives the same list as the encrypted transports, fast enough for thousands of
trials.
"""

import hashlib
from collections.abc import Collection, Mapping

from peer.recommending import ranking
from protocol.poll import count
from protocol.poll.count import Count
from protocol.poll.positions import Positions, full_length
from protocol.poll.votes import Votes
from protocol.scoring.similarity import sums_in_the_clear
from simulation.harness.directory import SimulatedDirectory

Usage = Mapping[str, Mapping[str, float]]
"""For each member, its amount of use of each app, in any one unit."""


def coin_key(seed: int, user: str) -> bytes:
    """A simulated member's key for its coins. Anyone can compute it, so no live node may use it."""
    return hashlib.sha256(f"simulated device {seed} {user}".encode()).digest()


def trust(amounts: Mapping[str, float]) -> dict[str, float]:
    """A simulated member's trust: 1 for every app that it uses.

    On a device, trust reaches 1 for any app in steady use. Amounts with no unit and no dates
    cannot tell steady use from a trial.
    """
    return {app: 1.0 for app, amount in amounts.items() if amount > 0}


def recommend(
    usage: Usage, requester: str, *, seed: int, online: Collection[str] | None = None
) -> list[tuple[str, float]]:
    """A group's first count, and then scoring among those `online`: by default, everyone."""
    directory = SimulatedDirectory(app for own in usage.values() for app in own)
    positions = Positions(directory, full_length(directory))
    trusts = {user: positions.trust(trust(amounts)) for user, amounts in usage.items()}
    votes = {
        user: Votes(coin_key(seed, user)).drawn(own, positions.length, 0)
        for user, own in trusts.items()
        if own
    }
    shown = count.in_the_clear((each.yeses for each in votes.values()), {})
    counted = Count(b"", len(votes), positions.length, 0, 0, shown)
    catalogue, own, lifts = counted.catalogue, trusts[requester], {}
    others = [user for user in (usage if online is None else online) if user != requester]
    if catalogue and others:
        answers = [votes[u].answered(catalogue, 0).answers if u in votes else {} for u in others]
        rows = [[each.get(position, False) for position in catalogue] for each in answers]
        sums = sums_in_the_clear(ranking.query(own, catalogue), rows)
        lifts = ranking.lifts(counted, own, sums, ranking.blur(votes[requester].key, others))
    scores = ranking.scores(ranking.weights(counted, votes[requester].yeses, directory), lifts)
    named = {app: score for at, score in scores.items() if (app := positions.app(at))}
    return ranking.ranked(named, trust(usage[requester]))
