"""The arithmetic of scoring, as it would be in the clear. Encryption changes none of it.

Member j has a row z_j of answers, and the requester a query q of small signed integers. The
member's similarity is w_j = scale(|z_j|) * (q . z_j).
"""

from collections.abc import Sequence
from dataclasses import dataclass

QUERY_BOUND = 31
"""No entry of a query is larger than this, in either direction."""

PLAIN_BOUND = 1
"""No entry of `plain` is larger than this, in either direction."""


@dataclass(frozen=True)
class Sums:
    """All that the requester learns."""

    members: int
    """How many members answered: the cohort without the requester."""
    weighted: list[int]
    """The sum of w_j z_j for each app, followed by the sum of w_j."""
    plain: list[int]
    """The sum of `plain(z_j)`."""


def scale(yeses: int) -> int:
    """The fixed-point factor that keeps a member with many apps from outvoting the rest."""
    return round(1024 / yeses) if yeses else 0


def plain(row: Sequence[bool]) -> list[int]:
    """What a member adds that does not depend on the query. Its length depends on len(row) only."""
    return [int(answer) for answer in row]


def sums_in_the_clear(query: Sequence[int], rows: Sequence[Sequence[bool]]) -> Sums:
    weighted = [0] * (len(query) + 1)
    for row in rows:
        yeses = [app for app, answer in enumerate(row) if answer]
        weight = scale(len(yeses)) * sum(query[app] for app in yeses)
        for app in [*yeses, -1]:
            weighted[app] += weight
    return Sums(len(rows), weighted, [sum(c) for c in zip(*map(plain, rows), strict=True)])
