"""A parcel is all that is ever stored for others: signed, and but for a notice, encrypted.

Its outside says enough for anyone to sort, replace and bound parcels without reading them.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Annotated, NamedTuple, Self

from msgspec import Meta

from protocol.wire import Hash, Id, Number, Record, Signed

Topic = Annotated[bytes, Meta(max_length=32)]


class Kind(IntEnum):
    """In the order in which they travel, since the first two say which others to keep."""

    NOTICE = 1
    ENTRY = 2
    LOCATION = 3
    APPLICATION = 4
    BACKING = 5
    TIPS = 6
    ACCUSATION = 7
    BALLOT = 8
    RELEASE = 9
    CARD = 10


class Allowance(NamedTuple):
    parcels: int
    size: int


ALLOWANCES: Mapping[Kind, Allowance] = {
    Kind.NOTICE: Allowance(1, 1 << 20),
    Kind.ENTRY: Allowance(8, 512 << 10),
    Kind.LOCATION: Allowance(1, 1 << 10),
    Kind.APPLICATION: Allowance(64, 1 << 10),
    Kind.BACKING: Allowance(1, 1 << 10),
    Kind.TIPS: Allowance(1, 256 << 10),
    Kind.ACCUSATION: Allowance(1, 4 << 10),
    Kind.BALLOT: Allowance(1, 1280 << 10),
    Kind.RELEASE: Allowance(2, 128 << 10),
    Kind.CARD: Allowance(1, 1 << 10),
}
"""The newest so many of each member's are kept, beside those that the log pins: under 7 MiB.
All who apply to join share one allowance."""


class Parcel(Record, frozen=True, tag=33):
    group: Hash
    """In an application, whose author knows no more, the id of the keeper who invited it."""
    kind: Kind
    version: Number
    """An entry's number in the log. Otherwise the time, and above its author's last of the kind."""
    topic: Topic
    """The term of a ballot, the call of a release, or the newcomer whom an entry admits."""
    key: Topic
    """The hash of the group key, or in an application a one-time key."""
    content: bytes
    handout: bytes = b""
    """In an entry: keys, each sealed to one member."""


class Slip(Record, frozen=True, tag=34, gc=False):
    """The outside of a parcel."""

    hash: Hash
    author: Id
    kind: Kind
    version: Number
    topic: Topic
    size: Number

    @classmethod
    def of(cls, signed: Signed, parcel: Parcel) -> Self:
        size = len(signed.body)
        return cls(signed.hash, signed.signer, parcel.kind, parcel.version, parcel.topic, size)

    @property
    def recency(self) -> tuple[int, bytes]:
        return self.version, self.hash
