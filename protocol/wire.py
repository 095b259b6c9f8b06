"""How messages and signed documents become bytes: a version byte, and then msgpack.

Each kind of record has a number that is never given to another: 1 to 31 for messages, and from 32
for what they carry. tests/wire/vectors.json pins them, so that a change there is a new version.
"""

from functools import cached_property
from typing import Annotated, Any, TypeVar

import msgpack
import msgspec
from msgspec import Meta

from protocol import limits
from sharing import keys
from sharing.derive import Label, digest
from sharing.keys import Identity

VERSION = 2

Id = Annotated[bytes, Meta(min_length=32, max_length=32)]
Hash = Id
Number = Annotated[int, Meta(ge=0, lt=2**53)]

Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_LENGTH)]
Addresses = Annotated[
    tuple[Annotated[str, Meta(max_length=limits.ADDRESS_LENGTH)], ...],
    Meta(max_length=limits.ADDRESSES),
]

T = TypeVar("T")


class BadMessage(Exception):
    """The peer's mistake, not ours."""


class OtherVersion(BadMessage):
    pass


class Record(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """A msgpack array that starts with its `tag`, so that no kind can pass for another."""


class Signed(Record, frozen=True, tag=32, dict=True, weakref=True):
    """A document as its signer encoded it."""

    signer: Id
    body: bytes
    signature: Annotated[bytes, Meta(min_length=64, max_length=64)]

    @cached_property
    def hash(self) -> bytes:
        return digest(Label.SIGNATURE, self.signer, self.body)

    def read(self, kind: type[T], signer: bytes) -> T:
        """The document, if it is of that kind and `signer` signed it."""
        if self.signer != signer or not keys.verify(signer, self.hash, self.signature):
            raise BadMessage(f"a {kind.__name__} lacks the right signature")
        return self.peek(kind)

    def peek(self, kind: type[T]) -> T:
        """The document, for a caller that knows its origin by other means."""
        document: T = decode(self.body, kind)
        return document


def sign(identity: Identity, document: Record, version: int = VERSION) -> Signed:
    body = encode(document, version)
    return Signed(identity.id, body, identity.sign(digest(Label.SIGNATURE, identity.id, body)))


def encode(record: Record, version: int = VERSION) -> bytes:
    packed: bytes = msgpack.packb(msgspec.to_builtins(record, builtin_types=(bytes,)))
    return bytes([version]) + packed


def decode(data: bytes, kind: Any, version: int = VERSION) -> Any:
    """A record of `kind`, which may be a union. Anything else is a BadMessage."""
    if len(data) > limits.FRAME_BYTES:
        raise BadMessage("a message is too large")
    if data[:1] != bytes([version]):
        raise OtherVersion("a message is of another protocol version")
    try:
        raw = msgpack.unpackb(
            memoryview(data)[1:], max_array_len=limits.ARRAY_ITEMS, max_map_len=0, max_ext_len=0
        )
        return msgspec.convert(raw, kind, builtin_types=(bytes,))
    except (ValueError, msgspec.ValidationError, msgpack.UnpackException) as error:
        raise BadMessage(f"a message is malformed: {error}") from None
