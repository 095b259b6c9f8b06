"""Shamir's (T, L) secret sharing over a prime field."""

from collections.abc import Mapping, Sequence

from sharing.derive import Randomness, below

PRIME = 2**255 - 19
ELEMENT_BYTES = 32


def split(
    secret: int, threshold: int, holders: int, random: Randomness, prime: int = PRIME
) -> list[int]:
    """The shares at x = 1 ... holders, of which any `threshold` give the secret."""
    if not 1 <= threshold <= holders < prime:
        raise ValueError(f"cannot split {threshold} of {holders}")
    polynomial = [secret, *(below(random, prime) for _ in range(threshold - 1))]
    return [evaluate(polynomial, x, prime) for x in range(1, holders + 1)]


def evaluate(polynomial: Sequence[int], x: int, prime: int = PRIME) -> int:
    """The value at x of a polynomial whose constant term comes first."""
    y = 0
    for coefficient in reversed(polynomial):
        y = (y * x + coefficient) % prime
    return y


def rebuild(points: Mapping[int, int], prime: int = PRIME) -> int:
    """The constant term of the polynomial through the points (Lagrange, with one inversion)."""
    numerator, denominator = 0, 1
    for x, y in points.items():
        above, below = y, 1
        for other in points:
            if other != x:
                above, below = above * other % prime, below * (other - x) % prime
        numerator = (numerator * below + above * denominator) % prime
        denominator = denominator * below % prime
    return numerator * pow(denominator, -1, prime) % prime
