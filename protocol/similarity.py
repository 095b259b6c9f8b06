"""The arithmetic of scoring, as it would be in the clear. Encryption changes none of it.

Member j has a row z_j of answers, and the requester a query q of small integers. The member's
similarity is w_j = scale(|z_j|) * (q . z_j).

A member with many apps overlaps with every query. The requester corrects for that afterwards,
from the sums of |z_j| z_j. That ranks better than dividing each w_j by |z_j|, and needs no bits
of fixed point, each of which costs every member time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from protocol.tally import CATALOGUE_SIZE

QUERY_BOUND = 3
"""No entry of a query is larger than this, in either direction."""

PLAIN_BOUND = CATALOGUE_SIZE
"""No entry of `plain` is larger than this, in either direction."""


@dataclass(frozen=True)
class Sums:
    """All that the requester learns."""

    members: int
    """How many members answered: the cohort without the requester."""
    weighted: list[int]
    """The sum of w_j z_j for each app, followed by the sum of w_j."""
    plain: list[int]
    """The sum of z_j for each app, followed by the sum of |z_j| z_j for each app."""


def scale(yeses: int) -> int:
    """The factor on the overlap of a member with this many yeses."""
    return min(yeses, 1)


def plain(row: Sequence[bool]) -> list[int]:
    """What a member adds that does not depend on the query. Its length depends on len(row) only."""
    yeses = sum(row)
    return [1 if answer else 0 for answer in row] + [yeses if answer else 0 for answer in row]


def sums_in_the_clear(query: Sequence[int], rows: Sequence[Sequence[bool]]) -> Sums:
    weighted = [0] * (len(query) + 1)
    for row in rows:
        yeses = list(compress(range(len(row)), row))
        weight = scale(len(yeses)) * sum(query[app] for app in yeses)
        for app in [*yeses, -1]:
            weighted[app] += weight
    return Sums(len(rows), weighted, [sum(c) for c in zip(*map(plain, rows), strict=True)])
