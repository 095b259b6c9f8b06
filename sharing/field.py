"""Rows of numbers mod a 16-bit prime, and Shamir polynomials over them. NumPy does the work."""

from collections.abc import Mapping
from functools import cache
from math import prod
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sharing.derive import Label
from sharing.streams import stream

PRIME = 65521

Row: TypeAlias = NDArray[np.int64]

_WIRE = np.dtype("<u2")


def uniform(label: Label, size: int, *parts: bytes) -> Row:
    """Exactly uniform, by passing over the 15 words in 65,536 that are too large."""
    words = np.frombuffer(stream(label, 2 * (size + size // 256 + 64), *parts), _WIRE)
    return words[words < PRIME][:size].astype(np.int64)


def coins(label: Label, size: int, *parts: bytes) -> NDArray[np.float64]:
    """Numbers in [0, 1). A longer row starts with the same ones."""
    return np.frombuffer(stream(label, 4 * size, *parts), "<u4").astype(np.float64) / 2**32


def row(size: int, values: Mapping[int, int]) -> Row:
    result = np.zeros(size, np.int64)
    result[list(values)] = list(values.values())
    return result


def interpolate(points: Mapping[int, Row], x: int) -> Row:
    """At x, the polynomials of least degree through the points, one for each column."""
    first, *rest = map(np.multiply, _weights(tuple(points), x), points.values())
    return reduced(sum(rest, first))


def reduced(values: Row) -> Row:
    """NumPy divides by a constant several times faster than it takes a remainder."""
    return values - values // PRIME * PRIME


def to_bytes(values: Row) -> bytes:
    return values.astype(_WIRE).tobytes()


def from_bytes(data: bytes, size: int) -> Row:
    """ValueError unless it holds exactly `size` numbers of the field."""
    values = np.frombuffer(data, _WIRE)
    if len(values) != size or values.max() >= PRIME:
        raise ValueError(f"expected {size} numbers under {PRIME}")
    return values.astype(np.int64)


@cache
def _weights(xs: tuple[int, ...], x: int) -> list[int]:
    return [
        prod((x - other) * pow(own - other, -1, PRIME) for other in xs if other != own) % PRIME
        for own in xs
    ]
