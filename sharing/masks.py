"""Pairwise masks: uniform units mod N^2 that cancel in the product of a whole cohort's uploads.

Two neighbours on a ring derive the same masks; one multiplies by them and the other divides.
An upload on its own is then uniform to anyone who lacks the key of even one of its pairs.
"""

from collections.abc import Mapping, Sequence

from sharing import paillier
from sharing.derive import Label
from sharing.paillier import Ciphertext, PublicKey
from sharing.streams import stream

DEGREE = 8

_MASK_BYTES = paillier.CIPHERTEXT_BYTES + 16  # within 2^-128 of uniform, once reduced


def neighbours(position: int, cohort: int) -> list[int]:
    """The nearest min(cohort - 1, DEGREE) positions on the ring, in rising order."""
    near = range(position - DEGREE // 2, position + DEGREE // 2 + 1)
    return sorted({other % cohort for other in near} - {position})


def masked(
    key: PublicKey,
    ciphertexts: Sequence[Ciphertext],
    position: int,
    shared: Mapping[int, bytes],
    *context: bytes,
) -> list[Ciphertext]:
    """Mask an upload with the secret `shared` with each neighbour. A context serves one upload."""
    count = len(ciphertexts)
    masks = {
        other: paillier.from_bytes(
            stream(Label.MASK, count * _MASK_BYTES, secret, *context), count, _MASK_BYTES
        )
        for other, secret in shared.items()
    }
    above = [mask for other, mask in masks.items() if other > position]
    below = [mask for other, mask in masks.items() if other < position]
    divisors = key.inverses([key.product(mask[i] for mask in below) for i in range(count)])
    return [key.product(factors) for factors in zip(ciphertexts, divisors, *above, strict=True)]
