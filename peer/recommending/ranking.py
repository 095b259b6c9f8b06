"""What the requester does alone: weigh the count, write its query, and turn sums into lifts.

An app's score is its share of users by the count, raised or lowered by a capped lift for how like
the requester its users are. A user can ask with a member and without, under any profile, so a lift
shows only what no one member could have caused. docs/quality.md has the measurements.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from protocol.limits import HASHED
from protocol.poll.count import Count
from protocol.poll.positions import Directory
from protocol.poll.votes import LATER_EPSILON, VOTE_EPSILON, draws_due, flip_rate
from protocol.scoring.similarity import QUERY_BOUND, Sums
from sharing.derive import Label, digest

_DECOYS = 0.035
"""The share of a list that may be expected to be decoys, once it is no longer short."""
_SHORT = 3
_DOUBT = 0.15
"""The greatest chance that a listed app is a decoy, unless the list would else be empty."""
_FAME = 0.15
"""What a step of fame is worth, in votes."""
_SAMPLE = 2048
"""So many of the directory's entries tell well enough how its fame is spread."""

_SIZE_DISCOUNT = 0.77
"""How much of the overlap that a member's number of apps explains is taken off."""
_GAIN = 0.22
"""How far likeness moves an app from its share of users."""

_BAR, _BLUR = 1.1, 0.2
"""In units of one member's sway: alone, it gets a lift over the bar at most one time in four."""
_STEP, _CAP = 0.25, 2.5


class _Kind(NamedTuple):
    """Positions that the count cannot tell apart."""

    fame: int | None
    """None at a hashed position."""
    votes: int


def weights(
    count: Count, own: Collection[int], directory: Directory, epsilon: float = VOTE_EPSILON
) -> dict[int, float]:
    """Each position that two others probably use, with its share of users.

    `own` are the requester's yeses in this count. Decoys fall evenly on all positions, and use
    does not. So a position's chance of being all decoys is the number of its kind that decoys
    would give, over the number that the count shows.
    """
    own = set(own)
    others = count.members - bool(own)
    known = min(count.length - HASHED, len(directory))
    votes = {at: min(n - (at in own), others) for at, n in count.votes.items()}
    kinds = {
        at: _Kind(directory.fame(at - HASHED) if at >= HASHED else None, n)
        for at, n in votes.items()
        if n >= 2 and at < HASHED + known
    }
    seen = Counter(kind for at, kind in kinds.items() if at not in own)
    rate, positions = _decoy_rate(count, epsilon), _positions_by_fame(directory, known)
    doubts = {
        kind: positions[kind.fame] * _binomial(kind.votes, others, rate) / max(seen[kind], 1)
        for kind in set(kinds.values())
    }
    shown = {
        *_credible({kind: doubts[kind] for kind in doubts if kind.fame is None}, seen),
        *_credible({kind: doubts[kind] for kind in doubts if kind.fame is not None}, seen),
    }
    return {
        at: (1 - doubts[kind]) * (users + _FAME * (kind.fame or 0)) / others
        for at, kind in kinds.items()
        if kind in shown and (users := kind.votes - rate * others) > 0
    }


def _decoy_rate(count: Count, epsilon: float) -> float:
    """The chance that a member has by now voted for an app that it does not use."""
    later = draws_due(count.at - count.began) - 1
    return 1 - (1 - flip_rate(epsilon)) * (1 - math.exp(-LATER_EPSILON)) ** later


