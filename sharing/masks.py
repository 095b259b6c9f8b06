"""Pairwise masks: uniform units mod N^2 that cancel in the product of a whole cohort's uploads.

Two neighbours on a ring derive the same masks; one multiplies by them and the other divides.
An upload on its own is then uniform to anyone who lacks the key of even one of its pairs.

A mask is a (1 + bN), which is uniform when a and b are uniform mod N. So only the a, at half the
length, need multiplying; the b add up.
"""

from collections.abc import Mapping, Sequence
from operator import add, sub

from sharing import paillier
from sharing.derive import Label
from sharing.paillier import Ciphertext, PublicKey
from sharing.streams import stream

DEGREE = 8

_PART_BYTES = paillier.KEY_BITS // 8 + 16  # within 2^-128 of uniform mod N


def neighbours(place: int, cohort: int) -> list[int]:
    """The nearest min(cohort - 1, DEGREE) places on the ring, in rising order."""
    near = range(place - DEGREE // 2, place + DEGREE // 2 + 1)
    return sorted({other % cohort for other in near} - {place})


def masked(
    key: PublicKey,
    ciphertexts: Sequence[Ciphertext],
    place: int,
    shared: Mapping[int, bytes],
    *context: bytes,
) -> list[Ciphertext]:
    """Mask an upload with the secret `shared` with each neighbour. A context serves one upload."""
    count = len(ciphertexts)
    above, below, offsets = list[list[Ciphertext]](), list[list[Ciphertext]](), [0] * count
    for other, secret in shared.items():
        drawn = stream(Label.MASK, 2 * count * _PART_BYTES, secret, *context)
        parts = paillier.from_bytes(drawn, 2 * count, _PART_BYTES)
        (above if other > place else below).append(parts[:count])
        offsets = list(map(add if other > place else sub, offsets, parts[count:]))
    divisors = key.inverses([key.product(a[i] for a in below) for i in range(count)])
    factors = zip(ciphertexts, divisors, *above, strict=True)
    return list(map(key.plus, map(key.product, factors), offsets))
