"""`protocol.similarity` under Paillier: the requester's query, a member's part, and the sums.

Two entries of the query share a ciphertext, Enc(q0 + q1 B), where B is one slot. A member
multiplies together those whose first app it has, and apart from them those whose second it has:

    first = Enc(w' + g' B)    second = Enc(g" + w" B)    first^B second = Enc(g" + w B + g' B^2)

The middle slot is its similarity w = w' + w", and the cross terms g fall on either side. It then
shifts that along by two slots for each app, so the odd slots of an upload hold w z and the even
ones are thrown away. This halves what the requester encrypts and what each member downloads.

A shift is one squaring a bit, so few apps go in one ciphertext; each further ciphertext costs a
set of masks and a decryption. `Scoring.run` is where the two costs meet.
"""

import math
from collections.abc import Sequence
from functools import cache

from protocol import similarity
from protocol.similarity import Sums
from sharing import paillier
from sharing.packing import Slots
from sharing.paillier import Ciphertext, PrivateKey, PublicKey

_MASKING, _OPENING = 16, 700
"""What one more ciphertext costs each member and the requester, in squarings mod N^2."""


class PlainSum:
    """A sum of `width` integers from each member, none past `bound`, that needs no query."""

    def __init__(self, width: int, bound: int, members: int) -> None:
        self._width, self._slots = width, Slots(bound * members)
        self.ciphertexts = self._slots.plaintexts(width)

    def contribute(self, key: PublicKey, values: Sequence[int]) -> list[Ciphertext]:
        return [key.unhidden(plaintext) for plaintext in self._slots.pack(values)]

    def read(self, key: PrivateKey, product: Sequence[Ciphertext]) -> list[int]:
        """Raises OutOfRange."""
        return self._slots.unpack(key.decrypt_all(product), self._width)


class Scoring:
    """The layout for one catalogue and cohort, which every party works out alike."""

    def __init__(self, apps: int, members: int) -> None:
        self._apps, self._members = apps, members
        self._slots = Slots(members * _largest_similarity(apps))
        width = len(similarity.plain([False] * apps))
        self._plain = PlainSum(width, similarity.PLAIN_BOUND, members)
        cheapest = math.sqrt((apps + 1) * (_MASKING + _OPENING / members) / (2 * self._slots.bits))
        self.run = min(math.ceil(cheapest), apps + 1, (self._slots.capacity - 1) // 2)
        """How many apps go in one ciphertext."""
        self._weighted = math.ceil((apps + 1) / self.run)
        self.ciphertexts = self._weighted + self._plain.ciphertexts

    def encrypt(self, key: PrivateKey, query: Sequence[int]) -> bytes:
        """Requester."""
        if len(query) != self._apps or max(map(abs, query)) > similarity.QUERY_BOUND:
            raise ValueError("the query does not fit the catalogue")
        pairs = (self._slots.pack(query[i : i + 2])[0] for i in range(0, self._apps, 2))
        return paillier.to_bytes(map(key.encrypt, pairs))

    def contribute(self, key: PublicKey, query: bytes, row: Sequence[bool]) -> list[Ciphertext]:
        """Member. Whether this raises ValueError never depends on the answers."""
        pairs = paillier.from_bytes(query, math.ceil(self._apps / 2))
        kinds = [
            sum(yes << i for i, yes in enumerate(row[a : a + 2])) for a in range(0, len(row), 2)
        ]
        neither, first, second, both = (
            key.product(pair for pair, kind in zip(pairs, kinds, strict=True) if kind == wanted)
            for wanted in range(4)
        )
        # A factor of N in one entry would show through the masks wherever that entry was used.
        whole = key.inverse(key.product([neither, first, second, both]))

        slot, yeses = 1 << self._slots.bits, sum(row)
        weight = key.product([key.power(key.product([first, both]), slot), second, both])
        # An empty row does the same work on a stand-in, so that it is not quicker.
        shifts = [key.power(weight, similarity.scale(yeses)) if yeses else whole]
        while len(shifts) < self.run:
            shifts.append(key.power(shifts[-1], slot * slot))
        columns = [*row, yeses > 0]
        return [
            key.product(s for s, yes in zip(shifts, columns[start:], strict=False) if yes)
            for start in range(0, len(columns), self.run)
        ] + self._plain.contribute(key, similarity.plain(row))

    def read(self, key: PrivateKey, product: Sequence[Ciphertext]) -> Sums:
        """Requester. Raises OutOfRange."""
        plain = self._plain.read(key, product[self._weighted :])
        weighted = [
            total
            for plaintext in key.decrypt_all(product[: self._weighted])
            for total in self._slots.unpack([plaintext], 2 * self.run + 1)[1::2]
        ]
        return Sums(self._members, weighted[: self._apps + 1], plain)


@cache
def _largest_similarity(apps: int) -> int:
    """It bounds the cross terms too: they draw on the same yeses."""
    return similarity.QUERY_BOUND * max(n * similarity.scale(n) for n in range(1, apps + 1))
