"""The `clear` transport: the live protocol's answers, arithmetic and ranking, unencrypted.

Under one seed it gives the same list as the encrypted transports, fast enough for thousands of
trials.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence

from peer.recommending import ranking
from protocol import tally
from protocol.answers import EPSILON, answers
from protocol.similarity import sums_in_the_clear

Usage = Mapping[str, Mapping[str, float]]
"""For each member, its amount of use of each app, in any one unit."""

Device = tuple[bytes, Mapping[str, float]]
"""A member's device key and trust."""


def device_key(seed: int, user: str) -> bytes:
    """A simulated member's device key. Anyone can compute it, so no live node may use it."""
    return hashlib.sha256(f"simulated device {seed} {user}".encode()).digest()


def trust(amounts: Mapping[str, float]) -> dict[str, float]:
    """A simulated member's trust: 1 for every app that it uses.

    On a device, trust reaches 1 for any app in steady use. Amounts with no unit and no dates
    cannot tell steady use from a trial.
    """
    return {app: 1.0 for app, amount in amounts.items() if amount > 0}


def devices(usage: Usage, requester: str, seed: int) -> list[Device]:
    """Everyone but the requester."""
    return [(device_key(seed, user), trust(usage[user])) for user in usage if user != requester]


def census(
    reporters: Sequence[Device], previous: Sequence[str] = (), epsilon: float = EPSILON
) -> list[str]:
    """The catalogue after a census, where the same reporters made the `previous` one."""
    counts = Counter(
        app for key, trusted in reporters for app in tally.reported(key, trusted, previous, epsilon)
    )
    opened = {app: count for app, count in counts.items() if count >= tally.LEAST_REPORTS}
    return tally.catalogued(opened, len(reporters), previous, len(reporters), epsilon)


def score(
    own: Mapping[str, float],
    others: Sequence[Device],
    apps: Sequence[str],
    epsilon: float = EPSILON,
) -> list[tuple[str, float]]:
    """One request over the catalogue `apps`, by a member whose trust is `own`."""
    if not apps:
        return []
    rows = [answers(key, trusted, apps, epsilon) for key, trusted in others]
    sums = sums_in_the_clear(ranking.query(own, apps), rows)
    return ranking.ranked(apps, ranking.scores(own, apps, sums, epsilon), own)


def recommend(
    usage: Usage, requester: str, *, seed: int, epsilon: float = EPSILON
) -> list[tuple[str, float]]:
    """A group's first census, then a request: every catalogue app that the requester lacks."""
    others = devices(usage, requester, seed)
    return score(trust(usage[requester]), others, census(others, (), epsilon), epsilon)
