"""What the requester does alone: weigh the count, write its query, and turn sums into lifts.

An app's score is its share of users by the count, raised or lowered by a capped lift for how like
the requester its users are. Likeness is a member's overlap with the query, less most of the overlap
that any member with as many apps would have. docs/quality.md has the measurements.
"""

import math
from collections.abc import Collection, Container, Mapping, Sequence
from random import Random

from protocol.poll.count import Count
from protocol.poll.positions import Directory
from protocol.poll.votes import VOTE_EPSILON, flip_rate
from protocol.scoring.similarity import QUERY_BOUND, Sums
from sharing.derive import Label, digest

_SIZE_DISCOUNT = 0.77
"""How much of the overlap that a member's number of apps explains is taken off."""

_GAIN = 0.65
"""How far likeness moves an app from its share of users."""

_CAP = 2.0
_BLUR = 0.2


def weights(
    count: Count, own: Collection[int], directory: Directory, epsilon: float = VOTE_EPSILON
) -> dict[int, float]:
    """Each position that two others probably use, with its share of users.

    `own` are the requester's yeses in this count.
    """
    decoys = flip_rate(epsilon) * count.members
    others = {position: votes - (position in own) for position, votes in count.votes.items()}
    return {
        position: (votes - decoys) / count.members
        for position, votes in others.items()
        if votes >= 2 + round(8 * decoys)
    }


def query(trust: Mapping[int, float], catalogue: Sequence[int]) -> list[int]:
    """The requester's true trust at the catalogue's positions, as small whole numbers."""
    return [round(QUERY_BOUND * trust.get(position, 0.0)) for position in catalogue]


def blur(key: bytes, cohort: Collection[str]) -> Random:
    """Noise that stays the same while the same members take part, and else is wholly new."""
    return Random(digest(Label.BLUR, key, *sorted(name.encode() for name in cohort)))


def lifts(count: Count, trust: Mapping[int, float], sums: Sums, noise: Random) -> dict[int, float]:
    """The log of a factor for each position on the catalogue.

    A modified client can put any numbers into the sums, so none may raise an error here.
    """
    own = sum(query(trust, count.catalogue)) / QUERY_BOUND
    mean_overlap = sums.similarity / QUERY_BOUND / sums.members
    discount = _SIZE_DISCOUNT * mean_overlap * sums.members / max(sum(sums.yeses), 1)
    mean_likeness = (1 - _SIZE_DISCOUNT) * mean_overlap

    def lift(yeses: int, overlap: int, size: int) -> float:
        if yeses <= 0:
            return 0.0
        likeness = (overlap / QUERY_BOUND - discount * size) / yeses
        evidence = math.cbrt(own * yeses)  # a lift over few apps or few members is mostly noise
        return _GAIN * evidence * (likeness - mean_likeness) / (mean_overlap + 1)

    exact = map(lift, sums.yeses, sums.weighted, sums.sizes)
    return blurred(dict(zip(count.catalogue, exact, strict=True)), noise)


def blurred(exact: Mapping[int, float], noise: Random) -> dict[int, float]:
    """Lifts that may be shown: each has noise added, and is capped."""
    return {at: min(max(lift + noise.gauss(0, _BLUR), -_CAP), _CAP) for at, lift in exact.items()}


def scores(weights: Mapping[int, float], lifts: Mapping[int, float]) -> dict[int, float]:
    """From 0 to 1, at each position that has a weight."""
    odds = {position: w * math.exp(lifts.get(position, 0.0)) for position, w in weights.items()}
    return {position: x / (1 + x) for position, x in odds.items()}


def ranked(scores: Mapping[str, float], excluded: Container[str]) -> list[tuple[str, float]]:
    """The apps with their scores, best first. Ties go by name."""
    scored = [pair for pair in scores.items() if pair[0] not in excluded]
    return sorted(scored, key=lambda pair: (-pair[1], pair[0]))
