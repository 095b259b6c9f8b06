"""What an app may access, as a set of bits, and the three privacy levels of Liu et al. (2015).

Bit n stands for row n of permissions.csv. Bit sets are stored and travel between members, so
rows are only ever appended, up to 128. The first 23 are the paper's table 2; the rest are the
other permissions that Android has called dangerous at API 17, 19, 23 or 36.

0 is an app that asks for none of them. An app whose permissions are unknown is None, never 0.
"""

import csv
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from protocol.limits import PERMISSION_BYTES

_TABLE = Path(__file__).with_name("permissions.csv").read_text(encoding="ascii")
_ROWS = list(csv.reader(_TABLE.splitlines()))[1:]
_SENSITIVE = 23

AVOIDED = "avoid.json"
"""In a home: the resources that `--avoid --save` kept."""

VOCABULARY: tuple[str, ...] = tuple(name for name, _ in _ROWS)
RESOURCES: tuple[str, ...] = tuple(dict.fromkeys(resource for _, resource in _ROWS[:_SENSITIVE]))

_BITS = {
    spelling: 1 << n
    for n, name in enumerate(VOCABULARY)
    for spelling in (name, name.rpartition(".")[2])
}


class Level(Enum):
    """How finely the model tells permissions apart."""

    RESOURCES = 1
    SENSITIVE = 2
    DANGEROUS = 3


FEATURES: dict[Level, dict[str, int]] = {
    Level.RESOURCES: {
        resource: sum(_BITS[name] for name, reached in _ROWS if reached == resource)
        for resource in RESOURCES
    },
    Level.SENSITIVE: {name: _BITS[name] for name in VOCABULARY[:_SENSITIVE]},
    Level.DANGEROUS: {name: _BITS[name] for name in VOCABULARY},
}
"""Each level's features, by name. An app has a feature if it has any of the feature's bits."""


def encode(names: Iterable[str]) -> int:
    """Names are whole or bare (`CAMERA`). Harmless permissions and apps' own are left out."""
    return sum({_BITS.get(name, 0) for name in names})


def features(bits: int, level: Level) -> list[bool]:
    """The paper's binary vector, in the order of `FEATURES[level]`."""
    return [bool(bits & mask) for mask in FEATURES[level].values()]


def resources(bits: int) -> list[str]:
    """The sensitive resources that an app asks for. Bits of a newer vocabulary are ignored."""
    return [name for name, mask in FEATURES[Level.RESOURCES].items() if bits & mask]


def packed(bits: int | None) -> bytes | None:
    """As they travel, in a tip or a training plan."""
    return None if bits is None else bits.to_bytes(PERMISSION_BYTES)


def unpacked(many: Iterable[bytes | None]) -> list[int | None]:
    return [None if each is None else int.from_bytes(each) for each in many]
