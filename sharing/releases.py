"""Opening a sum of ballots so that it shows only the positions with two or more yeses.

A seat that holds a share C of the count c releases C (C - 1), plus its share of zero. The releases
lie on a polynomial of degree 2t whose value at zero is c (c - 1): 0 for no vote and for one alike.
The shares of zero hide every other value of that polynomial. They need no messages, since they
derive from the ballots' seeds (pseudo-random zero-sharing: Cramer, Damgard and Ishai, 2005), and
any t seats lack one seed of each honest ballot.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations
from math import prod

import numpy as np

from sharing import field
from sharing.ballots import Bench, Share
from sharing.derive import Label
from sharing.field import PRIME, Row


def release(
    bench: Bench, seat: bytes, shares: Iterable[Share], carried: Mapping[int, int], call: bytes
) -> bytes:
    """Seat. `call` must differ for each set of ballots, so that no share of zero serves twice."""
    i, total = bench.seats.index(seat) + 1, field.row(bench.length, carried)
    seeds = defaultdict[tuple[int, ...], list[bytes]](list)
    for share in shares:
        total += share.row
        for lacking, seed in share.seeds.items():
            seeds[lacking].append(seed)
    total = field.reduced(total)
    released = total * (total - 1)
    for lacking, held in seeds.items():
        vanishing = prod(i - other for other in lacking)
        rows = field.uniform(Label.ZERO, bench.degree * bench.length, call, *held)
        for power, row in enumerate(np.split(rows, bench.degree), 1):
            released += vanishing * i**power % PRIME * row
    return field.to_bytes(field.reduced(released))


def opened(
    bench: Bench, releases: Mapping[bytes, bytes]
) -> tuple[dict[int, int], list[bytes]] | None:
    """Anyone: the votes, and 2t + 2 seats whose releases agree on them. None if there are none.

    2t + 1 releases fix the polynomial, so with one more, no single seat can move it unnoticed.
    """
    rows = {}
    for i, seat in enumerate(bench.seats, 1):
        try:
            rows[i] = field.from_bytes(releases.get(seat, b""), bench.length)
        except ValueError:
            continue
    for *fixing, witness in combinations(rows, 2 * bench.degree + 2):
        points = {i: rows[i] for i in fixing}
        if np.array_equal(field.interpolate(points, witness), rows[witness]):
            products = field.interpolate(points, 0)
            shown = products.nonzero()[0]
            if (counts := _roots()[products[shown]]).all():
                votes = dict(zip(shown.tolist(), counts.tolist(), strict=True))
                return votes, [bench.seats[i - 1] for i in (*fixing, witness)]
    return None


@cache
def _roots() -> Row:
    """c at the index c (c - 1), and 0 where no count gives that value."""
    counts, roots = np.arange(2, PRIME // 2), np.zeros(PRIME, np.int64)
    roots[counts * (counts - 1) % PRIME] = counts
    return roots
