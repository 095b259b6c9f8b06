"""Many signed integers in one Paillier plaintext, each in a slot that no sum can overflow."""

from collections.abc import Sequence
from dataclasses import dataclass

from sharing.paillier import PLAINTEXT_BITS, OutOfRange


@dataclass(frozen=True)
class Slots:
    """Slots for integers in [-bound, bound]. The first slot is the lowest."""

    bound: int

    @property
    def bits(self) -> int:
        return self.bound.bit_length() + 1

    @property
    def capacity(self) -> int:
        """How many fit in one plaintext."""
        return PLAINTEXT_BITS // self.bits

    def plaintexts(self, values: int) -> int:
        return -(-values // self.capacity)

    def pack(self, values: Sequence[int]) -> list[int]:
        bits, capacity = self.bits, self.capacity
        return [
            sum(value << bits * slot for slot, value in enumerate(values[start : start + capacity]))
            for start in range(0, len(values), capacity)
        ]

    def unpack(self, plaintexts: Sequence[int], count: int) -> list[int]:
        """The `count` values, or OutOfRange if one is past the bound or anything is left over."""
        half, values = 1 << self.bits - 1, list[int]()
        for plaintext in plaintexts:
            for _ in range(min(self.capacity, count - len(values))):
                plaintext, shifted = divmod(plaintext + half, 2 * half)
                values.append(shifted - half)
            if plaintext:
                raise OutOfRange
        if any(abs(value) > self.bound for value in values):
            raise OutOfRange
        return values
