"""What the requester does alone: write its query, and turn the sums into scores.

An app's score is its share of users, raised or lowered by how like the requester its users are.
Likeness is a member's overlap with the query, less most of the overlap that any member with as
many apps would have. The constants were fitted once; docs/quality.md has the measurements.
"""

import math
from collections.abc import Container, Mapping, Sequence

from protocol.answers import EPSILON, flip_rate
from protocol.similarity import QUERY_BOUND, Sums

_LEAST_USERS = 0.25
"""Added to every app's users, so that one whose yeses could all be decoys is still ranked."""

_SIZE_DISCOUNT = 0.77
"""How much of the overlap that a member's number of apps explains is taken off."""

_GAIN = 0.65
"""How far likeness moves an app from its share of users."""


def query(trust: Mapping[str, float], apps: Sequence[str]) -> list[int]:
    """The requester's true trust in the catalogue's `apps`, as small whole numbers."""
    return [round(QUERY_BOUND * trust.get(app, 0.0)) for app in apps]


def scores(
    trust: Mapping[str, float], apps: Sequence[str], sums: Sums, epsilon: float = EPSILON
) -> list[float]:
    """One score from 0 to 1 for each app, higher for those that members like the requester trust.

    A modified client can put any counts into the sums, so none may raise an error here.
    """
    f, members = flip_rate(epsilon), sums.members
    own = sum(query(trust, apps)) / QUERY_BOUND
    mean_overlap = sums.similarity / QUERY_BOUND / members
    discount = _SIZE_DISCOUNT * mean_overlap * members / max(sum(sums.votes), 1)
    mean_likeness = (1 - _SIZE_DISCOUNT) * mean_overlap

    def score(yeses: int, overlap: int, size: int) -> float:
        if yeses <= 0:
            return 0.0
        users = max(yeses - f * members, 0) + _LEAST_USERS
        likeness = (overlap / QUERY_BOUND - discount * size) / yeses
        lift = (likeness - mean_likeness) / (mean_overlap + 1)
        evidence = math.cbrt(own * yeses)  # a lift over few apps or few members is mostly noise
        odds = users / members * math.exp(min(_GAIN * evidence * lift, 30))
        return odds / (1 + odds)

    return list(map(score, sums.votes, sums.weighted, sums.sizes))


def ranked(
    apps: Sequence[str], scores: Sequence[float], excluded: Container[str]
) -> list[tuple[str, float]]:
    """The apps with their scores, best first. Ties go by name."""
    scored = [pair for pair in zip(apps, scores, strict=True) if pair[0] not in excluded]
    return sorted(scored, key=lambda pair: (-pair[1], pair[0]))
