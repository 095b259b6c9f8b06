"""What the requester does alone: write its query, and turn the sums into scores."""

from collections.abc import Container, Mapping, Sequence

from protocol.answers import EPSILON, flip_rate
from protocol.similarity import QUERY_BOUND, Sums


def query(trust: Mapping[str, float], apps: Sequence[str], members: int) -> list[int]:
    """The query over the catalogue's `apps`, to be put to `members` other members."""
    return [round(QUERY_BOUND * trust.get(app, 0.0)) for app in apps]


def scores(
    trust: Mapping[str, float], apps: Sequence[str], sums: Sums, epsilon: float = EPSILON
) -> list[float]:
    """One score for each app, higher for those that members like the requester trust."""
    f, total = flip_rate(epsilon), sums.weighted[-1]
    centre = 0.5 * total / sums.members
    return [
        (weighted - f * total - centre * (votes - f * sums.members)) / max(total, 1)
        for weighted, votes in zip(sums.weighted, sums.plain, strict=False)
    ]


def ranked(
    apps: Sequence[str], scores: Sequence[float], excluded: Container[str]
) -> list[tuple[str, float]]:
    """The apps with their scores, best first. Ties go by name."""
    scored = [pair for pair in zip(apps, scores, strict=True) if pair[0] not in excluded]
    return sorted(scored, key=lambda pair: (-pair[1], pair[0]))
