"""TruBeRepec's recommendation with nothing hidden: formulas 3 and 7 of the paper, in fixed point.

The schemes compute these same integers under a mask and Paillier, so their lists are identical.
docs/simulation.md lists what the paper leaves open, and what is chosen here.
"""

import math
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TypeAlias

from peer.recommending import ranking
from simulation.harness.clear import Usage

ONE = 10_000
"""A behaviour's highest value."""

Behaviours: TypeAlias = Mapping[str, Sequence[int]]
"""One member's UB, RB and CB for each app that it uses, masked or not."""

Period: TypeAlias = Mapping[str, Behaviours]
"""What each member uploaded in one time period."""

Weights: TypeAlias = dict[int, dict[str, int]]
"""A number for each period and member: its correlation with the requester, in some form."""


def behaviours(amounts: Mapping[str, float]) -> dict[str, Sequence[int]]:
    """A data set has one amount an app, so all three are its log, as a share of the largest."""
    logs = {app: math.log1p(amount) for app, amount in amounts.items() if amount > 0}
    most = max(logs.values(), default=1)
    return {app: (max(1, round(ONE * (log / most))),) * 3 for app, log in logs.items()}


def corrupted(honest: Behaviours, inflate: Iterable[str], deflate: Container[str]) -> Behaviours:
    """What an attacker uploads: the highest values for some apps, and none for others."""
    kept = {app: values for app, values in honest.items() if app not in deflate}
    return kept | dict.fromkeys(inflate, (ONE,) * 3)


def correlations(periods: Mapping[int, Period], requester: str) -> Weights:
    """Formula 3, in each period in which the requester uploaded. A shared mask carries through."""
    return {
        time: {
            member: _distance(period[requester], theirs)
            for member, theirs in period.items()
            if member != requester
        }
        for time, period in periods.items()
        if requester in period
    }


def usable(weights: Weights) -> Weights:
    """Formula 7 divides by the sum of the weights. If that is 0, all members count alike."""
    if any(any(each.values()) for each in weights.values()):
        return weights
    return {time: dict.fromkeys(each, 1) for time, each in weights.items()}


def influence(periods: Mapping[int, Period], weights: Weights) -> dict[str, float]:
    """N for each app, which rises from 0 to 1 with its number of users among those weighted."""
    apps: dict[str, set[str]] = {}
    for time, members in weights.items():
        for member in members:
            apps.setdefault(member, set()).update(periods[time][member])
    users = Counter(app for own in apps.values() for app in own)
    return {app: 1 - math.exp(-(count**2) / 18) for app, count in users.items()}


def ranked(
    q: Mapping[str, int], p: int, n: Mapping[str, float], own: Container[str]
) -> list[tuple[str, float]]:
    """Formula 7, as the mean of its three entries. `q` is unmasked, and summed over the three."""
    return ranking.ranked({app: total / (3 * ONE * p) * n[app] for app, total in q.items()}, own)


def pooled(history: Iterable[Period], requester: str) -> list[tuple[str, float]]:
    """The list from the uploads of several periods, the latest last."""
    periods = dict(enumerate(history))
    weights = usable(correlations(periods, requester))
    q: dict[str, int] = {}
    for time, members in weights.items():
        for member, weight in members.items():
            for app, values in periods[time][member].items():
                q[app] = q.get(app, 0) + weight * sum(values)
    p = sum(sum(members.values()) for members in weights.values())
    return ranked(q, p, influence(periods, weights), periods[max(weights)][requester])


def recommend(usage: Usage, requester: str) -> list[tuple[str, float]]:
    """Every app that the requester lacks, with a score from 0 to 1, best first."""
    return pooled([{user: behaviours(amounts) for user, amounts in usage.items()}], requester)


def _distance(ours: Behaviours, theirs: Behaviours) -> int:
    return sum(
        math.isqrt(sum((a - b) ** 2 for a, b in zip(ours[app], theirs[app], strict=True)) // 3)
        for app in ours.keys() & theirs.keys()
    )
