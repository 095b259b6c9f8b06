"""Many counts in one Paillier plaintext, each in a slot that its sum cannot overflow."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from sharing.paillier import PLAINTEXT_BITS, OutOfRange


class Slots:
    """The layout of one plaintext: a slot for 0 ... bound for each bound, the first lowest."""

    def __init__(self, bounds: Sequence[int]) -> None:
        self._bounds = bounds
        self._shifts = list(accumulate((bound.bit_length() for bound in bounds), initial=0))
        if self._shifts[-1] > PLAINTEXT_BITS:
            raise ValueError("the slots do not fit one plaintext")

    def pack(self, values: Iterable[int]) -> int:
        """Slots past the last value stay zero."""
        return sum(value << shift for value, shift in zip(values, self._shifts, strict=False))

    def unpack(self, plaintext: int) -> list[int]:
        """OutOfRange if a value is past its bound, or anything is left over."""
        values = [plaintext % (1 << high) >> low for low, high in pairwise(self._shifts)]
        if plaintext >> self._shifts[-1] or any(map(int.__gt__, values, self._bounds)):
            raise OutOfRange
        return values
