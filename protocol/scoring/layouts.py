"""`similarity` under Paillier: the requester's query, a member's part, and the sums.

Two entries of the query share a ciphertext, Enc(q0 + q1 B), where B is one slot. A member
multiplies together those whose first app it has, and apart from them those whose second it has:

    first = Enc(w' + g' B)    second = Enc(g" + w" B)    first^B second = Enc(g" + w B + g' B^2)

The middle slot is its similarity w = w' + w", and the cross terms g fall on either side. It then
shifts that along by two slots for each app, so the odd slots of an upload hold w z and the even
ones are thrown away. This halves what the requester encrypts and what each member downloads.
Above those slots go z and |z| z, which need no query and so cost nothing to place.

A shift is one squaring a bit, so few apps go in one ciphertext; each further ciphertext costs a
set of masks and a decryption. `Scoring.run` is where the two costs meet.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import TypeVar

from protocol.scoring.similarity import QUERY_BOUND, Sums
from sharing import paillier
from sharing.packing import Slots
from sharing.paillier import PLAINTEXT_BITS, Ciphertext, PrivateKey, PublicKey

T = TypeVar("T")

_MASKING, _OPENING = 18, 700
"""What one more ciphertext costs each member and the requester, in squarings mod N^2."""


class Scoring:
    """The layout for one catalogue and cohort, which every party works out alike."""

    def __init__(self, apps: int, members: int) -> None:
        self._apps, self._members = apps, members
        columns = apps + 1  # the last is every member's, and sums the similarities
        largest = members * apps * QUERY_BOUND  # of the cross terms too: the same yeses make them
        self._bits = largest.bit_length()
        cheapest = math.sqrt(columns * (_MASKING + _OPENING / members) / (2 * self._bits))
        fitting = (PLAINTEXT_BITS // self._bits - 1) // 4
        self.run = run = min(math.ceil(cheapest), columns, fitting)
        """How many columns go in one ciphertext."""
        self.ciphertexts = math.ceil(columns / run)
        self._slots = Slots([largest] * (2 * run + 1) + [members, members * apps] * run)

    def encrypt(self, key: PrivateKey, query: Sequence[int]) -> bytes:
        """Requester."""
        if len(query) != self._apps or not 0 <= min(query) <= max(query) <= QUERY_BOUND:
            raise ValueError("the query does not fit the catalogue")
        return paillier.to_bytes(key.encrypt(self._slots.pack(pair)) for pair in _runs(query, 2))

    def contribute(self, key: PublicKey, query: bytes, row: Sequence[bool]) -> list[Ciphertext]:
        """Member. Whether this raises ValueError never depends on the answers."""
        kinds = [sum(compress([1, 2], pair)) for pair in _runs(row, 2)]
        pairs = paillier.from_bytes(query, len(kinds))
        neither, first, second, both = (
            key.product(compress(pairs, map(kind.__eq__, kinds))) for kind in range(4)
        )
        # A factor of N in one entry would show through the masks wherever that entry was used.
        whole = key.inverse(key.product([neither, first, second, both]))

        slot, size = self._bits, sum(row)
        similarity = key.product([key.shifted(key.product([first, both]), slot), second, both])
        shifts = [similarity if size else whole]  # an empty row must not be quicker
        while len(shifts) < self.run:
            shifts.append(key.shifted(shifts[-1], 2 * slot))

        def ciphertext(run: Sequence[bool]) -> Ciphertext:
            counts = [count * yes for yes in run for count in (1, size)]
            plain = self._slots.pack([0] * (2 * self.run + 1) + counts)
            return key.plus(key.product(compress(shifts, run)), plain)

        return [ciphertext(run) for run in _runs([*row, size > 0], self.run)]

    def read(self, key: PrivateKey, product: Sequence[Ciphertext]) -> Sums:
        """Requester. Raises OutOfRange."""
        weighted, counts, apps = list[int](), list[int](), self._apps
        for values in map(self._slots.unpack, key.decrypt_all(product)):
            weighted += values[1 : 2 * self.run : 2]
            counts += values[2 * self.run + 1 :]
        yeses, sizes = counts[0 : 2 * apps : 2], counts[1 : 2 * apps : 2]
        return Sums(self._members, weighted[apps], weighted[:apps], yeses, sizes)


class PlainSum:
    """The layout of a training step: `width` counts from each member, none past `bound`."""

    def __init__(self, width: int, bound: int, members: int) -> None:
        self._width, self._run = width, PLAINTEXT_BITS // (members * bound).bit_length()
        self._slots = Slots([members * bound] * self._run)
        self.ciphertexts = math.ceil(width / self._run)

    def contribute(self, key: PublicKey, values: Sequence[int]) -> list[Ciphertext]:
        return [key.unhidden(self._slots.pack(run)) for run in _runs(values, self._run)]

    def read(self, key: PrivateKey, product: Sequence[Ciphertext]) -> list[int]:
        """Raises OutOfRange."""
        plaintexts = key.decrypt_all(product)
        return [value for each in plaintexts for value in self._slots.unpack(each)][: self._width]


def _runs(values: Sequence[T], length: int) -> list[Sequence[T]]:
    return [values[start : start + length] for start in range(0, len(values), length)]
