"""How messages and signed documents become bytes: msgpack, checked for size and type first."""

from functools import cached_property
from typing import Annotated, Any, TypeVar

import msgpack
import msgspec
from msgspec import Meta

from protocol import limits
from sharing import keys
from sharing.derive import Label, digest
from sharing.keys import Identity

VERSION = 1

Id = Annotated[bytes, Meta(min_length=32, max_length=32)]
Hash = Id
Count = Annotated[int, Meta(ge=0, lt=2**53)]

T = TypeVar("T")


class BadMessage(Exception):
    """The peer's mistake, not ours."""


class Record(msgspec.Struct, frozen=True, array_like=True, tag=True, forbid_unknown_fields=True):
    """A msgpack array that starts with its kind, so that no kind can pass for another."""


class Signed(Record, frozen=True, dict=True):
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


def sign(identity: Identity, document: Record) -> Signed:
    body = encode(document)
    return Signed(identity.id, body, identity.sign(digest(Label.SIGNATURE, identity.id, body)))


def encode(record: Record) -> bytes:
    packed: bytes = msgpack.packb(msgspec.to_builtins(record, builtin_types=(bytes,)))
    return bytes([VERSION]) + packed


def decode(data: bytes, kind: Any) -> Any:
    """A record of `kind`, which may be a union. Anything else is a BadMessage."""
    if len(data) > limits.FRAME_BYTES:
        raise BadMessage("a message is too large")
    if data[:1] != bytes([VERSION]):
        raise BadMessage("a message is of another protocol version")
    try:
        raw = msgpack.unpackb(
            memoryview(data)[1:], max_array_len=limits.MEMBERS, max_map_len=0, max_ext_len=0
        )
        return msgspec.convert(raw, kind, builtin_types=(bytes,))
    except (ValueError, msgspec.ValidationError, msgpack.UnpackException) as error:
        raise BadMessage(f"a message is malformed: {error}") from None
