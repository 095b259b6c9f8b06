"""Seats with seeded keys, and the linear algebra by which tests show that a view says nothing."""

from functools import cache

import numpy as np

from sharing.ballots import Bench
from sharing.field import PRIME
from sharing.keys import Identity

CONTEXT = bytes(range(32))


@cache
def seated(degree, length, seats=None):
    """By default, as many seats as a term can have."""
    identities = [Identity(bytes([i + 1]) * 32) for i in range(seats or 2 * degree + 5)]
    return Bench([each.id for each in identities], degree, length), identities


def rank(rows):
    """Over the field, by Gaussian elimination."""
    rows, found = [np.array(row) % PRIME for row in rows], 0
    while rows := [row for row in rows if row.any()]:
        pivot = rows.pop()
        column = pivot.nonzero()[0][0]
        pivot = pivot * pow(int(pivot[column]), -1, PRIME) % PRIME
        rows, found = [(row - row[column] * pivot) % PRIME for row in rows], found + 1
    return found


def looks_uniform(values, bins=32):
    """Pearson's test, with a bar that uniform values pass but for one time in a million."""
    seen = np.bincount(np.asarray(values) * bins // PRIME, minlength=bins)
    return ((seen - seen.mean()) ** 2 / seen.mean()).sum() < 84
