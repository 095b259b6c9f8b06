"""The arithmetic of scoring, as it would be in the clear. Encryption changes none of it.

Member j has a row z_j of answers, and the requester a query q of small counts. The member's
similarity is w_j = q . z_j.

A member with many apps overlaps with every query. The requester corrects for that afterwards,
from the sums of |z_j| z_j. That ranks better than dividing each w_j by |z_j|, and needs no bits
of fixed point, each of which costs every member time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

QUERY_BOUND = 3
"""An entry of the query is a whole number from 0 to this."""


@dataclass(frozen=True)
class Sums:
    """What the requester ranks by. Each list has one entry for each app."""

    members: int
    """How many members answered: the cohort without the requester."""
    similarity: int
    """The sum of w_j."""
    weighted: list[int]
    """The sum of w_j z_j."""
    yeses: list[int]
    """The sum of z_j."""
    sizes: list[int]
    """The sum of |z_j| z_j."""


def sums_in_the_clear(query: Sequence[int], rows: Sequence[Sequence[bool]]) -> Sums:
    total, (weighted, yeses, sizes) = 0, ([0] * len(query) for _ in range(3))
    for row in rows:
        similarity, size = sum(compress(query, row)), sum(row)
        total += similarity
        for app in compress(range(len(row)), row):
            weighted[app] += similarity
            yeses[app] += 1
            sizes[app] += size
    return Sums(len(rows), total, weighted, yeses, sizes)