def _positions_by_fame(directory: Directory, known: int) -> Counter[int | None]:
    stride = max(known // _SAMPLE, 1)
    sample = Counter(map(directory.fame, range(0, known, stride)))
    return Counter({None: HASHED} | {fame: n * stride for fame, n in sample.items()})


def _binomial(k: int, n: int, p: float) -> float:
    if not 0 < p < 1:
        return float(k == n * p)
    return math.exp(math.log(math.comb(n, k)) + k * math.log(p) + (n - k) * math.log1p(-p))


def _credible(doubts: Mapping[_Kind, float], seen: Mapping[_Kind, int]) -> Iterator[_Kind]:
    """The surest kinds, for as long as the decoys to be expected among them stay few."""
    listed, decoys = 0, 0.0
    for kind in sorted(doubts, key=lambda kind: (doubts[kind], kind)):
        decoys += doubts[kind] * seen[kind]
        too_many = listed >= _SHORT and decoys > _DECOYS * (listed + seen[kind])
        if too_many or doubts[kind] > (_DOUBT if listed else 0.5):
            return
        listed += seen[kind]
        yield kind


def query(trust: Mapping[int, float], catalogue: Sequence[int]) -> list[int]:
    """The requester's true trust at the catalogue's positions, as small whole numbers."""
    return [round(QUERY_BOUND * trust.get(position, 0.0)) for position in catalogue]


def blur(key: bytes, cohort: Collection[str]) -> Random:
    """Noise that stays the same while the same members take part, and else is wholly new."""
    return Random(digest(Label.BLUR, key, *sorted(name.encode() for name in cohort)))


def lifts(count: Count, trust: Mapping[int, float], sums: Sums, noise: Random) -> dict[int, float]:
    """The log of a factor for each position on the catalogue.

    A member's likeness is its overlap with the query, less most of what its number of apps
    explains, less the mean of that. An app's lift comes from the likeness of those who say yes.
    A modified client can put any numbers into the sums, so none may raise an error here.
    """
    asked, m = query(trust, count.catalogue), sums.members
    discount = _SIZE_DISCOUNT * sums.similarity / max(sum(sums.yeses), 1)
    mean = (1 - _SIZE_DISCOUNT) * sums.similarity / m
    likeness = [
        overlap - discount * size - mean * yeses
        for overlap, size, yeses in zip(sums.weighted, sums.sizes, sums.yeses, strict=True)
    ]
    # The sums also hold the sum of the members' squared likeness, which bounds any one member's.
    squares = sum((q - discount) * each for q, each in zip(asked, likeness, strict=True))
    sway = math.sqrt(max(squares, 0) * (1 - 1 / m))
    evidence = (m * sum(asked) / QUERY_BOUND) ** 0.25
    gain = _GAIN * evidence / (sums.similarity / m + 2.5 * QUERY_BOUND)
    scales = [gain / max(count.votes[at] * m / count.members, 1) ** 0.6 for at in count.catalogue]
    exact = {
        at: (scale * each, scale * sway)
        for at, scale, each in zip(count.catalogue, scales, likeness, strict=True)
    }
    return blurred(exact, noise)


def blurred(exact: Mapping[int, tuple[float, float]], noise: Random) -> dict[int, float]:
    """What may be shown of lifts, each given with its sway: the most that one member adds to it.

    A position keeps its noise when the catalogue changes, so that none can be averaged away.
    """
    seed = noise.getrandbits(128)

    def shown(position: int, lift: float, sway: float) -> float:
        lift += sway * Random(seed + position).uniform(-_BLUR, _BLUR)
        if abs(lift) <= _BAR * sway:
            return 0.0
        return _STEP * round(min(max(lift, -_CAP), _CAP) / _STEP)

    return {position: shown(position, *each) for position, each in exact.items()}


def scores(weights: Mapping[int, float], lifts: Mapping[int, float]) -> dict[int, float]:
    """From 0 to 1, at each position that has a weight."""
    odds = {position: w * math.exp(lifts.get(position, 0.0)) for position, w in weights.items()}
    return {position: x / (1 + x) for position, x in odds.items()}


def ranked(scores: Mapping[str, float], excluded: Container[str]) -> list[tuple[str, float]]:
    """The apps with their scores, best first. Ties are many, and go by a hash that favours none."""

    def place(pair: tuple[str, float]) -> tuple[float, bytes]:
        return -pair[1], hashlib.sha256(ascii(pair).encode()).digest()

    return sorted((pair for pair in scores.items() if pair[0] not in excluded), key=place)
